"""The command that runs tasks again."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from jobtui.cli import common
from jobtui.cli.common import json_option, profile_option
from jobtui.cli.ids import open_run
from jobtui.cli.sending import send, wait_option
from jobtui.model.errors import ClusterError
from jobtui.model.group import Task

if TYPE_CHECKING:
    from jobtui.services.code.rerun_code import Choice
    from jobtui.services.submit.submission import Submission


@click.command()
@click.argument("id")
@profile_option
@click.option("--failed", is_flag=True, help="Only the failed tasks, and the steps that they blocked.")
@click.option("--unfinished", is_flag=True, help="Every task that did not complete.")
@click.option("--again", is_flag=True, help="Even tasks that an earlier rerun is still running.")
@click.option(
    "--code", type=click.Choice(["same", "current"]), help="The code that the run had, or what its folder holds now."
)
@common.set_option
@wait_option
@json_option
def rerun(
    id: str, profile: str | None, failed: bool, unfinished: bool, again: bool, code: Choice | None,
    changes: dict[str, Any], wait: bool, as_json: bool,
) -> None:  # fmt: skip
    """Run ended tasks again as a new run. They keep their indices and parameters."""
    from jobtui.services.derive import rerun as service

    run = open_run(id, profile)
    found = run.selection()
    cluster, group = run.cluster, found.group
    if run.monitor.warnings and group.counts["unknown"] and not failed:
        raise ClusterError(f"{run.monitor.warnings[-1]}, so some of these tasks may still be running")
    has_failed, named = service.failed_tasks(group), {task.key for task in found.part}

    def wanted(task: Task) -> bool:
        if named and task.key not in named:
            return False
        if unfinished:
            return task.job.state != "completed"
        return has_failed(task) if failed else True

    send(with_chosen_code(partial(service.rerun, cluster, group, wanted, changes, again), code), wait, as_json)


def with_chosen_code(
    prepare: Callable[[Choice | None], Submission], code: Choice | None = None, asks: bool = True
) -> Submission:
    """Where the code has changed, a person is asked and a script is warned."""
    submission = prepare(code)
    if submission.code_change and asks and sys.stdin.isatty() and sys.stderr.isatty():
        common.say(submission.code_change)
        answer = click.prompt("Run the same code, or the current?", type=click.Choice(["same", "current"]), err=True)
        submission = prepare("current" if answer == "current" else "same")
    if submission.upload:
        common.say(f"uploading {submission.upload.summary()}")
    common.say_problems(submission.problems([]))
    return submission
