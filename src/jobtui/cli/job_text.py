"""How a job is printed, in a table and as JSON."""

from __future__ import annotations

import time
from typing import Any

from jobtui.model.job import Job
from jobtui.model.run import Run
from jobtui.model.units import Duration
from jobtui.policy.brief import reason_in_words
from jobtui.services.cluster.connection import Cluster

_JOB_KEYS = (
    "id name state native_state reason cause exit_code signal submitted started ended node partition cpus memory gpus"
)


def job_data(job: Job) -> dict[str, Any]:
    return {key: getattr(job, key) for key in _JOB_KEYS.split()}


def reason_text(job: Job, run: Run | None = None) -> str:
    """In words. The scheduler's own are kept where they are a sentence on why it is held or has ended."""
    sentence = job.reason if " " in job.reason else ""
    if job.state == "failed" and job.cause:
        reason = f"{job.failure} ({sentence})" if sentence else job.failure
    elif job.state == "failed" and job.reason and not sentence and (job.exit_code or job.signal):
        reason = job.failure
    elif job.state in ("pending", "held", "failed") or job.cause:
        reason = (job.state != "pending" and sentence) or reason_in_words(job, run)
    else:
        reason = sentence  # one word is only what it last waited for
    return "; ".join(filter(None, [job.which_part, reason]))


def elapsed_text(cluster: Cluster, job: Job) -> str:
    seconds = job.elapsed(time.time() + cluster.transport.login.clock_offset)
    return "" if seconds is None else Duration(seconds).rounded()
