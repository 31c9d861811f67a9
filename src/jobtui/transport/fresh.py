"""Reading the cluster's files as they are now, and never taking a tool's failure for an empty answer."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from jobtui.model.errors import ClusterError
from jobtui.transport.base import TIMEOUT, Result, Transport

FUNCTIONS = re.sub(r"(?m)^(#.*)?\n", "", Path(__file__).with_suffix(".sh").read_text())
# A file may go between a listing and its reading. xargs and env say the same of a program that is missing.
_HARMLESS = re.compile(r"^(?!xargs|env).*(No such file|Stale .*handle)|Broken pipe|setlocale|^xargs: .*signal 13|^$")


def look(
    transport: Transport,
    script: str,
    stdin: Iterable[bytes] = (),
    timeout: float = TIMEOUT,
    skips_private: bool = False,
) -> Result:
    """Run sh text that has the functions of fresh.sh. It raises if the text fails, or if any tool in it complains.

    `skips_private` is for a folder that may hold other people's files too.
    """
    result = transport.run(f"{FUNCTIONS}own_locale=${{LC_ALL:-}}; export LC_ALL=C\n{script}", stdin, timeout)
    complaints = [line for line in troubles(result) if not (skips_private and "Permission denied" in line)]
    if complaints or result.status:
        words = complaints[0][:500] if complaints else result.stderr.strip()[-500:] or f"exit status {result.status}"
        raise ClusterError(f"reading files on the cluster failed: {words}")
    return result


def troubles(result: Result) -> list[str]:
    return [line for line in result.stderr.splitlines() if not _HARMLESS.search(line)]
