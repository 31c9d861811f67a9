"""What the Jobs screen can do to a job, each with its dialog."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import Any

from textual.app import App

from jobtui.model.errors import InputError, JobtuiError
from jobtui.model.group import Group, Task
from jobtui.model.job import Action, Job
from jobtui.model.text import one_line
from jobtui.model.units import counted
from jobtui.services.control import actions
from jobtui.services.explain import why
from jobtui.services.feed.poller import Feed
from jobtui.services.results.fetch import fetch_run
from jobtui.services.results.fetch_stream import Huge
from jobtui.services.status.selection import Selection
from jobtui.store.folders import AlreadyExists
from jobtui.tui.common.arranged_table import ArrangedTable
from jobtui.tui.common.background import in_thread, in_turn, toast
from jobtui.tui.common.context import Context
from jobtui.tui.common.dialogs import Ask, typed_path
from jobtui.tui.common.edit_as_new import edit_as_new
from jobtui.tui.jobs.rerunning import rerun
from jobtui.tui.jobs.runs_table import Row

SLOW_ORDER = 2  # seconds, after which the user is told that it has not gone through yet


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
    order = await in_thread(actions.prepare, context.cluster, action, chosen)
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
    sending = asyncio.ensure_future(in_turn(feed, actions.send, feed.cluster, order))
    await asyncio.wait([sending], timeout=SLOW_ORDER)
    if not sending.done():
        toast(app, f"The {order.verb} is still waiting for {feed.cluster.profile.name}; keep jobtui open.", "warning")
    try:
        await sending
    except JobtuiError as error:
        toast(app, str(error), "error")
    feed.watcher.hurry(fresh=True)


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
