"""What is prepared once: data and software against the work by hand, and what they then cost a submit."""

import random
import shutil
import time
from itertools import count
from pathlib import Path

from benchmarks.laptop import ROUND_TRIP, Laptop
from benchmarks.table import in_turns, report
from tests.cluster.access import Cluster
from tests.software.mirror import Mirror, write

SMALL_FILES, SMALL_BYTES, LARGE_BYTES = 2000, 25_000, 50_000_000
DATA = f"{SMALL_FILES + 1:,} files of data (100 MB)"
RATE = 12.5e6  # bytes a second: 100 Mbit/s
AT_REST = 2.1  # seconds, after which a file's digest is remembered
JOB = "command: 'true'\nschedule: {not_before: 2037-01-01}\nfiles: {upload: code%s}\n"


def measure() -> None:
    folder = Cluster().scratch()
    try:
        with Laptop(RATE) as laptop:
            study = Study(laptop, folder)
            try:
                sending_data(study)
                already_there(study)
                software(study)
            finally:
                study.cancel()
    finally:
        shutil.rmtree(folder)


class Study:
    """A project of 200 files, with its data beside it."""

    def __init__(self, laptop: Laptop, folder: Path) -> None:
        self.laptop, self.folder, self.top = laptop, folder, laptop.home / "study"
        self._runs: dict[str, list[str]] = {}
        chance = random.Random(0)
        files = {f"code/module{number}.py": b"pass\n" * 200 for number in range(200)}
        files |= {f"data/{n % 40}/sample{n}": chance.randbytes(SMALL_BYTES) for n in range(SMALL_FILES)}
        files |= {"data/large": chance.randbytes(LARGE_BYTES), "plain.yaml": (JOB % "").encode()}
        files["data.yaml"] = (JOB % ", data: ./data").encode()
        for name, content in files.items():
            (self.top / name).parent.mkdir(parents=True, exist_ok=True)
            (self.top / name).write_bytes(content)

    def use_empty_shelf(self, profile: str) -> None:
        self.laptop.add_profile(profile, "slurm", more=f"runs: {self.folder}/{profile}\n")
        self.profile = profile

    def submit(self, spec: str) -> float:
        started = time.perf_counter()
        id = self.laptop.run(f"jobtui -p {self.profile} submit {spec}", self.top).strip()
        self._runs.setdefault(self.profile, []).append(id)
        return time.perf_counter() - started

    def rsync(self) -> float:
        copy = f"testcluster:{self.folder}/{self.profile}-copy/"
        return self.laptop.seconds_of(f"rsync -a -e '{self.laptop.ssh}' data/ {copy}", self.top)

    def cancel(self) -> None:
        self.laptop.link.round_trip = 0
        for profile, ids in self._runs.items():
            self.laptop.run(f"jobtui -p {profile} cancel --yes {' '.join(ids)}")
        self.laptop.link.round_trip = ROUND_TRIP


def sending_data(study: Study) -> None:
    """jobtui's times are those of a whole submit, and rsync's of the data alone."""
    turns = count()

    def first() -> float:
        shutil.rmtree(study.laptop.home / ".local/state/jobtui/digests", ignore_errors=True)
        study.use_empty_shelf(f"far{next(turns)}")
        return study.submit("data.yaml")

    def after_an_edit() -> float:
        (study.top / "data/0/sample0").write_bytes(random.Random(next(turns)).randbytes(SMALL_BYTES))
        return study.submit("data.yaml")

    time.sleep(AT_REST)
    ours, theirs = in_turns(3, first, study.rsync)
    report(f"First submit with {DATA}, at 100 Mbit/s", ours, "`rsync -a` of the data", theirs)
    ours, theirs = in_turns(5, after_an_edit, study.rsync)
    report("Submit after one file of that data has changed", ours, "`rsync -a` of the data", theirs)


def already_there(study: Study) -> None:
    time.sleep(AT_REST)
    study.submit("data.yaml")
    ours, theirs = in_turns(7, lambda: study.submit("data.yaml"), lambda: study.submit("plain.yaml"))
    report("Submit whose data is there already; the target is 1.2", ours, "one without", theirs)


def software(study: Study) -> None:
    """A small environment of pip, and one of conda with Python's 5,000 files or so."""
    mirror = Mirror()
    files = {
        "requirements.txt": mirror.requirements("tabulate", "hatchling"),
        "environment.yml": f"channels: [{mirror.channel}, nodefaults]\ndependencies: [python, pip, jq]\n",
    }
    write(study.top / "code", files)
    setup, turns = mirror.tools("micromamba"), count()
    jobs = {name: f"command: python -V\nsetup: {setup}\nsoftware: {name}\nfiles: {{upload: code}}\n" for name in files}

    def first_task() -> float:
        study.use_empty_shelf(f"built{next(turns)}")
        return study.laptop.seconds_of(f"jobtui -p {study.profile} submit pip.yaml --wait", study.top)

    def by_hand() -> float:
        copy, ssh = f"{study.folder}/by-hand{next(turns)}", study.laptop.ssh
        install = f"cd {copy} && python3 -m venv v && v/bin/pip install -qr requirements.txt && srun v/bin/python -V"
        commands = (f"rsync -a -e '{ssh}' code/ testcluster:{copy}", f"{ssh} testcluster '{install}'")
        return sum(study.laptop.seconds_of(command, study.top) for command in commands)

    write(study.top, {"pip.yaml": jobs["requirements.txt"]})
    ours, theirs = in_turns(3, first_task, by_hand)
    report(
        "From a new `requirements.txt` to the end of a first task",
        ours,
        "`rsync`, then pip and `srun` by `ssh`",
        theirs,
    )
    for name, job in jobs.items():
        write(study.top, {"now.yaml": job, "both.yaml": JOB % ", data: ./data" + f"setup: {setup}\nsoftware: {name}\n"})
        study.submit("now.yaml --wait")
        study.submit("both.yaml")
        ours, theirs = in_turns(7, lambda: study.submit("both.yaml"), lambda: study.submit("plain.yaml"))
        report(f"Submit whose data and `{name}` are there already; the target is 1.2", ours, "one without", theirs)
    mirror.close()
