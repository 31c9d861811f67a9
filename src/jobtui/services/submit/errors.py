"""How a submit fails, and trying again what a lost connection cut off."""

from __future__ import annotations

from collections.abc import Callable
from time import sleep as pause_for
from typing import TypeVar

from jobtui.model.errors import ClusterError, ConnectionLost, InputError

T = TypeVar("T")
RETRY_PAUSES = (0.2, 1, 3)


class Refused(ClusterError):
    """The site said no, and nothing is queued."""

    def __init__(self, words: str) -> None:
        super().__init__(f"not submitted: {words}")
        self.words = words


class Uncertain(ClusterError):
    """The scheduler may or may not have the run. Sending the same Submission again cannot submit it twice."""

    def __str__(self) -> str:
        return f"{self.reason}\n{self.advice}"


class Overtaken(InputError):
    """Something else was derived from the same run first, so nothing was submitted."""


def again(call: Callable[[], T]) -> T:
    for pause in RETRY_PAUSES:
        try:
            return call()
        except ConnectionLost:
            pause_for(pause)
    return call()


def before_submitting(call: Callable[[], T]) -> T:
    try:
        return again(call)
    except ClusterError as error:
        raise type(error)(f"not submitted: {error}") from None
