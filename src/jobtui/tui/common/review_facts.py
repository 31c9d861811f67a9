"""What Review says of a run before the cluster is asked anything: a few words under each label."""

from __future__ import annotations

from collections.abc import Callable

from jobtui.model.plan import Plan, Step
from jobtui.model.sheet import task_keys
from jobtui.model.spec import Gpus
from jobtui.model.text import one_line, printable
from jobtui.model.units import counted, hours_of
from jobtui.services.plan.examples import examples_of
from jobtui.services.submit.submission import Proposal, Submission
from jobtui.tui.common.cells import short_path
from jobtui_widgets.toned import Toned, joined

LABELS = (
    "Inputs",
    "Resources",
    "Command",
    "Files",
    "Data",
    "Tasks",
    "Such as",
    "Cost",
    "Start",
    "Software",
    "Setup",
    "Secrets",
    "Runs in",
    "Queue",
    "Account",
)
LONGEST_EXAMPLE = 110  # characters
MAX_LINES = 4  # of one label; the scripts have the rest


def facts_of(proposal: Proposal) -> dict[str, Toned]:
    submission, plan = proposal.submission, proposal.submission.plan
    return {
        "Resources": _by_step(plan, _resources),
        "Command": _by_step(plan, lambda step: step.spec.command),
        "Software": _by_step(plan, lambda step: step.spec.software),
        "Setup": _by_step(plan, lambda step: step.spec.setup),
        "Secrets": _by_step(plan, lambda step: ", ".join(step.spec.secrets)),
        "Files": _code(submission),
        "Data": "\n".join(one_line(str(data)) for data in submission.data),
        "Runs in": _by_step(plan, lambda step: _folder(step, is_own=bool(submission.upload))),
        "Cost": _cost(plan),
        "Tasks": joined(
            [printable(proposal.summary), *([(one_line(line), "muted")] for line in proposal.details)], "\n"
        ),
        "Such as": _examples(submission),
        "Queue": " · ".join(proposal.places) or _by_step(plan, _queue),
        "Account": _by_step(plan, lambda step: step.spec.placement.account),
        "Start": _by_step(plan, _earliest_start),
    }


def _examples(submission: Submission) -> Toned:
    steps = {step.name: step.tasks for step in submission.plan.steps}
    lines: list[Toned] = []
    for step, number, command in examples_of(submission.plan):
        keys = task_keys(submission.run, step, steps[step])
        name = f"{step} " * (len(steps) > 1) + (keys[steps[step].indices.index(number)] if keys else str(number))
        shown = one_line(command[:LONGEST_EXAMPLE]) + "…" * (len(command) > LONGEST_EXAMPLE)
        lines.append([(f"{one_line(name)}: ", "muted"), (shown, "")])
    return joined(lines, "\n")


def _code(submission: Submission) -> Toned:
    """What goes with the run, or else which code it finds there."""
    code = submission.run.code
    if submission.upload:
        summary = submission.upload.summary()
        amount, *others = summary.details()
        folders = ", ".join(map(short_path, summary.folders))
        lines: list[Toned] = [printable(f"uploading {counted(summary.files, 'file')} from {folders}"), amount]
        return joined([*lines, *([(printable(line), "muted")] for line in others)], "\n")
    if code and code.uploads and submission.lineage and (giver := submission.lineage.giver):
        return printable(f"the same code as {giver.id}" + (f", {code.git}" if code.git else ""))
    if code:
        return printable(f"commit {code.git}")
    is_far = submission.plan.profile.ssh.host
    return [("none are sent from this machine", "muted")] if is_far and not submission.data else ""


def _by_step(plan: Plan, describe: Callable[[Step], str]) -> str:
    """Said once where all the steps agree."""
    texts = {step.name: printable(describe(step)).strip() for step in plan.steps}
    if len(set(texts.values())) == 1:
        lines = next(iter(texts.values())).splitlines()
    else:
        lines = [f"{name}: {_first_line(text)}" for name, text in texts.items() if text]
    if len(lines) > MAX_LINES:
        lines[MAX_LINES - 1 :] = [f"… {len(lines) - MAX_LINES + 1:,} more lines"]
    return "\n".join(lines)


def _first_line(text: str) -> str:
    first, _, rest = text.partition("\n")
    return f"{first} …" if rest else first


def _resources(step: Step) -> str:
    needs = step.spec.resources
    parts = [
        _gpus(needs.gpus),
        counted(needs.cpus or 1, "CPU"),
        f"{needs.memory} of memory" if needs.memory else "",
        f"{needs.disk} of disk" if needs.disk else "",
        counted(needs.nodes, "node") if needs.nodes and needs.nodes > 1 else "",
        f"{counted(needs.tasks_per_node, 'rank')} a node" if needs.tasks_per_node else "",
        "whole nodes" if needs.exclusive else "",
        "preemptible" if needs.preemptible else "",
        f"up to {needs.time}" if needs.time else "",
    ]
    return " · ".join(filter(None, parts))


def _gpus(gpus: Gpus) -> str:
    if not gpus.wanted:
        return ""
    wishes = [
        " or ".join(gpus.models),
        f"not {', '.join(gpus.exclude)}" if gpus.exclude else "",
        f"{gpus.memory} or more" if gpus.memory else "",
    ]
    wish = ", ".join(filter(None, wishes))
    return counted(gpus.wanted, "GPU") + (f" ({wish})" if wish else "")


def _folder(step: Step, is_own: bool) -> str:
    folder, image = step.spec.workdir, step.spec.container.image
    if step.project and folder.startswith(step.project):
        copy = "its own copy of the code" if is_own else "its own copy of that run's code"
        folder = f"{copy}{folder.removeprefix(step.project).replace('/', ', in ', 1)}"
    return f"{folder}, inside {image}" if image else folder


def _cost(plan: Plan) -> Toned:
    """Every task is taken to run for its whole time limit, once."""
    if not all(step.spec.resources.time for step in plan.steps):
        return [("not known without a time limit", "muted")]
    cpu_hours = sum(step.count * step.spec.resources.cpu_hours for step in plan.steps)
    gpu_hours = sum(step.count * step.spec.resources.gpu_hours for step in plan.steps)
    amounts = [hours_of(kind, hours) for kind, hours in (("GPU", gpu_hours), ("CPU", cpu_hours)) if hours]
    may_run_again = any(_may_run_again(step) for step in plan.steps)
    caveat = "more if a task runs again" if may_run_again else ""
    return joined([f"up to {' and '.join(amounts)}", [(caveat, "muted")]], "; ")


def _may_run_again(step: Step) -> bool:
    spec = step.spec
    return bool(spec.retry.attempts or spec.memory_ladder() or spec.checkpoint.settled() or spec.schedule.every)


def _queue(step: Step) -> str:
    placement = step.spec.placement
    named = {"partition": placement.partition, "QoS": placement.qos}
    return " · ".join(f"{kind} {name}" for kind, name in named.items() if name)


def _earliest_start(step: Step) -> str:
    not_before = step.spec.schedule.not_before
    return f"not before {not_before}" if not_before else ""
