"""The commands. Each one's module is imported only when it is used."""

from __future__ import annotations

import os
from importlib import import_module

import click

from jobtui.cli.signals import telling_of_an_end
from jobtui.model.errors import InputError

_MODULES = {
    "run": "run",
    "specs": "submit check render sweep schema",
    "shell": "shell exec",
    "queue": "queue",
    "jobs": "tasks logs wait cancel hold release",
    "rerun": "rerun",
    "results": "results",
    "extend": "extend",
    "fetch": "fetch",
    "diff": "diff",
    "clean": "clean",
    "why": "why",
    "report": "report",
    "inside": "attach forward ssh-config",
    "usage": "usage",
    "when": "when",
    "move": "move",
    "convert": "import export",
    "sites": "profile nodes doctor",
    "login": "login logout",
    "templates": "template",
    "library": "library",
    "history": "history",
    "workload": "workload",
    "demo": "demo",
    "start": "open completion",
}
_COMMANDS = {command: module for module, commands in _MODULES.items() for command in commands.split()}


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        with telling_of_an_end():
            return super().invoke(ctx)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = import_module(f"{__package__}.{_COMMANDS[cmd_name]}")
        return next(
            value for value in vars(module).values() if isinstance(value, click.Command) and value.name == cmd_name
        )

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            from jobtui.model.errors import did_you_mean

            if not os.path.exists(args[0]):
                raise InputError(f"{args[0]} is neither a command nor a file{did_you_mean(args[0], _COMMANDS)}")
            args = ["open", *args]
        return super().resolve_command(ctx, args)


@click.group(cls=_Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("-p", "--profile", metavar="NAME|FILE", help="The cluster profile to use.")
@click.option("--user", metavar="NAME", help="Open the TUI on this user's jobs.")
@click.option("--account", metavar="NAME", help="Open the TUI on everyone's jobs in this account.")
@click.version_option(package_name="jobtui")
@click.pass_context
def jobtui(context: click.Context, profile: str | None, user: str | None, account: str | None) -> None:
    """Compose, submit and watch HTCondor and Slurm jobs.

    Alone it opens the TUI; `jobtui FILE` opens a job file in the form.
    """
    if context.invoked_subcommand is None:
        from jobtui.model.people import Whose
        from jobtui.tui.start import start_tui

        start_tui(profile, whose=Whose.named(user, account))
    elif user or account:
        raise InputError("--user and --account come after `queue` or `history`")
