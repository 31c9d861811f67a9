"""HTCondor's hold codes and removals, as causes."""

from __future__ import annotations

import re

from msgspec.structs import replace

from jobtui.model.cause import Cause
from jobtui.model.job import Job

OVER_TIME = 47  # a hold code, and the subcode of the policy hold that stands in for it
OVER_REQUEST = 34  # for memory, the hold that follows a kill in the job's cgroup
POLICY_HOLDS = (3, 21, 26, OVER_REQUEST)  # by the job's own policy, the node's, the site's, and for using too much
SPOOLING = 16
_OVER_MEMORY = 102  # a subcode of the policy holds

_WAITS: dict[str, Cause] = {"Idle": "matchmaking", "Held": "brief-hold", "Suspended": "suspended"}
_HOLDS: dict[int, Cause] = {
    1: "held-by-user",
    3: "own-policy",
    4: "credentials",
    5: "undefined-policy",
    6: "cannot-execute",
    7: "output-file",
    8: "input-file",
    9: "output-file",
    10: "input-file",
    12: "output-transfer",
    13: "input-transfer",
    14: "working-folder",
    15: "held-by-user",
    SPOOLING: "held-by-user",
    20: "missed-start",
    21: "node-policy",
    22: "event-log",
    26: "site-policy",
    27: "site-policy",
    32: "input-too-large",
    33: "output-too-large",
    OVER_REQUEST: "over-request",
    35: "container-image",
    46: "job-duration",
    OVER_TIME: "timeout",
}

# HTCondor's own marks. A site words its removals freely, so one without a mark is the site's.
_BY_REQUEST = re.compile(r"\(by user [^)]*\)|via condor_rm|OtherJobRemoveRequirements|Python-initiated|^DAG ")
_BY_OWN_POLICY = re.compile(r"The job attribute \w+ expression")
_LAST_START = re.compile(r"JobStatus == 1 && time\(\) > (\d+)")  # what schedule.not_after puts in that policy


def hold_cause(code: int | None, subcode: int | None, reason: str) -> Cause:
    if code is None:
        return ""
    if (code, subcode) == (3, OVER_TIME):
        return "timeout"
    if code in POLICY_HOLDS and (subcode == _OVER_MEMORY or "memory" in reason.lower()):
        return "out-of-memory"
    if code == 34 and not subcode:  # it has no subcode on pools where it means memory alone
        return "out-of-memory"
    return _HOLDS.get(code, "held-by-scheduler")


def is_removal_for_hold(reason: str, when: int | None) -> bool:
    """By the policy that ends a workflow's job when it is held for good."""
    return bool(re.search("PeriodicRemove expression .*HoldReasonCode", reason)) and not _was_too_late(reason, when)


def removal_cause(reason: str, when: int | None) -> Cause:
    """Empty where the user asked for it: by hand, through DAGMan, or with a last time to start."""
    if not reason or _BY_REQUEST.search(reason) or _was_too_late(reason, when):
        return ""
    return "removed-by-own-policy" if _BY_OWN_POLICY.search(reason) else "removed-by-site"


def _was_too_late(reason: str, when: int | None) -> bool:
    last_start = _LAST_START.search(reason)
    return bool(last_start and (when is None or when > int(last_start[1])))


def with_cause(job: Job) -> Job:
    """A job that a policy removed has failed, though HTCondor gives it the same status as one that was cancelled."""
    if job.cause:
        return job
    if job.state == "cancelled" and job.native_state == "Removed" and (cause := removal_cause(job.reason, job.ended)):
        return replace(job, state="failed", cause=cause)
    if job.state == "pending":
        cause = _WAITS.get(job.native_state, "")
    else:
        cause = hold_cause(job.hold_code, job.hold_subcode, job.reason)
    return replace(job, cause=cause) if cause else job
