"""Several clusters on the Jobs screen."""

import threading

from jobtui.model.errors import ClusterError
from jobtui.model.job import Job
from jobtui.schedulers.base import Listing
from jobtui.services.cluster.connection import Cluster
from tests.routes import own_profile
from tests.tui.scripted import session


class Queues:
    """Each profile's own queue, and the commands that each was given."""

    def __init__(self, monkeypatch, **answers):
        self.answers, self.commands = answers, []
        for name in answers:
            own_profile(name, scheduler="slurm", runs=f"~/{name}")
        kind = type(Cluster.named("slurm").scheduler)
        monkeypatch.setattr(kind, "queue", lambda scheduler, fresh=False: self._queue(scheduler))
        monkeypatch.setattr(kind, "apply", lambda scheduler, commands: self._apply(scheduler, commands))

    def _queue(self, scheduler):
        answer = self.answers[scheduler.profile.name]
        return Listing(answer(scheduler) if callable(answer) else answer)

    def _apply(self, scheduler, commands):
        self.commands += [(scheduler.profile.name, *command) for command in commands]


def job(name, submitted):
    """The same id on every cluster."""
    return [Job("7", "7", name=name, state="pending", submitted=submitted)]


def refuse(scheduler):
    raise ClusterError("the controller is away")


async def test_a_silent_or_failing_cluster_holds_up_no_other_and_orders_go_to_the_rows_own(scheduler, monkeypatch):
    never = threading.Event()
    queues = Queues(
        monkeypatch, east=job("mine", 2), west=job("theirs", 1), broken=refuse, silent=lambda _: never.wait(60) and []
    )
    try:
        async with session("east") as tui:
            await tui.press("asterisk")
            for text in ("theirs", "silent ◌ connecting", "broken ✗ no answer", "broken: the controller is away"):
                await tui.wait_for(text)
            await tui.press("down", "c")
            await tui.wait_for("On west: theirs")
            await tui.press("y")
            await tui.until(lambda: queues.commands)
            assert queues.commands == [("west", "scancel", "7")]

            await tui.press("V", "h")
            for name in ("east", "west"):
                await tui.wait_for(f"On {name}: ")
                await tui.press("y")
            await tui.until(lambda: len(queues.commands) == 3)
            assert sorted(command[0] for command in queues.commands[1:]) == ["east", "west"]

            queues.answers["west"] = refuse
            await tui.press("f5")
            await tui.wait_for("west ✗ stale")
            assert "theirs" in tui.screen and "east ●" in tui.screen

            await tui.press("asterisk")
            await tui.wait_for("theirs", gone=True)
            assert tui.app.jobs_page.pane.feed.cluster.profile.name == "east"
    finally:
        never.set()


async def test_logins_ask_one_at_a_time_and_say_which_cluster_asks(scheduler, monkeypatch):
    heard = {}

    def log_in(name):
        def ask(_):
            heard.setdefault(name, None)
            heard[name] = heard[name] or tui.app.others.open[name].ask("Password:", secret=True)
            return []

        return ask

    Queues(monkeypatch, east=[], north=log_in("north"), south=log_in("south"))
    async with session("east") as tui:
        await tui.press("asterisk")
        await tui.until(lambda: len(heard) == 2)
        for answered in (1, 2):
            await tui.wait_for("th asks")
            assert len(tui.app.screen_stack) == 2
            await tui.press("n" if "north asks" in tui.screen else "s", "enter")
            await tui.until(lambda: sum(map(bool, heard.values())) == answered)  # noqa: B023
    assert heard == {"north": "n", "south": "s"}
