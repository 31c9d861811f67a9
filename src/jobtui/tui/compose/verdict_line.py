"""The line beneath the form: its first problem, or what would be submitted."""

from __future__ import annotations

import math

from jobtui.model.errors import Problem
from jobtui.model.spec import Resources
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


def cost_line(verdict: Verdict) -> list[tuple[str, str]]:
    """For a form that does not show the resources."""
    needs = verdict.steps[0].spec.resources if len(verdict.steps) == 1 else Resources()
    amounts = [
        counted(count, noun)
        for count, noun in (
            (needs.nodes, "node"),
            (needs.tasks_per_node, "rank"),
            (needs.cpus, "CPU"),
            (needs.gpus.wanted, "GPU"),
        )
        if count
    ]
    each = ", ".join([*amounts, *(str(amount) for amount in (needs.memory, needs.time) if amount)])
    hours = 0 if verdict.asks_cluster or verdict.gpu_hours else math.ceil(verdict.cpu_hours * 10) / 10
    total = f", {hours:,.10g} CPU-hour{'s' * (hours != 1)}" if hours else ""
    return list(joined([[(f"✓ {verdict.summary()}{total}", "good")], each, *verdict.places], " · "))
