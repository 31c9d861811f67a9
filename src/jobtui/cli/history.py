"""`jobtui history`: ended runs as a table, a file or a plot."""

from __future__ import annotations

import shutil
import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from jobtui.cli import common, people
from jobtui.model.errors import InputError
from jobtui.model.group import Group
from jobtui.model.job import FINAL
from jobtui.model.measures import as_time, ended_at, jobs_of, measure, used_of
from jobtui.model.people import Whose
from jobtui.model.units import Duration, Size
from jobtui.policy.brief import standing

if TYPE_CHECKING:
    from jobtui_widgets.chart import Chart

_STATES = (*sorted(FINAL), "partial", "unknown")
_HEADER = "id name state ended tasks wait time turnaround attempts preempted cpu memory cpu-h gpu-h"


def moment(context: click.Context, parameter: click.Parameter, text: str | None) -> int | None:
    from jobtui.services.status.history import time_of

    try:
        return None if text is None else time_of(text, is_end=parameter.name == "until")
    except InputError as error:
        raise InputError(f"--{parameter.name}: {error}") from None


def _labels(context: click.Context, parameter: click.Parameter, values: Sequence[str]) -> dict[str, str]:
    if wrong := [value for value in values if "=" not in value]:
        raise InputError(f"--label {wrong[0]}: expected KEY=VALUE, like project=meta")
    return {key.strip(): text.strip() for key, _, text in (value.partition("=") for value in values)}


since_option = click.option("--since", metavar="DATE|AGE", callback=moment, help="Ended after this; 30d if left out.")


def warn(message: str) -> None:
    common.say(f"warning: {message}")


@click.command()
@common.profile_option
@since_option
@click.option("--until", metavar="DATE|AGE", callback=moment, help="Ended before this.")
@click.option("--name", default="", help="Part of a name, a pattern with * and ?, or an id.")
@click.option("--state", "states", multiple=True, type=click.Choice(_STATES, case_sensitive=False))
@click.option("--label", "labels", multiple=True, metavar="KEY=VALUE", callback=_labels, help="With this label.")
@people.user_option
@people.account_option
@click.option("--limit", type=click.IntRange(1), help="Only the last few.")
@click.option(
    "--plot",
    type=click.Choice(["waits", "usage", "timeline"], case_sensitive=False),
    is_flag=False,
    flag_value="usage",
    help="Draw them; usage if left bare. The timeline is the last sweep's.",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@common.json_option
def history(
    profile: str | None, since: int | None, until: int | None, name: str, states: tuple[str, ...],
    labels: dict[str, str], user: str | None, account: str | None, limit: int | None, plot: str | None, as_csv: bool,
    as_json: bool,
) -> None:  # fmt: skip
    """List ended runs: their waits, and what they used of what they asked for."""
    from jobtui.formats import report
    from jobtui.services.status import others
    from jobtui.services.status.history import load

    if as_csv + as_json + bool(plot) > 1:
        raise InputError("choose one of --csv, --json and --plot")
    if since is not None and until is not None and since > until:
        raise InputError("--since is later than --until")
    whose, survey = Whose.named(user, account), None
    if whose and labels:
        raise InputError("--label cannot go with --user or --account: labels are in each user's own records")
    if whose:
        survey = others.ended(common.open_cluster(profile), whose, since, until, name, states)
        for warning in survey.warnings:
            warn(warning)
    groups = survey.groups if survey else load(common.open_cluster(profile), since, until, name, states, labels, warn)
    groups = groups[:limit]
    if survey and as_json:
        runs = list(map(report.run_record, groups))
        common.print_json({"runs": runs, "people": survey.people, "hidden": survey.is_hidden})
    elif as_csv or as_json:
        sys.stdout.write(report.as_csv(groups, with_owners=bool(whose)) if as_csv else report.as_json(groups))
    elif not groups:
        common.say("no ended run fits")
    elif plot:
        from jobtui.tui.history import charts

        sweep = next((group for group in groups if group.count > 1), groups[0])
        _print_charts(charts.timeline(sweep) if plot == "timeline" else getattr(charts, plot)(groups))
    elif survey:
        common.print_table(["user", *_HEADER.split()], ([group.lead.owner, *_row(group)] for group in groups))
        people.print_people(survey.people, of_queue=False)
    else:
        common.print_table(_HEADER.split(), map(_row, groups))


def _row(group: Group) -> list[object]:
    m = measure(jobs_of(group))
    return [
        group.id, group.name, standing(group), time.strftime("%Y-%m-%dT%H:%M", time.localtime(ended_at(group))), m.jobs,
        as_time(m.wait), used_of(m.longest, m.time_limit, Duration), as_time(m.turnaround), m.attempts, m.preemptions,
        "" if m.cpu_use is None else f"{m.cpu_use:.0%}", used_of(m.memory_used, m.memory, Size),
        *people.hours(m.cpu_hours, m.gpu_hours),
    ]  # fmt: skip


def _print_charts(charts: Sequence[Chart]) -> None:
    from jobtui_widgets.chart import draw

    width, height = shutil.get_terminal_size()
    for chart in charts:
        click.echo("\n".join(draw(chart, min(width, 140), 12 if chart.is_upright else max(12, height - 2))))
