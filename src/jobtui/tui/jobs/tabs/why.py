"""The Why tab: why a job waits, is held or failed, and the fix."""

from __future__ import annotations

import math
import time

from textual.content import Content

from jobtui.model.run import HELPER
from jobtui.policy.diagnose import REMEDIES, Diagnosis
from jobtui.services.explain import why
from jobtui.tui.common.background import in_turn
from jobtui.tui.common.field_names import in_form_words
from jobtui.tui.jobs.tabs.base import ReportTab, Subject, as_lines
from jobtui_widgets.toned import Toned

MAX_AGE = 120  # seconds; why a job waits changes with the cluster, while the job stays as it is


class WhyTab(ReportTab):
    tells_of_whole_run = True
    shows_age = True
    _asked = 0.0
    _is_unbidden = False  # the clock asks for this load, so it makes do with the last dry runs

    def progress(self, subject: Subject) -> object:
        """Why also tells of helpers and builds, which change while the tasks stay as they are."""
        group = subject.group
        helpers = [job for job in group.queued if job.step == HELPER]
        others = filter(None, [*helpers, group.failed_helper, *(each.build for each in group.submissions)])
        return super().progress(subject), group.state, [(job.id, job.state, job.reason) for job in others]

    async def report(self, subject: Subject) -> Content:
        self.offers_fix, self._asked = False, time.monotonic()
        max_age, self._is_unbidden = math.inf if self._is_unbidden else None, False
        about = self.cluster, subject.group, subject.named_task
        diagnosis = await in_turn(self.feed, why.explain, *about, max_age, self.feed)
        self.offers_fix = bool(diagnosis.remedy)
        return as_lines(_why(diagnosis))

    def wants_reload(self) -> bool:
        is_old = time.monotonic() - self._asked > MAX_AGE * self.feed.watcher.slowdown
        self._is_unbidden |= is_old and self.subject.job.state == "pending" and not self.feed.latest.error
        return self._is_unbidden


def _why(diagnosis: Diagnosis) -> list[Toned]:
    lines: list[Toned] = [[(diagnosis.headline, "strong")]]
    if diagnosis.waiting_helps is not None:
        lines.append([("Waiting will help.", "good") if diagnosis.waiting_helps else ("Waiting will not help.", "bad")])
    # With a job's standing there is too much to tell for blank lines, and none of it is an aside.
    gap, tone = ([], "") if diagnosis.standing else ([""], "muted")
    if diagnosis.advice:
        lines += [*gap, in_form_words(diagnosis.advice)]
    if diagnosis.remedy:
        changes = ", ".join(f"{field.rpartition('.')[2]} = {value}" for field, value in diagnosis.fix.items())
        lines += [*gap, [("f", "key"), (f" {REMEDIES[diagnosis.remedy]}{': ' * bool(changes)}", ""), (changes, "busy")]]
    return [*lines, *gap, *([(detail, tone)] for detail in diagnosis.details)]
