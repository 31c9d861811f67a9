"""The jobs of all of a file's queue statements as one sweep. Whatever differs between them becomes a parameter."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Callable, Iterable
from functools import cached_property

from jobtui.formats.builder import SpecBuilder, identifier, unused
from jobtui.formats.htcondor.macros import Macro, Macros, PerJob, key_of
from jobtui.formats.htcondor.queue import Batch
from jobtui.formats.symbols import GAP
from jobtui.model.sweep import PLACEHOLDER

Variables = dict[str, str | None]
_SPLIT = ("arguments", "environment")
_FOR_SHELL = (*_SPLIT, "shell")


class Jobs:
    def __init__(self, batches: list[Batch], macros: Macros) -> None:
        self.batches, self.macros, self.symbols = batches, macros, macros.symbols
        self.where, self.limits = batches[0].where, macros.notes.limits
        self.size = sum(batch.size for batch in batches)
        self.settings: dict[str, Macro] = {}  # where each is first set
        self.taken = {"index"}
        for batch in batches:
            for key, setting in batch.table.items():
                if self.settings.setdefault(key, setting) is setting or "{" in setting.value:
                    self.taken.update(PLACEHOLDER.findall(setting.value))
        self.variables = {key_of(name): name for batch in batches for name in batch.names}
        self.parameters = {key: self._new_name(name) for key, name in self.variables.items()}
        self.step_name = self._new_name("step")
        self.derived: dict[str, list[str]] = {}
        self.is_external = len(batches) == 1 and bool(batches[0].axis)
        self._templates: dict[tuple[str, bool], str | None] = {}
        self._index = self.symbols.parameter("index")
        # Another executable starts another cluster, where $(Process) counts from 0 again.
        self._clusters = [list(group) for _, group in itertools.groupby(batches, _executable)]
        self.is_one_cluster = len(self._clusters) == 1

    def _new_name(self, wanted: str) -> str:
        name = unused(identifier("item" if wanted == "Item" else wanted), self.taken)
        self.taken.add(name)
        return name

    def _gaps(self, batch: Batch) -> Variables:
        is_alone = len(self.batches) == 1
        step = "0" if batch.copies == 1 else self.symbols.parameter(self.step_name) if is_alone else None
        row = "0" if not batch.names else self._index if is_alone and batch.copies == 1 and batch.axis else None
        own = {key_of(name): self.symbols.parameter(self.parameters[key_of(name)]) for name in batch.names}
        return _automatic(batch, self._index if self.is_one_cluster else None, step, row) | own

    @cached_property
    def _gaps_of_batches(self) -> list[tuple[Batch, Variables]]:
        return [(batch, self._gaps(batch)) for batch in self.batches]

    @cached_property
    def _each(self) -> list[tuple[Batch, Variables]]:
        jobs: list[tuple[Batch, Variables]] = []
        for cluster in self._clusters:
            queued = ((batch, item, step) for batch in cluster for item in batch.rows for step in range(batch.copies))
            for process, (batch, (position, row), step) in enumerate(queued):
                own = dict(zip(map(key_of, batch.names), row, strict=True))
                jobs.append((batch, _automatic(batch, str(process), str(step), str(position)) | own))
        return jobs

    def _expand(self, key: str, batch: Batch, variables: Variables) -> str:
        if key in variables:
            return self.macros.expand(variables[key] or "", batch.where, batch.table, variables)
        setting = batch.table.get(key)
        if not setting:
            return ""
        is_for_shell = key in _FOR_SHELL
        return self.macros.expand(
            setting.value, setting.where, batch.table, variables, is_for_shell=is_for_shell
        ).strip()

    def foresee(self, keys: Iterable[str]) -> None:
        """Count what must be worked out for each job from what the first takes, to refuse before the others."""
        varying = []
        for key in keys:
            if self._template(key, key in _SPLIT) is None:
                varying.append(key)
                self.limits.cells.expect(self.size * (1 + len(self.parameters) + len(varying)), self.where)
        before = self.limits.work.used
        length = sum(len(self._expand(key, *self._each[0])) for key in varying)
        work = (self.limits.work.used - before) * self.size
        self.limits.foreseen_work.add(work + length * self.size // 2, self.where)
        self.limits.work.used -= work

    def _template(self, key: str, is_split: bool) -> str | None:
        """The value with gaps, if that is right for every job."""
        if (key, is_split) not in self._templates:
            self._templates[key, is_split] = self._new_template(key, is_split)
        return self._templates[key, is_split]

    def _new_template(self, key: str, is_split: bool) -> str | None:
        with contextlib.suppress(PerJob):
            texts = (self._expand(key, batch, gaps) for batch, gaps in self._gaps_of_batches)
            text = next(texts)
            awkward = re.compile(r"""[\s"'\\;$]|^$""" if is_split else r"\$")
            for batch in self.batches:
                for column, name in enumerate(batch.names):
                    is_used = self.symbols.parameter(self.parameters[key_of(name)]) in text
                    if is_used and any(awkward.search(row[column]) for _, row in batch.rows):
                        raise PerJob
            if all(other == text for other in texts):
                return text
        if self.is_external and not self.batches[0].rows:
            return self._without_rows(key)
        self.is_external = False
        return None

    def _without_rows(self, key: str) -> str:
        """The items are not known, so a function of one can only be matched to what a files axis gives."""
        batch, setting = self.batches[0], self.settings[key]
        gaps = {name: value or self._index for name, value in self._gaps(batch).items()}
        name = self.parameters[key_of(batch.names[0])]

        def stand_in(call: re.Match[str]) -> str:
            part = {"Fn": "stem", "Fnx": "name", "BASENAME": "name"}.get(call[1])
            if part and "files" in batch.axis and key_of(call[2]) == key_of(batch.names[0]):
                return self.symbols.parameter(f"{name}_{part}")
            if key_of(call[2]) not in gaps:
                return call[0]
            self.macros.notes.add(
                setting.where, call[0], "the items are not known yet, so the item stands in its place"
            )
            return gaps[key_of(call[2])]

        calls = re.compile(r"\$(?!ENV)([A-Za-z]*)\((\w+)[^()]*\)")
        table = {k: s._replace(value=calls.sub(stand_in, s.value)) for k, s in batch.table.items()}
        try:
            return self._expand(key, batch._replace(table=table), dict(gaps))
        except PerJob:
            self.macros.notes.add(setting.where, setting.name, "left out: it needs the items, which are not known yet")
            return ""

    def values(self, key: str) -> list[str]:
        return [self._expand(key, batch, variables) for batch, variables in self._each]

    def text(self, key: str) -> str:
        template = self._template(key, is_split=False)
        return self.column(key, self.values(key)) if template is None else template

    def split(self, key: str, split: Callable[[str], list[str]]) -> list[list[str]]:
        """A value's words: one list with gaps if that is right for every job, else a list for each job."""
        template = self._template(key, is_split=True)
        return [split(text) for text in (self.values(key) if template is None else [template])]

    def column(self, name: str, values: list[str]) -> str:
        """Text with gaps that gives each job its value."""
        if len(set(values)) == 1:
            return values[0]
        if len({tuple(GAP.findall(value)) for value in values}) > 1:
            where = self.settings[name].where if name in self.settings else self.where
            self.macros.notes.add(where, name, "only some jobs use a macro that is set later; it is now plain text")
            values = [self.symbols.source(value) for value in values]
        segments = zip(*map(GAP.split, values), strict=True)
        return "".join(self._segment(name, list(segment)) for segment in segments)

    def _segment(self, name: str, values: list[str]) -> str:
        if len(set(values)) == 1:
            return values[0]
        known = {"index": [str(number) for number in range(len(values))], **self._columns(), **self.derived}
        start = _common_start(values).rstrip("0123456789")
        end = _common_start([value[len(start) :][::-1] for value in values])[::-1].lstrip("0123456789")
        for before, after in (("", ""), (start, end)):
            middles = [value[len(before) : len(value) - len(after)] for value in values]
            if same := next((other for other, column in known.items() if column == middles), None):
                return before + self.symbols.parameter(same) + after
        name = self._new_name(name.removeprefix("my."))
        self.derived[name] = values
        self.limits.cells.expect(len(values) * len(known), self.where)
        return self.symbols.parameter(name)

    def _columns(self) -> dict[str, list[str]]:
        self.macros.spend(len(self._each) * len(self.parameters) // 10, self.where)
        return {name: [own.get(key) or "" for _, own in self._each] for key, name in self.parameters.items()}

    def fillings(self, text: str) -> set[str]:
        """Every value that a parameter in the text takes."""
        names = {symbol.source[1:-1] for symbol in self.symbols.within(text)}
        listed = {
            value
            for batch in self.batches
            for _, row in batch.rows
            for name, value in zip(batch.names, row, strict=True)
            if self.parameters[key_of(name)] in names
        }
        return listed.union(*(values for name, values in self.derived.items() if name in names))

    def add_sweep(self, builder: SpecBuilder) -> None:
        if self.derived or (len(self.batches) > 1 and self.parameters):
            self._add_a_row_for_each_job(builder)
        else:
            self._add_axes(builder)

    def _add_a_row_for_each_job(self, builder: SpecBuilder) -> None:
        columns = self._columns() | self.derived
        if len(self.batches) == 1 and self.batches[0].copies > 1:
            columns[self.step_name] = [own["step"] or "" for _, own in self._each]
        rows = [tuple(map(self.symbols.source, row)) for row in zip(*columns.values(), strict=True)]
        builder.add_rows(list(columns), rows, self.where)

    def _add_axes(self, builder: SpecBuilder) -> None:
        """One for the queue statement's items, and one for its copies."""
        batch = self.batches[0]
        names = [self.parameters[key] for key in dict.fromkeys(map(key_of, batch.names))]
        if self.is_external:
            builder.put("sweep", {",".join(names[:1] if "files" in batch.axis else names): batch.axis}, self.where)
        elif names:
            last = [dict(zip(map(key_of, batch.names), row, strict=True)).values() for _, row in batch.rows]
            builder.add_rows(names, [tuple(map(self.symbols.source, row)) for row in last], self.where)
        if (copies := batch.copies if names else self.size) > 1:
            builder.put("sweep", {self.step_name: {"repeat": str(copies)}}, self.where)


def _executable(batch: Batch) -> str:
    return batch.table["executable"].value if "executable" in batch.table else ""


def _common_start(texts: list[str]) -> str:
    pairs = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(min(texts), max(texts), strict=False))
    return "".join(character for character, _ in pairs)


def _automatic(batch: Batch, process: str | None, step: str | None, row: str | None) -> Variables:
    counters = {"step": step, "row": row, "itemindex": row, "item": ""}
    return {key: value for key, value in counters.items() if key not in batch.table} | {
        "process": process,
        "procid": process,
    }
