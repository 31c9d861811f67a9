"""Starting the TUI, and shell completion."""

from __future__ import annotations

import gc
import os
import sys

import click

from jobtui.cli.common import profile_name, profile_option
from jobtui.model.errors import InputError


def start_tui(profile: str | None, file: str = "") -> None:
    gc.disable()  # start-up makes much and frees little; the app turns it on again
    from jobtui.services.feed import Feed
    from jobtui.store import profiles

    if not os.isatty(0):
        raise InputError("the TUI needs a terminal; `jobtui --help` lists the commands for scripts")
    name = profile_name(profile)
    try:
        feed = Feed(profiles.load(name))  # its first query runs while Textual loads
    except profiles.Untrusted:
        feed = None  # the TUI asks
    from jobtui.tui.app import JobTui

    app = JobTui(feed, name, file)
    app.run()
    sys.exit(app.return_code)


@click.command("open")
@click.argument("file", type=click.Path(exists=True, dir_okay=False))
@profile_option
def open_(file: str, profile: str | None) -> None:
    """Open a job file in the form; `jobtui FILE` does the same."""
    start_tui(profile, file)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the completion script: eval "$(jobtui completion bash)"."""
    from click.shell_completion import shell_complete

    shell_complete(click.get_current_context().find_root().command, {}, "jobtui", "_JOBTUI_COMPLETE", f"{shell}_source")
