"""Reading the samples in a run's folder. A run of an earlier release has none."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence

from jobtui.model.group import Group
from jobtui.model.job import Job
from jobtui.model.run_folder import USAGE
from jobtui.model.usage import Sample, read_samples
from jobtui.transport.base import Transport
from jobtui.transport.follow import Follower
from jobtui.transport.fresh import look

MOST_KEPT = 100_000  # samples; past that, a reader starts afresh

_LAST_LINES = r'{ last[FILENAME, $1, $2, $3] = FILENAME "\t" $0 } END { for (key in last) print last[key] }'


def task_id(job: Job) -> str:
    """As its node knows it."""
    return job.id.removesuffix(job.suffix)


class SampleReader:
    """It reads only what is new, in one command. It is for one thread at a time."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._follower = Follower(self._transport)
        self._samples: dict[tuple[str, str], dict[str, list[Sample]]] = defaultdict(dict)  # by folder and task, path
        self._count = 0

    def read(self, tasks: Sequence[tuple[Group, Job]], with_further_files: Iterable[bool]) -> list[list[Sample]]:
        """Each task's samples. Listing a folder is slow, so it is done only for a task that may have several files."""
        if self._count > MOST_KEPT:
            self._start_afresh()
        paths, wildcards = set[str](), set[str]()
        for (group, job), has_further in zip(tasks, with_further_files, strict=True):
            if group.folder and job.id and job.started:
                name = f"{job.group}-{job.worker.partition('@')[0]}" if job.worker else task_id(job)
                paths.add(path := f"{group.folder}/{USAGE}/{name}")
                if has_further or job.worker:
                    wildcards.add(f"{shlex.quote(path)}-*")
        self._take_new(paths, wildcards)
        while self._follower.is_behind:
            self._take_new(paths, wildcards)
        files = (self._samples.get((f"{group.folder}/{USAGE}", task_id(job)), {}) for group, job in tasks)
        return [[sample for samples in each.values() for sample in samples] for each in files]

    def _take_new(self, paths: set[str], wildcards: set[str]) -> None:
        for path, piece in self._follower.read(paths, wildcards).items():
            if piece.restarts:  # it has been thinned
                for files in self._samples.values():
                    self._count -= len(files.pop(path, ()))
            for sample in read_samples(piece.data.decode(errors="replace")):
                self._samples[path.rpartition("/")[0], sample.task].setdefault(path, []).append(sample)
                self._count += 1


def last_samples(transport: Transport, folders: Sequence[str]) -> dict[tuple[str, str], list[Sample]]:
    """By run folder and task, the last sample of each start on each node. Those hold the totals and the peaks."""
    words = " ".join(f"{shlex.quote(folder)}/{USAGE}/*" for folder in folders)
    script = (
        f"jobtui_files {words} | tr '\\n' '\\0' | xargs -0 awk {shlex.quote(_LAST_LINES)} /dev/null || [ $? = 123 ]"
    )
    found: dict[tuple[str, str], list[Sample]] = defaultdict(list)
    for line in look(transport, script).text.splitlines() if folders else ():
        path, _, rest = line.rpartition("\t")
        for sample in read_samples(rest):
            found[path.rpartition(f"/{USAGE}/")[0], sample.task].append(sample)
    return found
