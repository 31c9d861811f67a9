"""A scheduler's answer that every screen shares, with its age."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Generic, Protocol, TypeVar, cast

from jobtui.services.feed.overview import Overview
from jobtui.services.status.polling import SLOW_SHARE, Watcher

T = TypeVar("T")
Warn = Callable[[str], object]
RETRY_AFTER = 60.0  # seconds; the longest that a failed answer waits for the next try


@dataclass(frozen=True)
class Dated(Generic[T]):
    value: T | None = None  # the last good answer
    asked: float = 0  # when that came; 0 if none has
    error: str = ""  # why it is stale
    warnings: tuple[str, ...] = ()


class Poller(Protocol):
    watcher: Watcher
    latest: Overview

    def query(self, call: Callable[[], T]) -> Future[T]: ...

    def announce(self) -> None: ...


class Cached(Generic[T]):
    """It is asked for only while someone wants it, and only when it is old."""

    def __init__(self, poller: Poller, read: Callable[[Warn], T], max_age: float = math.inf) -> None:
        self._poller = poller
        self._read = read
        self._max_age = max_age
        self._dated: Dated[T] = Dated()
        self._answered = -math.inf
        self._lifetime = 0.0  # of that answer
        self._cut_to = math.inf  # a shorter one, set since it was asked for
        self._is_asking = False

    def current(self) -> Dated[T]:
        """What is known now. If that is old, a query starts, and the feed's listener hears of its end."""
        queue = self._poller.latest
        if queue.error:  # reconnecting, with its back-off, is left to the poll of the queue
            return replace(self._dated, error=queue.error)
        if queue.asked and not self._is_asking and self._is_old():
            self._is_asking = True
            self._poller.query(self._ask).add_done_callback(self._keep)
        return self._dated

    def read(self, max_age: float = math.inf) -> T:
        """For a query that has its turn already: the answer, asked for on the spot if it is old."""
        is_old = self._is_old() or time.monotonic() - self._answered > max_age
        if self._dated.value is None or self._dated.error or is_old:
            self._dated, self._answered = self._ask(), time.monotonic()
        return cast(T, self._dated.value)

    def expire(self, at_age: float = 0) -> None:
        self._cut_to = min(self._cut_to, at_age)

    def _is_old(self) -> bool:
        lifetime = min(self._lifetime, self._cut_to) * self._poller.watcher.slowdown
        return time.monotonic() - self._answered >= lifetime

    def _ask(self) -> Dated[T]:
        self._cut_to = math.inf
        started = time.monotonic()
        warnings: list[str] = []
        value = self._read(warnings.append)
        self._lifetime = max(self._max_age, (time.monotonic() - started) * SLOW_SHARE)
        return Dated(value, asked=time.time(), warnings=tuple(warnings))

    def _keep(self, answer: Future[Dated[T]]) -> None:
        if error := answer.exception():
            self._dated = replace(self._dated, error=str(error))
            self._lifetime = min(self._max_age, RETRY_AFTER)
        else:
            self._dated = answer.result()
        self._answered = time.monotonic()
        self._is_asking = False
        self._poller.announce()
