"""The ClassAd expressions that choose a GPU, and that hold, retry or remove a job."""

from __future__ import annotations

from jobtui.model import memory
from jobtui.model.gpus import name_pattern
from jobtui.model.job import OVER_TIME, POLICY_HOLDS
from jobtui.model.run import Step
from jobtui.model.spec import Spec
from jobtui.schedulers.htcondor.client import literal, quoted

# Hold codes 3, 21, 26 and 34, by the names that NumHoldsByReason counts them under.
_MEMORY_HOLDS = " + ".join(
    f"(NumHoldsByReason.{name} ?: 0)" for name in ("JobPolicy", "StartdHeldJob", "SystemPolicy", "JobOutOfResources")
)
# The schedd can count one periodic hold twice, and a start ends in one hold at most.
_PAST_STARTS = "(NumShadowStarts ?: 0) - ifThenElse(JobStatus == 2, 1, 0)"
_POLICY_HOLDS = ", ".join(map(str, POLICY_HOLDS))
# DAGMan waits for ever on a held job. parse.py knows this removal by the HoldReasonCode in its reason.
HELD_FOR_GOOD = (
    f"JobStatus == 5 && member(HoldReasonCode, {{{_POLICY_HOLDS}, {OVER_TIME}}}) && PeriodicRelease =!= true"
)


def gpu_conditions(step: Step, prefix: str) -> list[str]:
    gpus = step.spec.resources.gpus
    if not gpus.wanted:
        return []

    def any_of(terms: list[str]) -> str:
        return f"({' || '.join(terms)})" if len(terms) > 1 else "".join(terms)

    def matches(name: str) -> str:
        return f'regexp({literal(quoted(name_pattern(name)))}, {prefix}DeviceName, "i")'

    if step.gpu_models and (gpus.models or gpus.exclude):
        terms = [any_of([f"{prefix}DeviceName == {literal(quoted(model.name))}" for model in step.gpu_models])]
    else:
        terms = [any_of([matches(name) for name in gpus.models]), *(f"!{matches(name)}" for name in gpus.exclude)]
    if isinstance(gpus.capability, tuple):
        terms.append(any_of([f"{prefix}Capability == {version}" for version in gpus.capability]))
    elif gpus.capability:
        terms.append(f"{prefix}Capability >= {gpus.capability}")
    if gpus.memory:
        terms.append(f"{prefix}GlobalMemoryMb >= {gpus.memory:d}")
    if gpus.cuda:
        terms.append(f"{prefix}MaxSupportedVersion >= {gpus.cuda.pair[0] * 1000 + gpus.cuda.pair[1] * 10}")
    return list(filter(None, terms))


def time_backstop(spec: Spec) -> dict[str, object]:
    """HTCondor overlooks allowed_execute_duration for a job that executes in the second in which it is started."""
    if not spec.resources.time or any(name.lower().startswith("periodic_hold") for name in spec.native.htcondor):
        return {}
    is_overlooked = "JobStatus == 2 && JobCurrentStartExecutingDate =?= JobCurrentStartDate"
    return {
        "periodic_hold": f"{is_overlooked} && time() - JobCurrentStartDate > AllowedExecuteDuration",
        "periodic_hold_reason": '"The job exceeded its allowed execute duration"',
        "periodic_hold_subcode": OVER_TIME,
    }


def memory_retry(spec: Spec) -> dict[str, object]:
    """Every out-of-memory end becomes a hold. The schedd counts them, asks for the next size and releases."""
    if not (ladder := spec.memory_ladder()):
        return {}
    sizes = ", ".join(f"{size:d}" for size in (spec.resources.memory or 0, *ladder))
    was_killed = f"ifThenElse(ExitBySignal, ExitSignal == 9, ExitCode == {memory.KILLED})"
    is_memory_hold = f'member(HoldReasonCode, {{{_POLICY_HOLDS}}}) && regexp("memory", HoldReason, "i")'
    return {
        "+MemoryHolds": f"min({{{_MEMORY_HOLDS}, {_PAST_STARTS}}})",
        "request_memory": f"{{{sizes}}}[min({{MemoryHolds, {len(ladder)}}})]",
        "on_exit_hold": f"{was_killed} && MemoryHolds < {len(ladder)}",
        "on_exit_hold_reason": '"Ran out of memory; trying again with more"',
        "periodic_release": f"{is_memory_hold} && MemoryHolds <= {len(ladder)}",
        "retry_until": memory.KILLED if spec.retry.attempts else None,
    }
