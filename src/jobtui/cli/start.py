"""Opening a file in the TUI, and shell completion."""

from __future__ import annotations

import click

from jobtui.cli.common import UserPath, profile_name, profile_option


@click.command("open")
@click.argument("file", type=UserPath(exists=True, dir_okay=False))
@profile_option
def open_(file: str, profile: str | None) -> None:
    """Open a job file in the form; `jobtui FILE` does the same."""
    from jobtui.tui.start import start_tui

    start_tui(profile_name(profile), file)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the completion script: eval "$(jobtui completion bash)"."""
    from click.shell_completion import shell_complete

    shell_complete(click.get_current_context().find_root().command, {}, "jobtui", "_JOBTUI_COMPLETE", f"{shell}_source")
