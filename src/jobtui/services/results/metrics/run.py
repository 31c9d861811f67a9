"""What has been read of one run's metrics, and what is worth reading next."""

from __future__ import annotations

import glob
import math
import re
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

from jobtui.formats.metrics.base import Parser
from jobtui.formats.metrics.kinds import holds_events, parser_for
from jobtui.formats.metrics.log import LogParser
from jobtui.model.group import Group, Task
from jobtui.model.job import ACTIVE, Job
from jobtui.model.metrics import Metrics
from jobtui.model.run import Run
from jobtui.model.run_folder import FINAL_METRICS
from jobtui.model.series import MOST_POINTS, Series
from jobtui.model.sweep import Tasks, names_of
from jobtui.policy.leaderboard import Board, TaskKey
from jobtui.services.cluster.connection import Cluster
from jobtui.services.results.metrics.final import FinalParser
from jobtui.services.results.metrics.own_files import OLD_FILES, OldFilesParser, TaskPlaces
from jobtui.services.results.metrics.places import FileFinder, Place
from jobtui.services.results.metrics.sources import LONGEST_REACH, Source, Sources
from jobtui.services.status.joining import by_folder
from jobtui.services.status.logs import log_path, may_be_with_worker, may_name_own_logs
from jobtui.threads.courtesy import give_way

T = TypeVar("T")
READ_WHOLE = 16 * 2**20  # a run's logs, where they come to no more bytes than this
SAMPLE_TASKS, SAMPLE_REACH = 3, 4 * 2**20  # of a larger run, to learn which metrics there are
POINTS_A_METRIC = 128_000  # over all of a run's tasks
LATE_WRITES = 90  # seconds after a task's end in which its files may still come home, or be put away
_FURTHER = 16  # times, for each try at finding a metric that a log's end lacks


@dataclass
class TaskSources:
    task: Task
    logs: list[Source] = field(default_factory=list)
    places: TaskPlaces | None = None  # of its metric files
    files: list[Source] = field(default_factory=list)
    on_node: list[Parser] = field(default_factory=list)  # the ends of logs that have not come back yet
    node_due: float = 0
    ended: float | None = None  # by this machine's clock
    is_settled: bool = False
    may_be_with_worker: bool = False

    @property
    def sources(self) -> list[Source]:
        return [*self.logs, *self.files]

    @property
    def may_be_on_node(self) -> bool:
        job = self.task.job
        if any(log.turn and log.size for log in self.logs):
            return job.state == "running" and not job.is_packed and (job.part or job.attempts or 1) > 1
        return job.state == "running" or (self.may_be_with_worker and not any(log.turn for log in self.logs))

    def metrics(self) -> dict[str, Series]:
        """A file's word counts for more than a log's. Of the two streams, the one that says more of a metric counts."""
        give_way()
        printed: dict[str, Series] = {}
        is_on_node = any(parser.series for parser in self.on_node) and self.may_be_on_node
        for parser in self.on_node if is_on_node else (log.parser for log in self.logs):
            for name, series in parser.series.items():
                if name not in printed or series.size > printed[name].size:
                    printed[name] = series
        written: dict[str, Series] = {}
        for file in self.files:
            for name, series in file.parser.series.items():
                written[name] = written[name].followed_by(series) if name in written else series
        return printed | written


def _is_unfit(job: Job) -> bool:
    """HTCondor holds a job that another scheduler would fail."""
    return job.state in ("failed", "cancelled", "unknown") or (job.state == "held" and job.cause != "held-by-user")


class RunMetrics:
    def __init__(self, cluster: Cluster, sources: Sources, group: Group) -> None:
        self.cluster, self._sources, self.group = cluster, sources, group
        self.tasks: dict[TaskKey, TaskSources] = {}
        self.board = Board()
        self.read_at = -math.inf
        self.is_behind = True
        self.located: dict[str, Job] = {}  # by id: ended jobs, with the logs that the scheduler's history names
        run = group.run
        self._finders = {
            (each.id, step.name): FileFinder(cluster, each.run, step.name)
            for each in group.submissions
            if each.run
            for step in each.run.steps
        }
        in_order = (key for step in group.steps for key in self._finders if key[1] == step)
        self._sections = [self._finders[key].metrics for key in in_order]
        self._patterns = {name: pattern for section in self._sections for name, pattern in section.patterns.items()}
        self._most_points = max(16, min(MOST_POINTS, POINTS_A_METRIC // max(1, group.count)))
        self._params: dict[str, Tasks] = {}
        self._seen: Group | None = None
        self._keepers = {f"{each.folder}/{FINAL_METRICS}": each for each in by_folder(group)} if run else {}
        self._final = [Place(glob.escape(path)) for path in self._keepers]
        self._parameters = frozenset(_parameter_names(run)) if run else frozenset()
        self._only: set[TaskKey] | None = None  # the tasks to read, of a run too large to read all of

    def new_parser(self, path: str) -> Parser:
        if path.endswith(f"/{OLD_FILES}"):
            return OldFilesParser()
        if any(place.matches(path) for place in self._final):
            return FinalParser()
        return parser_for(path, self._patterns, self._most_points)

    def log_parser(self, path: str = "") -> Parser:
        return LogParser(self._patterns, self._most_points)

    def keep_to(self, keys: Collection[TaskKey] | None) -> None:
        """Read only these tasks, and those that were read before; all of them if None."""
        if (keys is None) != (self._only is None) or not (self._only or set()).issuperset(keys or ()):
            self._only, self._seen, self.is_behind = None if keys is None else {*keys, *self.tasks}, None, True

    def see(self, group: Group, reach: int, again: bool = False) -> None:
        """Take in the tasks that have started. Their logs are read from `reach` bytes before the end."""
        if group is self._seen and not again:
            return
        self.group = group
        for task in group.tasks():
            give_way()
            if self._only is not None and task.key not in self._only:
                continue
            job, known = task.job, self.tasks.get(task.key)
            is_yet_to_start = job.state == "pending" and not (known or job.started or job.part or job.restart)
            if not job.id or is_yet_to_start:
                continue
            own = self.tasks[task.key] = known or self._with_places(task)
            if again or not known or _identity(job) != _identity(known.task.job):
                self._follow(own, job, reach)
            own.task, own.may_be_with_worker = task, may_be_with_worker(self.cluster, job)
        self._seen = group

    def _follow(self, own: TaskSources, job: Job, reach: int) -> None:
        """Have a task's logs read, now that its job is new or has changed."""
        located = self.located.get(job.id, job)
        paths = dict.fromkeys(self._log_path(located, stderr) for stderr in (False, True))
        own.logs = [self._sources.log(path, self.log_parser, reach) for path in paths if path] or own.logs
        own.ended = None if job.state in ACTIVE else self._by_this_clock(job.ended)
        own.is_settled = False

    def _by_this_clock(self, moment: int | None) -> float:
        return moment - self.cluster.transport.login.clock_offset if moment else time.time()

    def _log_path(self, job: Job, stderr: bool) -> str:
        return log_path(self.cluster, job, self.group.folder, stderr)

    def _finder_of(self, task: Task) -> FileFinder | None:
        return self._finders.get((self.group.submission_of(task.job).id, task.step))

    def _with_places(self, task: Task) -> TaskSources:
        finder = self._finder_of(task)
        if not finder or not finder.metrics.files:
            return TaskSources(task)
        self._params = self._params or self.cluster.runs.tasks(self.group)
        params = self._params[task.step].params(task.position)
        old_files = Place(f"{finder.fixed_folder(task)}/{OLD_FILES}")
        places = TaskPlaces(
            finder.live(task, params), finder.fixed(task, params), old_files, finder.kind, finder.run.created
        )
        return TaskSources(task, places=places)

    def to_read(self) -> tuple[list[Source], list[Place]]:
        unsettled = [own for own in self.tasks.values() if not own.is_settled]
        logs = [log for own in self.tasks.values() for log in own.logs if log.is_rereading or not own.is_settled]
        places = [place for own in unsettled if own.places for place in own.places.to_read(own.task.job)]
        may_be_cleaned = self.group.is_done and (unsettled or not self.tasks) and not self._sources.at(self._final)
        return logs, [*places, *(self._final if may_be_cleaned else ())]

    def reach_back(self, reaches: Mapping[TaskKey, int]) -> bool:
        wanted = [(self.tasks[key], reach) for key, reach in reaches.items() if key in self.tasks]
        return sum(self._sources.reach_back(log, reach) for own, reach in wanted for log in own.logs) > 0

    def wanted_reaches(self, is_thorough: bool) -> dict[TaskKey, int]:
        """What must be read further back for each task's latest values to be known."""
        cut = {key: own for key, own in self.tasks.items() if any(log.skipped for log in own.logs)}
        logs_of_cut = [log for own in cut.values() for log in own.logs]
        if any(log.is_rereading for log in logs_of_cut):
            return {}
        if is_thorough and sum(log.skipped for log in logs_of_cut) <= READ_WHOLE:
            return dict.fromkeys(cut, LONGEST_REACH)
        needed = self._needed_metrics(is_thorough)
        reaches = dict.fromkeys(self._sample_tasks(), SAMPLE_REACH) if is_thorough else {}
        for key, own in cut.items():
            if not needed <= self.board.metrics.get(key, {}).keys():
                further = _FURTHER * max(log.reach for log in own.logs)
                reaches[key] = max(reaches.get(key, 0), further)
        return reaches

    def _needed_metrics(self, is_thorough: bool) -> set[str]:
        """Those for which a log is read further back if its end lacks them."""
        needed = {self.board.goal.metric} if self.board.goal else set()
        if is_thorough:
            needed.update(self.board.measures, *map(_pattern_names, self._sections))
        return needed

    def _sample_tasks(self) -> Iterator[TaskKey]:
        with_output = (key for key, own in self.tasks.items() if any(log.size for log in own.logs))
        return islice(with_output, SAMPLE_TASKS)

    def take_in(self, changed: set[str], started: float) -> None:
        """After a reading that started at this time."""
        for own in self.tasks.values():
            give_way()
            if own.places and (changed or not own.is_settled):
                own.files = own.places.files(own.task.job, self._sources)
            if own.ended is None or self._sources.is_behind:
                continue
            if not own.is_settled or any(source.path in changed for source in own.sources):
                for source in own.sources:
                    source.parser.finish()
            may_come_later = own.task.job.is_packed and not self.group.is_done and own.may_be_on_node
            own.is_settled = started > own.ended + LATE_WRITES and not may_come_later
        self.rank()

    def rank(self) -> None:
        """The board stays the same object while nothing changes."""
        metrics = {key: found for key, own in self.tasks.items() if (found := own.metrics())}
        for file in self._sources.at(self._final):
            if isinstance(file.parser, FinalParser):
                metrics |= _of_latest_tries(file.parser.tasks, self._keepers[file.path], self.group)
        unfit = frozenset(key for key, own in self.tasks.items() if _is_unfit(own.task.job))
        goal = next((section.goal for section in reversed(self._sections) if section.goal), None)
        problems = tuple(dict.fromkeys(self._problems()))
        board = self.board
        if (metrics, problems, unfit) != (board.metrics, board.problems, board.unfit) or (goal and not board.goal):
            self.board = Board(metrics, goal, problems, self._only is not None, unfit, self._parameters)

    def _problems(self) -> Iterator[str]:
        if self._only is not None:
            yield "so many tasks are read only as they come into view; `jobtui results` compares them all"
        for own in self.tasks.values():
            yield from (f"{source.path}: {source.parser.trouble}" for source in own.sources if source.parser.trouble)
            if own.task.job.state == "completed" and not self._sources.is_behind:
                empty = (file for file in own.files if not (file.parser.series or file.parser.trouble))
                yield from (f"{file.path}: no metric was found in it" for file in empty if not holds_events(file.path))
        lacking = [own.task for own in self.tasks.values() if own.places and own.task.job.state == "completed"]
        has_any = any(own.files for own in self.tasks.values()) or self._sources.at(self._final)
        if lacking and not self._sources.is_behind and not has_any and (finder := self._finder_of(lacking[0])):
            yield f"there is no metric file that a task wrote at {finder.metrics.files[0]}"

    def unlocated(self) -> list[Job]:
        if not may_name_own_logs(self.group):
            return []
        jobs = (own.task.job for own in list(self.tasks.values()))
        return [job for job in jobs if job.state not in ACTIVE and not job.stdout and job.id not in self.located]

    def on_nodes(self, keys: Iterable[TaskKey]) -> Sequence[TaskSources]:
        """Those of these tasks whose logs may be asked of their nodes now."""
        known = (self.tasks[key] for key in keys if key in self.tasks)
        return [own for own in known if own.may_be_on_node and own.node_due <= time.monotonic()]


def _of_latest_tries(kept: Mapping[TaskKey, T], keeper: Group, run: Group) -> Mapping[TaskKey, T]:
    """What a cleaned submission keeps of its tasks, by their positions in the whole run."""
    if not run.members:
        return kept
    own = {each.id for each in keeper.submissions}
    pairs = ((task, run.task_numbered(task.step, task.number)) for task in keeper.tasks() if task.key in kept)
    return {latest.key: kept[task.key] for task, latest in pairs if latest and run.submission_of(latest.job).id in own}


def _identity(job: Job) -> tuple[str, str, str]:
    return job.id, job.state, job.stdout


def _parameter_names(run: Run) -> Iterator[str]:
    """The records of release 0.2.0 have only the keys of the sweep."""
    yield from (name for step in run.steps for name in step.parameters)
    for spec in (run.spec, *run.spec.get("steps", ())):
        yield from (name for key in spec.get("sweep", ()) for name in names_of(key))


def _pattern_names(section: Metrics) -> list[str]:
    return [name for key, pattern in section.patterns.items() for name in re.compile(pattern).groupindex or [key]]
