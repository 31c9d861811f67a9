"""A run's tasks with some rows corrected, some added and some gone."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from jobtui.model.errors import InputError
from jobtui.model.sheet import columns_of
from jobtui.model.sweep import MAX_TASKS, Row, Tasks
from jobtui.services.derive.family import Family, Numbers


def check_size(tasks: int) -> None:
    if tasks > MAX_TASKS:
        raise InputError(f"that makes {tasks:,} tasks; the limit is {MAX_TASKS:,}")


class Revision:
    """Only a step with a sweep of its own is revised. The steps that follow it task by task go along."""

    def __init__(self, family: Family) -> None:
        self.family = family
        self._rows = {step: dict(zip(each.indices, each.rows, strict=True)) for step, each in family.tables.items()}
        for step in family.record.steps:  # one that was left out when its row was corrected still has the old values
            own = self._rows[step.name]
            own |= {number: row for number, row in self._rows.get(step.after_each, {}).items() if number in own}
        self._touched: dict[str, set[int]] = {}
        self.gone = {step: set(numbers) for step, numbers in family.gone.items()}

    def leading_steps(self) -> Iterator[str]:
        run = self.family.record
        return (step.name for step in run.steps if step.is_sweep and not step.after_each and not run.leans_on_another)

    def tasks(self, step: str) -> Tasks:
        return Tasks(self.family.tables[step].names, list(self._rows[step]), list(self._rows[step].values()))

    def values_in_use(self, step: str, names: Sequence[str]) -> list[Row]:
        """The values that these parameters have together, in the tasks whose rows are not gone."""
        rows = self._rows[step]
        present = [row for number, row in rows.items() if number not in self.gone[step]] or rows.values()
        return list(dict.fromkeys(columns_of(present, self.family.tables[step].names, names)))

    def correct(self, step: str, number: int, row: Row) -> None:
        """Also for a row that was gone and is back, since the rest of the run may have gone on without it."""
        for each in self._with_followers(step):
            self.gone[each].discard(number)
            if number in self._rows[each] or each == step:
                self._rows[each][number] = row
        self._touched.setdefault(step, set()).add(number)

    def add(self, step: str, rows: Collection[Row]) -> None:
        check_size(len(self._rows[step]) + len(rows))
        steps = list(self._with_followers(step))
        start = max(max(self._rows[step]) + 1, *map(self.family.next_number, steps))
        for each in steps:
            self._rows[each].update(enumerate(rows, start))
        self._touched.setdefault(step, set()).update(range(start, start + len(rows)))

    def drop(self, step: str, numbers: Collection[int]) -> None:
        for each in self._with_followers(step):
            self.gone[each] |= self._rows[each].keys() & numbers

    def _with_followers(self, step: str) -> Iterable[str]:
        chain = [step]
        for each in self.family.record.steps:
            if each.after_each in chain:
                chain.append(each.name)
        return chain

    @property
    def tables(self) -> dict[str, Tasks]:
        return {step: self.tasks(step) for step in self._rows}

    @property
    def shrunk(self) -> set[str]:
        """The steps that have just lost rows."""
        return {step for step, numbers in self.gone.items() if numbers - self.family.gone[step]}

    @property
    def touched(self) -> Numbers:
        """The tasks of the leading steps that are corrected or new."""
        present = {step: numbers - self.gone[step] for step, numbers in self._touched.items()}
        return {step: numbers for step, numbers in present.items() if numbers}
