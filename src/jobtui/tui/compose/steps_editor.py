"""A workflow's steps, drawn as a graph. Each is edited in a form of its own."""

from __future__ import annotations

from dataclasses import dataclass
from graphlib import CycleError

from textual.app import ComposeResult
from textual.binding import Binding
from textual.message import Message

from jobtui.model.spec import Spec
from jobtui.model.text import one_line
from jobtui.policy.spec import step_order
from jobtui.tui.common.editors import Editor, FormTable
from jobtui_widgets.diagrams import graph
from jobtui_widgets.table import Column
from jobtui_widgets.toned import Toned

StepLine = tuple[int | None, Toned]  # the step's position, or None for the line that adds one


def _positions_in_running_order(spec: Spec) -> list[int]:
    names = [step.name for step in spec.steps]
    try:
        ordered = [names.index(name) for name in step_order(spec) if name in names]
    except CycleError:
        ordered = []
    return list(dict.fromkeys([*ordered, *range(len(names))]))


def _label(step: Spec, name_width: int) -> Toned:
    label = [(f"{step.name:<{name_width}}  ", "strong")]
    if whole := [name for name in step.after if name != step.after_each]:
        label.append((f"after {', '.join(whole)}  ", ""))
    if step.after_each:
        label.append((f"after each {step.after_each}  ", "busy"))
    if step.sweep:
        label.append((f"× {', '.join(step.sweep)}  ", "busy"))
    return [*label, (one_line(step.command), "muted")]


class StepsEditor(Editor):
    BINDINGS = [Binding("enter", "open", "Edit step"), Binding("delete", "remove_step", "Remove step")]

    @dataclass
    class Chosen(Message):
        step: int | None  # None for a new one

    @dataclass
    class Removed(Message):
        step: int

    def __init__(self) -> None:
        super().__init__("steps", "Enter edits a step, Delete removes it; what it leaves blank comes from this form")
        column = Column("Each step inherits this form's settings", 20, stretch=1)
        self._table: FormTable[StepLine] = FormTable([column], lambda entry: [entry[1]], lambda entry: entry[0])

    def compose(self) -> ComposeResult:
        yield from (self._table, self.problems_line)

    def show(self, spec: Spec) -> None:
        names = [step.name for step in spec.steps]
        order = _positions_in_running_order(spec)
        width = max(map(len, names), default=0)
        nodes = {}
        for position in order:  # by position, since half-typed names may be alike
            step = spec.steps[position]
            parents = [str(names.index(parent)) for parent in step.parents if parent in names]
            nodes[str(position)] = parents, _label(step, name_width=width)
        step_lines = graph(nodes)[::2]  # without the lines between them
        self._table.show([*zip(order, step_lines, strict=True), (None, [("+ add a step", "busy")])])
        self._table.styles.height = min(len(order), 12) + 2

    def action_open(self) -> None:
        if entry := self._table.current:
            self.post_message(self.Chosen(entry[0]))

    on_line_table_opened = action_open

    def action_remove_step(self) -> None:
        if (entry := self._table.current) and entry[0] is not None:
            self.post_message(self.Removed(entry[0]))
