"""`jobtui workload`: draw a mix of jobs, replay it, and measure how the cluster treated it."""

from __future__ import annotations

import contextlib
import math
import sys
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jobtui.cli import common
from jobtui.cli.common import json_option, open_cluster, print_table, profile_option, say
from jobtui.cli.history import since_option, warn
from jobtui.cli.signals import stop_requests
from jobtui.model import replay as replaying
from jobtui.model.errors import ClusterError, InputError
from jobtui.model.fields import to_plain
from jobtui.model.measures import as_time
from jobtui.model.units import Duration, counted

if TYPE_CHECKING:
    from jobtui.services.cluster.connection import Cluster
    from jobtui.services.workload.replay import Player

file_argument = click.argument("file", type=common.UserPath(path_type=Path))
seed_option = click.option("--seed", type=int, default=0, help="The same seed gives the same schedule; 0 if left out.")
_MEASURES = ("jobs", *replaying.COMPARED, "preemptions", "unscheduled", "unfinished")
_OF_GROUPS = ("wait_first", "wait_last", "span")


@click.group()
def workload() -> None:
    """Replay a mix of jobs to measure a cluster or a policy."""


@workload.command()
@file_argument
@profile_option
@seed_option
@json_option
def generate(file: Path, profile: str | None, seed: int, as_json: bool) -> None:
    """Print the schedule that a model gives, or that a Cook schedule file holds. Offline."""
    from jobtui.formats import workload as files

    jobs = files.read_schedule(file, seed)
    if as_json:
        sys.stdout.write(files.as_json(jobs))
    elif records := files.as_records(jobs):
        print_table(list(records[0]), (list(record.values()) for record in records))
    else:
        say("no job arrives within the workload's duration")


@workload.command()
@profile_option
@since_option
@click.option("--name", default="", help="Only runs with this in their name.")
@json_option
def fit(profile: str | None, since: int | None, name: str, as_json: bool) -> None:
    """Print a model that resembles your own history."""
    from jobtui.formats import yamlfile
    from jobtui.model import workload as models
    from jobtui.services.status.history import load

    cluster = open_cluster(profile)
    groups = load(cluster, since, name=name, warn=warn, joins=False)
    own = [group for group in groups if not (group.run and replaying.LABEL in group.run.labels)]
    model = models.fit(own, cluster.transport.login.user)
    common.print_json(to_plain(model)) if as_json else sys.stdout.write(yamlfile.dump(model))


@workload.command()
@file_argument
@profile_option
@seed_option
@click.option("--label", help="What to call this replay; the date and time if left out.")
@click.option("--time-scale", type=float, default=1, help="Multiply gaps and durations: 0.1 is ten times as fast.")
@click.option("--timeout", type=Duration.parse, metavar="TIME", help="Cancel what is left after this long.")
@common.yes_option
@json_option
def run(
    file: Path, profile: str | None, seed: int, label: str | None, time_scale: float, timeout: int | None, yes: bool,
    as_json: bool,
) -> None:  # fmt: skip
    """Replay a model or a schedule as sleep jobs, then report. Interrupting it cancels them."""
    from jobtui.formats.workload import read_schedule
    from jobtui.services.workload.replay import Player

    if not 0 < time_scale < math.inf:
        raise InputError("--time-scale must be more than zero")
    label = time.strftime("%Y%m%d-%H%M%S") if label is None else label
    replay = replaying.Replay(replaying.REPLAY_VERSION, label, time_scale, read_schedule(file, seed))
    cluster = open_cluster(profile)
    player = Player(cluster, replay)
    say(replay.load())
    common.agree(f"Submit them to {cluster.profile.name} as {cluster.transport.login.user}, labelled {label}?", yes)
    with stop_requests() as stops:
        is_whole = False
        try:
            is_whole = _play(player, stops, time.monotonic() + (timeout or math.inf))
        finally:
            if not is_whole:
                _cancel(player)
    if player.refusals:
        warn(f"the scheduler refused {counted(len(player.refusals), 'job')}; the first was {player.refusals[0]}")
    if player.most_late > 2:
        warn(f"submissions fell up to {as_time(player.most_late)} behind the schedule; raise --time-scale")
    if not stops:
        _report(cluster, label, as_json)
    sys.exit(0 if is_whole and not player.refusals else 1)


def _cancel(player: Player) -> None:
    with contextlib.suppress(OSError):  # the terminal may be gone
        say("cancelling what is left")
    label = player.replay.label
    try:
        say(f"cancelled {counted(player.cancel(), 'job')}; see: jobtui workload report {label}")
    except ClusterError as error:
        raise ClusterError(f"{error}\njobs may be left; in the TUI, filter by label:workload={label}") from None


def _play(player: Player, stops: list[int], deadline: float) -> bool:
    """False if it was cut short."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    from jobtui.model.group import in_words

    columns = ("{task.description}", BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), "{task.fields[note]}")
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bars:
        sent, ended = (bars.add_task(word, total=len(player.replay.jobs), note="") for word in ("Submitted", "Ended"))
        for progress in player.play():
            bars.update(sent, completed=progress.sent)
            bars.update(ended, completed=progress.ended, note=in_words(progress.counts))
            if stops or time.monotonic() > deadline:
                return False
    return True


@workload.command()
@click.argument("label", required=False)
@profile_option
@json_option
def report(label: str | None, profile: str | None, as_json: bool) -> None:
    """Measure a replay, overall and by user and group. Without a label: the latest."""
    from jobtui.store import replays

    cluster = open_cluster(profile)
    if not (label := label or next(iter(replays.labels(cluster.runs)), "")):
        raise InputError(f"{cluster.profile.name} has no replay yet; start one with: jobtui workload run FILE")
    _report(cluster, label, as_json)


def _report(cluster: Cluster, label: str, as_json: bool) -> None:
    from jobtui.services.workload.replay import outcomes

    replay, found = outcomes(cluster, label, warn)
    data = replaying.report(found)
    for standing in ("unscheduled", "unfinished"):
        if names := [job["name"] for job in data["jobs"] if job["standing"] == standing]:
            warn(f"{len(names):,} {standing}: {', '.join(names[:10])}{', …' * (len(names) > 10)}")
    if as_json:
        common.print_json({"label": label, "time_scale": replay.scale} | data)
        return
    say(f"{label}: mean times in seconds, at time scale {replay.scale:g}")
    _print_summaries("user", [("(all)", data["overall"]), *data["users"].items()], _MEASURES)
    if data["groups"]:
        click.echo()
        _print_summaries("group", [("(mean)", data["group_means"]), *data["groups"].items()], _OF_GROUPS + _MEASURES)
    if data["overall"]["preemptions"]:
        click.echo()
        print_table(["preempted", "jobs"], data["jobs_by_preemptions"].items())


def _print_summaries(title: str, rows: Iterable[tuple[str, Mapping[str, Any]]], names: tuple[str, ...]) -> None:
    print_table([title, *names], ([row, *(_number(values.get(name)) for name in names)] for row, values in rows))


def _number(value: float | None, digits: int = 1) -> str:
    return "–" if value is None else f"{round(value, digits):.12g}"


@workload.command()
@click.argument("baseline")
@click.argument("candidate")
@profile_option
@click.option("--candidate-profile", metavar="NAME|FILE", help="Where the candidate ran, if on another cluster.")
@json_option
def compare(baseline: str, candidate: str, profile: str | None, candidate_profile: str | None, as_json: bool) -> None:
    """Set two replays of one schedule side by side. A ratio above 1 means that the candidate is better."""
    from jobtui.services.workload.replay import outcomes

    cluster = open_cluster(profile)
    first, old = outcomes(cluster, baseline, warn)
    second, new = outcomes(open_cluster(candidate_profile) if candidate_profile else cluster, candidate, warn)
    data = replaying.comparison(old, new)
    if not data["jobs"]:
        raise InputError(f"{baseline} and {candidate} have no job in common; replay one file with one --seed")
    if data["unmatched"]:
        warn(f"left out {counted(data['unmatched'], 'job')} that only one of them has")
    if first.scale != second.scale:
        warn(f"their time scales differ: {first.scale:g} and {second.scale:g}")
    if as_json:
        common.print_json(data)
        return
    say(f"seconds in {baseline} → in {candidate}; a ratio above 1 favours {candidate}")

    def cells(sides: Mapping[str, float]) -> list[str]:
        return [f"{_number(sides['baseline'])} → {_number(sides['candidate'])}", _number(sides["ratio"], 2)]

    print_table(
        ["job", "user", *(title for name in replaying.COMPARED for title in (name, "ratio"))],
        ([job["name"], job["user"], *(c for n in replaying.COMPARED for c in cells(job[n]))] for job in data["jobs"]),
    )
    click.echo()
    _print_summaries("replay", [(baseline, data["baseline"]), (candidate, data["candidate"])], _MEASURES)
    click.echo()
    print_table(
        ["ratio", *(f"{n}0%" for n in range(1, 10)), "no worse"],
        (
            [name, *(_number(value, 2) for value in ratios["quantiles"].values()), f"{ratios['no_worse']:.0%}"]
            for name, ratios in data["ratios"].items()
        ),
    )
