"""Running some of a run's tasks again, as a new run in which they keep their numbers and parameters."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Hashable, Mapping

from msgspec.structs import replace

from jobtui.formats.yamlfile import Document
from jobtui.model.errors import InputError
from jobtui.model.fields import Plain, merged, to_plain
from jobtui.model.group import Group, Task, in_words
from jobtui.model.job import ACTIVE
from jobtui.model.spec import Files, Spec
from jobtui.model.sweep import Axis, Tasks
from jobtui.services import compose
from jobtui.services.cluster import Cluster
from jobtui.services.submit import Submission


def recorded_spec(cluster: Cluster, group: Group, changes: Mapping[str, Plain] = {}) -> Spec:
    """The spec of a run; for anything else, as much as its file or the queue tells."""
    if group.run and group.run.steps:
        return Document(group.run.spec).read(Spec, changes)
    from jobtui.services.adopt import spec_of_foreign

    return spec_of_foreign(cluster, group, changes)


def failed_tasks(group: Group) -> Callable[[Task], bool]:
    """In a workflow, also whatever the failure kept from running."""
    resumes = bool(group.run and "steps" in group.run.spec) and bool(group.counts["failed"])
    return lambda task: task.job.state == "failed" or (resumes and task.job.state == "cancelled")


def named_tasks(group: Group, keys: Collection[Hashable]) -> Callable[[Task], bool]:
    """These, by step and position. If they are all that failed, also what they kept from running."""
    failures, has_failed = {task[:2] for task in group.tasks() if task.job.state == "failed"}, failed_tasks(group)
    is_whole = failures <= set(keys)
    return lambda task: task[:2] in keys or (is_whole and has_failed(task))


def in_step(group: Group, step: str, changes: Mapping[str, str]) -> dict[str, str]:
    """Changes that leave a workflow's other steps as they are."""
    prefix = f"steps.{step}." if group.run and "steps" in group.run.spec else ""
    return {prefix + field: value for field, value in changes.items()}


def rerun(
    cluster: Cluster, group: Group, wanted: Callable[[Task], bool], changes: Mapping[str, Plain] = {}
) -> Submission:
    run = group.run
    if not run or not run.steps:
        raise InputError(f"{group.id} was not composed in jobtui, so its tasks are not known; edit it as a new job")
    if not group.is_done and (len(run.steps) > 1 or run.steps[0].retries_memory):
        raise InputError(f"{group.id} is still under way and may get to these tasks itself; wait, or cancel it first")
    if any(re.fullmatch(r"(steps\.[^.]+\.)?sweep(\..*)?|steps(\.[^.]+(\.name|\.after)?)?", key) for key in changes):
        raise InputError("a rerun keeps its steps and each task's parameters; edit it as a new job to change them")
    tasks: dict[str, Tasks] = {}
    for step in run.steps:
        positions = [task.position for task in group.tasks(step.name) if wanted(task) and task.job.state not in ACTIVE]
        if positions:
            table = cluster.runs.tasks(run, step.name)
            tasks[step.name] = Tasks(
                table.names, [table.indices[n] for n in positions], [table.rows[n] for n in positions]
            )
    if not tasks:
        held = "; its held tasks can be changed and released: see `jobtui why`" if group.counts["held"] else ""
        raise InputError(f"{group.id} has no such task to run again: {in_words(group.counts)}{held}")

    def narrowed(step: Spec, name: str) -> Spec:
        names, rows = tasks[name].names, tuple(tasks[name].rows)
        return replace(step, sweep={",".join(names): Axis(rows=rows)} if names else {}, after=waits_for(name))

    def waits_for(name: str) -> tuple[str, ...]:
        parents = next(step.after for step in run.steps if step.name == name)
        return tuple(
            dict.fromkeys(kept for parent in parents for kept in ([parent] if parent in tasks else waits_for(parent)))
        )

    spec = _without_upload(recorded_spec(cluster, group))
    general = {field: value for field, value in changes.items() if not field.startswith("steps.")}
    spec = Document(to_plain(replace(spec, schedule=Spec().schedule))).read(Spec, general)
    # A change to the run also overrules what a step set for itself, unless that step was only kept from running.
    blocked = {name for name in tasks if waits_for(name) and not any(job.started for job in group.steps[name])}
    overruling = replace(Document({"name": "-"}).read(Spec, general), name="")
    spec = replace(spec, steps=tuple(step if step.name in blocked else merged(step, overruling) for step in spec.steps))
    spec = Document(to_plain(spec)).read(Spec, {field: changes[field] for field in changes if field not in general})
    steps = tuple(narrowed(step, step.name) for step in spec.steps if step.name in tasks)
    source = compose.Source(replace(spec, steps=steps, sweep={}) if spec.steps else narrowed(spec, run.steps[0].name))
    verdict = compose.check(source, cluster)
    if verdict.errors:
        raise InputError(*verdict.errors)
    plan = compose.make_plan(source, verdict, cluster.profile, tasks=tasks)
    return Submission(cluster, replace(plan, name=spec.name or run.name), source, parent=run)


def _without_upload(spec: Spec) -> Spec:
    """A rerun uses the copy that its run uploaded."""
    files = Files(inputs=spec.files.inputs, outputs=spec.files.outputs)
    return replace(spec, files=files, steps=tuple(map(_without_upload, spec.steps)))
