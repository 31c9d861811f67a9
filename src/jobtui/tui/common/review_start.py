"""Review's likely start, and the places where the job would start sooner."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from functools import partial

from jobtui.model.errors import JobtuiError
from jobtui.model.outlook import Place
from jobtui.model.text import one_line
from jobtui.policy import ranking
from jobtui.policy.outlook_words import estimate_of, name_of
from jobtui.services.cluster.connection import Cluster
from jobtui.services.cluster.several import SeveralClusters
from jobtui.services.explain.starts import places, probes
from jobtui.services.explain.starts.candidates import first_step
from jobtui.services.feed.poller import Feed
from jobtui.services.submit.submission import Submission
from jobtui.store.own_clusters import other_clusters
from jobtui.tui.common.background import in_thread, in_turn
from jobtui.tui.common.page import Navigator
from jobtui_widgets.toned import Toned, joined

PLACES_SHOWN = 3


class Start:
    """What is known so far. Other clusters are asked only when the user wants it."""

    def __init__(self, feed: Feed, submission: Submission) -> None:
        self._feed, self._site = feed, submission.cluster
        self._step = first_step(submission.plan.spec)
        self._here: places.Ranking | None = None
        self._elsewhere: dict[str, places.Ranking | str] = {}  # or why there is none
        self._has_others = self._is_everywhere = False

    async def here(self) -> Toned:
        self._has_others = bool((await in_thread(other_clusters, self._site.profile)).profiles)
        self._here = await in_turn(self._feed, self._rank)
        return self.text()

    def _rank(self) -> places.Ranking:
        return places.rank(self._site, self._step, inventory=self._feed.inventory.read(probes.NODES_LAST))

    async def everywhere(self, navigator: Navigator, show: Callable[[Toned], None]) -> None:
        """A cluster that Jobs shows already is asked on that connection, so that it needs no second login."""
        if self._is_everywhere:
            return
        self._is_everywhere = True
        feeds = {feed.cluster.profile.name: feed for feed in navigator.feeds}

        def ask(cluster: Cluster) -> places.Ranking:
            if feed := feeds.get(cluster.profile.name):
                return feed.query(partial(places.rank_there, feed.cluster, self._step)).result()
            return places.rank_there(cluster, self._step)

        others = await in_thread(other_clusters, self._site.profile)
        self._elsewhere = {profile.name: "asking…" for profile in others.profiles}
        self._elsewhere |= others.unreadable
        show(self.text())
        with contextlib.closing(await in_thread(SeveralClusters, others.profiles, navigator.prompter)) as several:
            answers = several.ask_each(ask)
            while answered := await in_thread(next, answers, None):
                cluster, answer = answered
                self._elsewhere[cluster.profile.name] = str(answer) if isinstance(answer, JobtuiError) else answer
                show(self.text())

    def text(self) -> Toned:
        own = self._here.as_asked if self._here else None
        lines: list[Toned] = [_own_line(own)] if own else []
        others = [place for place in (self._here.places if self._here else ()) if place.changes]
        if own and own.basis == "free now":  # a job that starts at once needs no other place
            others = []
        answered = [each for each in self._elsewhere.values() if isinstance(each, places.Ranking)]
        best_elsewhere = [each.places[0] for each in answered if each.places]
        shown = others[: max(1, PLACES_SHOWN - len(self._elsewhere))] + best_elsewhere
        lines += [_other_line(place, own, bool(self._elsewhere)) for place in ranking.ranked(shown)]
        lines += [[(one_line(f"{name}: {words}"), "muted")] for name, words in self._without_places()]
        if self._has_others and not self._elsewhere and not (own and own.basis == "free now"):
            lines.append([("*", "key"), (" asks your other clusters too", "muted")])
        if self._is_everywhere and not self._elsewhere:
            lines.append([("You have no other cluster.", "muted")])
        return joined(lines, "\n")

    def _without_places(self) -> Iterable[tuple[str, str]]:
        for name, outcome in self._elsewhere.items():
            if not isinstance(outcome, places.Ranking):
                yield name, outcome
            elif not outcome.places:
                yield name, next(iter(outcome.notes), "it has no place for this job")


def _own_line(place: Place) -> Toned:
    remarks = f"; {place.note}" if place.note else ""
    return [(estimate_of(place), "good" if place.basis == "free now" else "warn"), (one_line(remarks), "muted")]


def _other_line(place: Place, own: Place | None, with_profile: bool) -> Toned:
    tone = "good" if not own or ranking.is_sooner(place, own) else ""
    cautions = one_line("".join(f"; {caution}" for caution in place.cautions))
    return [(f"{name_of(place, with_profile)}: ", ""), (estimate_of(place, is_brief=True), tone), (cautions, "muted")]
