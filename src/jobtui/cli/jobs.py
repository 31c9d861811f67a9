"""Commands on jobs that have been submitted."""

from __future__ import annotations

import io
import sys
import time
from pathlib import Path
from typing import Any

import click

from jobtui.cli import common
from jobtui.cli.common import json_option, open_cluster, profile_option, yes_option
from jobtui.cli.sending import send, wait_option
from jobtui.model.errors import ClusterError, InputError
from jobtui.model.group import Group, Task
from jobtui.model.job import ACTIVE, Action, Job
from jobtui.model.text import printable
from jobtui.model.units import Duration, counted
from jobtui.services import actions
from jobtui.services.cluster import Cluster
from jobtui.services.monitor import Found, Monitor

task_option = click.option("--task", type=int, metavar="INDEX", help="Which task of a sweep.")
step_option = click.option("--step", help="Which step of a workflow.")
_JOB_KEYS = "id name state native_state reason exit_code signal submitted started ended node partition cpus memory gpus"


def find(cluster: Cluster, id: str, needs_certainty: bool = False) -> Found:
    monitor = Monitor(cluster, recent_runs=0)
    found = monitor.find(id)
    if monitor.warnings and found.group.counts["unknown"]:
        if needs_certainty:
            raise ClusterError(f"{monitor.warnings[-1]}, so some of these tasks may still be running")
        common.say(f"warning: {monitor.warnings[-1]}")
    return found


def chosen_task(found: Found, number: int | None, step: str | None) -> Task | None:
    """The task that the id or the options name; None if they name the whole."""
    if number is None and step is None:
        return found.task
    tasks = [task for task in found.tasks() if number in (None, task.number) and step in (None, task.step)]
    if not tasks:
        raise InputError(f"{found.group.id} has no task {number or 0}" + (f" in a step named {step}" if step else ""))
    sweeps = [task for task in tasks if len(found.group.steps[task.step]) > 1]
    return (sweeps or tasks)[0]


def _job_data(job: Job) -> dict[str, Any]:
    return {key: getattr(job, key) for key in _JOB_KEYS.split()}


def _elapsed(job: Job) -> str:
    seconds = job.elapsed(time.time())
    return "" if seconds is None else Duration(seconds).rounded()


@click.command()
@profile_option
@click.option("--all", "with_ended", is_flag=True, help="Also the ended jobs that the queue still lists.")
@json_option
def queue(profile: str | None, with_ended: bool, as_json: bool) -> None:
    """List your jobs, whoever submitted them."""
    listing = open_cluster(profile).scheduler.queue()
    for warning in listing.warnings:
        common.say(f"warning: {warning}")
    jobs = [job for job in listing.jobs if with_ended or job.state in ACTIVE]
    jobs.sort(
        key=lambda job: (
            job.submitted or 0,
            len(job.group),
            job.group,
            job.waiting[0][0] if job.waiting else job.index or 0,
        )
    )
    if as_json:
        common.print_json([_job_data(task) | {"run": task.run or None} for job in jobs for task in job.each()])
    else:
        rows = ((job.id, job.name, job.state, _elapsed(job), job.run, job.reason or job.node) for job in jobs)
        common.print_table(["id", "name", "state", "time", "run", "reason or node"], rows)


@click.command()
@click.argument("id")
@profile_option
@json_option
def tasks(id: str, profile: str | None, as_json: bool) -> None:
    """List a run's tasks with their parameters and outcomes."""
    cluster = open_cluster(profile)
    found = find(cluster, id)
    group = found.group
    tables = {step.name: cluster.runs.tasks(group.run, step.name) for step in group.run.steps} if group.run else {}
    listed = [(task, tables[task.step].params(task.position) if tables else {}) for task in found.tasks()]
    has_steps = bool(group.run and "steps" in group.run.spec)
    if as_json:
        common.print_json(
            [
                {
                    "index": task.number,
                    "step": task.step if has_steps else None,
                    "params": params,
                    "attempts": task.job.attempts,
                }
                | _job_data(task.job)
                for task, params in listed
            ]
        )
        return
    rows = (
        (f"{task.step} {task.number}" if has_steps else task.number, task.job.id, task.job.state, task.job.exit_code,
         _elapsed(task.job), " ".join(f"{name}={value}" for name, value in params.items()), task.job.reason)
        for task, params in listed
    )  # fmt: skip
    common.print_table(["task", "job", "state", "exit", "time", "parameters", "reason"], rows)


@click.command()
@click.argument("id")
@profile_option
@task_option
@step_option
@click.option("--stderr", is_flag=True, help="Print standard error instead.")
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the task ends.")
@click.option("--tail", is_flag=True, help="Start near the end, however large the log is.")
@json_option
def logs(
    id: str, profile: str | None, task: int | None, step: str | None, stderr: bool, follow: bool, tail: bool,
    as_json: bool,
) -> None:  # fmt: skip
    """Print a task's output. Without --task: the first task's."""
    from jobtui.services.logs import LogReader, locatable
    from jobtui.services.watch import follow_task

    cluster = open_cluster(profile)
    monitor = Monitor(cluster, recent_runs=0)
    found = monitor.find(id)
    chosen = chosen_task(found, task, step) or next(iter(found.tasks()))
    reader, exists, gathered = None, False, io.StringIO()
    out = gathered if as_json else sys.stdout
    for job in follow_task(monitor, found.group, chosen) if follow else [chosen.job]:
        if not reader or reader.job.id != job.id or not exists:
            reader = LogReader(
                cluster, locatable(cluster, found.group, job), found.group.folder, stderr, from_start=not tail
            )
        reader.job = job
        while True:
            chunk = reader.read()
            exists |= chunk.exists
            out.write(printable(chunk.text, keep_colours=True))
            out.flush()
            if reader.offset >= reader.size:
                break
    if as_json:
        common.print_json({"path": reader and reader.path, "text": gathered.getvalue()})
    if not exists:
        where = f"; it would be {reader.path}" if reader and reader.path else ""
        common.say(f"no log{' yet' if job.state in ACTIVE else ''}: the task is {job.state}{where}")
        sys.exit(0 if job.state in ACTIVE else 1)


def _action_command(action: Action, summary: str) -> click.Command:
    @click.command(action, help=summary)
    @click.argument("ids", nargs=-1, required=True)
    @profile_option
    @yes_option
    @json_option
    def command(ids: tuple[str, ...], profile: str | None, yes: bool, as_json: bool) -> None:
        cluster = open_cluster(profile)
        monitor = Monitor(cluster, recent_runs=0)
        listing = cluster.scheduler.queue()
        found = [monitor.find(id, listing) for id in dict.fromkeys(ids)]
        chosen: list[Job | Group] = [group for group, part in found if not part]
        chosen += [task.job for _, part in found for task in part]
        order = actions.order_for(cluster, action, chosen)
        common.agree(f"{order.text}\n{order.question}", yes)
        actions.carry_out(cluster, order)
        if monitor.runs:
            monitor.poll(fresh=True)  # puts the outcome on record before the scheduler forgets it
        common.say(f"asked {cluster.profile.name} to {action} {counted(order.jobs, 'job')}")
        if as_json:
            common.print_json({"action": action, "jobs": order.jobs})

    return command


cancel = _action_command("cancel", "Cancel runs or jobs.")
hold = _action_command("hold", "Keep runs or jobs from starting.")
release = _action_command("release", "Let held runs or jobs go on.")


@click.command()
@click.argument("id")
@profile_option
@click.option("--failed", is_flag=True, help="Only the failed tasks, and the steps that they blocked.")
@click.option("--unfinished", is_flag=True, help="Every task that did not complete.")
@common.set_option
@wait_option
@json_option
def rerun(
    id: str, profile: str | None, failed: bool, unfinished: bool, changes: dict[str, Any], wait: bool, as_json: bool
) -> None:
    """Run ended tasks again as a new run. They keep their indices and parameters."""
    from jobtui.services import rerun as service

    cluster = open_cluster(profile)
    group, part = find(cluster, id, needs_certainty=not failed)
    has_failed, named = service.failed_tasks(group), {task[:2] for task in part}

    def wanted(task: Task) -> bool:
        fits = task.job.state != "completed" if unfinished else has_failed(task) or not failed
        return fits and (not named or task[:2] in named)

    send(service.rerun(cluster, group, wanted, changes), wait, as_json)


@click.command()
@click.argument("id")
@profile_option
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Where to put them; ./ID if left out.")
@common.force_option
@json_option
def fetch(id: str, profile: str | None, out: Path | None, force: bool, as_json: bool) -> None:
    """Bring a run's kept outputs and its logs to this machine."""
    from jobtui.services.fetch import fetch_run

    cluster = open_cluster(profile)
    group = find(cluster, id).group
    folder = out or Path(group.id)
    written = fetch_run(cluster, group, folder, force)
    common.say(f"fetched {counted(len(written), 'file')} to {folder}")
    if as_json:
        common.print_json({"folder": str(folder), "files": written})
