"""The Usage tab: a verdict, what a job uses against what it requested, and its details."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from textual.content import Content

from jobtui.model.group import Group, Task
from jobtui.model.job import Job
from jobtui.policy.brief import reason_in_words
from jobtui.policy.usage import Curves, curves_of
from jobtui.services.feed.poller import Feed
from jobtui.services.status import logs
from jobtui.services.status.usage import Report, UsageReader
from jobtui.tui.common.background import in_turn
from jobtui.tui.common.cells import duration, state_cell
from jobtui.tui.jobs.tabs.base import ReportTab, Subject, as_lines
from jobtui.tui.jobs.tabs.usage_curves import as_cpus, as_size, curve_lines
from jobtui_widgets.toned import Toned, facts, gauge, joined

FROM_FILES, FROM_SCHEDULER = 10, 60  # seconds between readings of a running task


class _Reading(NamedTuple):
    report: Report
    curves: Curves
    facts: dict[str, Toned]


class UsageTab(ReportTab):
    shows_age = True
    is_verbatim = True

    def __init__(self, feed: Feed) -> None:
        super().__init__(feed)
        self._reader = UsageReader(feed.cluster)
        self._reading: _Reading | None = None
        self._due = math.inf

    def progress(self, subject: Subject) -> object:
        """The other tasks' progress is no reason to ask the scheduler again."""
        return subject.job.state, subject.job.reason, subject.job.started

    def wants_reload(self) -> bool:
        return time.monotonic() > self._due and not self.feed.latest.error

    async def report(self, subject: Subject) -> Content:
        self._reading, self._due = None, math.inf
        pause = FROM_SCHEDULER
        try:
            self._reading = await in_turn(self.feed, self._read, subject)
            pause = FROM_SCHEDULER if self._reading.report.was_asked else FROM_FILES
        finally:
            if subject.job.state == "running":
                self._due = time.monotonic() + pause * self.feed.watcher.slowdown
        return self._drawn(self._reading)

    def on_resize(self) -> None:
        if self._reading:
            self._text.update(self._drawn(self._reading))

    def _read(self, subject: Subject) -> _Reading:
        group, task = subject.group, subject.task or Task("", 0, 0, subject.group.lead)
        (report,) = self._reader.in_full(group, [task])
        job = report.job
        values = subject.params[task.step].params(task.position) if task.step in subject.params else {}
        log = logs.log_path(self.cluster, job, group.folder, stderr=False)
        details = _outcome_facts(job) | _identity_facts(group, task, job, values) | _times_and_places(group, job, log)
        return _Reading(report, curves_of(report.samples), details)

    def _drawn(self, reading: _Reading) -> Content:
        width, report = self.size.width - 1, reading.report
        use = {name: fact for name, fact in _use_of_requests(report).items() if fact}
        listed = facts(use | reading.facts)
        above = [*_verdict(report, width), *listed[: len(use)]]
        curves = curve_lines(report, reading.curves, width, self.size.height - len(above))
        return as_lines([*above, *(["", *curves, ""] if curves else []), *listed[len(use) :]])


def _verdict(report: Report, width: int) -> list[Toned]:
    parts: list[Toned] = [[(each.text, "warn" if each.is_warning else "strong")] for each in report.findings]
    parts = parts or [[(text, "")] for text in report.verdict.split(" · ") if text]
    lines = [joined(parts, " · ")] if parts and len(report.verdict) <= width else parts
    if report.trouble:
        lines = [*lines, [(report.trouble, "muted")]]
    return [*lines, ""] if lines else []


def _share(used: float | None, asked: float | None, as_text: Callable[[float], str]) -> Toned:
    if used is None:
        return f"{as_text(asked)} requested" if asked else ""
    if not asked:
        return f"{as_text(used)} used"
    return gauge(used / asked, f"{as_text(used)} of {as_text(asked)}")


def _moment(epoch: int | None) -> str:
    return time.strftime("%a %Y-%m-%d %H:%M:%S", time.localtime(epoch)) if epoch else ""


def _use_of_requests(report: Report) -> dict[str, Toned]:
    job, use, is_running = report.job, report.use, report.job.state == "running"
    gpus = f"{job.gpus} {job.gpu_model}".strip() if job.gpus else ""
    quiet = f"{duration(max(0, time.time() - use.last_output))} ago" if use.last_output else ""
    is_second_hand = report.was_asked and not report.samples and not report.trouble
    return {
        "Time": _share(job.elapsed(time.time()), job.time_limit, as_text=duration),
        "Memory": _share(use.memory, job.memory, as_text=as_size),
        "CPUs": _share(use.cpus, job.cpus, as_text=as_cpus),
        "GPUs": gpus if use.gpu is None else gauge(use.gpu, f"{use.gpu:.0%}{gpus and f' of {gpus}'}"),
        "GPU memory": "" if use.gpu_memory is None else _share(use.gpu_memory, use.gpu_memory_total, as_text=as_size),
        "Output": (quiet or ("none yet" if report.samples else "")) if is_running else "",
        "From": "the scheduler, which may lag" if is_second_hand else "",
    }


def _outcome_facts(job: Job) -> dict[str, Toned]:
    # To HTCondor every job that exits is Completed, a failed one too.
    native_state = "" if job.native_state.lower() in (job.state, "completed") else job.native_state
    reason = reason_in_words(job) if job.state == "pending" else job.reason
    exit_code = "" if job.exit_code is None else f"code {job.exit_code}"
    return {
        "State": joined([state_cell(job.state), [(native_state, "muted")], reason], " · "),
        "Exit": f"signal {job.signal}" if job.signal else exit_code,
        "Attempts": str(job.attempts) if (job.attempts or 0) > 1 else "",
    }


def _identity_facts(group: Group, task: Task, job: Job, params: Mapping[str, str]) -> dict[str, Toned]:
    named: dict[str, Toned] = {"Params": _settings(params), "Job": job.id}
    if (first := group.run) and (run := group.submission_of(job).run):
        tries = len(group.tries(task))
        named["Run"] = f"{first.id}, a rerun of {first.rerun_of}" if first.rerun_of else first.id
        named["Try"] = f"{tries}, submitted as {run.id}" if run.id != first.id else ""
        named["Code"] = run.code.label if run.code and group.members else ""
        named["Commit"] = str(run.code.git) if run.code and run.code.git else ""
        named["Labels"] = _settings(run.labels)
    return named


def _settings(values: Mapping[str, str]) -> str:
    return " ".join(f"{name}={value}" for name, value in values.items())


def _times_and_places(group: Group, job: Job, log: str) -> dict[str, Toned]:
    waited = f"  waited {duration(max(0, job.started - job.submitted))}" if job.started and job.submitted else ""
    return {
        "Where": joined([job.partition, job.node], " · "),
        "Submitted": _moment(job.submitted or group.submitted),
        "Expected": _moment(job.expected_start),
        "Started": [(_moment(job.started), ""), (waited, "muted")],
        "Ended": _moment(job.ended),
        "Folder": job.workdir,
        "Log": log,
    }
