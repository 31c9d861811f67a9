"""The process that carries out one local run, and outlives jobtui: `python runner.py FOLDER`.

It reads local.json, obeys the lines appended to `control`, keeps what is unfinished in queue.json and
appends what has ended to the journal.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
import signal
import sys
import time
from collections import Counter
from collections.abc import Container, Iterable
from contextlib import ExitStack, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from subprocess import DEVNULL, Popen, call
from typing import IO, NamedTuple

import msgspec
from msgspec.structs import replace

from jobtui.model.job import Job
from jobtui.model.run_folder import IDS
from jobtui.schedulers.following import Link
from jobtui.schedulers.local.gpus import visible_gpus

NOTICE_SCRIPT = "notice.sh"
KILL_AFTER = 10  # seconds that a stopped task gets for its cleanup
_BLOCKED = "DependencyNeverSatisfied"


class LocalStep(msgspec.Struct):
    job: Job  # what all its tasks share
    script: str
    count: int
    is_array: bool
    after: list[str]  # the groups that all its jobs wait for
    on_failure: str
    throttle: int
    not_before: int
    not_after: int
    again_code: int | None = None  # the exit code with which a job asks to be started again
    most_starts: int = 1
    is_crew: bool = False  # its jobs are workers, which are started again if they are killed
    is_held: bool = False  # from the start
    parent: str = ""  # the group that it follows task by task
    links: list[Link] = []  # for each job, unless they are workers, which wait for all of that group


def lock_folder(runs: Path) -> Path:
    """Homes may be on NFS, so locks live in a local folder, and in one that no variable moves."""
    return Path("/tmp", f"jobtui-{os.getuid()}-{hashlib.sha256(bytes(runs)).hexdigest()[:12]}")


def is_under_way(run: Path) -> bool:
    """Whether its runner lives."""
    if lock := try_lock(run.parent, run.name):
        lock.close()
    return not lock


def try_lock(runs: Path, name: str) -> IO[bytes] | None:
    """A lock that ends with its holder."""
    folder = lock_folder(runs)
    folder.mkdir(mode=0o700, exist_ok=True)
    path = folder / name.replace("/", "-")  # a GPU's slice may have slashes in its name
    lock = open(os.open(path, os.O_CREAT | os.O_RDONLY | os.O_NOFOLLOW, 0o600), "rb")  # noqa: SIM115
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        return None
    return lock


def core_count() -> int:
    """How many tasks run at once."""
    if (given := os.environ.get("JOBTUI_CORES", "")).isdecimal() and int(given):
        return int(given)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Running(NamedTuple):
    job: Job
    process: Popen[bytes]
    locks: ExitStack  # on its core and its GPUs
    kill_at: float = 0


class Runner:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        steps = msgspec.json.decode((folder / "local.json").read_bytes(), type=list[LocalStep])
        self.steps = {step.job.group: step for step in steps}
        self.waiting = {group: dict.fromkeys(range(step.count), step.is_held) for group, step in self.steps.items()}
        self.running: dict[tuple[str, int], Running] = {}
        self.starts: Counter[tuple[str, int]] = Counter()
        self.failed: set[str] = set()  # groups whose dependants must not run
        self.control = (folder / "control").open("a+")
        self.control.seek(0)
        self.changed = True

    def task(self, group: str, index: int) -> Job:
        step = self.steps[group]
        return replace(step.job, id=f"{group}_{index}", index=index) if step.is_array else step.job

    def record(self, *jobs: Job) -> None:
        with (self.folder / "journal/local.jsonl").open("ab") as journal:
            journal.write(msgspec.json.Encoder().encode_lines(jobs))
        self.changed = True

    def publish(self) -> None:
        jobs = [replace(task.job, state="running", native_state="running") for task in self.running.values()]
        for group, waiting in self.waiting.items():
            for held in (False, True):
                job = replace(self.steps[group].job, state="held" if held else "pending", native_state="waiting")
                if not held and (start := self.steps[group].not_before) > time.time():
                    job = replace(job, reason="BeginTime", cause="start-time", expected_start=start)
                spans = _spans([index for index, is_held in waiting.items() if is_held == held])
                if spans and self.steps[group].is_array:
                    jobs.append(replace(job, id=f"{group}_[{spans[0][0]}-{spans[-1][1] - 1}]", waiting=spans))
                elif spans:
                    jobs.append(job)
        (self.folder / "queue.new").write_bytes(msgspec.json.encode(jobs))
        (self.folder / "queue.new").rename(self.folder / "queue.json")
        self.changed = False

    def cancel(self, group: str, only: Container[int], reason: str = "") -> None:
        dropped = [self.task(group, index) for index in self.waiting[group] if index in only]
        self.waiting[group] = {index: held for index, held in self.waiting[group].items() if index not in only}
        self.record(
            *(
                replace(job, state="cancelled", native_state="cancelled", reason=reason, ended=int(time.time()))
                for job in dropped
            )
        )
        if dropped:
            self.failed.add(group)
        for key in [key for key in self.running if key[0] == group and key[1] in only]:
            self.stop(key, replace(self.running[key].job, state="cancelled", native_state="cancelled", reason=reason))

    def stop(self, key: tuple[str, int], outcome: Job) -> None:
        if not self.running[key].kill_at:
            self.running[key] = self.running[key]._replace(job=outcome, kill_at=time.time() + KILL_AFTER)
            _signal(self.running[key].process, signal.SIGTERM)

    def obey(self) -> None:
        for line in self.control.readlines():
            action, group, *bounds = line.split()
            only = range(*map(int, bounds)) if bounds else range(self.steps[group].count)
            if action == "cancel":
                self.cancel(group, only)
            else:
                self.waiting[group].update({index: action == "hold" for index in only if index in self.waiting[group]})
                self.changed = True

    def reap(self) -> None:
        for key, (job, process, locks, kill_at) in list(self.running.items()):
            pid, status, usage = os.wait4(process.pid, os.WNOHANG)
            if pid or 0 < kill_at < time.time():
                _signal(process, signal.SIGKILL)  # as on a cluster, nothing outlives its task
                self.end_packed_task(job)
            if not pid:
                if job.time_limit and (job.elapsed(time.time()) or 0) > job.time_limit:
                    self.stop(key, replace(job, state="failed", native_state="TIMEOUT"))
                continue
            process.returncode = code = os.waitstatus_to_exitcode(status)
            locks.close()
            del self.running[key]
            if not kill_at and self.goes_on(key, code):
                self.waiting[key[0]][key[1]], self.changed = False, True
                continue
            if not kill_at:
                job = replace(job, state="failed" if code else "completed", native_state="ended")
                job = replace(job, signal=-code) if code < 0 else replace(job, exit_code=code)
            used = -(-usage.ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10))
            self.record(
                replace(job, ended=int(time.time()), memory_used=used, cpu_seconds=usage.ru_utime + usage.ru_stime)
            )
            policy = self.steps[key[0]].on_failure
            if job.state != "completed" and policy != "continue":
                self.failed.add(key[0])
            for group, step in self.steps.items() if job.state == "failed" and policy == "stop" else ():
                self.cancel(group, range(step.count), "A failed step stopped the run")

    def end_packed_task(self, worker: Job) -> None:
        """It has a process group of its own, which the worker notes for as long as the task runs."""
        with suppress(OSError, ValueError, IndexError):
            note = (self.folder / f".jobtui.{worker.id}.task").read_text().splitlines()[0]
            os.killpg(int(note.split()[0]), signal.SIGKILL)

    def goes_on(self, key: tuple[str, int], code: int) -> bool:
        step = self.steps[key[0]]
        return (code == step.again_code or (step.is_crew and code < 0)) and self.starts[key] < step.most_starts

    def start_ready(self) -> None:
        for group, step in self.steps.items():
            if not self.waiting[group] or any(map(self.is_unfinished, step.after)):
                continue
            if self.failed.intersection(step.after):
                self.cancel(group, range(step.count), _BLOCKED)
            elif time.time() > step.not_after:
                self.cancel(group, range(step.count), "Too late to start")
            elif step.is_crew and step.parent and self.is_unfinished(step.parent):
                continue
            due = self.take_turns(group) if step.links else self.waiting[group]
            while time.time() >= step.not_before and sum(key[0] == group for key in self.running) < step.throttle:
                index = next((index for index in due if self.waiting[group].get(index) is False), None)
                if index is None or not self.start(group, index):
                    break

    def is_unfinished(self, group: str) -> bool:
        return bool(self.waiting[group]) or any(key[0] == group for key in self.running)

    def take_turns(self, group: str) -> list[int]:
        """Cancels the waiting tasks whose own parents did not complete, and returns those that may start."""
        step = self.steps[group]
        parent, marks = self.steps[step.parent], cache(self.marks)
        is_over = not self.is_unfinished(step.parent)
        due, blocked = [], set[int]()
        for index in self.waiting[group]:
            number, position, required = step.links[index]
            if position is None or is_over:
                has_ended = True
            elif parent.is_crew:
                has_ended = str(number) in marks(parent.job.step)
            else:
                has_ended = position not in self.waiting[step.parent] and (step.parent, position) not in self.running
            if has_ended and required and str(number) not in marks(required):
                blocked.add(index)
            elif has_ended:
                due.append(index)
        if blocked:
            self.cancel(group, blocked, _BLOCKED)
        return due

    def marks(self, step: str) -> set[str]:
        """The numbers of its completed tasks, as runtime/following.sh leaves them."""
        folder = self.folder / "completed" / step
        return set(os.listdir(folder)) if folder.is_dir() else set()

    def take(self, locks: ExitStack, kind: str, names: Iterable[str], count: int) -> list[str]:
        """Up to `count` of those that no local task has."""
        free = (
            name for name in names if (lock := try_lock(self.folder.parent, kind + name)) and locks.enter_context(lock)
        )
        return list(islice(free, count))

    def start(self, group: str, index: int) -> bool:
        wanted = self.steps[group].job.gpus or 0
        names = visible_gpus().names if wanted else []
        with ExitStack() as locks:
            if not self.take(locks, "slot", map(str, range(core_count())), 1):
                return False
            if len(gpus := self.take(locks, "gpu", names, wanted)) < min(wanted, len(names)):
                return False
            self.launch(group, index, locks.pop_all(), visible_gpus().environment(gpus) if gpus else {})
        return True

    def launch(self, group: str, index: int, locks: ExitStack, variables: dict[str, str]) -> None:
        self.starts[group, index] += 1
        start = self.starts[group, index]
        job = replace(self.task(group, index), state="running", started=int(time.time()), node=os.uname().nodename)
        job = replace(job, attempts=start) if start > 1 else job
        script = self.folder / self.steps[group].script
        interpreter = script.read_text().partition("\n")[0].removeprefix("#!")
        argv = ["/bin/sh", "-c", f'exec {interpreter} "$@"', "sh", str(script), str(index), group, str(start)]
        with (
            (self.folder / f"logs/{job.id}.out").open("ab") as out,
            (self.folder / f"logs/{job.id}.err").open("ab") as err,
        ):
            process = Popen(
                argv, stdin=DEVNULL, stdout=out, stderr=err, env=os.environ | variables, start_new_session=True
            )
        self.running[group, index] = Running(job, process, locks)
        del self.waiting[group][index]
        self.changed = True

    def start_build(self) -> Popen[bytes] | None:
        """The submit has begun its journal if there is anything to build."""
        if not (self.folder / "journal/build.jsonl").exists():
            return None
        return Popen(["bash", self.folder / "prepare.sh", "build"], stdin=DEVNULL, start_new_session=True)

    def run(self) -> None:
        build = self.start_build()
        while self.running or any(self.waiting.values()):
            self.obey()
            self.reap()
            status = build.poll() if build else 0
            if status == 0:
                self.start_ready()
            elif status is not None:  # the build has failed
                for group, step in self.steps.items():
                    self.cancel(group, range(step.count), _BLOCKED)
            time.sleep(0.01 if self.changed else 0.1)
            if self.changed:
                self.publish()
        (self.folder / "queue.json").unlink()
        if (self.folder / NOTICE_SCRIPT).exists():
            call(["/bin/sh", self.folder / NOTICE_SCRIPT], stdin=DEVNULL)


def _signal(process: Popen[bytes], number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


def _spans(indices: list[int]) -> tuple[tuple[int, int, int], ...]:
    spans: list[tuple[int, int, int]] = []
    for index in indices:
        spans.append((spans.pop()[0] if spans and spans[-1][1] == index else index, index + 1, 1))
    return tuple(spans)


def main(folder: Path) -> None:
    runner = Runner(folder)
    with try_lock(folder.parent, folder.name) or sys.exit("this run is under way already"):
        runner.publish()
        (folder / IDS).write_text("".join(f"{group} {step.job.step} 0\n" for group, step in runner.steps.items()))
        if os.fork():
            os._exit(0)
        os.setsid()
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGQUIT):  # ignored while submitting
            signal.signal(number, signal.SIG_DFL)
        runner.run()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
