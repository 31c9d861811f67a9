"""Why a job waits or how it has gone, in a few words that fit a column or a toast. `reasons.py` has the sentences."""

from __future__ import annotations

import re
import time

from jobtui.model.cause import Cause
from jobtui.model.group import Entry, Group, in_words
from jobtui.model.job import Job
from jobtui.model.run import BUILD, Run
from jobtui.model.spec import Schedule
from jobtui.model.summary import RunSummary
from jobtui.model.text import one_line

BRIEFLY: dict[Cause, str] = {
    "priority": "other jobs are ahead",
    "busy-nodes": "waits for free nodes",
    "nodes-down-or-kept": "nodes are down or kept",
    "node-down": "a node is down",
    "node-down-or-kept": "a node is down or kept",
    "maintenance": "waits out maintenance",
    "start-time": "set to start later",
    "dependency": "waits for other jobs",
    "dependency-failed": "blocked by a failure",
    "building": "build",
    "build-failed": "the build failed",
    "throttle": "waits for its throttle",
    "awaits-worker": "waits for a worker",
    "partition-time-limit": "too long for its partition",
    "account-time-limit": "too long for its account",
    "partition-node-limit": "node count not offered",
    "no-such-node": "no node fits it",
    "partition-closed": "its partition is closed",
    "reservation": "waits for its reservation",
    "licence": "waits for a licence",
    "account-not-allowed": "account or QoS refused",
    "allocation-spent": "the allocation is spent",
    "job-too-large": "too large for its QoS",
    "job-too-small": "too small for its QoS",
    "usage-limit": "at your usage limit",
    "about-to-start": "waits for its turn",
    "matchmaking": "waits to be matched",
    "suspended": "suspended",
    "brief-hold": "held for a moment",
    "topology": "waits for nodes close together",
    "reservation-invalid": "its reservation is not valid",
    "features": "no node has its features",
    "unfamiliar-state": "in a state unknown to jobtui",
    "held-by-user": "held by you",
    "held-by-staff": "held by the staff",
    "held-by-scheduler": "held by the scheduler",
    "launch-failed": "its launch failed",
    "login-environment": "login environment failed",
    "requeued-too-often": "requeued too often",
    "reservation-deleted": "its reservation is gone",
    "own-policy": "held by its own policy",
    "node-policy": "held by the node's policy",
    "site-policy": "held by the site's policy",
    "undefined-policy": "its policy is undefined",
    "credentials": "credentials not valid",
    "cannot-execute": "cannot start its program",
    "output-file": "cannot open its output",
    "input-file": "cannot open its input",
    "output-transfer": "output did not come back",
    "input-transfer": "input could not be sent",
    "working-folder": "cannot reach its folder",
    "missed-start": "missed its start time",
    "event-log": "cannot write its event log",
    "input-too-large": "its input is too large",
    "output-too-large": "its output is too large",
    "over-request": "used more than requested",
    "container-image": "its image is not valid",
    "job-duration": "ran too long in all",
    "timeout": "ran out of time",
    "out-of-memory": "ran out of memory",
    "node-failed": "its node failed",
    "boot-failed": "its node did not start",
    "preempted": "preempted",
    "deadline": "missed its deadline",
    "log-unwritable": "cannot write its log",
    "no-worker-left": "no worker is left",
    "ends-workers": "it ends its workers",
    "no-folder": "its folder could not be made",
    "outputs-not-kept": "its results could not be kept",
    "results-lost": "its results never came home",
    "shared-file-changed": "a shared file was changed",
    "out-of-parts": "unfinished after its last part",
    "removed-by-site": "removed by the site",
    "removed-by-own-policy": "removed by its own policy",
    "not-found": "no word of it yet",
    "lost": "left no outcome",
}


def reason_in_words(job: Job, run: Run | None = None) -> str:
    """A reason that jobtui does not know is the scheduler's own, with its run-together words taken apart."""
    if job.cause == "matchmaking" and run and start_time(run) > time.time():  # HTCondor's queue says the same of both
        return BRIEFLY["start-time"]
    if job.cause == "building":
        return f"{BRIEFLY['building']}: {job.reason}"
    if job.cause in BRIEFLY:
        return BRIEFLY[job.cause]
    if re.fullmatch(r"[A-Z][A-Za-z_]*", job.reason):
        return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_", " ", job.reason).lower()
    return one_line(job.reason)


def start_time(run: Run) -> int:
    """The one that the user set, or 0."""
    start = "schedule" in run.spec and run.section(Schedule, "schedule").not_before
    return start.epoch() if start else 0


def remark(job: Job, run: Run | None = None) -> str:
    """The shortest true thing to say beside a job's state."""
    if job.which_part and job.state in ("running", "pending"):
        return job.which_part
    if job.state == "running":
        return job.node
    if job.state == "failed":
        return reason_in_words(job) if job.failure == job.reason else one_line(job.failure)
    if job.state == "cancelled":  # any other reason is what it last waited for
        return BRIEFLY[job.cause] if job.cause in ("dependency-failed", "build-failed") else ""
    return "" if job.state == "completed" else reason_in_words(job, run)


def share_done(run: Group | RunSummary) -> str:
    """Like "37 of 40 done", for a run that has ended with both completed and failed tasks. Empty for any other."""
    counts = run.counts
    is_mixed = run.state == "failed" and counts["completed"] and counts["failed"]
    return f"{counts['completed']:,} of {run.count:,} done" if is_mixed else ""


def standing(group: Group) -> str:
    """A run's state, for a table that has no other place for its failures."""
    done = share_done(group)
    return f"{done}, {group.counts['failed']:,} failed" if done else group.outcome


def tally(row: Entry) -> str:
    """How a run or a job has gone."""
    if isinstance(row, Group) and row.failed_helper:
        return f"{'the build' if row.failed_helper.id == BUILD else 'a helper job'} failed ({in_words(row.counts)})"
    if isinstance(row, Group) and (row.count > 1 or row.lead.state != row.state):
        return in_words(row.counts)
    job = row.lead if isinstance(row, Group) else row
    if job.state != "failed":
        return job.state
    return f"failed with exit code {job.exit_code}" if job.exit_code and not job.cause else f"failed: {job.failure}"


def first_failure(group: Group) -> str:
    return f"a task has failed ({tally(group)})"


def many_ends(count: int, failures: int) -> tuple[str, str]:
    """A name and a message that stand for several runs."""
    return f"{count:,} jobs", f"{count - failures:,} completed, {failures:,} with failures"
