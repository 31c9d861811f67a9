"""Which of the files at a task's places are its own, and not another task's or an earlier run's."""

from __future__ import annotations

import math
import posixpath
import re
from collections import defaultdict
from typing import NamedTuple

from jobtui.formats.metrics.base import Parser
from jobtui.model.job import ACTIVE, Job
from jobtui.model.run import FolderKind
from jobtui.policy.outcome import CLOCK_SKEW
from jobtui.services.results.metrics.places import Place
from jobtui.services.results.metrics.sources import Source, Sources

OLD_FILES = ".before"  # beside a task's fixed copies, as in runtime/results.sh


class OldFilesParser(Parser):
    """The files that were there when the task started."""

    def __init__(self) -> None:
        super().__init__()
        self._times: dict[tuple[int, str], list[float]] = defaultdict(list)  # by size and name

    def read(self, data: bytes, unfinished: bytes, has_ended: bool) -> None:
        for words in (line.split(" ", 3) for line in data.decode(errors="surrogateescape").splitlines()):
            if len(words) == 4 and words[1].isdecimal() and re.fullmatch(r"\d+(\.\d+)?", words[2]):
                self._times[int(words[1]), posixpath.basename(words[3])].append(float(words[2]))

    def lists(self, path: str, size: int, modified: float) -> bool:
        """Whole seconds must do only where a host's tools give no more."""
        return any(
            int(time) == int(modified) and (abs(time - modified) < 1e-5 or time.is_integer() or modified.is_integer())
            for time in self._times.get((size, posixpath.basename(path)), ())
        )


class TaskPlaces(NamedTuple):
    live: list[Place]  # where the task writes them
    fixed: list[Place]  # the copies that were made as it ended
    old_files: Place
    kind: FolderKind
    run_created: int

    def to_read(self, job: Job) -> list[Place]:
        live = [*self.live, self.old_files] if self._may_be_live(job) else []
        return live if job.state == "running" and _is_first_start(job) else [*self.fixed, *live]

    def _may_be_live(self, job: Job) -> bool:
        """A task that was killed has fixed no copies."""
        return job.state in ACTIVE or not self.kind or job.exit_code is None

    def files(self, job: Job, sources: Sources) -> list[Source]:
        fixed = [file for file in sources.at(self.fixed) if not file.path.endswith(f"/{OLD_FILES}")]
        if not self._may_be_live(job) or (fixed and job.state != "running"):
            return fixed
        lists = [file.parser for file in sources.at([self.old_files]) if isinstance(file.parser, OldFilesParser)]
        began = (job.started or math.inf) if _is_first_start(job) else self.run_created
        ended = math.inf if job.state == "running" else job.stopped or job.ended or math.inf

        def is_own(file: Source) -> bool:
            size, modified = sources.stamp(file.path)
            is_old = any(each.lists(file.path, size, float(modified)) for each in lists)
            return began - CLOCK_SKEW <= modified <= ended + CLOCK_SKEW and not is_old

        return list(filter(is_own, sources.at(self.live))) or fixed


def _is_first_start(job: Job) -> bool:
    return (job.attempts or 1) == (job.part or 1) == 1 and not job.restart
