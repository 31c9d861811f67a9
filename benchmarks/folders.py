"""What a folder of its own costs a task. `python -m benchmarks.folders PROFILE` measures that on any cluster."""

from __future__ import annotations

import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from statistics import median

import jobtui
from benchmarks.table import HEADER, report

FILES, TASKS = 200, 21
TARGET = 0.2  # seconds
CLOCK = "date +%s.%N"
BY_HAND = f'{CLOCK}; cp -a . "$JOBTUI_RUN/copy"; rm -rf "$JOBTUI_RUN/copy"; {CLOCK}'


def write_project(folder: Path) -> None:
    for number in range(FILES):
        path = folder / f"package{number % 20}/module{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"x = {number}\n" * 500)


class _Sweeps:
    def __init__(self, connection: jobtui.Connection, project: Path) -> None:
        self._connection, self._project = connection, project

    def printed(self, command: str, **fields: int) -> list[list[float]]:
        """The numbers that each task has printed."""
        spec = {"command": command, "sweep": {"n": range(TASKS)}, "files": {"upload": self._project}}
        self.last = self._connection.submit(spec | fields)
        assert self.last.wait() == "completed"
        return [list(map(float, self.last.logs(index).split())) for index in range(TASKS)]

    def gap(self, command: str, **fields: int) -> float:
        """From the end of one task's command to the start of the next one's."""
        times = self.printed(f"{CLOCK}; {command}; {CLOCK}", **fields)
        return median(after[0] - before[1] for before, after in pairwise(times))

    def files_left(self) -> float:
        """By each task of the last sweep, with its share of the run's own files."""
        cluster = self._connection.cluster
        listing = f"cd {cluster.runs.root}/{self.last.id} && find . -path ./code -prune -o -print | wc -l"
        return int(cluster.transport.run(listing).checked().text) / TASKS


def measure(profile: str = "") -> None:
    with tempfile.TemporaryDirectory() as temporary:
        project, own_profile = Path(temporary, "project"), Path(temporary, "here.yaml")
        write_project(project)
        own_profile.write_text(f"scheduler: local\nruns: {temporary}/runs\n")
        with jobtui.connect(profile or str(own_profile), say=lambda _: None) as connection:
            sweeps = _Sweeps(connection, project)
            by_hand = median(end - start for start, end in sweeps.printed(BY_HAND, workers=1))
            if not profile:  # elsewhere the gap would be the scheduler's
                alone = sweeps.gap("echo 1 >result", throttle=1)
                report("A task's start and end, as a job of its own", alone, "the target", TARGET)
                report("The same", alone, "`cp -a` and `rm -r`", by_hand)
            fresh = sweeps.gap("echo 1 >>package0/module0.py", workers=1)
            report("Packed, where each task changes an uploaded file", fresh, "`cp -a` and `rm -r`", by_hand)
            reused = sweeps.gap("echo 1 >result", workers=1)
            report("Packed, where each task writes a new file", reused, "`cp -a` and `rm -r`", by_hand)
            report("Files and folders that such a task leaves", sweeps.files_left(), "the project", FILES + 20, "files")


if __name__ == "__main__":
    print(HEADER)
    measure(*sys.argv[1:2])
