"""What tasks use: from their samples, else from their nodes, else from the scheduler."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from jobtui.model.errors import ClusterError, ConnectionLost, LoginFailed
from jobtui.model.group import Group, Task
from jobtui.model.job import ACTIVE, Job
from jobtui.model.spec import Resources
from jobtui.model.usage import Sample, Use, read_samples
from jobtui.policy import usage, verdict
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status import logs
from jobtui.store.samples import SampleReader, last_samples, task_id
from jobtui.transport.fresh import look

T = TypeVar("T")
TASKS_PER_READ = 1000
MOST_ASKED = 100  # running jobs without samples that the scheduler is asked about
MOST_VISITED = 4  # of those, how many have their samples fetched from their nodes
FIRST_SAMPLE = 10  # seconds within which it is in the run's folder, if it comes there at all
HISTORY_FILES = 2000
NO_SAMPLES = "its samples cannot be read while it runs"  # of a packed task, which the scheduler does not know


class Report(NamedTuple):
    task: Task
    job: Job  # with what it requested
    use: Use
    samples: Sequence[Sample]
    findings: list[verdict.Finding]
    was_asked: bool = False  # the run's folder did not tell, so the scheduler or the node was asked
    trouble: str = ""  # why the scheduler could not be asked

    @property
    def verdict(self) -> str:
        return " · ".join(finding.text for finding in self.findings) or verdict.summary(self.job, self.use)


class _Evidence(NamedTuple):
    job: Job
    samples: Sequence[Sample]
    told: Use | None = None  # by the scheduler, of a running job
    was_asked: bool = False
    trouble: str = ""


class UsageReader:
    """For one thread at a time."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._samples = SampleReader(cluster.transport)
        self._requests: dict[tuple[str, str], Resources] = {}

    def from_files(self, tasks: Sequence[tuple[Group, Task]]) -> list[Report]:
        """One command, and no question to the scheduler."""
        found = zip(tasks, self._read(tasks), strict=True)
        return [self._report(group, task, evidence) for (group, task), evidence in found]

    def in_full(self, group: Group, tasks: Sequence[Task]) -> list[Report]:
        """It asks the scheduler about those that have no samples. Only a lone task keeps enough for curves."""
        found: list[_Evidence] = []
        for start in range(0, len(tasks), TASKS_PER_READ):
            batch = self._read([(group, task) for task in tasks[start : start + TASKS_PER_READ]])
            found += (each._replace(samples=usage.latest(each.samples)) if len(tasks) > 1 else each for each in batch)
        self._ask_about_ended(found)
        self._ask_about_running(group, found)
        times = _times_of_output(self.cluster, group, [each.job for each in found])
        return [self._report(group, *each) for each in zip(tasks, found, times, strict=True)]

    def _request(self, group: Group, task: Task) -> Resources:
        group = group.submission_of(task.job)
        if (key := (group.id, task.step)) not in self._requests:
            self._requests[key] = group.run.section(Resources, "resources", task.step) if group.run else Resources()
        return self._requests[key]

    def _read(self, tasks: Sequence[tuple[Group, Task]]) -> list[_Evidence]:
        jobs = [(group.submission_of(task.job), task.job) for group, task in tasks]
        samples = self._samples.read(jobs, ((self._request(*each).nodes or 1) > 1 for each in tasks))
        return [_Evidence(job, usage.of_latest_start(each, job)) for (_, job), each in zip(jobs, samples, strict=True)]

    def _ask_about_ended(self, found: list[_Evidence]) -> None:
        """Its accounts have a peak that the samples may have missed, but of many tasks only those without need it."""
        places = [n for n, each in enumerate(found) if each.job.started and (len(found) == 1 or not each.samples)]
        ended = [found[place].job for place in places]
        jobs, trouble = _attempt(lambda: logs.from_history(self.cluster, ended), ended)
        for place, job in zip(places, jobs, strict=True):
            found[place] = found[place]._replace(job=job, trouble=trouble)

    def _ask_about_running(self, group: Group, found: list[_Evidence]) -> None:
        places = [n for n, each in enumerate(found) if self._lacks_samples(group, each)]
        may_visit = bool(group.run) and len(places) <= MOST_VISITED
        for place in places:
            job = found[place].job
            samples = self._from_node(job) if may_visit else []
            trouble = NO_SAMPLES if job.is_packed and not samples else ""
            found[place] = _Evidence(job, samples, was_asked=True, trouble=trouble)
        places = [place for place in places if not found[place].samples and not found[place].job.is_packed]
        if jobs := [found[place].job for place in places[:MOST_ASKED]]:
            told, trouble = _attempt(lambda: self.cluster.scheduler.running_use(jobs, self._now()), dict[str, Use]())
            for place in places:
                found[place] = found[place]._replace(told=told.get(found[place].job.id), trouble=trouble)

    def _lacks_samples(self, group: Group, evidence: _Evidence) -> bool:
        is_too_young = group.run and (evidence.job.elapsed(self._now()) or 0) <= FIRST_SAMPLE
        return evidence.job.state == "running" and not evidence.samples and not is_too_young

    def _from_node(self, job: Job) -> list[Sample]:
        samples = read_samples(self.cluster.scheduler.samples_on_node(job))
        return usage.of_latest_start((sample for sample in samples if sample.task == task_id(job)), job)

    def _now(self) -> float:
        return time.time() + self.cluster.transport.login.clock_offset

    def _report(self, group: Group, task: Task, evidence: _Evidence, wrote_at: int | None = None) -> Report:
        now = self._now()
        use = evidence.told or usage.use_of(evidence.job, evidence.samples, now)
        use = replace(use, last_output=wrote_at or use.last_output)
        job = verdict.with_request(evidence.job, self._request(group, task), use)
        findings = verdict.judge(job, use, now)
        return Report(task, job, use, evidence.samples, findings, evidence.was_asked, evidence.trouble)


def _attempt(ask: Callable[[], T], otherwise: T) -> tuple[T, str]:
    """A site may keep its accounts to itself, and the rest is still worth showing."""
    try:
        return ask(), ""
    except (ConnectionLost, LoginFailed):
        raise
    except ClusterError as error:
        return otherwise, error.headline


def _times_of_output(cluster: Cluster, group: Group, jobs: Sequence[Job]) -> list[int | None]:
    """When each job's logs were last written to; None if they are empty or out of sight."""
    paths = [
        [logs.log_path(cluster, job, group.folder, stderr) for stderr in (False, True)] if job.started else []
        for job in jobs
    ]
    names = "".join(f"{path}\n" for path in {path for pair in paths for path in pair if path.startswith("/")})
    script = """if stat -c %s / >/dev/null 2>&1; then set -- -c '%Y %s %n'; else set -- -f '%m %z %N'; fi
jobtui_files_in "$(cat)" | tr '\\n' '\\0' | xargs -0 stat -L "$@" /dev/null || [ $? = 123 ]"""
    listed = look(cluster.transport, script, [names.encode(errors="surrogateescape")]).text if names else ""
    rows = [line.split(" ", 2) for line in listed.splitlines()]
    times = {row[2]: int(row[0]) for row in rows if len(row) == 3 and row[0].isdecimal() and row[1] != "0"}
    return [max((times[path] for path in pair if path in times), default=None) for pair in paths]


def sampled_jobs(cluster: Cluster, groups: Iterable[Group]) -> dict[str, dict[str, list[Job]]]:
    """For History: by id, the steps of the newest ended runs, with what their samples add. It is one command."""
    chosen, room = [], HISTORY_FILES
    for group in sorted(groups, key=lambda group: group.submitted or 0, reverse=True):
        if group.run and group.folder and group.state not in ACTIVE:
            files = sum(step.workers or len(group.steps[step.name]) for step in group.run.steps)
            if 0 < files <= room:
                chosen.append(group)
                room -= files
    samples = last_samples(cluster.transport, [group.folder for group in chosen])
    sampled = {folder for folder, _ in samples}
    return {
        group.id: {
            step: [usage.with_samples(job, samples.get((group.folder, task_id(job)), ())) for job in jobs]
            for step, jobs in group.steps.items()
        }
        for group in chosen
        if group.folder in sampled
    }
