"""Looking for text in the logs of many tasks. It is done on the cluster, so only the matching lines travel."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from jobtui.model.errors import InputError
from jobtui.model.group import Group, Task
from jobtui.model.units import counted
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status import logs
from jobtui.transport.fresh import look

MOST_LOGS = 1000  # with a match, that are read for their lines
MOST_NODE_LOGS = 40  # each is a call to the scheduler
LONGEST_TEXT = 200  # characters
PATIENCE = 300  # seconds
_PATHS_PER_GREP = 200


class Log(NamedTuple):
    task: Task
    stderr: bool
    path: str


class Match(NamedTuple):
    log: Log
    line: int | None  # unknown in the end of a long log on a node
    text: str  # the line, or of a long one the part around the match


class Found(NamedTuple):
    matches: list[Match]
    lines: int  # that match in the logs that were read; `matches` may hold fewer
    tasks: int  # that were searched
    has_more_logs: bool
    silent: list[Log]  # those of running tasks with no output on the login node

    @property
    def summary(self) -> str:
        matching = len({match.log.task.key for match in self.matches})
        return f"{counted(self.lines, 'line')} in {matching:,} of {counted(self.tasks, 'task')}"

    @property
    def caveats(self) -> list[str]:
        silent = len({log.task.key for log in self.silent})
        said = {
            f"only the first {MOST_LOGS:,} logs with a match are listed": self.has_more_logs,
            "only the first lines of each log are listed": self.lines > len(self.matches),
            f"{counted(silent, 'running task')} with no output to read yet": silent,
        }
        return [words for words, is_so in said.items() if is_so]


def logs_of(cluster: Cluster, group: Group, tasks: Sequence[Task], only_stderr: bool = False) -> list[Log]:
    """It may ask the scheduler's history where they are. Where both streams go to one file, that counts once."""
    queued = [task for task in tasks if task.job.id]
    jobs = logs.with_log_paths(cluster, group, [task.job for task in queued])
    by_path: dict[str, Log] = {}
    for task, job in zip(queued, jobs, strict=True):
        for stderr in (True,) if only_stderr else (False, True):
            path = logs.log_path(cluster, job, group.folder, stderr)
            by_path.setdefault(path, Log(task, stderr, path))
    return [log for path, log in by_path.items() if path and path != "/dev/null" and "\n" not in path]


def search(cluster: Cluster, wanted: Sequence[Log], text: str, lines_per_log: int) -> Found:
    """For plain text, in either case, in one round trip."""
    if not text or not text.isprintable() or len(text) > LONGEST_TEXT:
        raise InputError(f"search for 1 to {LONGEST_TEXT} characters on one line")
    answer = look(cluster.transport, _script(wanted, text, lines_per_log), timeout=PATIENCE)
    by_path, matches, lines, read = {log.path: log for log in wanted}, list[Match](), 0, 0
    with_output: set[str] = set()
    for line in answer.stdout.decode(errors="replace").split("\n"):
        kind, _, rest = line.partition(" ")
        if kind == "written":
            with_output.add(rest)
        elif kind == "log":
            log, read = by_path.get(rest), read + 1
        elif kind == "line" and log and read <= MOST_LOGS:
            number, _, words = rest.partition(" ")
            matches.append(Match(log, int(number), words))
        elif kind == "count" and read <= MOST_LOGS:
            lines += int(rest)
    running = [log for log in wanted if log.task.job.state == "running"]
    heard = {log.task.key for log in running if log.path in with_output}
    silent = [log for log in running if log.task.key not in heard]
    return Found(matches, lines, len({log.task.key for log in wanted}), read > MOST_LOGS, silent)


def with_node_logs(cluster: Cluster, found: Found, text: str, lines_per_log: int) -> Found:
    """Also the ends of logs that stay on their node until the job ends. It asks the scheduler for each."""
    matches, lines, heard = list(found.matches), found.lines, set()
    for log in found.silent[:MOST_NODE_LOGS]:
        if data := cluster.scheduler.running_output(log.task.job, log.stderr, logs.WINDOW):
            heard.add(log.task.key)
            own = list(_matches_in(log, data, text))
            matches, lines = matches + own[:lines_per_log], lines + len(own)
    silent = [log for log in found.silent if log.task.key not in heard]
    return found._replace(matches=matches, lines=lines, silent=silent)


def _matches_in(log: Log, end: bytes, text: str) -> Iterator[Match]:
    """As log_search.sh does it."""
    for number, line in enumerate(end.decode(errors="replace").split("\n"), 1):
        for piece in [piece for piece in line.split("\r") if text.lower() in piece.lower()][-1:]:
            start = max(0, piece.lower().find(text.lower()) - 40) if len(piece) > 500 else 0
            yield Match(log, number if len(end) < logs.WINDOW else None, piece[start : start + 500])


def _script(wanted: Sequence[Log], text: str, lines_per_log: int) -> str:
    running = [log for log in wanted if log.task.job.state == "running"]
    return "\n".join(
        [
            f"export text={shlex.quote(text)} most={lines_per_log}",
            Path(__file__).with_suffix(".sh").read_text(),
            *(f"say_written {paths}" for paths in _batches(running)),
            "{ :",
            *(f"list_matching {paths}" for paths in _batches(wanted)),
            f"}} | head -n {MOST_LOGS + 1} | say_matches",
        ]
    )


def _batches(wanted: Sequence[Log]) -> Iterator[str]:
    for start in range(0, len(wanted), _PATHS_PER_GREP):
        yield shlex.join(log.path for log in wanted[start : start + _PATHS_PER_GREP])
