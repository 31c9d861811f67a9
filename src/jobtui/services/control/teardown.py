"""Ending the runs that a replay or the demo started."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence

from jobtui.model.errors import ClusterError
from jobtui.services.cluster.connection import Cluster
from jobtui.services.control import actions
from jobtui.services.status.monitor import Monitor

PAUSES = (0.2, 0.3, 0.5, 1, 2, 4, 4, 8, 10)


def cancel_runs(cluster: Cluster, ids: Sequence[str]) -> int:
    """Returns once they have left the queue, with the number that were still in it."""
    monitor, cancelled = Monitor(cluster, recent_runs=0), set[str]()
    monitor.track(ids)
    for pause in PAUSES:
        monitor.poll(fresh=True)
        if not (left := [group for group in monitor.runs.values() if group.queued]):
            return len(cancelled)
        cancelled |= {group.id for group in left}
        with contextlib.suppress(ClusterError):  # one that has just ended fails the command; the next poll tells
            cluster.scheduler.apply(actions.prepare(cluster, "cancel", left).commands)
        time.sleep(pause)
    raise ClusterError(f"still in the queue after being cancelled: {' '.join(group.id for group in left[:20])}")
