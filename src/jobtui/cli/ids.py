"""What the commands that take an id share."""

from __future__ import annotations

import click

from jobtui.api.run import Run
from jobtui.cli.common import open_connection

task_option = click.option("--task", metavar="INDEX|KEY", help="Which task of a sweep.")
tries_option = click.option(
    "--tries", is_flag=True, help="Every try of a task that was rerun, and not only the latest."
)
code_option = click.option(
    "--code", type=click.Choice(["same", "current"]), help="The code that the run had, or what its folder holds now."
)
step_option = click.option("--step", help="Which step of a workflow.")


def open_run(id: str, profile: str | None, exact: bool = False) -> Run:
    """A command that changes or destroys something asks for `exact`, and then nothing is guessed."""
    return open_connection(profile).run(id, exact=exact)
