"""The line beneath the form: its first problem, or what would be submitted."""

from __future__ import annotations

from jobtui.model.errors import Problem
from jobtui.model.spec import Resources
from jobtui.model.units import counted, hours_of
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
    shows_cpu_hours = verdict.cpu_hours and not verdict.gpu_hours and not verdict.asks_cluster
    total = f", {hours_of('CPU', verdict.cpu_hours)}" if shows_cpu_hours else ""
    return list(joined([[(f"✓ {verdict.summary()}{total}", "good")], each, *verdict.places], " · "))
