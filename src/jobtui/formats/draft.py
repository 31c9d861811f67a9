"""What every importer builds: a spec in the making, and notes on what did not carry over."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence
from typing import Literal, NoReturn

from jobtui.formats.yamlfile import MAX_VALUES
from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import Plain, read_partly
from jobtui.model.spec import Spec
from jobtui.model.sweep import MAX_TASKS, Row, task_count

MAX_CELLS = MAX_VALUES // 2  # values written out in a spec, which must stay small enough to be read back
MAX_STEPS = 1000
MAX_SETTINGS = 50_000


def refuse(where: str, message: str) -> NoReturn:
    raise InputError(Problem("", message, where=where))


class Notes:
    def __init__(self) -> None:
        self._notes: dict[tuple[str, str, str], Problem] = {}
        self._settings = 0

    def count_setting(self, where: str) -> None:
        self._settings += 1
        if self._settings > MAX_SETTINGS:
            refuse(where, f"more than the limit of {MAX_SETTINGS:,} settings")

    def add(self, where: str, subject: str, message: str, level: Literal["warning", "note"] = "warning") -> None:
        """A warning is for something lost or still to be filled in; a note is for something that changed form."""
        self._notes[where, subject, message] = Problem(subject[:80], message, level, where=where)

    def in_order(self) -> tuple[Problem, ...]:
        def position(note: Problem) -> tuple[str, int]:
            file, _, line = note.where.rpartition(":")
            return file, int(line)

        return tuple(sorted(self._notes.values(), key=position))


class Draft:
    """Plain data for one spec or step. A value is taken only if its field accepts it."""

    def __init__(self, notes: Notes, where: str) -> None:
        self.notes, self.where = notes, where
        self.plain: dict[str, Plain] = {}
        self.steps: list[Draft] = []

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
        self.notes.count_setting(self.where)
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
        self.put(path, "\n".join(filter(None, (self.get(path), line))))

    def set_variable(self, name: str, value: str, where: str) -> None:
        if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            self.put("env", {name: value}, where)
        else:
            self.notes.add(where, name, "left out: a shell cannot set a variable of this name")

    def add_rows(self, names: Sequence[str], rows: Sequence[Row], where: str) -> None:
        if len(rows) * (len(names) + 1) > MAX_CELLS or sum(len(cell) for row in rows for cell in row) > 2**21:
            refuse(where, f"more than the limit of {MAX_CELLS:,} values or 2 MiB for a sweep written out in a spec")
        axis = [row[0] for row in rows] if len(names) == 1 else list(map(list, rows))
        if objection := self.offer("sweep", {",".join(names): axis}):
            refuse(where, f"a value {objection}")

    def add_step(self, wanted_name: str, step: Draft) -> str:
        if len(self.steps) >= MAX_STEPS:
            refuse(step.where, f"more than the limit of {MAX_STEPS:,} steps")
        name = re.sub(r"[^A-Za-z0-9_-]+", "-", wanted_name).lstrip("_-")[:58] or "step"
        free = unused(name.lower(), {other.plain["name"].lower() for other in self.steps})
        step.plain["name"] = name + free[len(name) :]
        self.steps.append(step)
        return str(step.plain["name"])

    def ensure_command(self, reason: str) -> None:
        if not (self.get("command") or "").strip():
            self.plain["command"] = "echo 'This job has no command yet.' >&2; false"
            self.notes.add(self.where, "command", f"{reason}; fill it in")

    def warn_of_braces(self, text: str, where: str) -> None:
        """A spec has no way to write {index} and mean just that."""
        if re.search(r"(?<!\$)\{index\}", text):
            self.notes.add(where, "{index}", "jobtui replaces this with the task's number; rename it")

    def finish(self) -> Spec:
        steps = _share([step.plain for step in self.steps], self)
        spec, problems = read_partly(Spec, self.plain | {"steps": steps})
        if problems:
            refuse(self.where, str(problems[0]))
        if any(task_count(step.sweep) > MAX_TASKS for step in spec.resolved_steps()):
            refuse(self.where, f"more than the limit of {MAX_TASKS:,} tasks")
        _refuse_cycle(spec, self.where)
        return spec


def _share(steps: list[dict[str, Plain]], top: Draft) -> list[dict[str, Plain]]:
    """Move what all the steps have in common to the top, from where they inherit it."""
    own = ("name", "command", "sweep", "after", "on_failure")
    for key, value in list(steps[0].items()) if steps else ():
        if key not in own and key not in top.plain and all(step.get(key) == value for step in steps):
            for step in steps:
                top.plain[key] = step.pop(key)
    return steps


def _refuse_cycle(spec: Spec, where: str) -> None:
    import graphlib

    try:
        graphlib.TopologicalSorter({step.name: step.after for step in spec.steps}).prepare()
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
