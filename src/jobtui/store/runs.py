"""The record of each run: a folder of plain files on the cluster. docs/architecture.md lists them."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from jobtui.model.errors import InputError
from jobtui.model.job import FINAL, Job
from jobtui.model.profile import Profile
from jobtui.model.run import RECORD_VERSION, Run
from jobtui.model.sweep import Tasks
from jobtui.transport import files
from jobtui.transport.base import Transport

EventParser = Callable[[str, int], list[dict[str, Any]]]
_WHOLE_FILE = 2**31 - 1
_RUNS_PER_COMMAND = 100
_MARKS = ("claimed", "cancelled", "accounted")  # empty files


def is_run_id(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z0-9][\w-]*-[a-z0-9]{6}", text, re.ASCII))


def new_run_id(name: str) -> str:
    slug = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:24].rstrip("-") or "job"
    return f"{slug}-" + "".join("abcdefghjkmnpqrstuvwxyz234567890"[byte % 32] for byte in os.urandom(6))


def record_files(run: Run, tasks: dict[str, Tasks]) -> dict[str, str]:
    tables = {
        f"params/{step}.json": {"names": table.names, "rows": table.rows}
        for step, table in tasks.items()
        if table.names
    }
    return {name: msgspec.json.encode(value).decode() + "\n" for name, value in ({"run.json": run} | tables).items()}


class Journal:
    """What a run's files say of its jobs, read a little further each time."""

    def __init__(self, run: Run, folder: str) -> None:
        self.run, self.folder = run, folder
        self.batches: dict[str, tuple[str, int]] = {}  # group -> step and offset, oldest first
        self.jobs: dict[str, Job] = {}
        self.marks: set[str] = set()  # those of _MARKS that have been seen
        self.offsets: dict[str, int] = {}

    def absorb(self, path: str, data: bytes, parse_events: EventParser, utc_offset: int) -> list[Job]:
        """Take in the whole lines or events that were appended to a file; return the jobs that they changed."""
        end = b"\n...\n" if path.endswith(".log") else b"\n"
        whole = b"".join(data.rpartition(end)[:2])
        if path.endswith(".log"):
            updates = parse_events(whole.decode(errors="replace"), utc_offset)
        else:
            updates = list(_json_lines(whole)) if path.endswith(".jsonl") else []
        self.offsets[path] = self.offsets.get(path, 0) + len(whole)
        if path.endswith("/ids"):
            for group, step, offset in re.findall(r"(?m)^(\S+) (\S+) (\d+)$", whole.decode(errors="replace")):
                self.batches[group] = step, int(offset)
        return [job for update in updates if (job := self._update(update))]

    def _update(self, update: dict[str, Any]) -> Job | None:
        old = self.jobs.get(update["id"])
        if "native_state" not in update and "state" in update and old:  # the job's own word, not the scheduler's
            latest = (old.ended or 0) + 2 if old.native_state and old.state in FINAL else old.started or 0
            if (update.get("started") or 0) < latest:
                return None
        if not old:
            group, _, index = update["id"].partition("_")
            old = Job(update["id"], group, int(index) if index.isdecimal() else None, self.run.name)
        starts = update.get("state") == "running" != old.state
        attempts = max(update.get("attempts") or 0, (old.attempts or 0) + starts) or None
        self.jobs[old.id] = job = replace(old, **update | {"attempts": attempts})
        if job.step:
            self.batches.setdefault(job.group, (job.step, job.offset))
        return job


def _json_lines(data: bytes) -> Iterable[dict[str, Any]]:
    for line in data.splitlines():
        try:
            fields = msgspec.json.decode(line)
            job = msgspec.convert(fields, Job)
        except (msgspec.MsgspecError, UnicodeDecodeError):  # a line that a dying node left torn
            continue
        yield {name: getattr(job, name) for name in fields if name in Job.__struct_fields__}


class RunStore:
    def __init__(self, transport: Transport, profile: Profile, parse_events: EventParser) -> None:
        self.transport, self.profile, self.parse_events = transport, profile, parse_events

    @property
    def root(self) -> str:
        return self.profile.runs_folder(self.transport.login.home)

    def folder(self, id: str) -> str:
        return posixpath.join(self.root, id)

    def _in_root(self, script: str) -> list[str]:
        return self.transport.run(f"cd {shlex.quote(self.root)} 2>/dev/null || exit 0\n{script}").checked().text.split()

    def recent(self, limit: int, days: int) -> list[str]:
        """The ids of submitted runs, newest first."""
        newest = f"find . -maxdepth 2 -name submitted -mtime -{days} -exec ls -t {{}} + | head -n {limit}"
        return [path.split("/")[1] for path in self._in_root(newest)]

    def holding(self, group: str) -> list[str]:
        """The runs that submitted an array or cluster with this id, newest first."""
        pattern = shlex.quote(f"^{re.sub(r'[^A-Za-z0-9-]', '.', group)} ")
        found = self._in_root(f"find . -maxdepth 2 -name ids -exec grep -l {pattern} {{}} + | xargs ls -td . ")
        return [path.split("/")[1] for path in found if path != "."]

    def open(self, ids: Iterable[str]) -> list[Journal]:
        """A journal, not yet read, for each of these runs that has a record."""
        folders = [self.folder(id) for id in ids if is_run_id(id)]
        records = files.read_ranges(self.transport, [(f"{folder}/run.json", 0, _WHOLE_FILE) for folder in folders])
        journals = []
        for folder, record in zip(folders, records, strict=True):
            try:
                run = msgspec.json.decode(record, type=Run)
            except (msgspec.DecodeError, UnicodeDecodeError):
                continue
            if run.version <= RECORD_VERSION:
                journals.append(Journal(run, folder))
        return journals

    def follow(self, journals: Sequence[Journal]) -> dict[str, list[Job]]:
        """Read what has been appended. For each run whose files changed: the jobs that did."""
        changed: dict[str, list[Job]] = {}
        for start in range(0, len(journals), _RUNS_PER_COMMAND):
            changed |= self._follow(
                {journal.folder: journal for journal in journals[start : start + _RUNS_PER_COMMAND]}
            )
        return changed

    def _follow(self, journals: dict[str, Journal]) -> dict[str, list[Job]]:
        names = ("ids", *_MARKS, "journal/*")
        words = [f"{shlex.quote(folder)}/{name}" for folder in journals for name in names]
        changed: dict[str, list[Job]] = {}
        grown: list[tuple[Journal, tuple[str, int, int]]] = []
        for path, size in files.sizes(self.transport, words).items():
            folder, name = posixpath.split(path)
            journal = journals[folder.removesuffix("/journal")]
            offset = journal.offsets.get(path, 0)
            if name in _MARKS and name not in journal.marks:
                journal.marks.add(name)
                changed[journal.run.id] = []
            elif size > offset:
                grown.append((journal, (path, offset, size - offset)))
        utc_offset = self.transport.login.utc_offset
        for (journal, (path, _, _)), data in zip(
            grown, files.read_ranges(self.transport, [at for _, at in grown]), strict=True
        ):
            changed.setdefault(journal.run.id, []).extend(journal.absorb(path, data, self.parse_events, utc_offset))
        return changed

    def keep_verdicts(self, journal: Journal, jobs: Sequence[Job]) -> None:
        """Outcomes that the scheduler will forget. Failing to write them loses nothing that is known now."""
        journal.absorb(".jsonl", self._append(journal.run.id, jobs), self.parse_events, 0)

    def note_cancelled(self, jobs: Sequence[Job]) -> None:
        """Slurm keeps no trace of an array task that is cancelled while it waits. Any other report overrules this."""
        for id in {job.run for job in jobs}:
            tasks = (task for job in jobs if job.run == id for task in job.each())
            self._append(id, [Job(task.id, task.group, task.index, task.name, "cancelled") for task in tasks])

    def _append(self, id: str, jobs: Sequence[Job]) -> bytes:
        lines = b"\n" + msgspec.json.Encoder().encode_lines(jobs)  # the writer before may have died in mid-line
        self.transport.run(f'cat >>{shlex.quote(self.folder(id))}/journal/seen."$(uname -n)".jsonl', [lines])
        return lines

    def mark(self, id: str, name: str) -> None:
        self.transport.run(f": >{shlex.quote(self.folder(id))}/{name}")

    def tasks(self, run: Run, step: str) -> Tasks:
        record = next(record for record in run.steps if record.name == step)
        indices = list(record.indices or range(record.count))
        if not record.is_sweep:
            return Tasks((), indices, [()])
        data = self.read(run.id, f"params/{step}.json")
        try:
            table = msgspec.json.decode(data)
            return Tasks(tuple(table["names"]), indices, list(map(tuple, table["rows"])))
        except (msgspec.DecodeError, KeyError, TypeError):
            raise InputError(f"{self.folder(run.id)}/params/{step}.json is missing or damaged") from None

    def read(self, id: str, name: str) -> bytes:
        return files.read_ranges(self.transport, [(f"{self.folder(id)}/{name}", 0, _WHOLE_FILE)])[0]
