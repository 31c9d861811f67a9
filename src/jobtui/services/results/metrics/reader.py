"""The metrics of a cluster's runs. Every screen and command reads them here, so no byte is fetched twice."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Collection, Iterable, Mapping, Sequence

from jobtui.formats.metrics.base import Parser
from jobtui.model.group import Group
from jobtui.model.job import ACTIVE
from jobtui.policy.leaderboard import Board, TaskKey
from jobtui.services.cluster.connection import Cluster
from jobtui.services.results.metrics.run import RunMetrics
from jobtui.services.results.metrics.sources import Sources
from jobtui.services.status.logs import with_log_paths

FIRST_LOOK = 2**20  # bytes from the ends of the logs, shared among the tasks
LEAST_REACH, MOST_FIRST_REACH = 1024, 64 * 1024
TASKS_KEPT = 5000  # beyond these, the runs that were read longest ago are forgotten
FROM_A_NODE = 256 * 1024  # bytes
NODE_PAUSES = (30, 300)  # seconds before a node is asked again: if it answered, and if it did not


class MetricReader:
    """`board` and `is_behind` never block. The rest may be called from any thread."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._sources = Sources(cluster.transport)
        self._runs: dict[str, RunMetrics] = {}  # the one that was read last comes last
        self._lock = threading.Lock()

    def board(self, group: Group) -> Board:
        run = self._known(group)
        return run.board if run else Board()

    def is_behind(self, group: Group) -> bool:
        """Whether another reading would bring more at once."""
        run = self._known(group)
        return not run or run.is_behind

    def has_read(self, group: Group) -> bool:
        return self._known(group) is not None

    def _known(self, group: Group) -> RunMetrics | None:
        """None too if its id has come to mean another job, or its tasks have other tries now."""
        run = self._runs.get(group.id)
        is_same = run and (run.group.submitted, [*run.group.members]) == (group.submitted, [*group.members])
        return run if is_same else None

    def cut_logs(self, group: Group) -> list[TaskKey]:
        """The tasks of whose logs only the end has been read."""
        with self._lock:
            tasks = self._runs[group.id].tasks if group.id in self._runs else {}
            return [key for key, own in tasks.items() if any(log.skipped for log in own.logs)]

    def read(
        self, group: Group, reaches: Mapping[TaskKey, int] = {}, max_age: float = 0, most_tasks: float = math.inf
    ) -> Board:
        """One command at most, which does not ask the scheduler. Call it again while the run `is_behind`.

        `reaches` names tasks whose curves are wanted, each with the bytes of its logs to draw them from.
        Once more than `most_tasks` have started, only those that it names are read.
        """
        with self._lock:
            [run] = self._open([group], reaches if group.count - group.counts["pending"] > most_tasks else None)
            is_fresh = time.monotonic() - run.read_at < max_age and not run.is_behind
            if run.reach_back(reaches) or not is_fresh:
                self._read([run], is_thorough=True)
                run.is_behind |= run.reach_back(reaches)
            return run.board

    def glance(self, groups: Sequence[Group]) -> None:
        """One command for many runs, which reads no further back than their goals need."""
        with self._lock:
            self._read(self._open(groups), is_thorough=False)

    def _open(self, groups: Sequence[Group], only: Collection[TaskKey] | None = None) -> list[RunMetrics]:
        tasks = sum(group.count for group in groups)
        reach = max(LEAST_REACH, min(MOST_FIRST_REACH, FIRST_LOOK // max(1, tasks)))
        for group in groups:
            run = self._known(group)
            if not run and group.id in self._runs:
                self._forget(group.id)
            run = run or RunMetrics(self.cluster, self._sources, group)
            self._runs = {id: other for id, other in self._runs.items() if id != group.id} | {group.id: run}
            run.keep_to(only)
            run.see(group, reach)
        while len(self._runs) > len(groups) and sum(len(run.tasks) for run in self._runs.values()) > TASKS_KEPT:
            self._forget(next(iter(self._runs)))
        return [self._runs[group.id] for group in groups]

    def _forget(self, id: str) -> None:
        paths = {
            key: {each.path for own in run.tasks.values() for each in own.sources} for key, run in self._runs.items()
        }
        self._sources.forget(paths.pop(id).difference(*paths.values()))
        self._runs = {other: run for other, run in self._runs.items() if other != id}

    def _read(self, runs: list[RunMetrics], is_thorough: bool) -> None:
        wanted = {run: run.to_read() for run in runs}

        def new_parser(path: str) -> Parser:
            owners = (run for run, (_, places) in wanted.items() if any(place.matches(path) for place in places))
            return (runs[0] if len(runs) == 1 else next(owners, runs[0])).new_parser(path)

        started = time.time()
        logs = [log for logs, _ in wanted.values() for log in logs]
        changed = self._sources.read(logs, [place for _, places in wanted.values() for place in places], new_parser)
        for run in runs:
            run.take_in(changed, started)
            run.is_behind = run.reach_back(run.wanted_reaches(is_thorough)) or self._sources.is_behind
            run.read_at = time.monotonic() if is_thorough else run.read_at

    # What follows asks the scheduler, so a screen must wait for its turn.

    def must_locate(self, group: Group) -> bool:
        """Whether there are ended jobs whose logs only the scheduler's history can name."""
        run = self._runs.get(group.id)
        return bool(run and run.unlocated())

    def locate(self, group: Group) -> None:
        if run := self._runs.get(group.id):
            jobs = with_log_paths(self.cluster, group, run.unlocated())
            with self._lock:
                run.located |= {job.id: job for job in jobs}
                run.see(run.group, MOST_FIRST_REACH, again=True)
                run.is_behind = True

    def on_nodes(self, group: Group, keys: Iterable[TaskKey]) -> list[TaskKey]:
        """Those of these tasks that are due for `read_from_node`."""
        run = self._runs.get(group.id)
        return [own.task.key for own in run.on_nodes(keys)] if run else []

    def read_from_node(self, group: Group, key: TaskKey) -> None:
        """Without shared files, a log stays on its node until the job leaves."""
        run = self._runs.get(group.id)
        if not run or not (own := run.tasks.get(key)):
            return
        job, parsers = own.task.job, []
        for stderr in (False, True):
            data = self.cluster.scheduler.running_output(job, stderr, FROM_A_NODE)
            if data is None:
                break
            data = data.partition(b"\n")[2] if len(data) >= FROM_A_NODE else data
            whole = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
            parsers.append(run.log_parser())
            parsers[-1].take(data[:whole], data[whole:])
        with self._lock:
            own.node_due = time.monotonic() + NODE_PAUSES[not parsers or job.state not in ACTIVE]
            if parsers:
                own.on_node = parsers
                run.rank()
