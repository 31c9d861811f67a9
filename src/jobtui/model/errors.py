"""The two ways that anything fails: the input is wrong, or the cluster is."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

from msgspec import Struct

# For the problems that some code must tell from the others. No code looks at a message.
ProblemCode = Literal["no-data", "", "no-command", "no-answer"]


class Problem(Struct, frozen=True, omit_defaults=True):
    """Something to tell the user about one field. Only an error stops a submission."""

    field: str
    message: str
    level: Literal["error", "warning", "note"] = "error"
    fix: dict[str, str] = {}  # dotted field -> value as typed; an empty value clears the field
    where: str = ""  # file:line
    code: ProblemCode = ""
    words: str = ""  # the site's own, which may run over many lines

    @property
    def text(self) -> str:
        return f"{self.message}:\n{self.words}" if self.words else self.message

    def __str__(self) -> str:
        return ": ".join(part for part in (self.where, self.field, self.text) if part)


class JobtuiError(Exception):
    """Its text is fit to show to the user as it is. The advice is for a command line, and a screen may give its own."""

    def __init__(self, reason: str = "", *, advice: str = "") -> None:
        self.reason, self.advice = reason, advice
        super().__init__(f"{reason}; {advice}" if advice else reason)

    @property
    def headline(self) -> str:
        """For where there is room for one line. A tool's own words may follow on the others."""
        return self.reason.partition("\n")[0]


class InputError(JobtuiError):
    """Bad input: exit status 2."""

    def __init__(self, *problems: Problem | str, advice: str = "") -> None:
        self.problems = [Problem("", problem) if isinstance(problem, str) else problem for problem in problems]
        super().__init__("\n".join(map(str, self.problems)), advice=advice)


class ClusterError(JobtuiError):
    """The cluster, or the way to it, failed: exit status 1."""


class ConnectionLost(ClusterError):
    """No answer came, so the command may or may not have run. Worth another try later."""


class Withheld(ClusterError):
    """The site keeps this from its users, so asking again will not help."""


class LoginFailed(ClusterError):
    """Authentication or the host key check failed. Never tried again unless the user asks."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """The end of an error message: the nearest valid spelling, else the choices if they are few."""
    import difflib

    by_lower = {choice.lower(): choice for choice in choices}
    if near := difflib.get_close_matches(word.lower()[:100], by_lower, n=1):
        return f"; did you mean {by_lower[near[0]]}?"
    return f"; choose from {', '.join(by_lower.values())}" if 0 < len(by_lower) <= 30 else ""


def for_the_user(error: Exception) -> JobtuiError:
    """A fault in jobtui itself says where it was, for the bug report."""
    if isinstance(error, JobtuiError):
        return error
    if isinstance(error, OSError):
        return JobtuiError(str(error))
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{os.path.basename(frame.filename)}:{frame.lineno}"
    return JobtuiError(f"unexpected {type(error).__name__} at {place}: {error}")


@contextmanager
def failing_for_the_user() -> Iterator[None]:
    """Whatever is raised inside comes out as a JobtuiError."""
    try:
        yield
    except JobtuiError:
        raise
    except Exception as error:
        raise for_the_user(error) from error
