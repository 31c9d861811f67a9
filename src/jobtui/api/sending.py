"""Telling of a proposal, and sending it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from jobtui.api.terminal import Say, problem_line, telling_of_interrupt

if TYPE_CHECKING:
    from jobtui.services.submit.submission import Proposal


def tell(proposal: Proposal, say: Say) -> None:
    if upload := proposal.submission.upload:
        say(f"uploading {upload.summary()}")
    for data in proposal.submission.data:
        say(f"data: {data}")
    for line in [*proposal.details, *map(problem_line, proposal.problems)]:
        say(line)


def carry_out(send: Callable[[], str], say: Say) -> None:
    """`send` is a verb's. What the scheduler says beside the ids is passed on."""
    with telling_of_interrupt(say):
        words = send()
    if words:
        say(words)
