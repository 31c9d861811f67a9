"""Talking to whoever started this program. Messages go to stderr, so that stdout holds only data."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from jobtui.model.errors import Problem
from jobtui.model.text import printable
from jobtui.services.submit import in_flight

Say = Callable[[str], object]


def say(message: object) -> None:
    click.echo(printable(str(message)), err=True)


def problem_line(problem: Problem) -> str:
    fix = " ".join(f"--set {key}={value}" for key, value in problem.fix.items())
    return f"{problem.level}: {problem}" + (f" (fits with {fix})" if fix else "")


class TerminalPrompter:
    def ask(self, question: str, secret: bool) -> str | None:
        if not sys.stdin.isatty():
            return None
        return str(
            click.prompt(printable(question), "", hide_input=secret, prompt_suffix=" ", show_default=False, err=True)
        )

    def confirm(self, question: str) -> bool:
        return sys.stdin.isatty() and click.confirm(printable(question), err=True)


@contextmanager
def telling_of_interrupt(say: Say) -> Iterator[None]:
    """Says how far a submit or a move had come."""
    try:
        yield
    except KeyboardInterrupt:
        for line in in_flight.take():
            say(f"interrupted: {line}")
        raise
