"""The ends of one job's logs, with the reason where one cannot be read."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from jobtui.model.job import Job
from jobtui.model.text import one_line
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.logs import log_path
from jobtui.transport.base import Result
from jobtui.transport.fresh import FUNCTIONS

LOG_BYTES = 16 * 1024
_MISSING = "there is no such file"
_TROUBLES = {
    3: _MISSING,
    4: "you have no permission to read it",
    5: "it does not belong to the job's owner",  # who could have named any file of the reader's as the log
}


class LogEnd(NamedTuple):
    path: str
    text: str
    streams: str  # "stdout", "stderr", or both
    trouble: str = ""

    @property
    def name(self) -> str:
        return f"{self.streams} ({self.path})"

    @property
    def is_stderr(self) -> bool:
        """Where both streams go to one file, it counts as stderr."""
        return self.streams != "stdout"

    @property
    def is_missing(self) -> bool:
        return self.trouble == _MISSING

    @property
    def note(self) -> str:
        return one_line(f"Not read: its log {self.path}; {self.trouble}.")


class LogEnds:
    """Its `scripts` may go to the cluster along with others."""

    def __init__(self, cluster: Cluster, job: Job, folder: str) -> None:
        self._cluster, self._job = cluster, job
        out, err = (log_path(cluster, job, folder, stderr) for stderr in (False, True))
        streams = {out: "stdout and stderr"} if out == err else {err: "stderr", out: "stdout"}
        self._streams = {path: names for path, names in streams.items() if path not in ("", "/dev/null")}
        self.scripts = [self._script(path) for path in self._streams]

    def _script(self, path: str) -> str:
        owner = shlex.quote(self._job.owner)
        must_be_owners = f'[ -n "$(find -L "$file" -prune -user {owner})" ] || exit 5' if self._job.owner else ""
        return f"""{FUNCTIONS}file={shlex.quote(path)}; jobtui_refresh "$file"
[ -f "$file" ] || case $(LC_ALL=C ls -dL "$file" 2>&1) in *'Permission denied') exit 4 ;; *) exit 3 ;; esac
[ -r "$file" ] || exit 4
{must_be_owners}
tail -c {LOG_BYTES} "$file"
"""

    def read(self) -> list[LogEnd]:
        return self.parse(self._cluster.scheduler.commands.attempt_each(self.scripts)) if self.scripts else []

    def parse(self, results: Sequence[Result]) -> list[LogEnd]:
        return [
            LogEnd(path, whole_lines(result.stdout), streams, _trouble(result))
            for (path, streams), result in zip(self._streams.items(), results, strict=True)
        ]


def whole_lines(end: bytes) -> str:
    """Without the word, or the line, that the cut has gone through."""
    text = end.decode(errors="replace").replace("\0", "")
    if len(end) < LOG_BYTES:
        return text
    return text.partition("\n")[2] or text.partition(" ")[2]


def _trouble(result: Result) -> str:
    if not result.status:
        return ""
    return _TROUBLES.get(result.status) or result.stderr.strip() or "reading it failed"
