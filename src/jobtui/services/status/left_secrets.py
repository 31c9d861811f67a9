"""Deleting an ended run's secrets where its own helper did not, as after `scancel --me`."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from contextlib import suppress

from jobtui.model.errors import ClusterError
from jobtui.model.group import Group
from jobtui.model.job import ACTIVE, Job
from jobtui.model.run_folder import HAS_SECRETS, SUBMITTED
from jobtui.schedulers.base import Listing
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.tracking import TrackedRun


def has_left_secrets(run: TrackedRun, group: Group) -> bool:
    return HAS_SECRETS in run.journal.marks and group.is_done and not any(map(_is_active, run.queue))


def delete_secrets(cluster: Cluster, runs: Sequence[TrackedRun]) -> None:
    """The queue is asked once more, since a listing that is older than the journals may lack a run's later jobs."""
    from jobtui.schedulers.runtime import secrets

    with suppress(ClusterError):  # the next poll tries again
        listing = cluster.scheduler.queue(fresh=True)
        for run in (run for run in runs if _is_gone(run, listing)):
            folder = cluster.runs.folder(run.run.id)
            script = f"[ -e {shlex.quote(folder)}/{SUBMITTED} ] || exit 0\n{secrets.forgetting(folder)}"
            cluster.transport.run(script).checked()
            run.journal.marks.discard(HAS_SECRETS)


def _is_gone(run: TrackedRun, listing: Listing) -> bool:
    own = (job for job in listing.jobs if job.run == run.run.id or job.group in run.journal.batches)
    return not (any(map(_is_active, own)) or listing.warnings or run.is_making_jobs)


def _is_active(job: Job) -> bool:
    return job.state in ACTIVE
