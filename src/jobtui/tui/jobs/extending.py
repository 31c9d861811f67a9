"""The key that adds points to a sweep."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Input, Static

from jobtui.model.errors import InputError
from jobtui.model.sweep import Tasks
from jobtui.model.text import one_line
from jobtui.model.units import counted
from jobtui.services.derive.extend import extend as extension_of
from jobtui.services.derive.extend import extensible
from jobtui.services.status.selection import Selection
from jobtui.tui.common.background import in_thread, in_turn
from jobtui.tui.common.context import Context
from jobtui.tui.common.dialogs import Dialog
from jobtui.tui.common.review import Review
from jobtui_widgets.toned import content

_MOST_LISTED = 12  # of the values that a parameter has


class NewValues(Dialog[dict[str, str]]):
    DEFAULT_CSS = """
    NewValues {
        VerticalScroll { margin-top: 1; }
        .parameter { height: 1; }
        .parameter Static { width: auto; min-width: 8; max-width: 24; margin-right: 1; }
        .parameter Input { width: 1fr; }
    }
    """

    def __init__(self, name: str, known: Tasks, typed: dict[str, str], problem: str) -> None:
        super().__init__(f"Extend {one_line(name)}", "Review")
        self._known, self._problem = known, problem
        self._inputs = {
            name: Input(typed.get(name, ""), _listed(known, place), compact=True)
            for place, name in enumerate(known.names)
        }

    def body(self) -> ComposeResult:
        advice = "Type new values, like 0.3, 0.5 or 4..7. A field that you leave keeps its values."
        yield Static(content([(advice, "muted")]))
        width = max(map(len, self._inputs))
        with VerticalScroll(can_focus=False):
            for name, field in self._inputs.items():
                yield Horizontal(Static(content(name.ljust(width))), field, classes="parameter")

    def on_mount(self) -> None:
        self.say([(self._problem, "bad")] if self._problem else "")

    def action_accept(self) -> None:
        if typed := {name: field.value.strip() for name, field in self._inputs.items() if field.value.strip()}:
            self.finish(typed)
        else:
            self.say([("type a new value for one of them, or go back with esc", "bad")])


def _listed(known: Tasks, place: int) -> str:
    values = list(dict.fromkeys(row[place] for row in known.rows[:10_000]))
    return one_line(", ".join(values[:_MOST_LISTED]))[:200] + (", …" if len(values) > _MOST_LISTED else "")


async def extend(context: Context, subject: Selection) -> None:
    """A refusal, or going back from the review, returns to what was typed."""
    feed, run = context.feed, extensible(subject.group)
    known = await in_thread(feed.cluster.runs.tasks, run, run.steps[0].name)
    typed: dict[str, str] | None = {}
    problem = ""
    while typed := await context.app.push_screen_wait(NewValues(run.name, known, typed or {}, problem)):
        changes = {f"sweep.{name}": values.removeprefix("[").removesuffix("]") for name, values in typed.items()}
        try:
            extension, problem = await in_turn(feed, extension_of, feed.cluster, run.id, changes), ""
        except InputError as error:
            problem = str(error)
            continue
        summary = f"{counted(extension.tasks, 'new task')} beside {len(known.rows):,}"
        if await context.app.push_screen_wait(Review(feed, extension, summary, verb="Extend")):
            feed.watcher.hurry(fresh=True)
            return
