"""Slurm's states and reasons, as causes."""

from __future__ import annotations

import re
from functools import lru_cache

from msgspec.structs import replace

from jobtui.model.cause import Cause
from jobtui.model.job import Job, State

STATES: dict[str, State] = {
    **dict.fromkeys(("PENDING", "REQUEUED", "REQUEUE_FED", "EXPEDITING", "SUSPENDED"), "pending"),
    **dict.fromkeys(
        ("RUNNING", "COMPLETING", "CONFIGURING", "STAGE_OUT", "SIGNALING", "RESIZING", "STOPPED"), "running"
    ),
    **dict.fromkeys(("REQUEUE_HOLD", "SPECIAL_EXIT", "RESV_DEL_HOLD"), "held"),
    **dict.fromkeys(
        ("FAILED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "DEADLINE", "PREEMPTED"), "failed"
    ),
    "COMPLETED": "completed",
    "CANCELLED": "cancelled",
    "REVOKED": "cancelled",
}
_BY_STATE: dict[str, Cause] = {
    "TIMEOUT": "timeout",
    "OUT_OF_MEMORY": "out-of-memory",
    "NODE_FAIL": "node-failed",
    "BOOT_FAIL": "boot-failed",
    "PREEMPTED": "preempted",
    "DEADLINE": "deadline",
    "SUSPENDED": "suspended",
    "RESV_DEL_HOLD": "reservation-deleted",
}
_LOG_UNWRITABLE = 53  # no real signal: slurmstepd's error number for a log that it cannot open, cut to seven bits

# In both tables, the first pattern that matches a whole reason wins.
_HOLDS: dict[str, Cause] = {
    "JobHeldAdmin": "held-by-staff",
    "JobHoldMaxRequeue|launch failure limit exceeded requeued held": "requeued-too-often",
    "launch failed requeued held": "launch-failed",
    "user env retrieval failed requeued held": "login-environment",
    ".* requeued held": "held-by-scheduler",
}
_WAITS: dict[str, Cause] = {
    "Priority": "priority",
    "Resources": "busy-nodes",
    "Nodes required for job are DOWN.*": "nodes-down-or-kept",
    "BeginTime": "start-time",
    "Dependency": "dependency",
    "DependencyNeverSatisfied": "dependency-failed",
    "JobArrayTaskLimit": "throttle",
    "PartitionTimeLimit": "partition-time-limit",
    ".*MaxWall.*": "account-time-limit",
    "PartitionNodeLimit": "partition-node-limit",
    "PartitionConfig|BadConstraints|MaxMemPerLimit": "no-such-node",
    "Partition(Down|Inactive)": "partition-closed",
    "ReqNodeNotAvail.*other job": "node-down-or-kept",  # Slurm says so of a drained node too
    "ReqNodeNotAvail.*maintenance.*": "maintenance",
    "ReqNodeNotAvail.*|NodeDown": "node-down",
    "Reservation": "reservation",
    "ReservationInvalid|ReservationDeleted": "reservation-invalid",
    "Constraints": "features",
    ".*[Tt]opology.*": "topology",
    "Licenses": "licence",
    "Invalid(Account|QOS)|(Account|QOS)NotAllowed": "account-not-allowed",
    "Job's (QOS|account) not (permitted|known).*": "account-not-allowed",
    "(QOS|Assoc)Grp(?!.*Run).*(Minutes|Wall).*|QOSUsageThreshold": "allocation-spent",
    "(QOS|Assoc)Max.*Per(Job|Node).*": "job-too-large",
    "QOSMin.*": "job-too-small",
    "(QOS|Assoc).*|Max.*Per(Account|User)|AccountingPolicy": "usage-limit",
    "Cleaning|Prolog|WaitingForScheduling|SchedDefer": "about-to-start",
}


@lru_cache(1024)
def cause_of(state: State, native_state: str, reason: str, signal: int | None, has_started: bool) -> Cause:
    if native_state in _BY_STATE:
        return _BY_STATE[native_state]
    if state == "held":
        return _matching(_HOLDS, reason) or "held-by-user"
    if state == "failed" and signal == _LOG_UNWRITABLE:
        return "log-unwritable"
    if state == "pending" and native_state and native_state not in STATES:
        return "unfamiliar-state"
    if state == "pending" and reason not in ("", "None"):
        return _matching(_WAITS, reason) or "other-reason"
    if state == "failed" and not has_started:
        return _matching(_WAITS, reason)
    if state == "cancelled" and reason == "DependencyNeverSatisfied":  # any other is only what it last waited for
        return "dependency-failed"
    return ""


def with_cause(job: Job) -> Job:
    cause = cause_of(job.state, job.native_state, job.reason, job.signal, job.started is not None)
    return replace(job, cause=cause) if cause else job


def _matching(causes: dict[str, Cause], reason: str) -> Cause:
    """squeue joins the reasons of an array's tasks with commas, and some reasons have commas of their own."""
    for text in (reason, reason.partition(",")[0]):
        for pattern, cause in causes.items():
            if re.fullmatch(pattern, text.replace("_", " ")):
                return cause
    return ""
