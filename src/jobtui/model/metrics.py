"""The spec's `metrics` section."""

from __future__ import annotations

import re
from typing import Annotated

from jobtui.model.fields import Plain, Section, about
from jobtui.model.goal import Goal


class Pattern(str):
    """A regular expression whose first group, or each named group, is a number."""

    @classmethod
    def parse(cls, text: str) -> Pattern:
        try:
            groups = re.compile(text).groups
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"{text!r} is not a regular expression: {error}") from None
        if not groups:
            raise ValueError(f"{text!r} needs brackets around the number, like reached (\\S+)")
        return cls(text)


class Metrics(Section, frozen=True):
    goal: Annotated[Goal | None, about("Goal", "min or max, and the metric to rank by", "min val_loss")] = None
    patterns: Annotated[
        dict[str, Pattern],
        about(
            "Patterns", "For a metric's name, a regular expression with the number in parentheses", r"gap=gap is (\S+)"
        ),
    ] = {}
    files: Annotated[
        tuple[str, ...],
        about("Metric files", "JSON, JSON Lines, CSV or TensorBoard, in the working folder", "out/{index}/log.csv"),
    ] = ()

    @classmethod
    def widen(cls, plain: Plain) -> Plain:
        if not isinstance(plain, dict):
            return {"goal": plain}
        patterns = plain.get("patterns")
        if patterns and not isinstance(patterns, dict):  # then their groups have the names
            listed = patterns if isinstance(patterns, list) else [patterns]
            return plain | {"patterns": {_group_names(str(pattern)): pattern for pattern in listed}}
        return plain


def _group_names(pattern: str) -> str:
    if names := ",".join(re.compile(Pattern.parse(pattern)).groupindex):
        return names
    raise ValueError(f"the pattern {pattern!r} names no metric; write `NAME: PATTERN`, or (?P<NAME>…) in it")
