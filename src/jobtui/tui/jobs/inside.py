"""The keys that go into a running job: a shell, and a port."""

from __future__ import annotations

import asyncio
import os
import sys
from weakref import WeakKeyDictionary

from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from jobtui.model.errors import InputError, JobtuiError
from jobtui.model.served import Served
from jobtui.services.feed.poller import Feed
from jobtui.services.inside.attach import terminal_command
from jobtui.services.inside.forward import Forward, advice, check_allowed
from jobtui.services.inside.urls import served_by
from jobtui.services.inside.visit import Visit, running_task
from jobtui.services.status.selection import Selection
from jobtui.tui.common.background import in_thread, in_turn, toast
from jobtui.tui.common.context import Context
from jobtui.tui.common.dialogs import Ask, Dialog
from jobtui.tui.common.session import hand_over
from jobtui_widgets.toned import content

_open: WeakKeyDictionary[Feed, list[Forward]] = WeakKeyDictionary()


async def _visit(context: Context, subject: Selection) -> Visit:
    return await in_thread(lambda: Visit(context.cluster, subject.group, running_task(subject)))


async def attach(context: Context, subject: Selection) -> None:
    visit = await _visit(context, subject)
    context.toast(f"Opening a shell on {visit.node}…")
    command = await in_thread(terminal_command, visit)
    context.app.clear_notifications()
    hand_over(context, command, f"A shell in {visit.name} on {visit.node}. Exit it to come back; the job goes on.")


async def forward(context: Context, subject: Selection) -> None:
    visit = await _visit(context, subject)
    forwards = _open.setdefault(context.feed, [])
    ours = {each.served.port: each for each in forwards if each.visit.task.job.id == visit.task.job.id}
    if not ours:
        await in_thread(check_allowed, visit)
    logged = {
        each.port: each for each in await in_turn(context.feed, served_by, context.cluster, visit.group, visit.task.job)
    }
    lines = [f"Which port of {visit.name} on {visit.node}?"]
    lines += [f"Its log names {served}." for port, served in list(logged.items())[:5] if port not in ours]
    lines += [f"Port {port} is open already." for port in ours]
    offered = str(next(iter([*ours, *logged]), ""))
    answer = await context.app.push_screen_wait(Ask("Forward a port", "\n".join(lines), offered, check=_port))
    if not answer:
        return
    port = _port(answer)
    # The app's own worker: the port stays open whatever key or screen comes next.
    context.app.run_worker(
        _show(context.app, ours[port])
        if port in ours
        else _keep(context.app, forwards, visit, logged.get(port, Served(port)))
    )


def _port(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 6 and 0 < int(text) < 2**16):
        raise InputError("a port is a number from 1 to 65535")
    return int(text)


async def _keep(app: App[None], forwards: list[Forward], visit: Visit, served: Served) -> None:
    toast(app, f"Opening port {served.port}…")
    try:
        forwarded = await in_thread(Forward, visit, served)
    except JobtuiError as error:
        toast(app, str(error), "error")
        return
    forwards.append(forwarded)
    try:
        app.clear_notifications()
        app.run_worker(_show(app, forwarded))
        while await in_thread(forwarded.is_open):
            await asyncio.sleep(1)
        toast(app, f"Port {served.port} of {visit.name} is closed.")
    finally:
        forwards.remove(forwarded)
        forwarded.close()


async def _show(app: App[None], forwarded: Forward) -> None:
    if await app.push_screen_wait(_Opened(forwarded)):
        await in_thread(forwarded.close)


class _Opened(Dialog[bool]):
    """True closes the port."""

    AUTO_FOCUS = ""
    DEFAULT_CSS = "_Opened > Vertical { width: 80; }"
    BINDINGS = [Binding("o", "browse", show=False), Binding("x", "stop", show=False)]

    def __init__(self, forwarded: Forward) -> None:
        super().__init__(f"Port {forwarded.served.port} of {forwarded.visit.name}", "Copy")
        self._forwarded = forwarded
        self._has_browser = sys.platform == "darwin" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ))

    def body(self) -> ComposeResult:
        yield Static(content([(self._forwarded.url, "key")]))
        notes = [*advice(self._forwarded), "It stays open until the job ends or you quit jobtui."]
        yield Static(content("\n" + "\n".join(notes)))
        keys = "o opens it in the browser, and x closes the port." if self._has_browser else "x closes the port."
        yield Static(content([(keys, "muted")]))

    def action_accept(self) -> None:
        self.app.copy_to_clipboard(self._forwarded.url)
        toast(self, "Copied the URL")
        self.finish(False)

    def action_browse(self) -> None:
        if self._has_browser:
            self.app.open_url(self._forwarded.url)
            self.finish(False)

    def action_stop(self) -> None:
        self.finish(True)
