"""Finding which of the user's clusters a run is on, with as few logins as can be."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import TypeVar

from jobtui.model.errors import ClusterError, InputError, JobtuiError
from jobtui.model.profile import Profile
from jobtui.model.run_id import is_run_id
from jobtui.model.text import one_line
from jobtui.services.cluster.connection import Cluster, Nobody
from jobtui.services.cluster.names import LAST
from jobtui.store import run_homes
from jobtui.store.own_clusters import other_clusters

T = TypeVar("T")


class Homes:
    """Only a run's id says where it belongs. A name or a job's number may mean something on every cluster."""

    def __init__(self, first: Cluster, say: Callable[[str], object]) -> None:
        self._first, self._say = first, say
        self._others: dict[str, Cluster] = {}

    def find(self, id: str, look: Callable[[Cluster], T], exact: bool) -> T:
        """`look` raises InputError on a cluster that has no such run."""
        if id == LAST:
            self._doubt_last(exact)
        run = id.partition(".")[0]  # a packed task's id starts with its run's
        if not is_run_id(run):
            return look(self._first)
        noted = None if run_homes.is_noted(run, self._first.profile) else run_homes.home_of(run)
        if noted:
            with contextlib.suppress(InputError):  # the profile may lead somewhere else by now
                return look(self._opened(noted))
        try:
            return look(self._first)
        except (InputError, ClusterError) as error:
            if run_homes.is_noted(run, self._first.profile):
                raise
            return look(self._search(run, error))

    def find_on_first(self, id: str, look: Callable[[Cluster], T]) -> T:
        """The user has named the cluster, so no other is asked. The error says if the run is known to be elsewhere."""
        try:
            return look(self._first)
        except InputError as error:
            home = is_run_id(id) and run_homes.home_of(id)
            if home and home.name != self._first.profile.name:
                raise InputError(f"{error}; it was last seen on {home.name}") from None
            raise

    def _doubt_last(self, exact: bool) -> None:
        """After a submit to another cluster it could mean that run, or the newest on this one."""
        run, first = run_homes.last_submitted(), self._first.profile
        home = run_homes.home_of(run) if run and not run_homes.is_noted(run, first) else None
        if home and exact:
            raise InputError(f"your last submit, {run}, went to {home.name}, not {first.name}; give an id, or -p")
        if home:
            self._say(f"note: this is the last run on {first.name}; your last submit, {run}, went to {home.name}")

    def _opened(self, profile: Profile) -> Cluster:
        if profile.name not in self._others:
            self._others[profile.name] = Cluster(profile, self._first.prompter)
        return self._others[profile.name]

    def _search(self, run: str, failure: JobtuiError) -> Cluster:
        """First all at once, asking the user nothing; then one by one those whose login has a question."""
        from jobtui.services.cluster.several import SeveralClusters

        others = other_clusters(self._first.profile).profiles
        troubles: dict[str, JobtuiError] = {}
        with contextlib.closing(SeveralClusters(others, Nobody())) as several:
            for cluster, answer in several.ask_each(lambda cluster: bool(cluster.runs.open([run]))):
                if answer is True:
                    return self._found(run, cluster.profile)
                if isinstance(answer, JobtuiError):
                    troubles[cluster.profile.name] = answer
        for profile in [each for each in others if each.name in several.have_asked and each.name in troubles]:
            self._say(f"note: looking for {run} on {profile.name}")
            try:
                if self._opened(profile).runs.open([run]):
                    return self._found(run, profile)
                del troubles[profile.name]
            except JobtuiError as error:
                troubles[profile.name] = error
        lines = [f"{profile.name} has no such run" for profile in others if profile.name not in troubles]
        lines += [f"{name} could not be asked: {one_line(str(error))}" for name, error in troubles.items()]
        raise type(failure)("\n".join([str(failure), *lines])) if lines else failure

    def _found(self, run: str, profile: Profile) -> Cluster:
        run_homes.note([run], profile)
        self._say(f"note: {run} is on {profile.name}")
        return self._opened(profile)

    def close(self) -> None:
        for cluster in self._others.values():
            cluster.close()
