"""What became of a job: one rule over everything that is said of it.

A report is a `Job`. It is the scheduler's if it has a native state; otherwise it is the task's own word, or jobtui's
note that it cancelled the task. The latest attempt counts, and of one attempt the scheduler knows best.
schedulers/runtime/outcome.sh is the same rule for the cluster's side.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec.structs import astuple, replace

from jobtui.model.job import ACTIVE, FINAL, Job, unfamiliar
from jobtui.model.remark import Remark

CLOCK_SKEW = 2  # seconds by which a node's clock may differ from the scheduler's
NOT_FOUND = "not in the queue; outcome not known yet"
LOST = "ended, outcome unknown"
# How far an attempt has come. These belong together, so they are never taken from two reports.
_PROGRESS = ("state", "native_state", "reason", "cause", "ended", "exit_code", "signal", "hold_code", "hold_subcode")


class Situation(NamedTuple):
    """What is known of the job's run, and of the witnesses themselves."""

    is_settled: bool = True  # every witness has answered, and has had time to hear of the job's end
    is_queue_whole: bool = True
    is_alive: bool = False  # the run has unfinished jobs in the queue
    was_cancelled: bool = False


def outcome(listed: Job | None, reports: Sequence[Job], situation: Situation, has_news: bool = False) -> Job:
    """`listed` is the job's row in the queue. `has_news` says that a report has come since the queue was asked."""
    if listed is None:
        return _unlisted(reports, situation, has_news)
    if not reports:
        return listed
    if listed.state in FINAL:
        return on_record([*reports, listed])
    return _still_listed(listed, on_record(reports), has_news)


def on_record(reports: Sequence[Job]) -> Job:
    """The latest attempt that these reports of one job tell of."""
    if len(reports) == 1 and (reports[0].native_state or reports[0].attempts):
        return reports[0]
    accounts = [report for report in reports if report.native_state]
    words = sorted((report for report in reports if _is_own_word(report)), key=_order_of_words)
    latest = _latest_attempt(accounts, words) if accounts or words else reports[-1]
    # The scheduler does not see the tries that a job's script makes itself.
    own_starts = sum(word.started is not None for word in words)
    attempts = max(own_starts, *(report.attempts or 0 for report in reports))
    part = words[-1].part if words else latest.part
    if (latest.attempts or 0, latest.part) == (attempts, part):
        return latest
    return replace(latest, attempts=attempts or None, part=part)


def _latest_attempt(accounts: Sequence[Job], words: Sequence[Job]) -> Job:
    """The scheduler's account, unless the task's own words, which are in order, tell of a later attempt."""
    if not accounts:
        return words[-1]
    account = _best_account(accounts)
    if not words:
        return account
    last_word = words[-1]
    if _has_run_again(words, account) or (account.state not in FINAL and _has_ended_since(last_word, account)):
        return replace(last_word, submitted=account.submitted)
    account = _unless_got_over(account, last_word)
    return _with_whole_code(account, last_word)


def _has_ended_since(word: Job, account: Job) -> bool:
    """The scheduler's accounts may lag behind a job that they still call running."""
    return word.state in FINAL and account.state == "running" and not is_earlier(word, account)


def _unless_got_over(account: Job, word: Job) -> Job:
    """The scheduler also books against a job what it has got over: a grace time, or a try that lacked memory."""
    is_same_attempt = word.started is not None and word.started >= (account.started or 0) - CLOCK_SKEW
    is_behind_it = account.cause == "preempted" or (account.cause == "out-of-memory" and (word.attempts or 0) > 1)
    if (account.state, word.state) == ("failed", "completed") and is_same_attempt and is_behind_it:
        return replace(account, state="completed", cause="", exit_code=0, signal=None)
    return account


def _with_whole_code(account: Job, word: Job) -> Job:
    """A scheduler's accounts may keep only seven bits of an exit code, so that 137 reads as 9."""
    is_cut = account.state == "failed" and not account.signal and word.exit_code == (account.exit_code or 0) + 128
    return replace(account, exit_code=word.exit_code) if is_cut else account


def _is_own_word(report: Job) -> bool:
    return not report.native_state and (report.started is not None or report.restart is not None)


def _order_of_words(word: Job) -> tuple[int, float]:
    return word.restart or 0, word.started or math.inf


def _best_account(accounts: Sequence[Job]) -> Job:
    """The last word on the latest attempt, with what the scheduler said of that attempt elsewhere."""
    if len(accounts) == 1:
        return accounts[0]
    *others, best = sorted(accounts, key=lambda job: (job.state in FINAL, job.ended or 0, job.restart or 0))
    for other in reversed(others):
        if other != best and not is_earlier(other, best):
            best = filled(best, other)
    return best


def is_earlier(account: Job, other: Job) -> bool:
    """Whether the scheduler's account is of an attempt before the other one."""
    if account.restart is not None and other.restart is not None:
        return account.restart < other.restart
    return account.ended is not None and account.ended < (other.started or other.ended or 0) - CLOCK_SKEW


def _has_run_again(words: Sequence[Job], account: Job) -> bool:
    """Whether the task's last word is of a later attempt than the scheduler's account."""
    if is_earlier(account, words[-1]):
        return True
    if account.restart is not None and words[-1].restart is not None:
        return False
    # Attempts in quick succession, and no count of restarts: the account is of the one that began nearest to it.
    began = account.started
    return began is not None and min(reversed(words), key=lambda word: abs((word.started or 0) - began)) != words[-1]


def _still_listed(listed: Job, recorded: Job, has_news: bool) -> Job:
    """The queue wins, unless the records have seen this attempt, or a later one, start or end since."""
    changes: dict[str, Any] = {}
    if (recorded.attempts or 0) > (listed.attempts or 0):
        changes["attempts"] = recorded.attempts
    if recorded.gpu_model and not listed.gpu_model:
        changes["gpu_model"] = recorded.gpu_model
    if recorded.part is not None:
        changes["part"] = recorded.part
    is_newer = has_news or (listed.state == "running" and recorded.state in FINAL)
    if is_newer and recorded.state != "unknown" and not _was_before(recorded, listed):
        changes |= {name: getattr(recorded, name) for name in (*_PROGRESS, "started")}
        changes["node"] = recorded.node or listed.node
    return replace(listed, **changes) if changes else listed


def _was_before(recorded: Job, listed: Job) -> bool:
    """Whether a report is of an attempt before the one that the queue lists."""
    if recorded.restart is not None and listed.restart is not None:
        return recorded.restart < listed.restart
    began = (listed.started if listed.state == "running" else listed.submitted) or 0  # a requeue may renew either
    if recorded.ended is not None:
        return recorded.ended < began
    return _is_own_word(recorded) and (recorded.started or began) < began - CLOCK_SKEW


def _unlisted(reports: Sequence[Job], situation: Situation, has_news: bool) -> Job:
    job = on_record(reports)
    if job.state in FINAL:
        return job
    # The queue may not show it yet, or not at all: the scheduler's own log then speaks for it.
    is_vouched_for = bool(job.native_state) and (situation.is_alive or not situation.is_queue_whole)
    if job.state in ACTIVE and (has_news or is_vouched_for):
        return job
    is_noted = any(report.state == "cancelled" and not report.native_state for report in reports)
    if is_noted or (situation.was_cancelled and situation.is_queue_whole):
        return replace(job, state="cancelled", cause="")
    return missing(job, situation.is_settled)


def as_remarked(job: Job, remarks: Sequence[Remark]) -> Job:
    """With the program's own exit code, and the cause that the runtime found. The scheduler's own cause holds."""
    in_order = sorted(remarks, key=lambda remark: (remark.started, remark.written))
    if parts := [remark.unanswered_part for remark in in_order if remark.unanswered_part]:
        job = replace(job, unanswered_part=parts[-1])
    end = next((remark for remark in reversed(in_order) if remark.job_exit_code), None)
    if end and job.state == "failed" and job.exit_code in (end.job_exit_code, (end.job_exit_code or 0) % 128):
        if end.cause == "dependency-failed":  # its job started, only to find that it must not run
            return replace(job, state="cancelled", exit_code=None, cause=end.cause)
        return replace(job, exit_code=end.exit_code, cause=job.cause or end.cause)
    return job


def missing(job: Job, is_settled: bool) -> Job:
    """A job that is nowhere to be found. It has ended only once no witness can still tell of it."""
    if job.cause == "unfamiliar-state":
        return replace(job, state="unknown", native_state="", reason=unfamiliar(job.native_state), cause="lost")
    if is_settled:
        return replace(job, state="unknown", native_state="", reason=LOST, cause="lost")
    return replace(job, state="unknown", native_state="", reason=NOT_FOUND, cause="not-found")


def filled(job: Job, other: Job) -> Job:
    """`job`, with whatever it lacks taken from another report of the same attempt."""
    taken = {
        name: theirs
        for name, own, theirs in zip(Job.__struct_fields__, astuple(job), astuple(other), strict=True)
        if own in (None, "") and theirs not in (None, "") and name not in _PROGRESS
    }
    if other.state == job.state and other.cause and not job.cause:
        taken |= {name: getattr(other, name) for name in _PROGRESS if getattr(other, name)}
    if (other.attempts or 0) > (job.attempts or 0):
        taken["attempts"] = other.attempts
    return replace(job, **taken)


def is_same_job(account: Job, seen: Job) -> bool:
    """Whether the history's account is of a job that was seen under its id. Ids start again after a reinstall.

    The account has the job's first submit time, and a requeue may have given the job a later one.
    """
    if account.run and seen.run:
        return account.run == seen.run
    if seen.submitted is not None:
        return (account.submitted or 0) <= seen.submitted <= (account.ended or math.inf)
    began = seen.started
    return began is None or (account.submitted or 0) - CLOCK_SKEW <= began <= (account.ended or math.inf) + CLOCK_SKEW
