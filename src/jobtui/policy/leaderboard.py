"""A run's tasks compared by their metrics."""

from __future__ import annotations

import math
from collections.abc import Mapping

from jobtui.model.goal import (
    Goal,
    as_printed,
    counter_in,
    default_goal,
    merit,
    names_a_setting,
    usual_direction,
    words_of,
)
from jobtui.model.series import Series

TaskKey = tuple[str, int]
_BIT_WIDTHS = {16.0, 32.0, 64.0}  # what a program means by precision=16
_MAY_BE_NAN = frozenset({"best", "norm", "gnorm", "scale"})  # mixed precision overflows these now and then, by design


class Board:
    """Never changed once made. A task is judged by its latest value."""

    def __init__(
        self,
        metrics: Mapping[TaskKey, Mapping[str, Series]] = {},
        goal: Goal | None = None,
        problems: tuple[str, ...] = (),
        is_partial: bool = False,
        unfit: frozenset[TaskKey] = frozenset(),
        parameters: frozenset[str] = frozenset(),
    ) -> None:
        """It `is_partial` where only some tasks were read, so that none is known to be the best.

        The `unfit` tasks did not finish their work, so they are not ranked. `parameters` are the sweep's names.
        """
        self.metrics, self.problems, self.is_partial, self.unfit = metrics, problems, is_partial, unfit
        names = dict.fromkeys(name for own in metrics.values() for name in own)
        self.changing = {name for own in metrics.values() for name, series in own.items() if series.size > 1}
        swept = set(map(words_of, parameters))
        self.settings = {name for name in names if self._is_setting(name, words_of(name) in swept)}
        self.goal = (
            goal.among(names) if goal else self._usual_goal([name for name in names if name not in self.settings])
        )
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
        is_telling = name in self.changing or bool(usual_direction(name))
        return self._is_goal(name) or (is_telling and name not in self.settings)

    def series(self, key: TaskKey, name: str) -> Series | None:
        return self.metrics.get(key, {}).get(name)

    def value(self, key: TaskKey, name: str) -> float | None:
        series = self.series(key, name)
        return series.last if series else None

    def named(self, name: str) -> str | None:
        return as_printed(name, self.names)

    def order(self, key: TaskKey, name: str) -> float:
        """For sorting with the best first. After the numbers come unfit tasks, NaNs, and tasks without a value."""
        value = self.value(key, name)
        if value is None or not math.isfinite(value):
            return math.inf if value is None else 1e308
        if key in self.unfit:
            return 1e307
        if self.goal and self._is_goal(name):
            return value * self.goal.sign
        return -value if usual_direction(name) == "max" or counter_in(name) else value

    def _all_values(self, name: str) -> set[float]:
        return {value for own in self.metrics.values() if name in own for value in own[name].numbers[2::3]}

    def _is_setting(self, name: str, is_swept: bool) -> bool:
        """A swept name is one unless a task's own values move, as those of a decaying learning rate do."""
        if all(own[name].is_setting for own in self.metrics.values() if name in own):
            return True
        if not (is_swept or names_a_setting(name)):
            return name.lower() == "precision" and self._all_values(name) <= _BIT_WIDTHS
        if is_swept and usual_direction(name):
            return True
        return all(len(set(own[name].numbers[2::3])) == 1 for own in self.metrics.values() if name in own)

    def _usual_goal(self, names: list[str]) -> Goal | None:
        """A number that every task prints alike tells none from another."""
        telling = [name for name in names if usual_direction(name) and len(self._all_values(name)) > 1]
        return default_goal(telling if telling and len(self.metrics) > 1 else names)

    def _is_goal(self, name: str) -> bool:
        return bool(self.goal and name == self.goal.metric)

    def _interest(self, name: str) -> tuple[object, ...]:
        kind = not self._is_goal(name), name in self.settings, bool(counter_in(name))
        return *kind, merit(name)[0], name not in self.changing, merit(name)

    def _broken_among(self, own: Mapping[str, Series]) -> str:
        """A metric that is NaN or infinite now."""
        names = (name for name, series in own.items() if not math.isfinite(series.last))
        return next((name for name in names if self._is_goal(name) or _MAY_BE_NAN.isdisjoint(words_of(name))), "")

    def _ranked(self, goal: Goal) -> list[TaskKey]:
        sound = [key for key, own in self.metrics.items() if goal.metric in own and key not in self.broken]
        return sorted((key for key in sound if key not in self.unfit), key=lambda key: self.order(key, goal.metric))
