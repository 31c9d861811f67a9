"""The when command."""

from __future__ import annotations

import contextlib
import shlex
from typing import Any

import click

from jobtui.cli import common
from jobtui.cli.common import answers_argument, json_option, open_cluster, profile_option, set_option, spec_argument
from jobtui.model.errors import ClusterError, InputError, JobtuiError
from jobtui.model.outlook import Place
from jobtui.model.spec import Spec
from jobtui.model.text import one_line
from jobtui.policy import ranking
from jobtui.policy.outlook_words import estimate_of, name_of, start_of
from jobtui.services.cluster.connection import Cluster
from jobtui.services.cluster.several import PATIENCE, SeveralClusters
from jobtui.services.explain.starts import places, probes
from jobtui.services.explain.starts.candidates import first_step
from jobtui.services.plan import compose
from jobtui.services.sites.discovery import with_discovered
from jobtui.store.own_clusters import other_clusters


@click.command()
@spec_argument
@answers_argument
@profile_option
@set_option
@click.option("--all", "on_all", is_flag=True, help="On every one of your clusters.")
@click.option("--refresh", is_flag=True, help="Use no answer that was kept from the last minutes.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=PATIENCE,
    metavar="SECONDS",
    help="With --all, how long a silent cluster is waited for.",
)
@json_option
def when(
    spec: str,
    answers: dict[str, Any],
    profile: str | None,
    changes: dict[str, Any],
    on_all: bool,
    refresh: bool,
    timeout: float,
    as_json: bool,
) -> None:
    """Rank the places where a job could run by when it would start."""
    cluster = open_cluster(profile)
    step = first_step(compose.open_source(spec, cluster, changes, answers).spec)
    max_age = 0 if refresh else probes.PROBES_LAST
    found = _on_all(cluster, step, max_age, timeout) if on_all else places.rank(with_discovered(cluster), step, max_age)
    if not found.places:
        raise InputError(*found.notes, "there is no place where it could run")
    for note in found.notes:
        common.say(note)
    if as_json:
        common.print_json([place.as_json() for place in found.places])
    else:
        common.print_table(("profile", "partition", "gpu", "start", "basis", "with", "note"), map(_row, found.places))


def _row(place: Place) -> tuple[str, ...]:
    options = shlex.join(word for field, value in place.changes.items() for word in ("--set", f"{field}={value}"))
    where = (place.profile, place.partition or "-", place.gpu or "-")
    return *where, start_of(place), place.basis, options or "as it is", place.note


def _on_all(home: Cluster, step: Spec, max_age: float, patience: float) -> places.Ranking:
    def ask(cluster: Cluster) -> places.Ranking:
        if cluster.profile.name == home.profile.name:
            return places.rank(with_discovered(cluster), step, max_age)
        return places.rank_there(cluster, step, max_age)

    others, found = other_clusters(home.profile), places.Ranking([], [])
    failures = [f"{name} is left out: {reason}" for name, reason in others.unreadable.items()]
    with contextlib.closing(SeveralClusters([home.profile, *others.profiles], home.prompter)) as several:
        for cluster, answer in several.ask_each(ask, patience):
            if isinstance(answer, JobtuiError):
                failures.append(f"{cluster.profile.name} is left out: {one_line(str(answer))}")
                continue
            found.places.extend(answer.places)
            found.notes.extend(f"{cluster.profile.name}: {note}" for note in answer.notes)
            for best in answer.places[:1]:  # at once, so that a silent cluster keeps nobody from reading it
                with several.between_questions():
                    common.say(f"{name_of(best, with_profile=True)}: {estimate_of(best)}")
    if failures and not found.places:
        raise ClusterError("\n".join([*failures, *found.notes]))
    return places.Ranking(ranking.ranked(found.places), [*found.notes, *failures])
