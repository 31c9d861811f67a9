"""Why a job waits, is held or failed, whether waiting will help, and what would."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from jobtui.model import memory
from jobtui.model.analysis import Analysis, Shape
from jobtui.model.gpus import GpuModel, matching
from jobtui.model.job import Job
from jobtui.model.text import last_line, one_line
from jobtui.model.units import Duration, Size, counted
from jobtui.policy.reasons import SIGNALS, Meaning, hold_reason, slurm_reason

Remedy = Literal["", "edit", "release", "rerun"]

_GPU_ONLY = "resource_exhausted|alloc_failed"
_BY_THE_CLUSTER = {
    "NODE_FAIL": "Its node failed.",
    "BOOT_FAIL": "Its node did not start.",
    "PREEMPTED": "It was preempted: a job with a higher priority took its place.",
}
_EXIT_CODES = {
    126: ("Its program could not be run (exit code 126).", "Make the file executable with chmod +x."),
    127: (
        "A command was not found (exit code 127).",
        "Check its spelling and the working folder; load its module or environment in `setup`.",
    ),
}
REMEDIES = {"edit": "changes the queued job", "release": "releases it", "rerun": "reruns it"}


class Diagnosis(Struct, frozen=True):
    headline: str
    details: tuple[str, ...] = ()
    waiting_helps: bool | None = None  # None where it is not known, or the job does not wait
    advice: str = ""
    fix: dict[str, str] = {}  # dotted spec field -> value as typed
    remedy: Remedy = ""
    suits: tuple[int, ...] | None = None  # where the fix is right only for these indices of the job's cluster


class Evidence(Struct, frozen=True):
    analysis: Analysis = Analysis()
    stderr: str = ""  # the ends of its logs
    stdout: str = ""
    memory_pattern: str = ""
    gpus: tuple[GpuModel, ...] = ()  # the site's


def diagnose(job: Job, evidence: Evidence) -> Diagnosis:
    if job.state == "pending":
        return _waiting(job, evidence.analysis)
    if job.state == "held":
        return _with(_held(job), job.reason and f"The scheduler says: {job.reason}", _last_words(evidence))
    if job.state == "failed":
        diagnosis, last = _failed(job, evidence), _last_words(evidence)
        is_quoted = last.replace("ends", "says", 1) in diagnosis.details
        return _with(diagnosis, job.node and f"It ran on {job.node}.", "" if is_quoted else last)
    if job.state == "cancelled":
        return _cancelled(job)
    if job.state == "unknown":
        advice = "It left the queue and the scheduler kept no account of it. Its log may tell."
        return _with(Diagnosis("Its outcome is not known.", advice=advice), job.reason, _last_words(evidence))
    if job.state == "running":
        return Diagnosis(f"It is running{f' on {job.node}' * bool(job.node)}.")
    return Diagnosis("It completed with exit code 0.")


def _with(diagnosis: Diagnosis, *details: str | None) -> Diagnosis:
    return replace(diagnosis, details=(*diagnosis.details, *map(one_line, filter(None, details))))


def _from(meaning: Meaning) -> Diagnosis:
    return Diagnosis(meaning.headline, waiting_helps=meaning.waiting_helps, advice=meaning.advice)


def _moment(epoch: int) -> str:
    return time.strftime("%a %Y-%m-%d %H:%M", time.localtime(epoch))


def _last_words(evidence: Evidence) -> str:
    line = last_line(evidence.stderr) or last_line(evidence.stdout)
    return line and f"Its log ends: {line[:500]}"


def _waiting(job: Job, analysis: Analysis) -> Diagnosis:
    if analysis.machines is not None:
        return _matched(job, analysis)
    if job.native_state == "Held":
        return _with(Diagnosis("It is held for a moment, and goes on by itself.", waiting_helps=True), job.reason)
    if job.native_state.upper() == "SUSPENDED":
        return Diagnosis("It is suspended while other work uses its node.", waiting_helps=True)
    if meaning := slurm_reason(job.reason):
        diagnosis = _from(meaning)
    elif job.reason:
        diagnosis = Diagnosis(f"It waits, and the scheduler's reason is: {one_line(job.reason)}")
    else:
        diagnosis = Diagnosis("It waits for its turn." if job.id else "It has not reached the queue yet.")
        diagnosis = replace(diagnosis, waiting_helps=None if job.native_state == "Idle" else True)
    if analysis.longest and analysis.longest < (job.time_limit or math.inf):
        limit = Duration(analysis.longest)
        advice = f"Lower its time to the limit, {limit}, if that is enough for it."
        diagnosis = replace(diagnosis, advice=advice, fix={"resources.time": str(limit)}, remedy="edit")
    start = job.expected_start if diagnosis.waiting_helps is not False else None
    return _with(
        diagnosis,
        f"Expected to start by {_moment(start)}; the estimate moves as other jobs end." if start else "",
        analysis.dependency and f"It depends on {analysis.dependency}",
        f"Reason: {job.reason}" if meaning and job.id else "",
    )


def _matched(job: Job, analysis: Analysis) -> Diagnosis:
    if not analysis.machines:
        return Diagnosis("The pool lists no machines.", advice="If they start on demand, wait; else ask its staff.")
    if not analysis.fitting:
        counts = (f"{clause.machines:,} of {analysis.machines:,}: {clause.text}" for clause in analysis.clauses)
        return _with(_unmatched(job, analysis), "Machines that meet each requirement:", *counts)
    fit = f"{analysis.fitting:,} of {counted(analysis.machines, 'machine')} could run it; {analysis.free:,} free now."
    if analysis.not_before:
        return Diagnosis(f"It may not start before {_moment(analysis.not_before)}.", (fit,), True)
    if not analysis.free:
        advice = "A job that asks for less, or accepts more GPU models, often starts sooner."
        return Diagnosis("Every machine that could run it is busy.", (fit,), True, advice)
    said = analysis.rejection and f"The matchmaker last said: {analysis.rejection}"
    advice = f"If it stays idle, a quota or the machines' own policy keeps it out: condor_q -better-analyze {job.id}"
    headline = "A machine is free for it; it waits for the matchmaker."
    return _with(Diagnosis(headline, (fit,), None if said else True, advice.partition("@")[0]), said)


def _unmatched(job: Job, analysis: Analysis) -> Diagnosis:
    if analysis.outdated:
        headline = f"It asks about {analysis.outdated}, which no machine of this pool has, so it will never start."
        advice = "Today's HTCondor describes each GPU by itself, and a job chooses with require_gpus. "
        if not analysis.rewritten:
            return Diagnosis(headline, (), False, advice + "No machine fits it that way either: see `jobtui nodes`.")
        advice += f"In the submit file, move the condition to: require_gpus = {analysis.rewritten['RequireGPUs']}"
        fix = {f"native.htcondor.{name}": value for name, value in analysis.rewritten.items()}
        return Diagnosis(headline, (), False, one_line(advice), fix, "edit", analysis.alike)
    unmet = "; ".join(one_line(clause.text) for clause in analysis.clauses if not clause.machines)
    headline = f"No machine meets {unmet}" if unmet else "No machine meets all of its requirements together."
    if fix := _nearest_size(job, analysis.shapes):
        return Diagnosis(headline, (), False, "Ask for no more than a machine has, if that is enough.", fix, "edit")
    return Diagnosis(headline, (), False, "Cancel it and ask for what the pool has: see `jobtui nodes`.")


def _nearest_size(job: Job, shapes: Sequence[Shape]) -> dict[str, str]:
    asked = Shape(job.cpus or 0, job.memory or 0, job.gpus or 0)

    def share(shape: Shape) -> float:
        return math.prod(min(1, has / wants) for has, wants in zip(shape, asked, strict=True) if wants)

    if not (best := max(filter(share, shapes), key=share, default=None)):
        return {}
    values = {"cpus": str(best.cpus), "memory": str(Size(best.memory)), "gpus.count": str(best.gpus)}
    sizes = zip(values.items(), best, asked, strict=True)
    return {f"resources.{name}": value for (name, value), has, wants in sizes if has < wants}


def _held(job: Job) -> Diagnosis:
    if not job.is_stuck:
        return Diagnosis("It was put on hold by request.", (), False, "Release it to let it go on.", remedy="release")
    if job.ran_out_of_memory:
        return replace(_out_of_memory(job, "It used more memory than it requested.", "edit"), waiting_helps=False)
    if job.ran_out_of_time:
        return replace(_out_of_time(job, "edit"), waiting_helps=False)
    if job.reason == "JobHeldAdmin":
        return Diagnosis("An administrator has put it on hold.", (), False, "Only the cluster's staff can release it.")
    diagnosis = _from(hold_reason(job.hold_code))
    code = f"Hold code {job.hold_code}, subcode {job.hold_subcode or 0}" if job.hold_code else ""
    return _with(replace(diagnosis, remedy="release" if "release" in diagnosis.advice else ""), code)


def _out_of_memory(job: Job, headline: str, remedy: Remedy) -> Diagnosis:
    sizes = {"Requested": job.memory, "last seen using": job.memory_used}
    seen = ", ".join(f"{words} {Size(size).rounded()}" for words, size in sizes.items() if size)
    if not job.memory:
        return _with(Diagnosis(headline, advice="Set resources.memory, and run it again."), seen)
    step = 1024 if job.memory >= 1024 else 128
    more = Size(math.ceil(max(2 * job.memory, 1.25 * (job.memory_used or 0)) / step) * step)
    advice = f"Give it {more} of memory."
    return Diagnosis(headline, (seen,), None, advice, {"resources.memory": str(more)}, remedy)


def _out_of_time(job: Job, remedy: Remedy) -> Diagnosis:
    if not job.time_limit:
        return Diagnosis("It reached its time limit.", advice="Set a longer resources.time, and run it again.")
    limit, more = Duration(job.time_limit), Duration(2 * job.time_limit)
    advice = f"Give it {more}. It starts from the beginning unless it saves checkpoints."
    return Diagnosis(f"It reached its time limit of {limit}.", (), None, advice, {"resources.time": str(more)}, remedy)


def _line_with(pattern: str, lines: Sequence[str]) -> str:
    try:
        return next((line for line in reversed(lines) if re.search(pattern, line, re.IGNORECASE)), "")
    except re.error:  # the user's pattern is for grep, which accepts more
        return ""


def _failed(job: Job, evidence: Evidence) -> Diagnosis:
    if job.ran_out_of_time:
        return _out_of_time(job, "rerun")
    if job.native_state in _BY_THE_CLUSTER:
        return Diagnosis(_BY_THE_CLUSTER[job.native_state], advice="The job is not at fault.", remedy="rerun")
    if job.native_state == "DEADLINE":
        return Diagnosis("It could not run before its deadline.", remedy="rerun")
    if job.started is None and (meaning := slurm_reason(job.reason)):
        return Diagnosis(
            f"It never started. {meaning.headline}", advice="Edit it as a new job, with a request that fits."
        )
    lines = [line[:1000] for line in re.split("[\r\n]", f"{evidence.stdout}\n{evidence.stderr}")]
    on_gpu = [line for line in lines if re.search(memory.GPU_PATTERN, line, re.IGNORECASE)]
    on_host = [line for line in lines if line not in on_gpu]
    if job.ran_out_of_memory or _line_with(memory.SCHEDULER_PATTERN, lines):
        return _out_of_memory(job, "It used more memory than it requested, and was killed.", "rerun")
    if line := _line_with(f"{memory.HOST_PATTERN}|{_GPU_ONLY}", on_gpu):
        return _with(_out_of_gpu_memory(job, evidence.gpus), f"Its log says: {line}")
    if line := _line_with(evidence.memory_pattern or memory.HOST_PATTERN, on_host):
        return _with(_out_of_memory(job, "It ran out of host memory.", "rerun"), f"Its log says: {line}")
    code = job.exit_code or 0
    signal = job.signal or (code - 128 if code - 128 in SIGNALS else 0)
    if signal == 9:
        return _out_of_memory(job, "It was killed by SIGKILL, most often for using too much memory.", "rerun")
    if signal:
        headline = f"It was ended by {SIGNALS.get(signal, f'signal {signal}')}."
        return _with(Diagnosis(headline, remedy="rerun"), f"Exit code {code}" if code else "")
    general = f"It failed with exit code {code}." if code else "It failed, and the scheduler gives no exit code."
    headline, advice = _EXIT_CODES.get(code, (general, "Read its log, mend the cause, and rerun it."))
    return _with(Diagnosis(headline, advice=advice, remedy="rerun"), "" if code else job.reason)


def _out_of_gpu_memory(job: Job, models: Sequence[GpuModel]) -> Diagnosis:
    own = max((model.memory or 0 for model in matching(job.gpu_model, models)), default=0) if job.gpu_model else 0
    larger = ", ".join(f"{m.name} ({m.memory.rounded()})" for m in models if own and m.memory and m.memory > own)
    advice = "More host memory will not help. Use a smaller batch or model, or set resources.gpus.memory higher."
    return _with(Diagnosis("It ran out of GPU memory.", advice=advice), larger and f"GPUs with more: {larger}")


def _cancelled(job: Job) -> Diagnosis:
    if job.reason == "DependencyNeverSatisfied":
        advice = "Repair the step that failed; rerunning it also runs the steps after it."
        return Diagnosis("It never ran, because a step before it failed.", advice=advice)
    held = job.hold_code and f"Before that it was held, with code {job.hold_code}."
    return _with(Diagnosis("It was cancelled."), job.reason and f"The scheduler says: {job.reason}", held or "")
