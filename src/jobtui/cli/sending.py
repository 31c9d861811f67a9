"""Sending a submission from the command line, and waiting for it."""

from __future__ import annotations

import sys

import click

from jobtui.cli.common import print_json, say
from jobtui.model.group import in_words
from jobtui.model.units import counted
from jobtui.services.monitor import Monitor
from jobtui.services.submit import Submission
from jobtui.services.watch import until_done

wait_option = click.option("--wait", is_flag=True, help="Wait for the end; exit 0 only if every task succeeded.")


def send(submission: Submission, wait: bool, as_json: bool) -> None:
    cluster, id = submission.cluster, submission.run.id
    if submission.uploads and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import DownloadColumn, Progress

        with Progress(
            *Progress.get_default_columns(), DownloadColumn(), console=Console(stderr=True), transient=True
        ) as bar:
            task = bar.add_task("Uploading")
            warnings = submission.send(lambda done, total: bar.update(task, completed=done, total=total))
    else:
        warnings = submission.send()
    if warnings:
        say(warnings)
    tasks = submission.tasks or Monitor(cluster, recent_runs=0).find(id).group.count
    say(f"submitted {counted(tasks, 'task')} to {cluster.profile.name}")
    print_json({"id": id, "tasks": tasks, "folder": submission.plan.folder}) if as_json else click.echo(id)
    sys.stdout.flush()
    if not wait:
        return
    shown = ""
    try:
        for group in until_done(Monitor(cluster, recent_runs=0), id):
            if shown != (shown := in_words(group.counts)):
                say(f"{id}: {shown}")
    except KeyboardInterrupt:
        say(f"\nno longer waiting; the run goes on. To end it: jobtui cancel {id}")
        sys.exit(130)
    if group.state != "completed":
        say(f"see why with: jobtui why {id}")
        sys.exit(1)
