"""Why a job waits, is held or failed, whether waiting will help, and what would."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from jobtui.model import measures, memory
from jobtui.model.analysis import Analysis, Shape
from jobtui.model.gpus import GpuModel, matching
from jobtui.model.job import Job
from jobtui.model.outlook import Place, Standing
from jobtui.model.text import last_line, one_line
from jobtui.model.units import Duration, Size, counted
from jobtui.policy.building import cause_in
from jobtui.policy.reasons import FAILURES, HOLDS, OTHER_HOLD, SIGNALS, WAITS, Meaning

Remedy = Literal["", "edit", "release", "rerun"]

_GPU_ONLY = "resource_exhausted|alloc_failed"
_NEXT_TRY = re.compile(r"jobtui: (attempt|start|part) \d")  # as in task.sh
_SIGKILL = 9
_HELPER_LINES = 8  # of its log, that are quoted
_TROUBLE = re.compile(r"\berror\b|\bfailed to\b", re.IGNORECASE)  # the lines to pick from a longer one
_SILENT_FAILURE = (
    "Read its log, mend the cause, and rerun it. A task stops at its first failed command, also a silent one such as "
    "a grep that finds nothing; `|| true` after it lets the task go on."
)
_MISSING_FILE = "FileNotFoundError|No such file or directory"
_LEFT_OUT = "The upload left out what git ignores. If the missing file is among that, name its folder in `files.data`."
_EXIT_CODES = {
    126: ("Its program could not be run (exit code 126).", "Make the file executable with chmod +x."),
    127: (
        "A command was not found (exit code 127).",
        "Check its spelling and the working folder. Name the file of its packages in `software`, or load its module or "
        "environment in `setup`.",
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
    edits: dict[str, str] = {}  # the fix in the scheduler's own attributes, where its fields do not tell them
    standing: Standing | None = None  # of a job that only waits its turn
    sooner: tuple[Place, ...] = ()


class Evidence(Struct, frozen=True):
    analysis: Analysis = Analysis()
    stderr: str = ""  # the ends of its logs
    stdout: str = ""
    memory_pattern: str = ""
    gpus: tuple[GpuModel, ...] = ()  # the site's
    follows_gitignore: bool = False  # its run's upload does


def diagnose(job: Job, evidence: Evidence) -> Diagnosis:
    if job.state == "pending":
        return _waiting(job, evidence.analysis)
    if job.state == "held":
        return _with(_held(job), _schedulers_words(job), _last_words(evidence))
    if job.state == "failed":
        return _failed(job, evidence)
    if job.state == "cancelled":
        return _cancelled(job)
    if job.state == "unknown":
        return _with(_unknown(job), job.reason, _last_words(evidence))
    if job.state == "running":
        return Diagnosis(f"It is running on {job.node}." if job.node else "It is running.")
    return Diagnosis("It completed with exit code 0.")


def diagnose_helper(helper: Job, evidence: Evidence) -> Diagnosis:
    """A helper's log holds the site's own words, and its last line is seldom the one that matters."""
    lines = [line[:500] for line in f"{evidence.stdout}\n{evidence.stderr}".splitlines() if line.strip()]
    if len(lines) > _HELPER_LINES:
        lines = [line for line in lines if _TROUBLE.search(line)] or lines
    return _with(
        Diagnosis(
            "A helper job failed, so the run stopped short.",
            advice="Helpers submit a run's later steps, retries and repeats. Mend the cause, then run it again.",
        ),
        f"Job {helper.id} ended with: {helper.failure}",
        _schedulers_words(helper) if helper.cause else "",
        *(f"Its log says: {line}" for line in lines[-_HELPER_LINES:]),
    )


def diagnose_build(build: Job, log: str, of_its_job: Diagnosis | None, run: str, submission: str) -> Diagnosis:
    """`of_its_job` is for a job of the build that waits in the queue. `submission` is the run's try that built."""
    if build.state != "failed":
        headline = f"Its software or image is being prepared ({build.reason}), and its tasks start after that."
        return _with(
            Diagnosis(headline, waiting_helps=not of_its_job or of_its_job.waiting_helps),
            f"Of the job that builds it: {of_its_job.headline}" if of_its_job else "",
            last_line(log) and f"The build's log ends: {last_line(log)[:500]}",
        )
    advice = (
        f"`jobtui logs {submission} --build` has its whole log. Fix the cause, then rerun it with the current code: "
        f"`jobtui rerun {run} --failed --code current`."
    )
    if build.cause in ("timeout", "out-of-memory"):
        advice = "A build gets the job's own time and memory, up to 3 hours and 32G, so ask for more and rerun it."
    return _with(
        Diagnosis("Its software or image could not be prepared, so no task started.", advice=advice, remedy="rerun"),
        build.cause and f"The job that built it ended with: {build.failure}",
        "The build was stopped before it had ended." if build.reason == "stopped" and not build.cause else "",
        *(f"The build says: {line}" for line in cause_in(log)),
    )


def _unknown(job: Job) -> Diagnosis:
    if job.cause == "not-found":
        advice = "The scheduler's answer is late or incomplete, so it may still be running. Ask again shortly."
        return Diagnosis("Its outcome is not known yet.", advice=advice)
    advice = "It left the queue and the scheduler kept no account of it. Its log may tell."
    return Diagnosis("Its outcome is not known.", advice=advice)


def _schedulers_words(job: Job) -> str:
    return job.reason and f"The scheduler says: {job.reason}"


def _with(diagnosis: Diagnosis, *details: str | None) -> Diagnosis:
    return replace(diagnosis, details=(*diagnosis.details, *map(one_line, filter(None, details))))


def _from(meaning: Meaning) -> Diagnosis:
    return Diagnosis(meaning.headline, waiting_helps=meaning.waiting_helps, advice=meaning.advice)


def _moment(epoch: int) -> str:
    return time.strftime("%a %Y-%m-%d %H:%M", time.localtime(epoch))


def _last_words(evidence: Evidence) -> str:
    line = last_line(evidence.stderr)
    if not line or _NEXT_TRY.match(line):  # the last try wrote nothing there
        line = last_line(evidence.stdout)
    return line and f"Its log ends: {line[:500]}"


def _waiting(job: Job, analysis: Analysis) -> Diagnosis:
    if analysis.machines is not None:
        return _matched(job, analysis)
    meaning = WAITS.get(job.cause)
    if meaning:
        diagnosis = _from(meaning)
    elif job.reason:
        diagnosis = Diagnosis(f"It waits, and the scheduler's reason is: {one_line(job.reason)}")
    else:
        headline = "It waits for its turn." if job.id else "It has not reached the queue yet."
        diagnosis = Diagnosis(headline, waiting_helps=True)
    if analysis.longest and analysis.longest < (job.time_limit or math.inf):
        limit = Duration(analysis.longest)
        advice = f"Lower its time to the limit, {limit}, if that is enough for it."
        diagnosis = replace(diagnosis, advice=advice, fix={"resources.time": str(limit)}, remedy="edit")
    start = job.expected_start if diagnosis.waiting_helps is not False else None
    return _with(
        diagnosis,
        f"Expected to start by {_moment(start)}; the estimate moves as other jobs end." if start else "",
        analysis.dependency and f"It depends on {analysis.dependency}",
        f"Reason: {job.reason}" if meaning and job.id and job.reason else "",
    )


def _matched(job: Job, analysis: Analysis) -> Diagnosis:
    if not analysis.machines:
        return Diagnosis("The pool lists no machines.", advice="If they start on demand, wait; else ask its staff.")
    if not analysis.fitting:
        counts = (f"{clause.machines:,} of {analysis.machines:,}: {clause.text}" for clause in analysis.clauses)
        return _with(_unmatched(job, analysis), "Machines that meet each requirement:", *counts)
    fit = f"{analysis.fitting:,} of {counted(analysis.machines, 'machine')} could run it; {analysis.free:,} free now."
    if analysis.not_before:
        return Diagnosis(f"It may not start before {_moment(analysis.not_before)}.", details=(fit,), waiting_helps=True)
    if not analysis.free:
        advice = "A job that asks for less, or accepts more GPU models, often starts sooner."
        return Diagnosis("Every machine that could run it is busy.", details=(fit,), waiting_helps=True, advice=advice)
    said = analysis.rejection and f"The matchmaker last said: {analysis.rejection}"
    advice = f"If it stays idle, a quota or the machines' own policy keeps it out: {analysis.command}"
    headline = "A machine is free for it; it waits for the matchmaker."
    return _with(Diagnosis(headline, details=(fit,), waiting_helps=None if said else True, advice=advice), said)


def _unmatched(job: Job, analysis: Analysis) -> Diagnosis:
    if old := analysis.outdated:
        headline = f"It asks about {old.attribute}, which no machine that could run it has, so it will never start."
        diagnosis = Diagnosis(headline, waiting_helps=False, advice=one_line(old.advice))
        return replace(diagnosis, fix=old.fix, remedy="edit", suits=old.alike) if old.fix else diagnosis
    unmet = "; ".join(one_line(clause.text) for clause in analysis.clauses if not clause.machines)
    headline = f"No machine meets {unmet}" if unmet else "No machine meets all of its requirements together."
    if fix := _nearest_size(job, analysis.shapes):
        return Diagnosis(
            headline,
            waiting_helps=False,
            advice="Ask for no more than a machine has, if that is enough.",
            fix=fix,
            remedy="edit",
        )
    return Diagnosis(
        headline, waiting_helps=False, advice="Cancel it and ask for what the pool has: see `jobtui nodes`."
    )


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
        return Diagnosis(
            "It was put on hold by request.",
            waiting_helps=False,
            advice="Release it to let it go on.",
            remedy="release",
        )
    if job.ran_out_of_memory:
        return replace(_out_of_memory(job, "It used more memory than it requested.", "edit"), waiting_helps=False)
    if job.ran_out_of_time:
        return replace(_out_of_time(job, "edit"), waiting_helps=False)
    meaning = HOLDS.get(job.cause, OTHER_HOLD)
    code = f"Hold code {job.hold_code}, subcode {job.hold_subcode or 0}" if job.hold_code else ""
    return _with(replace(_from(meaning), remedy="release" if meaning.release_helps else ""), code)


def _memory_seen(job: Job) -> str:
    sizes = {"Requested": job.memory, "last seen using": job.memory_used}
    return ", ".join(f"{words} {Size(size).rounded()}" for words, size in sizes.items() if size)


def _out_of_memory(job: Job, headline: str, remedy: Remedy) -> Diagnosis:
    seen = _memory_seen(job)
    if not job.memory:
        return _with(Diagnosis(headline, advice="Set resources.memory, and run it again."), seen)
    step = 1024 if job.memory >= 1024 else 128
    more = Size(math.ceil(max(2 * job.memory, 1.25 * (job.memory_used or 0)) / step) * step)
    advice = f"Give it {more} of memory."
    return Diagnosis(headline, details=(seen,), advice=advice, fix={"resources.memory": str(more)}, remedy=remedy)


def _out_of_time(job: Job, remedy: Remedy) -> Diagnosis:
    if not job.time_limit:
        return Diagnosis("It reached its time limit.", advice="Set a longer resources.time, and run it again.")
    limit, more = Duration(job.time_limit), Duration(2 * job.time_limit)
    advice = f"Give it {more}. It starts from the beginning unless it saves checkpoints."
    return Diagnosis(
        f"It reached its time limit of {limit}.", advice=advice, fix={"resources.time": str(more)}, remedy=remedy
    )


def _line_with(pattern: str, lines: Sequence[str]) -> str:
    try:
        return next((line for line in reversed(lines) if re.search(pattern, line, re.IGNORECASE)), "")
    except re.error:  # the user's pattern is for grep, which accepts more
        return ""


def _failed(job: Job, evidence: Evidence) -> Diagnosis:
    by_log = _by_log(job, evidence) if job.cause in ("", "out-of-memory") else None
    diagnosis = _out_of_parts(job, evidence) or by_log or _by_cause(job) or _by_exit(job, evidence)
    last_words = _last_words(evidence)
    is_quoted = last_words.replace("ends", "says", 1) in diagnosis.details
    return _with(diagnosis, job.node and f"It ran on {job.node}.", "" if is_quoted else last_words)


def _out_of_parts(job: Job, evidence: Evidence) -> Diagnosis | None:
    is_in_log = f"jobtui: it is not finished after {job.parts} parts" in evidence.stderr + evidence.stdout
    if not job.parts or not (job.cause == "out-of-parts" or (is_in_log and not job.cause)):
        return None
    return Diagnosis(
        f"It is not finished after {counted(job.parts, 'part')}, the most that it may take.",
        advice="A rerun goes on from what it saved.",
        fix={"checkpoint.times": str(min(2 * job.parts, 10_000))},
        remedy="rerun",
    )


def _by_cause(job: Job) -> Diagnosis | None:
    if job.ran_out_of_time:
        return _out_of_time(job, "rerun")
    if job.ran_out_of_memory:
        return _killed_for_memory(job)
    if job.cause == "removed-by-site":
        return _with(_removed_by_site(job), _schedulers_words(job))
    if job.cause == "ends-workers" and job.memory:  # a rerun with the same memory would end three more
        return _out_of_memory(job, f"{FAILURES[job.cause].headline} Most often that is for lack of memory.", "rerun")
    if meaning := FAILURES.get(job.cause):
        return _with(replace(_from(meaning), remedy="rerun"), _schedulers_words(job))
    if meaning := HOLDS.get(job.cause):  # it was removed for a hold that would have lasted
        return _with(Diagnosis(meaning.headline, advice=meaning.advice, remedy="rerun"), _schedulers_words(job))
    if meaning := WAITS.get(job.cause):
        advice = "Edit it as a new job, with a request that fits."
        return Diagnosis(f"It never started. {meaning.headline}", advice=advice)
    return None


def _removed_by_site(job: Job) -> Diagnosis:
    """Sites word their reasons freely, so the fix goes by what the job had used."""
    headline, ran = "The site's policy removed it.", measures.run_time(job)
    if job.memory and (job.memory_used or 0) > job.memory:
        return _out_of_memory(job, f"{headline} It had used more memory than it requested.", "rerun")
    if ran is None:
        advice = "Change what the site objects to, and rerun it."
        return Diagnosis(f"{headline} It never started.", advice=advice, remedy="rerun")
    headline = f"The site's policy removed it after {Duration(ran).rounded()}."
    if job.time_limit and ran < 0.9 * job.time_limit:
        advice = (
            f"It had asked for {Duration(job.time_limit)}. If the site's reason is time, the site reads an attribute "
            "of its own: set that under `native`, or in the profile's `directives`."
        )
        return Diagnosis(headline, advice=advice, remedy="rerun")
    more = Duration(2 * job.time_limit if job.time_limit else 3600 * max(1, math.ceil(2 * ran / 3600)))
    advice = f"If the site's reason is time, give it {more}."
    return Diagnosis(headline, advice=advice, fix={"resources.time": str(more)}, remedy="rerun")


def _killed_for_memory(job: Job) -> Diagnosis:
    return _out_of_memory(job, "It used more memory than it requested, and was killed.", "rerun")


def _by_log(job: Job, evidence: Evidence) -> Diagnosis | None:
    count = memory.LAST_LINES_FOR_OWN_PATTERN if evidence.memory_pattern else memory.LAST_LINES
    ends = (line for log in (evidence.stdout, evidence.stderr) for line in log.rstrip("\n").split("\n")[-count:])
    lines = [piece[:1000] for line in ends for piece in line.split("\r")]
    on_gpu = [line for line in lines if re.search(memory.GPU_PATTERN, line, re.IGNORECASE)]
    on_host = [line for line in lines if line not in on_gpu]
    if _line_with(memory.SCHEDULER_PATTERN, lines):
        return _killed_for_memory(job)
    if not job.cause and (line := _line_with(f"{memory.MENTION_PATTERN}|{_GPU_ONLY}", on_gpu)):
        return _with(_out_of_gpu_memory(job, evidence.gpus), f"Its log says: {line}")
    if line := _line_with(evidence.memory_pattern or memory.HOST_PATTERN, on_host):
        return _with(_out_of_memory(job, "It ran out of host memory.", "rerun"), f"Its log says: {line}")
    return None


def _by_exit(job: Job, evidence: Evidence) -> Diagnosis:
    code = job.exit_code or 0
    signal = job.signal or (code - 128 if code - 128 in SIGNALS else 0)  # a shell reports signal N as 128 + N
    if job.lacked_memory:
        return _out_of_memory(job, "It was killed by SIGKILL when its memory was nearly full.", "rerun")
    if signal == _SIGKILL:
        advice = "Nothing shows that it lacked memory. `timeout`, a person or a program of its own may have killed it."
        return _with(Diagnosis("It was ended by SIGKILL.", advice=advice, remedy="rerun"), _memory_seen(job))
    if signal:
        headline = f"It was ended by {SIGNALS.get(signal, f'signal {signal}')}."
        return _with(Diagnosis(headline, remedy="rerun"), f"Exit code {code}" if code else "")
    general = f"It failed with exit code {code}." if code else "It failed, and the scheduler gives no exit code."
    is_silent = job.run and code == 1 and not evidence.stderr.strip()
    usual = _SILENT_FAILURE if is_silent else "Read its log, mend the cause, and rerun it."
    headline, advice = _EXIT_CODES.get(code, (general, usual))
    if evidence.follows_gitignore and code not in _EXIT_CODES and re.search(_MISSING_FILE, _last_words(evidence)):
        advice = _LEFT_OUT
    return _with(Diagnosis(headline, advice=advice, remedy="rerun"), "" if code else job.reason)


def _out_of_gpu_memory(job: Job, models: Sequence[GpuModel]) -> Diagnosis:
    own = max((model.memory or 0 for model in matching(job.gpu_model, models)), default=0) if job.gpu_model else 0
    larger = ", ".join(f"{m.name} ({m.memory.rounded()})" for m in models if own and m.memory and m.memory > own)
    advice = "More host memory will not help. Use a smaller batch or model, or set resources.gpus.memory higher."
    return _with(Diagnosis("It ran out of GPU memory.", advice=advice), larger and f"GPUs with more: {larger}")


def _cancelled(job: Job) -> Diagnosis:
    if job.cause == "dependency-failed":
        advice = "Repair the step that failed; rerunning it also runs the steps after it."
        return Diagnosis("It never ran, because a step before it failed.", advice=advice)
    held = (job.hold_code or 0) > 1 and f"Before that it was held, with code {job.hold_code}."
    return _with(Diagnosis("It was cancelled."), _schedulers_words(job), held or "")
