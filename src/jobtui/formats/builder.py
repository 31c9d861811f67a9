"""What every importer builds: a spec in the making, and notes on what did not carry over."""

from __future__ import annotations

import graphlib
import re
from collections.abc import Container, Mapping, Sequence
from typing import Literal

from jobtui.formats.limits import Limits, refuse
from jobtui.formats.symbols import Symbols
from jobtui.model.errors import Problem
from jobtui.model.fields import Plain, read_partly
from jobtui.model.spec import Spec
from jobtui.model.sweep import Row, is_name


class Notes:
    def __init__(self) -> None:
        self._notes: dict[tuple[str, str, str], Problem] = {}
        self.limits = Limits()

    def add(self, where: str, subject: str, message: str, level: Literal["warning", "note"] = "warning") -> None:
        """A warning is for something lost or still to be filled in; a note is for something that changed form."""
        self.limits.work.add(10, where)
        self._notes[where, subject, message] = Problem(subject[:80], message, level, where=where)

    def in_order(self) -> tuple[Problem, ...]:
        def position(note: Problem) -> tuple[str, int]:
            file, _, line = note.where.rpartition(":")
            return file, int(line)

        return tuple(sorted(self._notes.values(), key=position))


class SpecBuilder:
    """Plain data for one spec or step. A value is taken only if its field accepts it."""

    def __init__(self, notes: Notes, where: str) -> None:
        self.notes, self.limits, self.where = notes, notes.limits, where
        self.plain: dict[str, Plain] = {}
        self.steps: list[SpecBuilder] = []
        self.is_rendered_by_jobtui = False  # then the script itself says which rules it has
        self._step_names: set[str] = set()

    def get(self, path: str) -> Plain:
        value: Plain = self.plain
        for key in path.split("."):
            value = value.get(key) if value else None
        return value

    def offer(self, path: str, value: Plain) -> str:
        """Set a field, or add to one that is a mapping. Gives the field's objection, if it has one."""
        *parents, name = path.split(".")
        nested = {name: value}
        for key in reversed(parents):
            nested = {key: nested}
        if value in (None, "", [], {}):
            return ""
        if problems := read_partly(Spec, nested)[1]:
            return problems[0].message
        section = self.plain
        for key in parents:
            section = section.setdefault(key, {})
        if isinstance(value, dict):
            section.setdefault(name, {}).update(value)
        else:
            section[name] = value
        return ""

    def put(self, path: str, value: Plain, where: str = "") -> None:
        if objection := self.offer(path, value):
            self.notes.add(where or self.where, path, f"left out: {objection}")

    def add_line(self, path: str, line: str) -> None:
        text = "\n".join(filter(None, (self.get(path), line)))
        self.limits.work.add(len(text) // 50, self.where)
        self.put(path, text)

    def set_variable(self, name: str, value: str, where: str) -> None:
        if is_name(name):
            self.put("env", {name: value}, where)
        else:
            self.notes.add(where, name, "left out: a shell cannot set a variable of this name")

    def export(self, name: str, value: str, symbols: Symbols, where: str) -> None:
        """A variable whose value has gaps. Where only a shell can fill them, setup sets it."""
        text = symbols.literal(value)
        if text is None and is_name(name):
            self.add_line("setup", f"export {name}={symbols.word(value)}")
        else:
            self.set_variable(symbols.source(name), text or "", where)

    def add_rows(self, names: Sequence[str], rows: Sequence[Row], where: str) -> None:
        self.limits.cells.add(len(rows) * (len(names) + 1), where)
        if sum(len(cell) for row in rows for cell in row) > 2**21:
            refuse(where, "more than the limit of 2 MiB for a sweep written out in a spec")
        axis = [row[0] for row in rows] if len(names) == 1 else list(map(list, rows))
        if objection := self.offer("sweep", {",".join(names): axis}):
            refuse(where, f"a value {objection}")

    def add_step(self, wanted_name: str, step: SpecBuilder) -> str:
        name = re.sub(r"[^A-Za-z0-9_-]+", "-", wanted_name).lstrip("_-")[:58] or "step"
        free = unused(name.lower(), self._step_names)
        self._step_names.add(free)
        step.plain["name"] = name + free[len(name) :]
        self.steps.append(step)
        return str(step.plain["name"])

    def ensure_command(self, reason: str) -> None:
        if not (self.get("command") or "").strip():
            self.plain["command"] = "echo 'This job has no command yet.' >&2; false"
            self.notes.add(self.where, "command", f"{reason}; fill it in")

    def warn_of_braces(self, text: str, where: str) -> None:
        if re.search(r"(?<!\$)\{index\}", text):
            self.notes.add(where, "{index}", "jobtui replaces this with the task's number; write \\{index} to keep it")

    def _keep_shell_rules(self) -> None:
        """Another tool's text was written for a shell that goes on after a failure."""
        has_several_commands = re.search(r"[\n;|]|^eval\b", self.get("command") or "") or self.get("setup")
        if has_several_commands and not self.is_rendered_by_jobtui:
            self.put("stop_on_error", "false")

    def finish(self) -> Spec:
        for builder in (*self.steps, self):
            builder._keep_shell_rules()
        steps = _share([step.plain for step in self.steps], self)
        spec, problems = read_partly(Spec, self.plain | {"steps": steps})
        if problems:
            refuse(self.where, str(problems[0]))
        parents_first({step.name: step.after for step in spec.steps}, self.where)
        return spec


def _share(steps: list[dict[str, Plain]], top: SpecBuilder) -> list[dict[str, Plain]]:
    """Move what all the steps have in common to the top, from where they inherit it."""
    own = ("name", "command", "sweep", "after", "on_failure")
    for key, value in list(steps[0].items()) if steps else ():
        if key not in own and key not in top.plain and all(step.get(key) == value for step in steps):
            for step in steps:
                top.plain[key] = step.pop(key)
    return steps


def parents_first(parents: Mapping[str, Sequence[str]], where: str) -> list[str]:
    try:
        return list(graphlib.TopologicalSorter(parents).static_order())
    except graphlib.CycleError as error:
        refuse(where, f"these wait for each other: {' -> '.join(error.args[1])}")


def unused(name: str, taken: Container[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def is_address(text: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.+%=-]*(@[\w.-]+)?", text))


def identifier(text: str) -> str:
    return re.sub(r"^(?=\d|$)", "_", re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_"))
