"""A workflow as a DAG, with one node a job: DAGMan removes a whole cluster as soon as one of its jobs fails."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from jobtui.model.plan import Plan, Step
from jobtui.schedulers import following, runtime
from jobtui.schedulers.htcondor.program import step_is_in_sandbox
from jobtui.schedulers.htcondor.render import SubmitFile

_TURNS_FILE = "jobtui-turns.sh"
_TURNS = f"/bin/sh {_TURNS_FILE}"
_SKIP = 2  # as in turns.sh


def dag_files(plan: Plan, submit_files: Sequence[SubmitFile]) -> dict[str, str]:
    files = {"job.dag": "\n".join("\n".join(_step_lines(plan, each)) + "\n" for each in submit_files)}
    if any(each.spec.after_each or each.program.takes_rows for each in submit_files):
        files[_TURNS_FILE] = runtime.shell_file(f"runtime/{runtime.FRESH}", "htcondor/turns.sh")
    return files


def _nodes(step: Step) -> list[str]:
    return [f"{step.name}_{position}" for position in range(step.jobs)]


def _step_lines(plan: Plan, submit_file: SubmitFile) -> Iterator[str]:
    step = submit_file.step
    is_followed = bool(following.followers_of(plan, step))
    for position, node in enumerate(_nodes(step)):
        values = {"offset": str(position)} | submit_file.macro_values(position)
        escaped = {name: re.sub(r'["\\]', r"\\\g<0>", value) for name, value in values.items()}
        yield f"JOB {node} {plan.stem(step)}.sub"
        yield f"VARS {node} " + " ".join(f'{name}="{value}"' for name, value in escaped.items())
        if step.spec.throttle:
            yield f"CATEGORY {node} {step.name}"
        if script := _post_script(step, position, is_followed):
            yield f"SCRIPT POST {node} {script}"
        if step.spec.on_failure == "stop":
            yield f"ABORT-DAG-ON {node} 1"
    if step.spec.throttle:
        yield f"MAXJOBS {step.name} {step.spec.throttle}"
    if parents := [node for each in following.awaited_whole(plan, step) for node in _standing_for(plan, each)]:
        yield f"PARENT {' '.join(parents)} CHILD {' '.join(_nodes(step))}"
    if step.spec.after_each or submit_file.program.takes_rows:
        yield from _pre_scripts(plan, submit_file)
    if parent := following.parent_of(plan, step):
        yield from _row_edges(plan, step, parent)
    elif is_followed and _may_run_again(plan):
        yield f"JOB {step.name}_start {plan.stem(step)}.sub NOOP"
        yield f"SCRIPT PRE {step.name}_start {_TURNS} clear_marks {' '.join(_family(plan, step))}"
        yield f"PARENT {step.name}_start CHILD {' '.join(_nodes(step))}"
    if _has_verdict(plan, step):
        [node] = _standing_for(plan, step)
        yield f"JOB {node} {plan.stem(step)}.sub NOOP"
        yield f"SCRIPT PRE {node} {_TURNS} all_completed {step.name} {step.count}"
        yield f"PARENT {' '.join(_nodes(step))} CHILD {node}"


def _may_run_again(plan: Plan) -> bool:
    """In the same folder, where the marks of the time before would mislead it."""
    return not plan.folder or bool(plan.spec.schedule.every)


def _family(plan: Plan, first: Step) -> list[str]:
    return [step.name for step in plan.steps if following.lineage(plan, step)[-1].name == first.name]


def _post_script(step: Step, position: int, is_followed: bool) -> str:
    stops = step.spec.on_failure == "stop"
    if is_followed and not step.crew:
        return f"{_TURNS} ended {step.name} {step.tasks.indices[position]} {stops:d} $RETURN"
    if stops:
        return "/usr/bin/test $RETURN -eq 0"
    return "/bin/true" if is_followed or step.spec.on_failure == "continue" else ""


def _has_verdict(plan: Plan, step: Step) -> bool:
    """A followed step's nodes never fail, so one more node fails in their place, for the steps that need them all."""
    if not following.followers_of(plan, step) or step.spec.on_failure == "continue":
        return False
    return any(each.name == step.name for other in plan.steps for each in following.awaited_whole(plan, other))


def _standing_for(plan: Plan, step: Step) -> list[str]:
    return [f"{step.name}_all"] if _has_verdict(plan, step) else _nodes(step)


def _pre_scripts(plan: Plan, submit_file: SubmitFile) -> Iterator[str]:
    step, program = submit_file.step, submit_file.program
    links = following.links(plan, step)
    earlier = ",".join(plan.steps_of_own_row(step)) or "-"
    for position, node in enumerate(_nodes(step)):
        own = links[position :: step.jobs]
        required = next((link.required for link in own if link.required), "-")
        folder = program.rows_folder(str(position)) if program.takes_rows else "-"
        arguments = f"{required} {folder} {earlier} {' '.join(str(link.number) for link in own)}"
        if not step.crew:
            yield f"SCRIPT PRE {node} {_TURNS} before_task {arguments}"
            yield f"PRE_SKIP {node} {_SKIP}"
        elif program.takes_rows:
            yield f"SCRIPT PRE {node} {_TURNS} gather {arguments}"


def _row_edges(plan: Plan, step: Step, parent: Step) -> Iterator[str]:
    """Each node comes after those that may run the parents of the tasks which it may run."""
    parents, children = _nodes(parent), _nodes(step)
    if _shares_tasks(plan, step):
        yield f"PARENT {' '.join(parents)} CHILD {' '.join(children)}"
        return
    links, is_any_worker = following.links(plan, step), _shares_tasks(plan, parent)
    by_parents: dict[str, list[str]] = defaultdict(list)
    for position, child in enumerate(children):
        own = links[position :: step.jobs]
        holders = {link.parent_position % parent.jobs for link in own if link.parent_position is not None}
        if holders:
            by_parents[" ".join(parents if is_any_worker else (parents[n] for n in sorted(holders)))].append(child)
    yield from (f"PARENT {before} CHILD {' '.join(after)}" for before, after in by_parents.items())


def _shares_tasks(plan: Plan, step: Step) -> bool:
    """Whether any of its jobs may take any task. In a sandbox, each of N workers has every Nth."""
    return bool(step.crew) and not step_is_in_sandbox(plan, step)
