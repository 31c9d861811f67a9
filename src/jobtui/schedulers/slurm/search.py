"""Finding sbatch options that a site accepts, in few dry runs, without knowing how the site words a refusal."""

from __future__ import annotations

import heapq
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import NamedTuple

from jobtui.schedulers.base import Answer

Options = dict[str, str]


class Move(NamedTuple):
    """One thing to try: it sets these options, and takes out those whose value is empty."""

    subject: str  # two moves on one subject are alternatives
    options: Options
    name: str = ""  # of the partition, feature, QoS or account that it chooses

    def applied_to(self, options: Options) -> Options:
        return {option: value for option, value in (options | self.options).items() if value}


# Slurm's own terms, which a refusal is likely to use however it is worded. They only order the tries.
_TERMS = {
    "partition": "partition|queue",
    "constraint": "feature|constraint|-C\\b",
    "qos": "qos",
    "account": "account|project|allocation",
    "memory": "mem",
    "tasks": "task",
    "time": "time|minutes|short",
    "gpus": "gres|gpu|generic resource",
    "folder": "director|folder|home",
}


class Budget:
    """Remembers each answer, and stops asking once the dry runs are used up."""

    def __init__(self, ask: Callable[[Options], Answer], most: int) -> None:
        self._ask, self.left = ask, most
        self.answers: dict[frozenset[tuple[str, str]], Answer] = {}

    def answer(self, options: Options) -> Answer | None:
        key = frozenset(options.items())
        if key not in self.answers and self.left > 0:
            self.left -= 1
            self.answers[key] = self._ask(options)
        return self.answers.get(key)

    def accepts(self, options: Options) -> bool | None:
        answer = self.answer(options)
        return answer.is_accepted if answer else None

    def refuses(self, options: Options) -> bool:
        return self.accepts(options) is False


def search(start: Options, moves: Sequence[Move], budget: Budget, most: int) -> Options | None:
    """Best first. A refusal in new words means that a rule was passed, so the search goes on from there."""
    stop_at, order = budget.left - most, count()
    waiting: list[tuple[float, int, Options, Move | None, int]] = [(0, next(order), start, None, 0)]
    tried, heard = set(), set()
    while waiting and budget.left > stop_at:
        _, _, options, last, level = heapq.heappop(waiting)
        if (key := frozenset(options.items())) in tried:
            continue
        tried.add(key)
        if not (answer := budget.answer(options)):
            return None
        if answer.is_accepted:
            return options
        words = re.sub(r"\d+", "", answer.words)
        is_progress = words not in heard and not (last and _blames(answer.words, last))
        heard.add(words)
        level += 1 if is_progress else -1
        for rank, move in _ranked(moves):
            cost = rank - 2 * level - 3 * _speaks_of(answer.words, move.subject) - 3 * _names(answer.words, move.name)
            heapq.heappush(waiting, (cost, next(order), move.applied_to(options), move, level))
    return None


def _ranked(moves: Sequence[Move]) -> Iterable[tuple[int, Move]]:
    """Each move with its place among the alternatives on its subject."""
    for position, move in enumerate(moves):
        yield sum(earlier.subject == move.subject for earlier in moves[:position]), move


def _blames(words: str, move: Move) -> bool:
    return _speaks_of(words, move.subject) or _names(words, move.name)


def _speaks_of(words: str, subject: str) -> bool:
    # Slurm ends every refusal of a dry run with a line that starts so.
    return bool(re.search(_TERMS.get(subject, subject), words.replace("allocation failure", ""), re.IGNORECASE))


def _names(words: str, name: str) -> bool:
    return bool(name and re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", words))


def least_needed(options: Options, optional: Iterable[str], budget: Budget) -> Options:
    """Without those of the optional ones that the site does not ask for."""
    for name in optional:
        fewer = {option: value for option, value in options.items() if option != name}
        if name in options and budget.accepts(fewer):
            options = fewer
    return options
