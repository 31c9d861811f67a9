"""The record of each run: a folder of plain files on the cluster. docs/architecture.md lists them."""

from __future__ import annotations

import io
import os
import posixpath
import re
import shlex
from collections.abc import Iterable, Sequence
from datetime import timezone, tzinfo
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from jobtui.model.errors import InputError
from jobtui.model.group import Group
from jobtui.model.job import Job
from jobtui.model.packed import TaskLine
from jobtui.model.profile import Profile
from jobtui.model.run import RECORD_VERSION, Run, StepRecord
from jobtui.model.run_folder import BUILD_ENVIRONMENT, CANCEL_MARKS, CANCELLED, IDS, JOURNAL, PACKS, RECORD, params_file
from jobtui.model.run_id import is_run_id
from jobtui.model.sweep import Tasks, latest_tables
from jobtui.store.journal import Journal, JournalReader
from jobtui.transport import files
from jobtui.transport.base import Result, Transport
from jobtui.transport.fresh import look

ZONE_FILE = "/etc/localtime"
_WHOLE_FILE = 2**31 - 1
_RUNS_PER_COMMAND = 100
OPTIONAL_BYTES = 2**20
_JOURNALS = Path(__file__).with_name("journals.sh").read_text()
# One awk prints every record, where a cat for each would take longer than the round trip.
_RECORDS = """\
for id in $ids; do
  jobtui_refresh "$root/$id/place"
  place=; [ -f $id/place ] && read -r place <$id/place
  [ -e $id/run.json ] && printf '%srun %s %s\\n' $mark $id "$place"
done
for id in $ids; do [ -f $id/run.json ] && [ -r $id/run.json ] && echo $id/run.json; done |
  xargs awk -v mark=$mark 'FNR == 1 { print mark "record " FILENAME } 1' /dev/null
"""
# An earlier release listed a run's reruns nowhere. Their ids start as its own does.
_OLD_RERUNS = """\
for id in $ids; do
  grep -qsF '"lists_turns":true' $id/run.json && continue
  printf '%sreruns %s\\n' $mark $id
  printf '%s\\n' ${id%-*}-??????/run.json | xargs grep -lsE "\\"(rerun_of|first_run)\\":\\"$id\\"" /dev/null || :
done
"""


class _Versioned(msgspec.Struct):
    version: int


def record_files(run: Run, tasks: dict[str, Tasks]) -> dict[str, str]:
    tables = {
        params_file(step): {"names": table.names, "rows": table.rows} for step, table in tasks.items() if table.names
    }
    return {name: msgspec.json.encode(value).decode() + "\n" for name, value in ({RECORD: run} | tables).items()}


def tasks_from(record: StepRecord, data: bytes, file: str) -> Tasks:
    """`data` is what the step's `file` in params/ holds."""
    indices = list(record.numbers)
    if not record.is_sweep:
        return Tasks((), indices, [()])
    try:
        table = msgspec.json.decode(data)
        return Tasks(tuple(table["names"]), indices, list(map(tuple, table["rows"])))
    except (msgspec.DecodeError, KeyError, TypeError):
        raise InputError(f"{file} is missing or damaged") from None


@cache
def _zone_of(rules: bytes) -> tzinfo:
    """The one that the cluster's daemons write in, with its summer time. The user's own TZ may be another."""
    from zoneinfo import ZoneInfo

    return ZoneInfo.from_file(io.BytesIO(rules)) if rules else timezone.utc


class RunStore:
    def __init__(self, transport: Transport, profile: Profile) -> None:
        self.transport, self.profile = transport, profile
        self._zone = b""  # what ZONE_FILE holds, once a journal has been read

    @property
    def root(self) -> str:
        login = self.transport.login
        return self.profile.runs_folder(login.home, login.user)

    def folder(self, id: str) -> str:
        return posixpath.join(self.root, id)

    def in_root(self, script: str, stdin: str = "") -> Result:
        """Read with sh text that starts in the folder of runs, if there is one."""
        enter = f'root={shlex.quote(self.root)}; jobtui_exists "$root" || {{ echo; exit 0; }}; cd "$root" || exit\n'
        return look(self.transport, enter + script, [os.fsencode(stdin)], skips_private=True)

    def holding(self, group: str) -> list[str]:
        """The runs that submitted an array or cluster with this id, newest first."""
        pattern = shlex.quote(f"^{re.sub(r'[^A-Za-z0-9-]', '.', group)} ")
        found = self.in_root(
            f"printf '%s\\n' ./*/{IDS} | xargs grep -l {pattern} /dev/null | xargs ls -td ."
        ).text.split()
        return [path.split("/")[1] for path in found if path != "."]

    def open(
        self,
        ids: Iterable[str],
        dialect: JournalReader | None = None,
        optional: Sequence[str] = (),
        seeks_reruns: bool = False,
    ) -> list[Journal]:
        """A journal for each of these runs that has a record. With a dialect it is read too, in the same round trip.

        The `optional` ones are read as far as OPTIONAL_BYTES go. Of the rest, only the `size` is known.
        """
        ids = [id for id in ids if is_run_id(id)]
        if not ids:
            return []
        script = f"optional='{' '.join(filter(is_run_id, optional))}' room={OPTIONAL_BYTES}\n{_RECORDS}"
        script += _OLD_RERUNS if seeks_reruns else ""
        frames = self._frames(ids, script + self._journals_script() if dialect else script)
        records = {heading[7:]: data for heading, data in frames if heading.startswith("record ")}
        journals = []
        for heading, _ in frames:
            if heading.startswith("run "):
                id, _, place = heading[4:].partition(" ")
                journals.append(self._journal(id, records.get(f"{id}/{RECORD}", b""), place))
        reruns = {heading[7:]: data for heading, data in frames if heading.startswith("reruns ")}
        for journal in journals:
            paths = os.fsdecode(reruns.get(journal.folder_name, b"")).split()
            journal.old_relatives += map(posixpath.dirname, paths)
        if dialect:
            self._read(journals, frames, dialect)
        unreadable = [journal for journal in journals if journal.problem]
        self.date(unreadable)
        for journal in unreadable:
            journal.run = replace(journal.run, created=journal.last_submit or 0)
        return journals

    def _journal(self, id: str, record: bytes, place: str) -> Journal:
        try:
            if msgspec.json.decode(record, type=_Versioned).version <= RECORD_VERSION:
                run = msgspec.json.decode(record, type=Run)
                return Journal(replace(run, schedd=place or run.schedd), self.folder(id))
            problem = "its record is unreadable: a newer jobtui wrote it"
        except (msgspec.DecodeError, UnicodeDecodeError):
            problem = "its record is unreadable: run.json is damaged"
        stand_in = Run(RECORD_VERSION, id, name=f"{id.rpartition('-')[0]} (unreadable)", created=0, schedd=place)
        return Journal(stand_in, self.folder(id), problem)

    def date(self, journals: Sequence[Journal]) -> None:
        """Set when each run last submitted a batch, by the cluster's clock."""
        if journals:
            ids = " ".join(journal.folder_name for journal in journals)
            times = self.in_root(f"for id in {ids}; do date -r $id/{IDS} +%s 2>/dev/null || echo 0; done").text.split()
            for journal, time in zip(journals, times, strict=False):
                journal.last_submit = int(time) or None

    def follow(self, journals: Sequence[Journal], dialect: JournalReader) -> dict[str, list[Job]]:
        """Read what has been appended. For each run whose files changed: the records that did."""
        readable = [journal for journal in journals if not journal.problem]
        changed: dict[str, list[Job]] = {}
        for start in range(0, len(readable), _RUNS_PER_COMMAND):
            batch = readable[start : start + _RUNS_PER_COMMAND]
            known = "".join(f"{at} {path}\n" for journal in batch for path, at in journal.offsets.items())
            frames = self._frames([journal.folder_name for journal in batch], self._journals_script(), known)
            changed |= self._read(batch, frames, dialect)
        return changed

    def _journals_script(self) -> str:
        zone = "" if self._zone else f"printf '%szone\\n' $mark; cat {ZONE_FILE} 2>/dev/null\n"
        return zone + _JOURNALS

    def _frames(self, ids: Sequence[str], script: str, stdin: str = "") -> list[tuple[str, bytes]]:
        """A script's output, as the heading and the bytes after each mark."""
        mark = os.urandom(8).hex()
        answer = self.in_root(f"mark={mark} ids='{' '.join(ids)}'\n{script}", stdin).stdout
        parts = (frame.partition(b"\n") for frame in answer.split(mark.encode())[1:])
        return [(os.fsdecode(heading), data) for heading, _, data in parts]

    def _read(
        self, journals: Sequence[Journal], frames: list[tuple[str, bytes]], dialect: JournalReader
    ) -> dict[str, list[Job]]:
        readable = {journal.folder_name: journal for journal in journals if not journal.problem}
        changed: dict[str, list[Job]] = {}
        for heading, data in frames:
            kind, _, rest = heading.partition(" ")
            if kind == "zone":
                self._zone = data
            elif kind in ("size", "left") and (journal := readable.get(rest.partition(" ")[2])):
                journal.size, journal.is_left_unread = int(rest.partition(" ")[0]), kind == "left"
            elif kind == "file" and (journal := readable.get(rest.partition("/")[0])):
                records = self._read_file(journal, rest, data, dialect)
                if records is not None:
                    changed.setdefault(journal.run.id, []).extend(records)
        return changed

    def _read_file(self, journal: Journal, path: str, data: bytes, dialect: JournalReader) -> list[Job] | None:
        """The records that changed; None if it says nothing new."""
        name = path.partition("/")[2]
        if name.endswith(".log"):
            return journal.read_events(path, data, dialect, _zone_of(self._zone))
        if name.endswith(".jsonl"):
            return journal.read_lines(path, data, dialect)
        if name.endswith(".tasks"):
            journal.read_tasks(path, data)
        elif name.endswith(".remarks"):
            journal.read_remarks(path, data)
        elif name == IDS:
            journal.read_ids(path, data)
        elif name in journal.marks:
            return None
        else:
            journal.marks.add(name)
        return []

    def keep_verdicts(self, journal: Journal, jobs: Sequence[Job]) -> None:
        """Outcomes that the scheduler will forget. Failing to write them loses nothing that is known now."""
        self._append(journal.run.id, jobs)
        journal.add(jobs)

    def note_cancelled(self, jobs: Sequence[Job]) -> None:
        """Slurm keeps no trace of an array task that is cancelled while it waits. Any other report overrules this."""
        for id in {job.run for job in jobs}:
            tasks = (task for job in jobs if job.run == id for task in job.each())
            self._append(id, [Job(task.id, task.group, task.index, task.name, "cancelled") for task in tasks])

    def cancel_packed(self, tasks: Sequence[Job]) -> None:
        """A worker looks for a task's mark before it starts the task, and each second while it runs it."""
        for id, group in {(task.run, task.group) for task in tasks}:
            own = [task for task in tasks if task.group == group]
            marks = shlex.quote(f"{self.folder(id)}/{PACKS}/{group}/{CANCEL_MARKS}")
            positions = "".join(f"{task.index}\n" for task in own).encode()
            self.transport.run(f"mkdir -p {marks} && cd {marks} && xargs touch", [positions]).checked()
            self._append(id, [TaskLine(task.id, "cancelled") for task in own], ending="tasks")

    def _append(self, id: str, records: Sequence[Job | TaskLine], ending: str = "jsonl") -> None:
        lines = b"\n" + msgspec.json.Encoder().encode_lines(records)  # the writer before may have died in mid-line
        self.transport.run(f'cat >>{shlex.quote(self.folder(id))}/{JOURNAL}/seen."$(uname -n)".{ending}', [lines])

    def mark(self, id: str, name: str) -> None:
        folder = shlex.quote(self.folder(id))
        # A build that is cancelled before it starts cannot delete its variables, which may hold an index's password.
        tidying = f"; rm -f {folder}/{BUILD_ENVIRONMENT}" if name == CANCELLED else ""
        self.transport.run(f": >{folder}/{name}{tidying}")

    def tasks(self, group: Group) -> dict[str, Tasks]:
        """By step, each task's parameters as its latest try has them. It is one command at most."""
        return latest_tables(self.tasks_as_submitted([each.run for each in group.submissions if each.run]))

    def tasks_as_submitted(self, runs: Sequence[Run]) -> list[dict[str, Tasks]]:
        steps = {
            f"{self.folder(run.id)}/{params_file(step.name)}": (at, step)
            for at, run in enumerate(runs)
            for step in run.steps
        }
        paths = [path for path, (_, step) in steps.items() if step.is_sweep]
        contents = files.read_ranges(self.transport, [(path, 0, _WHOLE_FILE) for path in paths]) if paths else []
        data = dict(zip(paths, contents, strict=True))
        tables: list[dict[str, Tasks]] = [{} for _ in runs]
        for path, (at, step) in steps.items():
            tables[at][step.name] = tasks_from(step, data.get(path, b""), path)
        return tables

    def read(self, id: str, name: str) -> bytes:
        return files.read_ranges(self.transport, [(f"{self.folder(id)}/{name}", 0, _WHOLE_FILE)])[0]
