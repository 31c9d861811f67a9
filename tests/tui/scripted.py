"""The TUI without a terminal, on a scheduler whose answers the test sets and whose queries it counts."""

import asyncio
import contextlib
import threading
import time
from collections import Counter

from textual.events import Key
from textual.keys import _character_to_key

from jobtui.model.analysis import Analysis
from jobtui.model.gpus import GpuModel
from jobtui.model.inventory import GpuStock, Inventory, PartitionStock
from jobtui.model.load import Load
from jobtui.model.profile import Profile
from jobtui.schedulers.base import Listing
from jobtui.services.cluster.connection import Cluster
from jobtui.services.feed.poller import Feed
from jobtui.store import profiles
from jobtui.tui.app import JobTui
from tests.terminal import PATIENCE


class ScriptedScheduler:
    """Answers in place of the profile `slurm`. An answer that is an exception is raised."""

    def __init__(self, monkeypatch):
        self.answers = {
            "queue": Listing([]),
            "history": Listing([]),
            "lookup": [],
            "analyze": Analysis(),
            "apply": None,
            "job_file": None,
            "discover": Profile(gpus=(GpuModel("a100"),)),
            "inventory": inventory(free=2),
            "load": Load(),
            "probe": [],
        }
        self.asked = Counter()
        self.commands = []
        self.overlaps = 0
        self.may_answer = threading.Event()
        self.may_answer.set()
        self._under_way = threading.Lock()
        kind = type(Cluster.named("slurm").scheduler)
        for query in self.answers:
            monkeypatch.setattr(kind, query, self._stand_in(query))

    def _stand_in(self, query):
        def answer(scheduler, *arguments, **options):
            self.overlaps += self._under_way.locked()
            with self._under_way:
                self.asked[query] += 1
                self.may_answer.wait()
                time.sleep(0.02)  # long enough for another query to run into it
                if query == "apply":
                    self.commands += arguments[0]
                if isinstance(self.answers[query], Exception):
                    raise self.answers[query]
                return self.answers[query]

        return answer


def inventory(free):
    main = PartitionStock("main", nodes=1, cpus=8, cpus_free=8, memory=8192, memory_free=8192)
    return Inventory(gpus=(GpuStock("a100", total=2, free=free),), partitions=(main,))


class Session:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.until(lambda: not self.app._delivery or self.app._delivery.done())

    async def type(self, text):
        """Quicker than pressing each key."""
        for character in text:
            self.app.post_message(Key(_character_to_key(character), character))
        handed_over = asyncio.Event()
        self.app.call_later(handed_over.set)
        await handed_over.wait()
        await self.app._delivery

    async def until(self, is_so):
        deadline = time.monotonic() + PATIENCE
        while not is_so():
            assert time.monotonic() < deadline and self.app.is_running, self.screen
            await asyncio.sleep(0.02)

    async def wait_for(self, text, gone=False):
        await self.until(lambda: (text in self.screen) != gone)


@contextlib.asynccontextmanager
async def session(profile="slurm", size=(120, 40)):
    app = JobTui(Feed(profiles.load(profile)))
    async with app.run_test(size=size, notifications=True) as pilot:
        opened = Session(pilot)
        await opened.until(lambda: app.top_bar.overview.asked and app.jobs_page.is_complete)
        yield opened
