"""The ClassAd expressions that hold, retry or remove a job."""

from __future__ import annotations

from jobtui.model import memory
from jobtui.model.plan import Step
from jobtui.model.spec import Continuing, Spec
from jobtui.schedulers.htcondor.causes import OVER_REQUEST, OVER_TIME, POLICY_HOLDS
from jobtui.schedulers.runtime import STOPPED_FOR_TIME, WORKER_GOES_ON

MOST_STARTS_AFTER_KILLS = 100  # of a worker; something then ends it every time

_LATE = '"The job exceeded its allowed execute duration"'
# Hold codes 3 and 26, then 21 and 34, by the names that NumHoldsByReason counts them under.
_PERIODIC_HOLDS = "(NumHoldsByReason.JobPolicy ?: 0) + (NumHoldsByReason.SystemPolicy ?: 0)"
_NODES_HOLDS = "(NumHoldsByReason.StartdHeldJob ?: 0) + (NumHoldsByReason.JobOutOfResources ?: 0)"
# The schedd can count one periodic hold twice, and a start ends in one hold at most. Both counts of starts are needed:
# the job's does not tell whether it includes the present one, and the shadow's includes those that a node refused.
_MEMORY_HOLDS = f"min({{{_PERIODIC_HOLDS}, NumJobStarts ?: 0}}) + {_NODES_HOLDS}"
_PAST_STARTS = "(NumShadowStarts ?: 0) - ifThenElse(JobStatus == 2, 1, 0)"
_POLICY_HOLDS = ", ".join(map(str, POLICY_HOLDS))
_IS_MEMORY_HOLD = f'member(HoldReasonCode, {{{_POLICY_HOLDS}}}) && regexp("memory", HoldReason, "i")'
# A policy's hold comes late, and again for the size of the start before, so it does not tell which task was too large.
_IS_MEMORY_KILL = f'HoldReasonCode == {OVER_REQUEST} && regexp("memory", HoldReason, "i")'
# DAGMan waits for ever on a held job. parse.py knows this removal by the HoldReasonCode in its reason.
HELD_FOR_GOOD = (
    f"JobStatus == 5 && member(HoldReasonCode, {{{_POLICY_HOLDS}, {OVER_TIME}}}) && PeriodicRelease =!= true"
)


def time_backstop(step: Step) -> dict[str, object]:
    """HTCondor overlooks allowed_execute_duration for a job that executes in the second in which it is started."""
    if not step.job_time or any(name.lower().startswith("periodic_hold") for name in step.spec.native.htcondor):
        return {}
    is_overlooked = "JobStatus == 2 && JobCurrentStartExecutingDate =?= JobCurrentStartDate"
    return {
        "periodic_hold": f"{is_overlooked} && time() - JobCurrentStartDate > AllowedExecuteDuration",
        "periodic_hold_reason": _LATE,
        "periodic_hold_subcode": OVER_TIME,
    }


def starting_again(step: Step, minds_limit: bool) -> dict[str, object]:
    """When a job that has exited goes back into the queue, or is held."""
    settings = _after_exit(step)
    if not minds_limit:
        return settings
    is_late = f"ExitCode =?= {STOPPED_FOR_TIME}"
    other_reason = settings.get("on_exit_hold_reason", "undefined")
    return settings | {
        "on_exit_hold": " || ".join(map(str, filter(None, [is_late, settings.get("on_exit_hold")]))),
        "on_exit_hold_reason": f"ifThenElse({is_late}, {_LATE}, {other_reason})",
        "on_exit_hold_subcode": f"ifThenElse({is_late}, {OVER_TIME}, 0)",
    }


def _after_exit(step: Step) -> dict[str, object]:
    spec = step.spec
    if step.crew:
        was_killed = f"ExitBySignal =?= true && NumJobStarts < {MOST_STARTS_AFTER_KILLS}"
        return {
            "on_exit_remove": f"!(ExitCode =?= {WORKER_GOES_ON} || {was_killed})",
            "periodic_release": f"{_IS_MEMORY_KILL} && NumHolds <= {step.count}",  # it then fails the task that it had
        }
    if checkpoint := spec.checkpoint.settled():
        return _next_part(checkpoint, _memory_retry(spec))
    until = memory.KILLED if spec.retry.attempts and spec.memory_ladder() else None
    return {"max_retries": spec.retry.attempts or None, "retry_until": until} | _memory_retry(spec)


def _next_part(checkpoint: Continuing, memory_retry: dict[str, object]) -> dict[str, object]:
    """A part that was too slow to leave is held for its time, and goes on too."""
    was_late = f"(HoldReasonCode == {OVER_TIME} || HoldReasonCode == 3 && HoldReasonSubCode =?= {OVER_TIME})"
    releases = [f"{was_late} && NumJobStarts < {checkpoint.parts}", memory_retry.get("periodic_release")]
    return memory_retry | {
        "on_exit_remove": f"ExitCode =!= {checkpoint.exit_code} || NumJobStarts >= {checkpoint.parts}",
        "job_max_vacate_time": int(checkpoint.before),
        "periodic_release": " || ".join(map(str, filter(None, releases))),
    }


def _memory_retry(spec: Spec) -> dict[str, object]:
    """Every out-of-memory end becomes a hold. The schedd counts them, asks for the next size and releases."""
    if not (ladder := spec.memory_ladder()):
        return {}
    sizes = ", ".join(f"{size:d}" for size in (spec.resources.memory or 0, *ladder))
    lacked_memory = f"ExitCode =?= {memory.KILLED}"  # the runtime lets no other end have this code
    return {
        "+MemoryHolds": f"min({{{_MEMORY_HOLDS}, {_PAST_STARTS}}})",
        "request_memory": f"{{{sizes}}}[min({{MemoryHolds, {len(ladder)}}})]",
        "on_exit_hold": f"{lacked_memory} && MemoryHolds < {len(ladder)}",
        "on_exit_hold_reason": '"Ran out of memory; trying again with more"',
        "periodic_release": f"{_IS_MEMORY_HOLD} && MemoryHolds <= {len(ladder)}",
    }
