"""Reading a task's output by byte offset, so that a log's size does not matter."""

from __future__ import annotations

import codecs
import shlex
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from jobtui.model.group import Group
from jobtui.model.job import ACTIVE, Job
from jobtui.model.run import BUILD
from jobtui.model.run_folder import LOGS
from jobtui.policy.outcome import filled, is_earlier, is_same_job
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.left_files import rescue_held
from jobtui.transport.files import read_ranges
from jobtui.transport.fresh import look

WINDOW = 128 * 1024
SANDBOX_PAUSES = (2.0, 60.0)  # between looks at a log that is still on its node: that asks the scheduler


def log_path(cluster: Cluster, job: Job, folder: str, stderr: bool) -> str:
    """Empty where the job keeps no such log. `folder` is that of its run, for a job that names none."""
    folder = cluster.runs.folder(job.run) if job.run else folder
    if folder and job.id and not (job.stdout or job.stderr):
        return f"{folder}/{LOGS}/{job.id.removesuffix(job.suffix)}.{'err' if stderr else 'out'}"
    return job.id and cluster.scheduler.log_path(job, stderr, job.owner or cluster.transport.login.user)


def build_behind(job: Job) -> Job:
    """Stands for the build of this task's submission, where a log is wanted."""
    return Job(BUILD, BUILD, run=job.run, state="running" if job.cause == "building" else "completed")


def was_lost_on_node(cluster: Cluster, job: Job) -> bool:
    """For a job that has no log. One that is killed at a limit sends nothing home."""
    is_self_stopped = job.is_packed or bool(job.which_part)
    is_stopped = job.ran_out_of_time or (job.state == "held" and job.ran_out_of_memory)
    return cluster.scheduler.keeps_files_on_nodes and is_stopped and not is_self_stopped


def may_be_with_worker(cluster: Cluster, job: Job) -> bool:
    """For a packed task that has no log. Without shared files, one stays on the node until the worker leaves."""
    return bool(job.worker and job.started) and not job.has_left_node and cluster.scheduler.keeps_files_on_nodes


def with_details(cluster: Cluster, job: Job) -> Job:
    """An ended job with what only the scheduler's history has: its usage, and its log's path if that is unusual."""
    return from_history(cluster, [job])[0]


def from_history(cluster: Cluster, jobs: list[Job]) -> list[Job]:
    ended = [job for job in jobs if job.id and job.state not in ACTIVE and not (job.is_packed or job.owner)]
    if not ended:
        return jobs
    groups = list({(job.group, job.schedd): job for job in ended}.values())
    since = min(job.ended or job.submitted or 0 for job in ended)
    accounts: dict[str, list[Job]] = defaultdict(list)
    for account in cluster.scheduler.lookup(groups, since):
        accounts[account.id].append(account)

    def detailed(job: Job) -> Job:
        """It only adds details: the state is the one that everything else shows."""
        for account in accounts.get(job.id, ()):
            if job.state not in ACTIVE and is_same_job(account, job) and not is_earlier(account, job):
                return filled(job, account)
        return job

    return list(map(detailed, jobs))


def with_log_paths(cluster: Cluster, group: Group, jobs: list[Job]) -> list[Job]:
    """The jobs, made to say where their logs are if the spec sends them somewhere of its own."""
    if may_name_own_logs(group) and not all(job.stdout for job in jobs):
        return from_history(cluster, jobs)
    return jobs


def may_name_own_logs(group: Group) -> bool:
    runs = [each.run for each in group.submissions if each.run]
    specs = (spec for run in runs for spec in (run.spec, *run.spec.get("steps", ())))
    return any(run.native_file for run in runs) or any(spec.get("native") for spec in specs)


def locatable(cluster: Cluster, group: Group, job: Job) -> Job:
    rescue_held(cluster, group, [job])
    return with_log_paths(cluster, group, [job])[0]


class Chunk(NamedTuple):
    text: str
    restarts: bool = False  # it replaces what came before
    exists: bool = True


class LogReader:
    def __init__(self, cluster: Cluster, job: Job, folder: str, stderr: bool, from_start: bool = False) -> None:
        """It opens at the last WINDOW bytes, and skips ahead when the log outruns it, unless `from_start`."""
        self.cluster, self.job, self.stderr, self.from_start = cluster, job, stderr, from_start
        self.path = log_path(cluster, job, folder, stderr)
        self.start = self.offset = self.size = 0  # start..offset is what has been read
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._sandbox, self._sandbox_due, self._sandbox_pause = b"", 0.0, SANDBOX_PAUSES[0]

    def read(self) -> Chunk:
        """What is new since the last call."""
        window = WINDOW * 32 if self.from_start else WINDOW
        script = f"""f={shlex.quote(self.path)}; jobtui_refresh "$f"
[ -f "$f" ] || {{ [ ! -d "${{f%/*}}" ] || echo; exit 0; }}
size=$(wc -c <"$f") || exit 0; size=$((size)) at={self.offset}
[ $size -ge $at ] || at=0
[ {int(self.from_start)} = 1 ] || [ $((size - at)) -le {window} ] || at=$((size - {window}))
echo $at $size; [ $at = $size ] || tail -c +$((at + 1)) "$f" | head -c {window}"""
        answer = look(self.cluster.transport, script).stdout
        self._is_missing = not answer.strip()
        header, _, data = (b"0 0\n" if self._is_missing else answer).partition(b"\n")
        at, self.size = map(int, header.split())
        if not self.size and self._may_be_on_its_node and (chunk := self._read_sandbox()):
            return chunk
        restarts = at != self.offset
        if self._sandbox and data:  # the file has come back from the node
            seen, self._sandbox = self._sandbox, b""
            restarts = not data.startswith(seen)
            at, data = (at, data) if restarts else (at + len(seen), data[len(seen) :])
        if restarts:
            self._decoder.reset()
            skipped = data.find(b"\n", 0, 4096) + 1 if at else 0
            self.start, at, data = at + skipped, at + skipped, data[skipped:]
        self.offset = at + len(data)
        # A packed task that prints nothing keeps no file. A cleaned run keeps no folder either.
        is_silent = bool(answer and self.job.is_packed and self.job.started) and not self._may_be_on_its_node
        return Chunk(self._decoder.decode(data), restarts, not self._is_missing or bool(self._sandbox) or is_silent)

    @property
    def _may_be_on_its_node(self) -> bool:
        if self.job.id == BUILD:
            return False
        return self.job.state == "running" or (self._is_missing and may_be_with_worker(self.cluster, self.job))

    def _read_sandbox(self) -> Chunk | None:
        if time.monotonic() < self._sandbox_due:
            return None
        data = self.cluster.scheduler.running_output(self.job, self.stderr, WINDOW) or self._sandbox
        is_new = data != self._sandbox
        self._sandbox_pause = SANDBOX_PAUSES[0] if is_new else min(self._sandbox_pause * 1.5, SANDBOX_PAUSES[1])
        self._sandbox_due = time.monotonic() + self._sandbox_pause
        seen, self._sandbox = self._sandbox, data
        if not is_new:
            return None
        overlap = _overlap(seen, data)
        return Chunk(self._decoder.decode(data[overlap:]), restarts=bool(seen) and not overlap)

    def earlier(self) -> str:
        """The window before what has been read, from the start of a line."""
        start = max(0, self.start - WINDOW)
        data = read_ranges(self.cluster.transport, [(self.path, start, self.start - start)])[0]
        skipped = data.find(b"\n", 0, 4096) + 1 if start else 0
        self.start = start + skipped
        return data[skipped:].decode(errors="replace")


def _overlap(seen: bytes, data: bytes) -> int:
    """How much of a log's new end was in the end that was seen before."""
    last = seen[-1024:]
    if len(seen) == WINDOW and last in data:  # the window has moved on
        return data.rfind(last) + len(last)
    return len(seen) if data.startswith(seen) else 0


def tails(cluster: Cluster, paths: Sequence[str], size: int) -> list[str]:
    """The last bytes of each file, in one round trip; empty for one that is not there."""
    script = f"""set -- {shlex.join(paths)}; jobtui_refresh "$@"
for file; do [ ! -f "$file" ] || tail -c {size} "$file" | tr -d '\\0'; printf '\\0'; done"""
    return look(cluster.transport, script).text.split("\0")[:-1] if paths else []
