"""What a run's build says of the run: its tasks wait for it, and never start if it fails."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from jobtui.model.job import ACTIVE, Job
from jobtui.model.run import BUILD, HELPER
from jobtui.model.text import one_line
from jobtui.policy.outcome import Situation

QUOTED_LINES = 8
_ERROR = re.compile(r"(?i)\b(error|fatal|critical|failed|no such file|not found|denied|killed|no space)\b|^\s*×")
_ONLY_A_NOTE = re.compile(r"(?i)^\s*(note:|hint:|warning\b|\[notice\]|\[end of output\])")


def build_of(records: Iterable[Job], helpers: Sequence[Job], situation: Situation) -> Job | None:
    """None where there is none, or it has completed. One of the `helpers` may have carried it."""
    build = max((job for job in records if job.group == BUILD), key=lambda job: job.restart or 0, default=None)
    if not build or build.state == "completed" or situation.was_cancelled:
        return None
    build = replace(build, step=HELPER)
    if held := next((job for job in helpers if job.state == "held"), None):
        return replace(build, state="held", cause=held.cause, reason=held.reason)
    if build.reason == "stopped" and situation.is_alive and not any(job.state == "failed" for job in helpers):
        return replace(build, state="pending", reason="about to start")  # its job may be started again
    if killed := next((job for job in helpers if job.state == "failed" and job.cause), None):
        is_over = build.state == "failed" or not situation.is_alive
        return replace(build, state="failed", cause=killed.cause) if is_over else build
    if build.state in ACTIVE and not situation.is_alive:
        has_failed = any(job.state == "failed" for job in helpers)
        return replace(build, state="failed", reason="stopped") if has_failed else None
    return build


def behind(build: Job, task: Job) -> Job:
    if task.started is not None:
        return task
    if build.state == "held":  # tasks that the scheduler has are held or not by themselves
        return task if task.id else replace(task, state="held", cause=build.cause, reason=build.reason)
    if build.state == "failed" and (task.state in ("cancelled", "unknown") or not task.id):
        return replace(task, state="cancelled", cause="build-failed", reason="")
    if build.state != "failed" and task.state == "pending":
        return replace(task, cause="building", reason=build.reason)
    return task


def cause_in(log: str) -> list[str]:
    """Installers name the cause first, and then explain at length, so it starts at the last item's first error."""
    last_part = re.split(r"(?m)^jobtui: (?:downloading for|installing) .*$", log)[-1]
    lines = [line for line in last_part.splitlines() if line.strip() and not _ONLY_A_NOTE.match(line)]
    first = next((number for number, line in enumerate(lines) if _ERROR.search(line)), 0)
    lines = lines[first:]
    if len(lines) > QUOTED_LINES:
        telling = [line for line in lines[2:] if _ERROR.search(line) or re.match(r"\s*\w*(Error|Exception)\b", line)]
        lines = [*lines[:2], *(telling or lines[2:])[2 - QUOTED_LINES :]] if first else lines[-QUOTED_LINES:]
    lines = [re.sub(r"\S*/0{20,}", "…", line) for line in lines]  # the padded path of moving.sh
    return [one_line(line.removeprefix("jobtui: error: "))[:500] for line in lines]
