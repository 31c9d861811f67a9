"""A computation in a thread lets the screen be drawn first."""

import asyncio
import threading

from jobtui.threads.courtesy import give_way
from jobtui.tui.common import background


async def test_a_thread_goes_on_only_after_the_frame(monkeypatch):
    monkeypatch.setattr(background, "LONGEST_FRAME", 60)
    drawing, went_on = threading.Event(), threading.Event()

    def compute():
        drawing.wait()
        give_way()
        went_on.set()

    work = asyncio.create_task(background.in_thread(compute))
    await asyncio.sleep(0)
    drawing.set()
    assert not went_on.wait(0.1)  # holds the event loop, as a frame does
    await work
    assert went_on.is_set()


async def test_a_loop_that_waits_for_the_thread_is_no_deadlock():
    went_on = threading.Event()

    def compute():
        give_way()
        went_on.set()

    work = asyncio.create_task(background.in_thread(compute))
    await asyncio.sleep(0)
    assert went_on.wait(30)
    await work
