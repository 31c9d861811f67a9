"""Ranking the places on one cluster by when a job would start in each."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.model.inventory import Inventory, Node
from jobtui.model.outlook import TIME, Basis, Place
from jobtui.model.spec import Spec
from jobtui.model.text import last_line, one_line
from jobtui.model.units import Duration, counted
from jobtui.policy import ranking, room
from jobtui.policy.outlook_words import HIDDEN, moment
from jobtui.schedulers.base import Answer
from jobtui.services.cluster.connection import Cluster
from jobtui.services.explain.starts import probes
from jobtui.services.explain.starts.candidates import LEAST_TIME, Candidate, Candidates, changed, request_of
from jobtui.services.plan.fitting import foreign_placement
from jobtui.services.sites.discovery import with_discovered

MOST_PROBES = 8
TIME_STEP = 300  # a gap is cut to whole steps, less one, so that it is still there when the job is changed


class Ranking(NamedTuple):
    places: list[Place]
    notes: list[str]  # what was refused, left out or hidden

    @property
    def as_asked(self) -> Place | None:
        return next((place for place in self.places if not place.changes), None)


def rank(
    cluster: Cluster, step: Spec, max_age: float = probes.PROBES_LAST, inventory: Inventory | None = None
) -> Ranking:
    return Estimator(cluster, step, probes.look_at(cluster, inventory), max_age=max_age).rank()


def rank_there(cluster: Cluster, step: Spec, max_age: float = probes.PROBES_LAST) -> Ranking:
    """For a job that was written for another cluster."""
    cluster = with_discovered(cluster)
    cleared = foreign_placement(step, cluster.profile)
    found = rank(cluster, changed(step, cleared), max_age)
    return found._replace(places=[replace(place, changes=cleared | place.changes) for place in found.places])


class Estimator:
    def __init__(
        self, cluster: Cluster, step: Spec, scene: probes.Scene, group: str = "", max_age: float = probes.PROBES_LAST
    ) -> None:
        """`group` is the step's job if it waits already. Answers older than `max_age` are asked for again."""
        self._cluster, self._scene, self._max_age = cluster, scene, max_age
        self._not_before = step.schedule.not_before.epoch() if step.schedule.not_before else 0
        self.candidates = Candidates(cluster, request_of(step), scene.inventory, group)
        self._closures = room.closures_before(group, scene.load)
        self._nodes: dict[str, list[Node]] = {}
        self._offset = cluster.transport.login.clock_offset

    def nodes_for(self, candidate: Candidate) -> list[Node]:
        key = repr(candidate.changes)
        if key not in self._nodes:
            self._nodes[key] = self._cluster.scheduler.nodes_for(candidate.plan, self._scene.inventory.nodes)
        return self._nodes[key]

    def rank(self, planned_start: int | None = None) -> Ranking:
        """`planned_start` is the scheduler's own, for the job that waits already."""
        tried, left_out = self._worth_trying()
        are_free = [self._is_free(candidate, candidate.need) for candidate in tried]
        answers = probes.dry_runs(self._cluster, [each.plan for each in tried], are_free, self._max_age)
        if planned_start and self.candidates.as_asked:
            answers = _without_own_share(answers, planned_start)
        notes = [f"As it is, it is refused: {problem}" for problem in self.candidates.objections]
        places = []
        for candidate, answer in zip(tried, answers, strict=True):
            if answer is None or answer.is_accepted or not answer.is_certain:
                places.append(self._estimate(candidate, answer))
            elif not candidate.changes:
                notes.append(f"As it is, it is refused: {last_line(answer.words)}")
        notes += [f"{counted(left_out, 'more place')} could take it, and went unasked."] if left_out else []
        notes += [HIDDEN["nodes"]] if "nodes" in self._scene.load.hidden else []
        return Ranking(ranking.ranked(_without_needless_cuts(places)), [*map(one_line, notes)])

    def _worth_trying(self) -> tuple[list[Candidate], int]:
        """The job as it is, then what is free now, then the smallest changes; and how many more there were."""
        own = self.candidates.as_asked
        others = self.candidates.others()
        if own and not self._is_free(own, own.need):
            others += [*filter(None, map(self._cut_to_gap, [own, *others])), *self.candidates.with_less_time()]
        others = [each for each in others if not self._is_impossible(each)]
        others.sort(key=lambda each: (not self._is_free(each, each.need), each.cost))
        tried = [own, *others] if own else others
        most = MOST_PROBES if self._cluster.scheduler.traits.names_queues else len(tried)
        return tried[:most], len(tried[most:])

    def _is_impossible(self, candidate: Candidate) -> bool:
        nodes = self.nodes_for(candidate)
        return bool(nodes) and len(room.suited(candidate.need, nodes)) < candidate.need.nodes

    def _cut_to_gap(self, candidate: Candidate) -> Candidate | None:
        """Short enough to end before its free nodes are needed for a reservation or a job that was planned."""
        gap = room.free_for(candidate.need, self.nodes_for(candidate), self._closures, self._scene.now)
        if not LEAST_TIME + TIME_STEP <= gap < (candidate.need.seconds or math.inf):
            return None
        seconds = int(gap) // TIME_STEP * TIME_STEP - TIME_STEP
        return self.candidates.with_changes(candidate.changes | {TIME: str(Duration(seconds))})

    def _is_free(self, candidate: Candidate, need: room.Need) -> bool:
        return room.is_free(need, self.nodes_for(candidate), self._closures, self._scene.now)

    def _estimate(self, candidate: Candidate, answer: Answer | None) -> Place:
        need, now = candidate.need, int(self._scene.now)
        if answer and answer.partition and "," not in candidate.plan.steps[0].spec.placement.partition:
            need = need._replace(partitions=(answer.partition,))
        foretold = answer.start if answer else None
        # Where jobs are hidden, so are the nodes that are kept for them.
        may_be_kept = "jobs" in self._scene.load.hidden and (foretold or 0) > now + ranking.ALIKE
        start: int | None
        basis: Basis
        remarks: list[str]
        if self._is_free(candidate, need) and not may_be_kept:
            start, basis, remarks = now, "free now", []
        else:
            start, basis, remarks = self._when_not_free(candidate, need, foretold)
        return Place(
            profile=self._cluster.profile.name,
            partition=",".join(need.partitions),
            gpu=candidate.gpu,
            start=start and max(max(start, now) - self._offset, self._not_before),
            basis=basis,
            changes=candidate.changes,
            cautions=candidate.cautions,
            remarks=tuple(remarks),
            cost=candidate.cost,
        )

    def _when_not_free(
        self, candidate: Candidate, need: room.Need, foretold: int | None
    ) -> tuple[int | None, Basis, list[str]]:
        nodes, load = self.nodes_for(candidate), self._scene.load
        if nodes and not room.suited(need, nodes) and not foretold:
            return None, "unknown", ["no machine fits it"]
        usual = ranking.usual_wait(self._waits, need, is_full=bool(nodes))
        rivals = sum(each.count for each in load.waiting if room.competes(each, need) and each.group != need.group)
        remarks = [f"{counted(rivals, 'job')} waiting"] if rivals else []
        if usual:
            remarks.append(f"{counted(usual[1], 'job')} of yours waited about {Duration(usual[0]).rounded()}")
        gap = room.free_for(need, nodes, self._closures, self._scene.now)
        if foretold and 0 < gap < (need.seconds or math.inf):  # a dry run overlooks what is planned for other jobs
            foretold = max(foretold, int(self._scene.now + gap))
        if foretold:
            return foretold, "dry run", remarks
        if ends := [held.first_end for held in room.holdings(need, nodes, load.holders) if held.first_end]:
            remarks.insert(0, f"in use, the first until {moment(min(ends) - self._offset)}")
        return (int(self._scene.now) + usual[0], "past waits", remarks) if usual else (None, "unknown", remarks)

    @cached_property
    def _waits(self) -> list[ranking.PastWait]:
        return probes.waits(self._cluster, self._max_age)


def _without_own_share(answers: list[Answer | None], planned_start: int) -> list[Answer | None]:
    """A dry run counts the waiting job itself among those ahead in its partition. The first is that of the job."""
    own = answers[0]
    if not (own and own.start and own.start > planned_start):
        return answers
    lag = own.start - planned_start
    return [
        replace(each, start=each.start - lag) if each and each.start and each.partition == own.partition else each
        for each in answers
    ]


def _without_needless_cuts(places: Sequence[Place]) -> list[Place]:
    """Less time is worth a line only where it gains something over the same GPUs with the whole time."""
    whole = [place for place in places if TIME not in place.changes]
    return [
        place
        for place in places
        if TIME not in place.changes or all(ranking.is_sooner(place, each) for each in whole if each.gpu == place.gpu)
    ]
