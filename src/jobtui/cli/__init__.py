"""The command line."""

from __future__ import annotations

import gc
import io
import os
import shutil
import sys
from typing import cast

from jobtui.model.errors import InputError, JobtuiError
from jobtui.model.text import printable


def _lighten_paramiko() -> None:
    """It spends a third of its loading time on `invoke`, which it needs only to read ssh_config where ssh cannot."""
    if shutil.which("ssh"):
        sys.modules.setdefault("invoke", None)  # type: ignore[arg-type]


def _run(arguments: list[str]) -> None:
    _lighten_paramiko()
    opens_tui = not arguments or (len(arguments) == 2 and arguments[0] == "-p")
    if opens_tui and "_JOBTUI_COMPLETE" not in os.environ:  # the usual start need not wait for click to load
        gc.disable()  # start-up makes much and frees little; the app turns it on again
        from jobtui.tui.start import start_tui

        start_tui("".join(arguments[1:]))
    gc.set_threshold(50_000)  # most of a short command is start-up, which frees little
    from jobtui.cli.group import jobtui

    jobtui(arguments, prog_name="jobtui")


def main() -> None:
    """Exit status: 0 done, 1 the job or the cluster failed, 2 bad input."""
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    cast("io.TextIOWrapper", sys.stdout).reconfigure(errors="backslashreplace")
    try:
        _run(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    except (JobtuiError, OSError) as error:
        print(*(f"jobtui: {line}" for line in printable(str(error)).splitlines()), sep="\n", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # spares the collections that Python makes on its way out
