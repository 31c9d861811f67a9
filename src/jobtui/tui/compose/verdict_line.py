"""The line beneath the form: its first problem, or what would be submitted."""

from __future__ import annotations

from jobtui.model.errors import Problem
from jobtui.model.units import counted
from jobtui.services.plan.compose import Verdict
from jobtui.tui.common.editors import problem_words
from jobtui_widgets.toned import Toned, joined


def verdict_line(verdict: Verdict, problems: list[Problem], has_command: bool) -> Toned:
    if errors := [problem for problem in problems if problem.level == "error"]:
        return [(f"✗ {counted(len(errors), 'problem')}: {problem_words(errors[0], with_field=True)}", "bad")]
    if not has_command:
        return [("Only a command is required.", "muted")]
    return joined([[(f"✓ {verdict.summary()}", "good")], *verdict.places], " · ")
