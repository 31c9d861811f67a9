"""Names to complete with, asked for in the background and kept."""

from __future__ import annotations

import asyncio
import math
import time
from typing import NamedTuple

from jobtui.model.errors import JobtuiError
from jobtui.services.feed.poller import Feed
from jobtui.services.plan.completions import Listing, look_up
from jobtui.tui.common.background import in_thread

LIFETIMES = {"modules": math.inf, "environments": 600, "cluster": 60, "here": 5}  # seconds
RETRY_AFTER = 10  # seconds


class Answer(NamedTuple):
    names: list[str]
    expires: float
    error: str = ""


class Completer:
    """However fast the user types, a listing is asked for once, and the cluster gets one question at a time."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._answers: dict[Listing, Answer] = {}
        self._turn = asyncio.Lock()

    def known(self, listing: Listing) -> Answer | None:
        answer = self._answers.get(listing)
        return answer if answer and time.monotonic() < answer.expires else None

    def forget(self) -> None:
        self._answers.clear()

    async def answer(self, listing: Listing) -> Answer:
        """If the caller is cancelled, a waiting question is dropped, and the answer to one under way is kept."""
        if answer := self.known(listing):
            return answer
        if listing.kind == "here":
            return await self._ask(listing)
        if self._feed.latest.error:  # reconnecting, and asking for a password, is left to the poll of the queue
            return Answer([], 0, f"{self._feed.cluster.profile.name} does not answer")
        await self._turn.acquire()
        self._asking = asyncio.ensure_future(self._ask(listing))
        self._asking.add_done_callback(lambda _: self._turn.release())
        return await asyncio.shield(self._asking)

    async def _ask(self, listing: Listing) -> Answer:
        if answer := self.known(listing):
            return answer
        try:
            names = await in_thread(look_up, listing, self._feed.cluster)
            answer = Answer(names, time.monotonic() + LIFETIMES[listing.kind])
        except JobtuiError as error:
            answer = Answer([], time.monotonic() + RETRY_AFTER, str(error))
        self._answers[listing] = answer
        return answer
