"""Mending, extending and checking a run of a sample sheet from far away."""

from __future__ import annotations

import shutil
from itertools import count
from pathlib import Path

from benchmarks.laptop import ROUND_TRIP, Laptop
from benchmarks.table import in_turns, report
from tests.cluster.access import Cluster

TURNS = 3
SPEC = """\
name: align
command: cat {fastq} >{sample}.bam
files: {upload: code}
sweep: {samples: {table: samples.csv}}
workers: 2
"""


def measure() -> None:
    for rows in 40, 2000:
        folder = Cluster().scratch()
        try:
            with Laptop() as laptop:
                laptop.add_profile("far", "slurm", more=f"runs: {folder}/runs\n")
                _measure(laptop, folder, rows)
        finally:
            shutil.rmtree(folder)


def _measure(laptop: Laptop, folder: Path, rows: int) -> None:
    """One sample never has its file, so there is always something to rerun."""
    paths = [folder / f"S{number}.fq" for number in range(rows)]
    for path in paths[1:]:
        path.write_text("ACGT\n")
    sheet = laptop.home / "samples.csv"
    sheet.write_text("sample,fastq\n" + "".join(f"{path.stem},{path}\n" for path in paths))
    (laptop.home / "code").mkdir()
    (laptop.home / "code/notes").touch()
    (laptop.home / "job.yaml").write_text(SPEC)
    jobtui, ssh, turns = "jobtui -p far", f"{laptop.ssh} testcluster", count()
    run = laptop.run(f"{jobtui} submit job.yaml --wait", statuses=(1,)).strip()

    def after_the_last(command: str) -> float:
        laptop.link.round_trip = 0
        laptop.run(f"{jobtui} wait {run}", statuses=(1,))
        laptop.link.round_trip = ROUND_TRIP
        return laptop.seconds_of(command)

    def extend() -> float:
        with sheet.open("a") as file:
            file.write(f"T{next(turns)},{paths[1]}\n")
        return after_the_last(f"{jobtui} extend {run} --yes")

    sbatch = laptop.timer(f"{ssh} sbatch -o /dev/null --wrap true")
    rerun, extension, by_hand = in_turns(
        TURNS, lambda: after_the_last(f"{jobtui} rerun {run} --failed"), extend, sbatch
    )
    report(f"`rerun --failed`, a sheet of {rows:,} rows", rerun, "`ssh host sbatch`", by_hand)
    report("`extend` by a row", extension, "`ssh host sbatch`", by_hand)
    tasks, plain = in_turns(TURNS, lambda: after_the_last(f"{jobtui} tasks {run}"), laptop.timer(f"{ssh} squeue --me"))
    report(f"`tasks`, once {2 * TURNS} submissions have joined it", tasks, "`ssh host squeue`", plain)
    rsync = f"rsync -a -e '{laptop.ssh}' testcluster:{folder}/runs/slurm/{run}/jobtui-outputs/"
    fetch, plain = in_turns(
        TURNS,
        lambda: laptop.seconds_of(f"{jobtui} fetch {run} --out ours{next(turns)}"),
        lambda: laptop.seconds_of(f"{rsync} theirs{next(turns)}/"),
    )
    report("`fetch` of it", fetch, "`rsync -a` of its first folder", plain)
    look = laptop.timer(f"{ssh} 'ls {folder}/*.fq && sbatch --test-only --wrap true'")
    check, plain = in_turns(TURNS, laptop.timer(f"{jobtui} check --live job.yaml"), look)
    report("`check --live` of its sheet", check, "one `ssh` with `ls` and a dry run", plain)
