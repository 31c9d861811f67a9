"""Commands that take a spec."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import click

from jobtui.api.preparing import axis_fetcher
from jobtui.cli import common
from jobtui.cli.common import json_option, open_cluster, profile_option, set_option, spec_argument, yes_option
from jobtui.cli.sending import follow_option, refuse_follow_with_json, see_through, upload_bar, wait_option
from jobtui.model.errors import InputError
from jobtui.schedulers import THIS_MACHINE
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code.run_code import UploadSummary, survey
from jobtui.services.code.snapshot import uploads_of
from jobtui.services.plan import axes, compose
from jobtui.services.sites.answered_paths import path_problems
from jobtui.store.folders import AlreadyExists


@click.command()
@spec_argument
@common.answers_argument
@profile_option
@set_option
@follow_option
@wait_option
@yes_option
@json_option
def submit(
    spec: str,
    answers: dict[str, Any],
    profile: str | None,
    changes: dict[str, Any],
    follow: bool,
    wait: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Submit a spec, a template, or another tool's job file; - reads a spec from stdin. Prints the run's id."""
    refuse_follow_with_json(follow, as_json)
    with upload_bar() as progress:
        run = common.open_connection(profile).submit(spec, changes, answers=answers, yes=yes, progress=progress)
    see_through(run, follow, wait, as_json)


@click.command()
@spec_argument
@common.answers_argument
@profile_option
@set_option
@click.option("--live", is_flag=True, help="Also ask the cluster, with the scheduler's own dry run.")
@click.option("--interactive", is_flag=True, help="Judge it as an interactive session.")
@json_option
def check(
    spec: str,
    answers: dict[str, Any],
    profile: str | None,
    changes: dict[str, Any],
    live: bool,
    interactive: bool,
    as_json: bool,
) -> None:
    """Check a spec against the profile's rules, offline."""
    cluster, upload = open_cluster(profile), None
    try:
        source = compose.open_source(spec, cluster, changes, answers)
    except InputError as error:
        verdict = compose.Verdict(error.problems, [])
    else:
        if live and interactive:
            common.say("warning: --live judges it as a batch job, so --interactive has no effect")
        if live:
            from jobtui.services.sites.live_check import check_live

            verdict = check_live(source, cluster)
        else:
            verdict = compose.check(source, cluster, interactive=interactive)
        paths = [] if verdict.errors else path_problems(source, verdict, cluster, live or cluster.transport.is_local)
        verdict = verdict._replace(problems=[*source.notes, *verdict.problems, *paths])
        verdict, upload = _with_upload(verdict, source, cluster if live else None)
    if as_json:
        common.print_json(_verdict_as_plain(verdict, upload))
    common.say_problems(verdict.errors if as_json else verdict.problems)
    if verdict.errors:
        sys.exit(2)
    if not as_json:
        click.echo(_ok_line(verdict))
        if upload:
            common.say(f"would upload {upload}")


def _verdict_as_plain(verdict: compose.Verdict, upload: UploadSummary | None) -> dict[str, Any]:
    listed = [
        {"field": p.field, "message": p.text, "level": p.level, "where": p.where, "fix": p.fix}
        for p in verdict.problems
    ]
    return {
        "ok": not verdict.errors,
        "qos": verdict.qos or None,
        "partitions": verdict.partitions,
        "tasks": verdict.tasks if verdict.steps and not verdict.asks_cluster else None,
        "gpu_hours": verdict.gpu_hours,
        "upload": upload.as_plain() if upload else None,
        "problems": [problem for problem in listed if problem["level"] == "error"],
        "notes": [problem for problem in listed if problem["level"] != "error"],
    }


def _ok_line(verdict: compose.Verdict) -> str:
    parts = [f"ok: {verdict.summary()}"]
    if verdict.qos:
        parts.append(f"QoS {verdict.qos}")
    if verdict.partitions:
        parts.append(f"partition {','.join(verdict.partitions)}")
    return "; ".join(parts)


def _with_upload(
    verdict: compose.Verdict, source: compose.Source, cluster: Cluster | None
) -> tuple[compose.Verdict, UploadSummary | None]:
    uploads = uploads_of({step.name: step.spec.files for step in verdict.steps})
    if verdict.errors or not uploads:
        return verdict, None
    try:
        upload = survey(uploads, source.origin, cluster)
    except InputError as error:
        return verdict._replace(problems=[*verdict.problems, *error.problems]), None
    return verdict._replace(problems=[*verdict.problems, *upload.warnings]), upload


def deliver(files: dict[str, str], out: Path | None, force: bool, as_json: bool) -> None:
    """Into a folder, else onto stdout."""
    if out:
        _write_files(files, out, force)
        common.say(f"wrote {', '.join(files)} to {out}")
    if as_json:
        common.print_json(files)
    elif not out:
        parts = (f"# ==> {name} <==\n{text}" if len(files) > 1 else text for name, text in files.items())
        click.echo("\n".join(parts), nl=False)


def _write_files(files: dict[str, str], folder: Path, force: bool) -> None:
    """All or none: a file that differs is replaced only by force."""
    for name, text in files.items():
        if not force and (folder / name).exists() and (folder / name).read_bytes() != text.encode():
            raise AlreadyExists(f"{folder / name} exists and differs", advice="--force replaces it")
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
        if text.startswith("#!"):
            (folder / name).chmod((folder / name).stat().st_mode | 0o100)


@click.command()
@spec_argument
@common.answers_argument
@profile_option
@set_option
@click.option("--out", type=common.UserPath(file_okay=False, path_type=Path), help="Write the files into this folder.")
@common.force_option
@yes_option
@json_option
def render(
    spec: str,
    answers: dict[str, Any],
    profile: str | None,
    changes: dict[str, Any],
    out: Path | None,
    force: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Write a spec as the scheduler's own files, which run without jobtui."""
    from jobtui.services.plan import convert

    cluster = open_cluster(profile)
    source = compose.open_source(spec, cluster, changes, answers)
    files, notes = convert.render(source, cluster, axis_fetcher(cluster, yes))
    common.say_problems(notes)
    deliver(files, out, force, as_json)


@click.command()
@spec_argument
@common.answers_argument
@profile_option
@set_option
@click.option("--step", help="In a workflow, the step whose tasks to list.")
@yes_option
@json_option
def sweep(
    spec: str,
    answers: dict[str, Any],
    profile: str | None,
    changes: dict[str, Any],
    step: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """List the tasks of a sweep."""
    from jobtui.model.profile import Profile

    cluster = open_cluster(profile)
    source = compose.open_source(spec, cluster, changes, answers)
    source = source._replace(spec=(seeded := axes.with_seeds(source.spec)))
    fetch = axis_fetcher(cluster, yes)
    verdict = compose.check(
        source, Cluster(Profile(scheduler=THIS_MACHINE)), fetch
    )  # the site's limits have no say here
    if not verdict.steps:
        raise InputError(*verdict.errors)
    common.say_problems(source.notes if source.answered.answers else ())
    common.say_problems(problem for problem in verdict.problems if "sweep" in problem.field.split("."))
    steps = [each for each in compose.make_plan(source, verdict, cluster.profile).steps if step in (None, each.name)]
    if not steps:
        raise InputError(f"no step is named {step}")
    for key, axis in (
        (key, axis) for each in seeded.resolved_steps() for key, axis in each.sweep.items() if axis.random
    ):
        common.say(f"sweep.{key}: seed {axis.seed}")
    swept = [each for each in steps if each.tasks.names and not each.spec.after_each] or steps[:1]
    if as_json:
        common.print_json([each.tasks.params(n) for each in swept for n in range(each.count)])
        return
    for each in swept:
        common.print_table(["index", *each.tasks.names], ((n, *row) for n, row in enumerate(each.tasks.rows)))


@click.command()
@click.argument("kind", type=click.Choice(["spec", "profile"]))
@click.option("--json", is_flag=True, expose_value=False, hidden=True)
def schema(kind: str) -> None:
    """Print the JSON Schema of specs or profiles, for an editor."""
    from jobtui.formats.schema import json_schema

    common.print_json(json_schema(kind))
