"""The dialogs about a run's code: how it differs, and which a rerun should run."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Button, Static

from jobtui.model.errors import JobtuiError
from jobtui.model.group import Group
from jobtui.model.text import printable
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code.rerun_code import Choice
from jobtui.services.explain.comparing import compare
from jobtui.services.submit.submission import Proposal
from jobtui.tui.common.background import background, in_thread
from jobtui.tui.common.context import Context
from jobtui.tui.common.dialogs import Dialog
from jobtui_widgets.toned import content

MOST_LINES, LONGEST_LINE = 1500, 400  # drawing more would hold up the screen
_TONES = {"+++": "strong", "---": "strong", "+": "good", "-": "bad", "@@": "busy", "note:": "warn", "unsure": "warn"}


def _toned(lines: list[str]) -> list[tuple[str, str]]:
    def tone(line: str) -> str:
        return next((tone for start, tone in _TONES.items() if line.startswith(start)), "")

    shown = [(printable(line[:LONGEST_LINE]).expandtabs(), tone(line)) for line in lines[:MOST_LINES]]
    if len(lines) > MOST_LINES:
        shown.append((f"… {len(lines) - MOST_LINES:,} more lines, which `jobtui diff` prints", "warn"))
    return [(f"{line}\n", tone) for line, tone in shown]


class Diff(Dialog[None]):
    AUTO_FOCUS = "VerticalScroll"
    DEFAULT_CSS = """
    Diff > Vertical {
        width: 130; height: 100%;
        VerticalScroll { height: 1fr; max-height: 100%; }
    }
    """

    def __init__(self, cluster: Cluster, first: Group, second: Group | None = None) -> None:
        super().__init__(f"Diff: {first.id} and {second.id if second else 'its folder now'}", accept="")
        self._compare = lambda: _toned(compare(cluster, first, second).lines())
        self._text = Static(content([("Comparing…", "muted")]))

    def body(self) -> ComposeResult:
        yield VerticalScroll(self._text)

    @background
    async def on_mount(self) -> None:
        try:
            self._text.update(content(await in_thread(self._compare)).rstrip())
        except JobtuiError as error:
            self._text.update(content([(str(error), "bad")]))


class WhichCode(Dialog[Choice]):
    """Enter chooses nothing, since the question comes between two others that it answers."""

    AUTO_FOCUS = ""
    BINDINGS = [
        Binding("s", "choose('same')", show=False),
        Binding("c", "choose('current')", show=False),
        Binding("D,d", "diff", show=False),
    ]

    def __init__(self, cluster: Cluster, group: Group, change: str) -> None:
        super().__init__("The same code, or the current?", accept="")
        self._cluster, self._group, self._change, self._refuse = cluster, group, change, "Back"

    def body(self) -> ComposeResult:
        yield Static(content(printable(f"{self._change[0].upper()}{self._change[1:]}")))
        yield Static(content([("\nEither way the tasks keep checkpoints and the earlier steps' files.", "muted")]))

    def on_mount(self) -> None:
        actions = {"Diff (D)": "diff", "Same (s)": "choose('same')", "Current (c)": "choose('current')"}
        buttons = [Button(label, action=f"screen.{action}", compact=True) for label, action in actions.items()]
        self.query_one("#buttons").mount_all(buttons)

    def action_accept(self) -> None:
        pass

    def action_choose(self, choice: Choice) -> None:
        self.finish(choice)

    def action_diff(self) -> None:
        self.app.push_screen(Diff(self._cluster, self._group))


async def which_code(context: Context, run: Group, proposal: Proposal) -> Choice | None:
    """For a proposal whose code has changed. None if the user goes back."""
    lineage = proposal.submission.lineage
    giver = run.members.get(lineage.giver.id, run) if lineage and lineage.giver else run
    return await context.app.push_screen_wait(WhichCode(context.cluster, giver, proposal.code_change))
