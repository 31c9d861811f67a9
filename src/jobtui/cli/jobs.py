"""Commands on jobs that have been submitted."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NoReturn

import click

from jobtui.api.connection import Connection
from jobtui.api.task import Task, tries_in
from jobtui.cli import common
from jobtui.cli.common import json_option, profile_option, yes_option
from jobtui.cli.ids import open_run, step_option, task_option, tries_option
from jobtui.cli.job_text import elapsed_text, reason_text
from jobtui.model.errors import InputError
from jobtui.model.group import Try
from jobtui.model.job import ACTIVE, Action
from jobtui.model.run import BUILD
from jobtui.model.run_folder import CLEANED
from jobtui.model.text import printable
from jobtui.model.units import Duration, counted
from jobtui.policy import buffering
from jobtui.services.cluster.connection import Cluster
from jobtui.services.control import actions
from jobtui.services.status.finding import find
from jobtui.services.status.monitor import Monitor
from jobtui.services.status.named_tasks import narrowed, one_task
from jobtui.services.status.selection import Selection

if TYPE_CHECKING:
    from jobtui.services.status.waiting import LogStream

_TASK_COLUMNS = ("task", "key", "try", "job", "state", "exit", "time", "code", "parameters", "reason")


@click.command()
@click.argument("id")
@profile_option
@tries_option
@json_option
def tasks(id: str, profile: str | None, tries: bool, as_json: bool) -> None:
    """List a run's tasks with their parameters and outcomes."""
    run = open_run(id, profile)
    found = run.selection()
    listed = list(tries_in(run.cluster, found, run.whole(found), with_earlier=tries))
    if as_json:
        common.print_json([vars(task) for task, _ in listed])
        return
    has_tries, codes = any(task.try_number > 1 for task, _ in listed), {task.code for task, _ in listed}
    wanted = {"key": any(task.key for task, _ in listed), "try": has_tries, "code": len(codes) > 1}
    wanted["code"] |= has_tries and any(codes)
    header = [name for name in _TASK_COLUMNS if wanted.get(name, True)]
    rows = (_task_cells(run.cluster, *each) for each in listed)
    common.print_table(header, ([row[name] for name in header] for row in rows))
    if helper := found.group.failed_helper:
        what = (
            "the build failed, so no task started"
            if helper.id == BUILD
            else "a helper job failed, so the run stopped short"
        )
        common.say(f"{what}; see: jobtui why {found.group.id}")


def _task_cells(cluster: Cluster, task: Task, own: Try) -> dict[str, object]:
    return {
        "task": f"{task.step} {task.index}" if task.step else task.index,
        "key": task.key,
        "try": task.try_number,
        "job": task.id,
        "state": task.state,
        "exit": task.exit_code,
        "time": elapsed_text(cluster, own.task.job),
        "code": task.code,
        "parameters": " ".join(f"{name}={value}" for name, value in task.params.items()),
        "reason": reason_text(own.task.job, own.submission.run),
    }


@click.command()
@click.argument("id")
@profile_option
@task_option
@step_option
@click.option("--stderr", is_flag=True, help="Print standard error instead.")
@click.option("--build", is_flag=True, help="Print the log of preparing its software and images instead.")
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the task ends.")
@click.option("--tail", is_flag=True, help="Start near the end, however large the log is.")
@click.option("--grep", metavar="TEXT", help="Print the lines that hold this text, from the logs of all its tasks.")
@tries_option
@json_option
def logs(
    id: str, profile: str | None, task: str | None, step: str | None, stderr: bool, build: bool, follow: bool,
    tail: bool, grep: str | None, tries: bool, as_json: bool,
) -> None:  # fmt: skip
    """Print a task's output. Without --task: the first task's."""
    from jobtui.services.status.waiting import BuildStream, LogStream, follow_logs

    if grep is not None and (follow or tail):
        raise InputError("--grep reads whole logs once, so it goes with neither --follow nor --tail")
    if tries and (follow or grep is not None):
        raise InputError("--tries prints each try's log once, so it goes with neither --follow nor --grep")
    if build and (tries or stderr or grep is not None):
        raise InputError("a build has one log, so --build goes with none of --tries, --stderr and --grep")
    run = open_run(id, profile)
    found = run.selection()
    if grep is not None:
        from jobtui.cli.grep import print_matches

        print_matches(run.cluster, narrowed(run.cluster, found, task, step), grep, only_stderr=stderr, as_json=as_json)
        return
    chosen = one_task(run.cluster, found, task, step)
    if tries:
        streams = [LogStream(run.monitor, *each, stderr, not tail) for each in run.whole(found).tries(chosen)]
        _print_tries(streams, as_json)
        return
    if build:
        stream: LogStream = BuildStream(run.monitor, found.group, chosen)
    else:
        stream = LogStream(run.monitor, found.group, chosen, stderr, from_start=not tail)
    texts = (text for _, text in follow_logs([stream])) if follow else stream.read()
    has_text = _print_log(stream, texts, as_json)
    job, step = stream.task.job, stream.task.step  # as they are now: following brings them up to date
    if build and not stream.exists:
        raise InputError(f"{found.group.id} has no build log: it needed nothing that was not ready, or was cleaned")
    if not (has_text or stderr) and buffering.may_hold_back_output(job, step, found.group.run, run.cluster.profile):
        common.say(f"note: {buffering.HINT}")
    if not stream.exists:
        _exit_without_log(run.cluster, stream)


def _print_tries(streams: Sequence[LogStream], as_json: bool) -> None:
    listed = []
    for number, stream in enumerate(streams, 1):
        if as_json:
            text = printable("".join(stream.read()), keep_colours=True)
            listed.append({"try_number": number, "run": stream.group.id, "path": stream.path, "text": text})
        else:
            click.echo(f"==> try {number}, {stream.task.job.state}, in {stream.group.id} <==")
            _print_log(stream, stream.read(), as_json=False)
    if as_json:
        common.print_json(listed)


def _print_log(stream: LogStream, texts: Iterable[str], as_json: bool) -> bool:
    """True if there was any text."""
    gathered, has_text = io.StringIO(), False
    out = gathered if as_json else sys.stdout
    for text in texts:
        out.write(printable(text, keep_colours=True))
        out.flush()
        has_text = True
    if as_json:
        common.print_json({"path": stream.path, "text": gathered.getvalue()})
    return has_text


def _exit_without_log(cluster: Cluster, stream: LogStream) -> NoReturn:
    """It is no failure while the log may still come."""
    from jobtui.services.status.logs import was_lost_on_node

    group, state = stream.group, stream.task.job.state
    if group.run and cluster.runs.read(group.id, CLEANED):
        common.say(f"no log: {group.id} was cleaned")
        sys.exit(1)
    may_come = state in ACTIVE
    if stream.task.job.is_behind_build:
        what = "no log yet: the task waits for its build" if may_come else "no log: the task's build failed"
        common.say(f"{what}; see: jobtui logs {group.id} --build")
    elif was_lost_on_node(cluster, stream.task.job):
        common.say("no log: the task was stopped at a limit, and its log was lost with its folder on the node")
    else:
        where = f"; it would be {stream.path}" if stream.path else ""
        common.say(f"no log{' yet' if may_come else ''}: the task is {state}{where}")
    sys.exit(0 if may_come else 1)


@click.command()
@click.argument("ids", nargs=-1, required=True)
@profile_option
@click.option("--timeout", metavar="TIME", help="Give up after this long, like 90s or 2h, with exit status 124.")
@json_option
def wait(ids: tuple[str, ...], profile: str | None, timeout: str | None, as_json: bool) -> None:
    """Wait for runs or jobs to end. Exits 0 only if every task succeeded."""
    from jobtui.cli.sending import wait_for

    try:
        seconds = None if timeout is None else Duration.parse(timeout)
    except ValueError as error:
        raise InputError(f"--timeout: {error}") from None
    wait_for([open_run(id, profile) for id in dict.fromkeys(ids)], seconds, as_json)


def _by_cluster(connection: Connection, ids: Sequence[str]) -> dict[Monitor, list[Selection]]:
    """Each cluster's queue is asked once, however many of the ids are on it."""
    monitors: dict[Cluster, Monitor] = {}
    found: dict[Monitor, list[Selection]] = {}

    def look(id: str, cluster: Cluster) -> None:
        monitor = monitors.setdefault(cluster, Monitor(cluster, recent_runs=0))
        selection = find(monitor, id, monitor.listing if monitor in found else None, exact=True)
        found.setdefault(monitor, []).append(selection)

    for id in dict.fromkeys(ids):
        connection.at_home_of(id, partial(look, id), exact=True)
    return found


def _action_command(action: Action, summary: str) -> click.Command:
    @click.command(action, help=summary)
    @click.argument("ids", nargs=-1, required=True)
    @profile_option
    @yes_option
    @json_option
    def command(ids: tuple[str, ...], profile: str | None, yes: bool, as_json: bool) -> None:
        found = _by_cluster(common.open_connection(profile), ids)
        orders, texts = {}, []
        for monitor, selections in found.items():
            chosen = {entry.id: entry for each in selections for entry in each.entries()}
            order = orders[monitor] = actions.prepare(monitor.cluster, action, chosen.values())
            names = ", ".join(dict.fromkeys(each.id for each in selections))
            texts.append(f"{names} on {monitor.cluster.profile.name}\n{order.text}\n{order.question}")
        for text in texts:  # every question comes before anything is done
            common.agree(text, yes)
        for monitor, order in orders.items():
            if yes and order.warnings:  # the question, which has them, was not shown
                common.say(f"warning: {' '.join(order.warnings)}")
            actions.send(monitor.cluster, order)
            if monitor.runs:
                monitor.poll(fresh=True)  # puts the outcome on record before the scheduler forgets it
            common.say(f"asked {monitor.cluster.profile.name} to {action} {counted(order.jobs, 'job')}")
        if as_json:
            common.print_json({"action": action, "jobs": sum(order.jobs for order in orders.values())})

    return command


cancel = _action_command("cancel", "Cancel runs or jobs.")
hold = _action_command("hold", "Keep runs or jobs from starting. HTCondor also stops those that run.")
release = _action_command("release", "Let held runs or jobs go on.")
