"""A run's tasks compared by their metrics."""

from __future__ import annotations

import math
from collections.abc import Mapping

from jobtui.model.goal import Goal, as_printed, counter_in, default_goal, merit, usual_direction, words_of
from jobtui.model.series import Series

TaskKey = tuple[str, int]
_MAY_BE_NAN = frozenset({"best", "norm", "gnorm", "scale"})  # mixed precision overflows these now and then, by design


class Board:
    """Never changed once made. A task is judged by its latest value."""

    def __init__(
        self,
        metrics: Mapping[TaskKey, Mapping[str, Series]] = {},
        goal: Goal | None = None,
        problems: tuple[str, ...] = (),
        is_partial: bool = False,
    ) -> None:
        """It `is_partial` where only some tasks were read, so that none is known to be the best."""
        self.metrics, self.problems, self.is_partial = metrics, problems, is_partial
        names = dict.fromkeys(name for own in metrics.values() for name in own)
        self.changing = {name for own in metrics.values() for name, series in own.items() if series.size > 1}
        self.goal = goal.among(names) if goal else default_goal(names)
        self.names = sorted(names, key=self._interest)
        self.broken = {key: name for key, own in metrics.items() if (name := self._broken_among(own))}
        self.ranking = self._ranked(self.goal) if self.goal else []

    @property
    def best(self) -> TaskKey | None:
        return self.ranking[0] if self.ranking and not self.is_partial else None

    @property
    def measures(self) -> list[str]:
        """The names that are worth a column or a plot, so neither steps nor a setting that is printed once."""
        return [name for name in self.names if not counter_in(name) and self.tells_of_progress(name)]

    def tells_of_progress(self, name: str) -> bool:
        return name in self.changing or bool(usual_direction(name)) or self._is_goal(name)

    def series(self, key: TaskKey, name: str) -> Series | None:
        return self.metrics.get(key, {}).get(name)

    def value(self, key: TaskKey, name: str) -> float | None:
        series = self.series(key, name)
        return series.last if series else None

    def named(self, name: str) -> str | None:
        return as_printed(name, self.names)

    def order(self, key: TaskKey, name: str) -> float:
        """For sorting with the best first. After the numbers come NaNs, and then tasks without a value."""
        value = self.value(key, name)
        if value is None or not math.isfinite(value):
            return math.inf if value is None else 1e308
        if self.goal and self._is_goal(name):
            return value * self.goal.sign
        return -value if usual_direction(name) == "max" or counter_in(name) else value

    def _is_goal(self, name: str) -> bool:
        return bool(self.goal and name == self.goal.metric)

    def _interest(self, name: str) -> tuple[object, ...]:
        return not self._is_goal(name), bool(counter_in(name)), merit(name)[0], name not in self.changing, merit(name)

    def _broken_among(self, own: Mapping[str, Series]) -> str:
        """A metric that is NaN or infinite now."""
        names = (name for name, series in own.items() if not math.isfinite(series.last))
        return next((name for name in names if self._is_goal(name) or _MAY_BE_NAN.isdisjoint(words_of(name))), "")

    def _ranked(self, goal: Goal) -> list[TaskKey]:
        sound = [key for key, own in self.metrics.items() if goal.metric in own and key not in self.broken]
        return sorted(sound, key=lambda key: self.order(key, goal.metric))
