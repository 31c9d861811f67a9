"""Asking several clusters at once, so that one that is down holds up no other."""

from __future__ import annotations

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Container, Iterator, Sequence
from typing import TypeVar

from jobtui.model.errors import ClusterError, JobtuiError, for_the_user
from jobtui.model.profile import Profile
from jobtui.services.cluster.connection import Cluster
from jobtui.transport.base import Prompter

T = TypeVar("T")
PATIENCE = 15.0  # seconds, not counting the time for which a login waits for the user


class SeveralClusters:
    """Their logins ask one question at a time, and each says which cluster asks."""

    def __init__(self, profiles: Sequence[Profile], prompter: Prompter) -> None:
        self._prompter, self._turn, self._answered = prompter, threading.Lock(), 0.0
        self.have_asked: set[str] = set()  # the profiles whose login had a question
        self.clusters = [Cluster(profile, _Named(self, profile.name)) for profile in profiles]

    def ask_each(
        self, ask: Callable[[Cluster], T], patience: float = PATIENCE, awaited: Container[str] = ()
    ) -> Iterator[tuple[Cluster, T | JobtuiError]]:
        """In the order in which they answer. Patience does not run out on the `awaited` profiles."""
        answers: queue.Queue[tuple[Cluster, T | JobtuiError]] = queue.Queue()
        silent, self._answered = list(self.clusters), time.monotonic()

        def work(cluster: Cluster) -> None:
            try:
                answers.put((cluster, ask(cluster)))
            except Exception as error:
                answers.put((cluster, for_the_user(error)))

        for cluster in silent:
            threading.Thread(target=work, args=(cluster,), name="each cluster", daemon=True).start()
        while silent and (self._quiet_for < patience or any(each.profile.name in awaited for each in silent)):
            with contextlib.suppress(queue.Empty):
                cluster, outcome = answers.get(timeout=0.2)
                silent.remove(cluster)
                yield cluster, outcome
        yield from ((cluster, ClusterError(f"no answer within {patience:g} s")) for cluster in silent)

    @property
    def _quiet_for(self) -> float:
        return 0 if self._turn.locked() else time.monotonic() - self._answered

    @contextlib.contextmanager
    def turn_to_ask(self, name: str) -> Iterator[Prompter]:
        self.have_asked.add(name)
        with self._turn:
            yield self._prompter
            self._answered = time.monotonic()

    def between_questions(self) -> contextlib.AbstractContextManager[object]:
        """For printing, which must not land in the middle of a prompt."""
        return self._turn

    def close(self) -> None:
        for cluster in self.clusters:
            cluster.close()


class _Named:
    def __init__(self, several: SeveralClusters, name: str) -> None:
        self._several, self._name = several, name

    def ask(self, question: str, secret: bool) -> str | None:
        with self._several.turn_to_ask(self._name) as prompter:
            return prompter.ask(f"{self._name}: {question}", secret)

    def confirm(self, question: str) -> bool:
        with self._several.turn_to_ask(self._name) as prompter:
            return prompter.confirm(f"{self._name}: {question}")
