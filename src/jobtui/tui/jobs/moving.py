"""The key that moves a waiting run to another cluster."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from textual.app import App, ComposeResult
from textual.widgets import OptionList, Static

from jobtui.model.errors import InputError, JobtuiError
from jobtui.model.group import Group
from jobtui.model.profile import Profile
from jobtui.model.text import one_line
from jobtui.services.cluster.connection import Cluster
from jobtui.services.cluster.several import SeveralClusters
from jobtui.services.derive import handover
from jobtui.services.derive.changes import split_step
from jobtui.services.feed.poller import Feed
from jobtui.services.status.selection import Selection
from jobtui.services.verbs import move as service
from jobtui.store.own_clusters import other_clusters
from jobtui.tui.common.background import in_thread, in_turn, toast
from jobtui.tui.common.context import Context
from jobtui.tui.common.dialogs import Dialog
from jobtui.tui.jobs.rerunning import Changes
from jobtui_widgets.toned import content


class WhereTo(Dialog[Profile]):
    AUTO_FOCUS = "OptionList"
    DEFAULT_CSS = "WhereTo OptionList { height: auto; max-height: 12; margin-top: 1; }"

    def __init__(self, name: str, profiles: Sequence[Profile]) -> None:
        super().__init__(f"Move {one_line(name)}", "Next")
        self._profiles = profiles
        labels = [f"{each.name}: {each.scheduler} on {each.ssh.host or 'this machine'}" for each in profiles]
        self._list = OptionList(*map(content, labels), compact=True)

    def body(self) -> ComposeResult:
        yield Static("To which cluster?")
        yield self._list

    def on_option_list_option_selected(self) -> None:
        self.action_accept()

    def action_accept(self) -> None:
        self.finish(self._profiles[self._list.highlighted or 0])


async def move(context: Context, subject: Selection) -> None:
    feed, id = context.feed, subject.group.id
    if arrived := await in_turn(feed, handover.settle, feed.cluster, id, context.navigator.prompter):
        feed.watcher.hurry(fresh=True)
        context.toast(f"{arrived.profile} has it as {arrived.run}.")
        return
    group = await in_turn(feed, handover.current, feed.cluster, id)
    await in_thread(handover.refuse_unmovable, group)
    profiles = (await in_thread(other_clusters, feed.cluster.profile)).profiles
    if not profiles:
        raise InputError("You have no other cluster to move it to. Add one on the Cluster screen (4).")
    if not (profile := await context.app.push_screen_wait(WhereTo(group.name, profiles))):
        return
    with contextlib.ExitStack() as borrowed:
        target = borrowed.enter_context(_opened(context, profile))
        scratch = Path(borrowed.enter_context(tempfile.TemporaryDirectory(prefix="jobtui-move.")))
        plan = await _planned(context, feed, group, target, scratch)
        if plan and await _agreed(context, feed, group, plan):
            # A worker of its own: the next key cancels this one, and must not stop a move half-way.
            context.app.run_worker(_send(context.app, feed, plan, borrowed.pop_all()), group="orders")


@contextlib.contextmanager
def _opened(context: Context, profile: Profile) -> Iterator[Cluster]:
    """On the connection of its rows, if Jobs shows them. A new login names the cluster that asks."""
    if shown := [feed.cluster for feed in context.navigator.feeds if feed.cluster.profile.name == profile.name]:
        yield shown[0]
        return
    with contextlib.closing(SeveralClusters([profile], context.navigator.prompter)) as one:
        yield one.clusters[0]


async def _planned(context: Context, feed: Feed, group: Group, target: Cluster, scratch: Path) -> service.Move | None:
    """What the other cluster's rules object to, the user may change."""
    changes: dict[str, str] = {}
    context.toast(f"Asking {target.profile.name}…")
    while True:
        try:
            return await in_turn(feed, service.prepare, feed.cluster, group.id, target, changes, scratch)
        except InputError as error:
            if not (offered := _mendable(error, changes)):
                raise
            dialog = Changes(f"Change it for {target.profile.name}", changes | offered, about=str(error))
            if (answer := await context.app.push_screen_wait(dialog)) is None:
                return None
            changes = dict.fromkeys(changes | offered, "") | answer


def _mendable(error: InputError, changes: Mapping[str, str]) -> dict[str, str]:
    """The fields at fault that one line can set, each with the value that would fit."""
    offered = {problem.field: changes.get(problem.field, "") for problem in error.problems}
    offered |= {field: value for problem in error.problems for field, value in problem.fix.items()}
    simple = ("resources.", "placement.", "workdir")
    return {field: value for field, value in offered.items() if split_step(field)[1].startswith(simple)}


async def _agreed(context: Context, feed: Feed, group: Group, plan: service.Move) -> bool:
    here, there = feed.cluster.profile.name, plan.proposal.submission.cluster.profile.name
    what = f"{one_line(group.name)}, {plan.proposal.summary}, is held on {here}"
    lines = [f"{what}, submitted to {there}, and then cancelled on {here}.", *map(str, plan.proposal.problems)]
    return await context.confirm(f"Move it to {there}?", "\n\n".join(lines), accept="Move")


async def _send(app: App[None], feed: Feed, plan: service.Move, borrowed: contextlib.ExitStack) -> None:
    submission = plan.proposal.submission
    there = submission.cluster.profile.name
    toast(app, f"Moving it to {there}; keep jobtui open.")
    with borrowed:
        try:
            await in_turn(feed, service.send, plan)
        except JobtuiError as error:
            toast(app, str(error), "error", "Not moved")
        else:
            toast(app, f"{there} has it as {submission.run.id}. * shows all your clusters.", title="Moved")
    feed.watcher.hurry(fresh=True)
