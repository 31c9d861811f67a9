"""What a run's files say of its jobs, read a little further each time. It collects reports and judges none."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from typing import Any, Protocol, TypeVar

import msgspec
from msgspec.structs import replace

from jobtui.model.job import Job
from jobtui.model.packed import PackedTasks, TaskLine
from jobtui.model.remark import Remark
from jobtui.model.run import Run, Turn
from jobtui.model.run_folder import EXTENSIONS, TURNS

T = TypeVar("T")
_END_OF_EVENT = b"\n...\n"


class JournalReader(Protocol):
    """What only the run's scheduler can read in its files."""

    def parse_events(self, text: str, zone: tzinfo) -> list[dict[str, Any]]: ...
    def with_cause(self, job: Job) -> Job: ...
    def suffix(self, place: str) -> str: ...


class Journal:
    def __init__(self, run: Run, folder: str, problem: str = "") -> None:
        self.run, self.folder = run, folder
        self.problem = problem  # why its record cannot be read; `run` then only stands in for it
        self.batches: dict[str, tuple[str, int]] = {}  # group -> step and offset, oldest first
        self.turns: dict[int, Turn] = {}  # what was derived from it
        self.old_relatives: list[str] = []  # the extensions and reruns that an earlier release made of it
        self.marks: set[str] = set()  # the empty files that have been seen
        self.last_submit: int | None = None  # when its last batch was submitted, once the store has dated it
        self.packed: dict[str, PackedTasks] = defaultdict(PackedTasks)  # by packed group
        self.remarks: dict[str, list[Remark]] = {}  # by job id
        self.offsets: dict[str, int] = {}  # file -> the bytes that have been read
        self.size = 0  # of all its files, when they were last looked at
        self.is_left_unread = False
        self._events: dict[str, Job] = {}  # a job's events are in order, so they add up to one record
        self._lines: dict[tuple[object, ...], Job] = {}  # one for each witness and attempt

    @property
    def folder_name(self) -> str:
        return self.folder.rpartition("/")[2]

    @property
    def records(self) -> list[Job]:
        return [*self._events.values(), *self._lines.values()]

    def note_batches(self, jobs: Iterable[Job]) -> None:
        """For those that DAGMan submitted, which `ids` does not list."""
        for job in jobs:
            if job.step and job.group not in self.batches:
                self.batches[job.group] = job.step, job.offset

    def read_ids(self, path: str, data: bytes) -> None:
        text = self._whole(path, data, b"\n").decode(errors="replace")
        for group, step, offset in re.findall(r"(?m)^(\S+) (\S+) (\d+)$", text):
            self.batches[group] = step, int(offset)

    def read_events(self, path: str, data: bytes, dialect: JournalReader, zone: tzinfo) -> list[Job]:
        """Like `read_lines`, it takes what was appended to a file, and returns the records that changed."""
        suffix, changed = dialect.suffix(self.run.schedd), dict[str, Job]()
        blank = Job("", name=self.run.name, run=self.run.id, schedd=self.run.schedd)
        for fields in dialect.parse_events(self._whole(path, data, _END_OF_EVENT).decode(errors="replace"), zone):
            fields["id"] = id = fields["id"] + suffix
            before = changed.get(id) or self._events.get(id) or blank
            if fields.get("state") == "running" and before.state != "running":
                fields["attempts"] = (before.attempts or 0) + 1
            elif before.exit_code is not None or before.signal is not None:
                continue  # it has ended, and a removal or a hold that comes too late does not undo that
            elif before.state != "running":
                fields.pop("stopped", None)  # it had stopped before this event
            changed[id] = replace(before, **fields)
        records = [dialect.with_cause(job) for job in changed.values()]
        self._events.update((job.id, job) for job in records)
        self.note_batches(records)
        return records

    def read_lines(self, path: str, data: bytes, dialect: JournalReader) -> list[Job]:
        if path.endswith(EXTENSIONS):
            self.old_relatives += _json_lines(self._whole(path, data, b"\n"), str)
            return []
        if number := re.search(rf"/{re.escape(TURNS)}(\d+)\.jsonl$", path):
            self.turns |= {int(number[1]): turn for turn in _json_lines(self._whole(path, data, b"\n"), Turn)}
            return []
        suffix = dialect.suffix(self.run.schedd)
        lines = _json_lines(self._whole(path, data, b"\n"), Job)
        return self.add(dialect.with_cause(self._completed(line, suffix)) for line in lines)

    def read_tasks(self, path: str, data: bytes) -> None:
        """A worker's lines."""
        for line in _json_lines(self._whole(path, data, b"\n"), TaskLine):
            group, _, position = line.id.rpartition("_")
            if position.isdecimal():
                self.packed[group].add(int(position), line)

    def read_remarks(self, path: str, data: bytes) -> None:
        for remark in _json_lines(self._whole(path, data, b"\n"), Remark):
            self.remarks.setdefault(remark.id, []).append(remark)

    def add(self, records: Iterable[Job]) -> list[Job]:
        """Returns those that are new. A task's line about its end replaces the one about that attempt's start."""
        new = []
        for record in records:
            verdict = (record.native_state, record.ended) if record.native_state else ()
            key = (record.id, record.restart, record.started, *verdict)
            if self._lines.get(key) != record:
                self._lines[key] = record
                new.append(record)
        self.note_batches(new)
        return new

    def _whole(self, path: str, data: bytes, end: bytes) -> bytes:
        """Without the line or event that is still being written."""
        whole = b"".join(data.rpartition(end)[:2])
        self.offsets[path] = self.offsets.get(path, 0) + len(whole)
        return whole

    def _completed(self, line: Job, suffix: str) -> Job:
        """A task's own line has little more than its id, which is GROUP or GROUP_INDEX."""
        if line.group:
            return line
        group, _, index = line.id.partition("_")
        return replace(
            line,
            id=line.id + suffix,
            group=group,
            index=int(index) if index.isdecimal() else None,
            name=self.run.name,
            run=self.run.id,
            schedd=self.run.schedd,
        )


def _json_lines(data: bytes, kind: type[T]) -> Iterator[T]:
    decoder = msgspec.json.Decoder(kind)
    for line in data.splitlines():
        try:
            yield decoder.decode(line)
        except (msgspec.MsgspecError, UnicodeDecodeError):  # a line that a dying node left torn
            continue
