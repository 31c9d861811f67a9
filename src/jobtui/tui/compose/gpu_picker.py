"""The cluster's GPU models, to tick as allowed or excluded."""

from __future__ import annotations

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Static

from jobtui.model.gpus import GpuModel, matching
from jobtui.model.inventory import Inventory
from jobtui.model.spec import Gpus
from jobtui.model.text import one_line
from jobtui.model.units import counted
from jobtui.policy.insights import Insights
from jobtui.services.feed.cached import Dated
from jobtui.tui.common.ages import as_of
from jobtui.tui.common.cells import duration
from jobtui.tui.common.editors import Editor, FormTable
from jobtui_widgets.table import Column
from jobtui_widgets.toned import Toned, content, joined

MAX_ROWS = 8
_COLUMNS = (
    Column("Model", 18, stretch=1),
    Column("Memory", 6, right=True),
    Column("CC", 4, right=True),
    Column("Free", 6, right=True),
    Column("Usual wait", 14, drop=1),
)


class GpuPicker(Editor):
    DEFAULT_CSS = "GpuPicker { margin-left: 12; display: none; & > Static { padding-left: 2; max-height: 4; } }"
    BINDINGS = [Binding("space,enter", "tick('models')", "Allow"), Binding("x", "tick('exclude')", "Exclude")]

    def __init__(self, path: str) -> None:
        super().__init__(
            f"{path}.picker",
            "Space allows a model, x excludes it; with none ticked, any will do. CC is compute capability",
        )
        self._section, self._gpus = path, Gpus()
        self._table: FormTable[GpuModel] = FormTable(_COLUMNS, self._cells, lambda model: model.name)
        self._free: dict[str, str] = {}
        self._waits: dict[str, str] = {}
        self._age_line, self._age = Static(), Content()
        self._age_line.display = False

    def compose(self) -> ComposeResult:
        yield from (self._table, self._age_line)

    def show_free(self, inventory: Dated[Inventory]) -> None:
        stocks = inventory.value.gpus if inventory.value else ()
        free = {stock.name: f"{stock.free}/{stock.total}" for stock in stocks}
        if free != self._free:
            self._free = free
            self._table.refresh()
        failure = f"f5 tries again: {one_line(inventory.error)}" if inventory.error else ""
        age = content(joined([as_of(inventory), [(failure, "bad")]], " · "))
        if age != self._age:
            self._age = age
            self._age_line.update(content([("Free: ", "muted")]) + age)
            self._age_line.display = bool(age)

    def show(self, gpus: Gpus, models: Sequence[GpuModel], insights: Insights) -> None:
        self._gpus, self._waits = gpus, {}
        for model in models:
            if wait := insights.typical_wait(model.name):
                seconds, runs = wait
                self._waits[model.name] = f"{duration(seconds)}, {counted(runs, 'run')}"
        self.display = bool(models) and (bool(gpus.wanted) or self.has_focus_within)
        self._table.styles.height = min(len(models), MAX_ROWS) + 1
        self._table.columns = (*_COLUMNS[:-1], _COLUMNS[-1] if self._waits else Column("", 0, drop=1))
        self._table.show(models)

    def _meant(self, names: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(model.name for name in names for model in matching(name, self._table.rows)))

    def _cells(self, model: GpuModel) -> list[Toned]:
        is_excluded, is_allowed = (
            model.name in self._meant(names) for names in (self._gpus.exclude, self._gpus.models)
        )
        mark, tone = ("✗", "bad") if is_excluded else ("■", "key") if is_allowed else ("□", "")
        free = self._free.get(model.name, "")
        return [
            [(f"{mark} {model.name}", tone)],
            model.memory.rounded() if model.memory else "",
            model.capability or "",
            [(free, "warn" if free.startswith("0/") else "good")],
            [(self._waits.get(model.name, ""), "muted")],
        ]

    def action_tick(self, field: str) -> None:
        if model := self._table.current:
            lists = {name: self._meant(getattr(self._gpus, name)) for name in ("models", "exclude")}
            for name, names in lists.items():
                is_added = name == field and model.name not in names
                if is_added or model.name in names:
                    others = [other for other in names if other != model.name]
                    self.post_message(self.Edited(f"{self._section}.{name}", others + [model.name] * is_added))

    def on_line_table_opened(self) -> None:
        self.action_tick("models")
