"""Sending a project and bringing results back from far away, against `rsync -a` doing the same."""

import random
import shutil
import subprocess
import time
from itertools import count
from pathlib import Path

from benchmarks.laptop import ROUND_TRIP, Laptop
from benchmarks.table import in_turns, report
from tests.cluster.access import Cluster

TURNS = 3
FILES, FILE_BYTES = 2000, 25_000
PROJECT = "name: project\ncommand: 'true'\nfiles: {upload: ., gitignore: true}\nschedule: {not_before: 2037-01-01}\n"


def measure() -> None:
    folder = Cluster().scratch()
    try:
        with Laptop() as laptop:
            laptop.add_profile("far", "slurm", more=f"runs: {folder}/runs\n")
            submits(laptop, folder)
            for files in (5000, 20_000):
                fetches(laptop, folder, files)
    finally:
        shutil.rmtree(folder)


def submits(laptop: Laptop, folder: Path) -> None:
    project, chance, edits = laptop.home / "project", random.Random(0), count()
    for number in range(FILES):
        file = project / f"package{number % 40}/module{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(chance.randbytes(FILE_BYTES // 2).hex())
    (project / "job.yaml").write_text(PROJECT)
    commit = "git init -q && git -c core.compression=0 add . && git -c user.name=a -c user.email=a@a commit -qm Start"
    subprocess.run(commit, shell=True, cwd=project, check=True)
    rsync = f"rsync -a --exclude .git -e '{laptop.ssh}' ./ testcluster:{folder}/copy/"
    runs = []

    def submit() -> float:
        with (project / "package0/module0.py").open("a") as file:
            file.write(f"\n# edit {next(edits)}")
        started = time.perf_counter()
        runs.append(laptop.run("jobtui -p far submit job.yaml", project).strip())
        return time.perf_counter() - started

    laptop.link.round_trip = 0
    submit()
    laptop.run(rsync, project)
    laptop.link.round_trip = ROUND_TRIP
    for rate, remark in (float("inf"), ""), (10**6, ", at 1 MB/s"):
        laptop.link.rate = rate
        ours, theirs = in_turns(TURNS, submit, laptop.timer(rsync, project))
        report(f"Submit after one edit in {FILES:,} files (50 MB){remark}", ours, "`rsync -a`", theirs)
    laptop.link.rate = float("inf")
    laptop.run(f"jobtui -p far cancel --yes {' '.join(runs)}")


def fetches(laptop: Laptop, folder: Path, files: int) -> None:
    """Each turn fills an empty folder."""
    (laptop.home / "job.yaml").write_text("name: results\ncommand: 'true'\n")
    run = laptop.run("jobtui -p far submit job.yaml --wait").strip()
    outputs, chance, turns = folder / "runs/slurm" / run / "jobtui-outputs", random.Random(0), count()
    for number in range(files):
        file = outputs / f"{number // 100}/result{number}.csv"
        file.parent.mkdir(exist_ok=True)
        file.write_text("".join(f"{step},{chance.random():.6f}\n" for step in range(20)))

    def fetch() -> float:
        return laptop.seconds_of(f"jobtui -p far fetch {run} --out ours{files}.{next(turns)}")

    def rsync() -> float:
        return laptop.seconds_of(f"rsync -a -e '{laptop.ssh}' testcluster:{outputs}/ theirs{files}.{next(turns)}/")

    ours, theirs = in_turns(TURNS, fetch, rsync)
    report(f"Fetch {files:,} small files", ours, "`rsync -a`", theirs)
