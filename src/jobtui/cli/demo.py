"""`jobtui demo`: the TUI on a throw-away profile with real jobs in it."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys

import click

from jobtui.cli.common import say
from jobtui.cli.signals import stop_requests
from jobtui.model.errors import InputError


@click.command()
def demo() -> None:
    """Try jobtui on a few real jobs on this machine. Quitting removes every trace of them."""
    from jobtui.services.workload.demo import NAME, playground

    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("the demo opens the TUI, which needs a terminal")
    say("starting a few jobs on this machine…")
    with stop_requests() as stops, playground() as (folder, variables):
        # A process of its own, so that this one is left to tidy up however the TUI ends.
        start = f"from jobtui.tui.start import start_tui; start_tui({NAME!r}, tab='Metrics')"
        tui = subprocess.Popen([sys.executable, "-c", start], cwd=folder, env=os.environ | variables)
        while tui.returncode is None:
            if stops:
                tui.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                tui.wait(0.5)
    sys.exit(1 if tui.returncode else 0)
