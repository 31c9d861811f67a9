"""What the Jobs screen can do to a job, each with its dialog."""

from __future__ import annotations

import asyncio
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

from textual.app import App, ComposeResult
from textual.widgets import Static

from jobtui.model.errors import InputError, JobtuiError
from jobtui.model.fields import edited, field_at, read
from jobtui.model.group import Group, Task
from jobtui.model.job import Action, Job
from jobtui.model.spec import Resources, Spec
from jobtui.model.text import one_line
from jobtui.model.units import counted
from jobtui.services.control import actions
from jobtui.services.derive import rerun as reruns
from jobtui.services.explain import why
from jobtui.services.feed.poller import Feed
from jobtui.services.results.fetch import fetch_run
from jobtui.services.results.fetch_stream import Huge
from jobtui.services.status.selection import Selection
from jobtui.store.folders import AlreadyExists
from jobtui.tui.common.arranged_table import ArrangedTable
from jobtui.tui.common.background import in_thread, in_turn, toast
from jobtui.tui.common.context import Context
from jobtui.tui.common.dialogs import Ask, Dialog, typed_path
from jobtui.tui.common.edit_as_new import edit_as_new
from jobtui.tui.common.editors import FieldEditor, problem_text
from jobtui.tui.common.review import Review
from jobtui.tui.jobs.code_dialogs import with_chosen_code
from jobtui.tui.jobs.runs_table import Row

SLOW_ORDER = 2  # seconds, after which the user is told that it has not gone through yet
_RAISABLE = ("resources.memory", "resources.time")


def need_whole_queue(feed: Feed) -> None:
    """A row from last time may stand for other jobs by now, or for none."""
    if feed.latest.remembered:
        raise InputError(f"{feed.cluster.profile.name} has not listed its jobs yet, so they are left alone.")


async def act_on_chosen(context: Context, table: ArrangedTable[Any], action: Action) -> None:
    """Each cluster's order is a question of its own, and one that cannot be given stops no other."""
    by_cluster: dict[Feed, list[Row | Task]] = {}
    for row in table.chosen():
        by_cluster.setdefault(row.feed if isinstance(row, Row) else context.feed, []).append(row)
    has_hidden = table.count_hidden_marks()
    for feed, rows in by_cluster.items():
        keys = set(map(table.key, rows))
        hidden = len(keys.difference(map(table.key, table.rows))) if has_hidden else 0
        try:
            if not await act(Context(context.app, feed), action, _targets(rows), hidden):
                return
        except InputError as error:
            context.toast(str(error), "error", feed.cluster.profile.name if len(by_cluster) > 1 else "")
        else:
            table.marks -= keys
            table.rearrange()


def _targets(rows: Sequence[Row | Task]) -> list[Job | Group]:
    """A run whose tasks have not been read is one that has left the queue, so no order could reach it."""
    targets: list[Job | Group] = []
    for row in rows:
        if isinstance(row, Task):
            targets.append(row.job)
        elif isinstance(row.entry, Job):
            targets.append(row.entry)
        elif row.group:
            targets.append(row.group)
    return targets


async def act(context: Context, action: Action, chosen: Sequence[Job | Group], hidden: int) -> bool:
    """`hidden` of the chosen rows are out of the filter's view."""
    need_whole_queue(context.feed)
    order = await in_thread(actions.order_for, context.cluster, action, chosen)
    names = ", ".join(dict.fromkeys(one_line(item.name) for item in chosen[:100]))[:200]
    if hidden:
        names += f"\nThis includes {counted(hidden, 'marked row')} that the filter hides."
    return await _carry_out(context, order, names)


async def _carry_out(context: Context, order: actions.Order, about: str) -> bool:
    if not await context.confirm(order.question, about, order.text, order.verb.capitalize()):
        return False
    # A worker of its own: the next key cancels this one, and must not drop an order that waits for its turn.
    context.app.run_worker(_send_order(context.app, context.feed, order), group="orders")
    return True


async def _send_order(app: App[None], feed: Feed, order: actions.Order) -> None:
    sending = asyncio.ensure_future(in_turn(feed, actions.carry_out, feed.cluster, order))
    await asyncio.wait([sending], timeout=SLOW_ORDER)
    if not sending.done():
        toast(app, f"The {order.verb} is still waiting for {feed.cluster.profile.name}; keep jobtui open.", "warning")
    try:
        await sending
    except JobtuiError as error:
        toast(app, str(error), "error")
    feed.watcher.hurry(fresh=True)


class Changes(Dialog[dict[str, str]]):
    """A few fields of a spec, to change for a rerun or a move."""

    def __init__(self, title: str, values: dict[str, str], about: str = "") -> None:
        super().__init__(title, "Review")
        self._values = values
        self.say([(about, "warn")] if about else "")

    def body(self) -> ComposeResult:
        heading = ""
        for path, value in sorted(self._values.items(), key=lambda item: reruns.split_step(item[0])[0]):
            step, field = reruns.split_step(path)
            if step != heading:
                heading = step
                yield Static(f"Step {step}", markup=False)
            yield FieldEditor(path, field_at(Spec, field), value)

    def on_editor_edited(self, event: FieldEditor.Edited) -> None:
        self._values[event.path] = event.value

    def action_accept(self) -> None:
        try:
            for path, value in self._values.items():
                read(Spec, edited(Spec, {}, {reruns.split_step(path)[1]: value}))
        except InputError as error:
            self.say(problem_text(error.problems[0], with_field=True))
        else:
            self.finish({path: value for path, value in self._values.items() if value})


async def rerun(
    context: Context, group: Group, marked: set[Hashable], with_more: bool, changes: dict[str, str] | None = None
) -> None:
    """The marked tasks, else the failed ones. In a workflow, the changes are for the step that failed."""
    cause = await in_thread(lambda: why.subject(group, [task for task in group.tasks() if task[:2] in marked]))
    if with_more:
        changes = await _ask_for_more(context, group, cause)
        if changes is None:
            return
    changes = changes or {}
    wanted = await in_thread(reruns.named_tasks, group, marked) if marked else reruns.failed_tasks(group)
    step_changes = reruns.in_step(group, cause.step, changes)
    prepare = partial(in_turn, context.feed, reruns.rerun, context.cluster, group, wanted, step_changes, False)
    if not (submission := await with_chosen_code(context, group, prepare)):
        return
    summary = f"{counted(submission.tasks, 'task')} of {group.count:,}"
    for path, value in changes.items():
        summary += f", {path.rpartition('.')[2]} {value}"
    if changes and len(group.steps) > 1:
        summary += f" for step {cause.step}"
    if await context.app.push_screen_wait(Review(context.feed, submission, summary, verb="Rerun")):
        await context.show_run(submission.run.id)


async def _ask_for_more(context: Context, group: Group, cause: Task) -> dict[str, str] | None:
    """It offers what the diagnosis suggests, else what the run asked for."""
    asked = group.run.section(Resources, "resources", cause.step) if group.run else Resources()
    diagnosis = await in_turn(context.feed, why.explain, context.cluster, group, cause)
    values = {path: diagnosis.fix.get(path, str(getattr(asked, path.partition(".")[2]) or "")) for path in _RAISABLE}
    name = f"{group.name} {cause.step}" if len(group.steps) > 1 else group.name
    return await context.app.push_screen_wait(Changes(f"Rerun {one_line(name)} with more", values))


async def fix(context: Context, subject: Selection) -> None:
    """It diagnoses afresh: what Why shows may still be about the row before."""
    group, task = subject.group, subject.task
    diagnosis = await in_turn(context.feed, why.explain, context.cluster, group, task)
    if not diagnosis.remedy:
        raise InputError(f"{diagnosis.headline}\nThere is no fix that jobtui can apply.")
    if diagnosis.remedy == "rerun":
        await rerun(context, group, {task[:2]} if task else set(), with_more=False, changes=diagnosis.fix)
    else:
        await _carry_out(
            context,
            await in_turn(context.feed, why.repair_order, context.cluster, group, task, diagnosis),
            diagnosis.advice,
        )


async def edit(context: Context, subject: Selection) -> None:
    await edit_as_new(context, subject.group)


async def fetch(context: Context, subject: Selection) -> None:
    context.toast(await _download(context, subject.group) or "Nothing was downloaded")


async def _download(context: Context, group: Group) -> str:
    """What was done, in words."""
    answer = await context.app.push_screen_wait(
        Ask("Download", "Put its outputs and logs in this folder:", f"./{group.id}", check=typed_path)
    )
    if not answer:
        return ""
    folder = typed_path(answer)
    context.toast(f"Downloading to {folder}…")
    brought, replaces, takes_all = None, False, False
    while not brought:
        try:
            brought = await in_thread(fetch_run, context.cluster, group, folder, replaces, None, takes_all)
        except AlreadyExists as error:
            if not (replaces := await context.confirm("Replace files?", error.reason, accept="Replace")):
                return ""
        except Huge as question:
            if not (takes_all := await context.confirm("A large download", str(question), accept="Download")):
                return ""
    if not brought.written:
        return f"{folder} is up to date"
    return f"Downloaded {counted(len(brought.written), 'file')} to {folder}"
