"""Keeping the logs of tasks that are cancelled where nodes share no files. The scheduler would drop them."""

from __future__ import annotations

import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from jobtui.model.errors import ClusterError
from jobtui.model.job import Job
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.logs import WINDOW, log_path

PATIENCE = 10  # seconds for which a cancel may be put off


@contextmanager
def keeping_logs(cluster: Cluster, jobs: Sequence[Job]) -> Iterator[None]:
    """They are written only once the cancel has worked, since a log at home hides the one on the node."""
    logs = dict(_from_nodes(cluster, jobs))
    yield
    with suppress(ClusterError):  # the cancel has happened all the same
        for path, text in logs.items():
            _write_unless_longer(cluster, path, text)


def _from_nodes(cluster: Cluster, jobs: Sequence[Job]) -> Iterator[tuple[str, bytes]]:
    deadline = time.monotonic() + PATIENCE
    for job in jobs:
        for stderr in (False, True):
            if time.monotonic() > deadline:
                return
            path = log_path(cluster, job, "", stderr)
            if path and (text := cluster.scheduler.running_output(job, stderr, WINDOW)):
                yield path, text


def _write_unless_longer(cluster: Cluster, path: str, text: bytes) -> None:
    """The task may have ended meanwhile, and sent its whole log home."""
    script = f"""f={shlex.quote(path)}
if [ -f "$f" ] && [ $(wc -c <"$f") -ge {len(text)} ]; then cat >/dev/null; else cat >"$f"; fi
"""
    cluster.transport.run(script, [text]).checked()
