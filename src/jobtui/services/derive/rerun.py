"""Running some of a run's tasks again, as a new run in which they keep their numbers and parameters."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Hashable, Mapping
from pathlib import Path

from msgspec.structs import replace

from jobtui.formats.yamlfile import Document
from jobtui.model.code import Uploaded
from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import Plain, merged, to_plain
from jobtui.model.group import Group, Task, in_words
from jobtui.model.job import ACTIVE, Job
from jobtui.model.run import ONLY_STEP, Run
from jobtui.model.run_folder import CLEANED
from jobtui.model.spec import Files, Spec
from jobtui.model.sweep import Axis, Tasks
from jobtui.model.units import counted
from jobtui.schedulers.runtime.notice import URL_FILE, url_in
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code import rerun_code
from jobtui.services.code.heritage import Heritage
from jobtui.services.code.snapshot import uploads_of
from jobtui.services.plan import compose
from jobtui.services.status.left_files import salvage_script
from jobtui.services.status.monitor import Monitor
from jobtui.services.submit.submission import Submission
from jobtui.store import move_mark

_RESHAPING = re.compile(r"(steps\.[^.]+\.)?sweep(\..*)?|steps(\.[^.]+(\.name|\.after|\.after_each)?)?")  # fields
_UPLOADING = re.compile(r"(steps\.[^.]+\.)?files\.(upload|include|exclude|gitignore)")


def recorded_spec(cluster: Cluster, group: Group, changes: Mapping[str, Plain] = {}) -> Spec:
    """The spec of a run; for anything else, as much as its file or the queue tells."""
    if group.run and group.run.steps:
        url = url_in(cluster.runs.read(group.id, URL_FILE).decode()) if group.run.has_notice_url else ""
        return Document(group.run.spec).read(Spec, {"notify.url": url, **changes} if url else changes)
    from jobtui.services.derive.adopt import spec_of_foreign

    return spec_of_foreign(cluster, group, changes)


def failed_tasks(group: Group) -> Callable[[Task], bool]:
    """In a workflow, also whatever the failure kept from running."""
    is_workflow = bool(group.run and group.run.is_workflow)
    resumes = (is_workflow and group.counts["failed"] > 0) or group.failed_helper is not None
    return lambda task: task.job.state == "failed" or (resumes and task.job.state == "cancelled")


def named_tasks(group: Group, keys: Collection[Hashable]) -> Callable[[Task], bool]:
    """These, by step and position. If they are all that failed, also what they kept from running."""
    failures, has_failed = {task.key for task in group.tasks() if task.job.state == "failed"}, failed_tasks(group)
    is_whole = failures <= set(keys)
    return lambda task: task.key in keys or (is_whole and has_failed(task))


def in_step(group: Group, step: str, changes: Mapping[str, str]) -> dict[str, str]:
    """Changes that leave a workflow's other steps as they are."""
    prefix = f"steps.{step}." if group.run and group.run.is_workflow else ""
    return {prefix + field: value for field, value in changes.items()}


def rerun(
    cluster: Cluster,
    group: Group,
    wanted: Callable[[Task], bool],
    changes: Mapping[str, Plain] = {},
    allows_copies: bool = False,
    code: rerun_code.Choice | None = None,
) -> Submission:
    """`allows_copies` lets it start tasks that another rerun is running now.

    Without a choice of `code` it runs the same, and the submission's `code_change` says if there is one to make.
    """
    run = _rerunnable(group, changes)
    if cluster.runs.read(run.id, CLEANED):
        raise InputError(f"{run.id} was cleaned, so its files are gone; submit its spec again, or edit it as a new job")
    tasks = _chosen_tasks(cluster, group, run, wanted)
    if not allows_copies:
        if group.counts["cancelled"]:  # as are all of a run that was moved
            move_mark.refuse_more_tasks(cluster.runs, run.id)
        _refuse_copies(cluster, run, tasks)
    # These were only kept from running, so what they set for themselves was not at fault.
    blocked = {name for name in tasks if _waits_for(run, name, tasks) and not any(j.started for j in group.steps[name])}
    whole = with_changes(recorded_spec(cluster, group), changes, spared=blocked)
    spec = with_tasks(whole, run, tasks)
    has_upload = run.has_upload or bool(_uploads(run, whole))
    source = compose.Source(without_upload(spec), Path(run.origin), has_upload=has_upload, tasks=tasks)
    verdict = compose.check(source, cluster)
    if verdict.errors:
        raise InputError(*verdict.errors)
    plan = compose.make_plan(source, verdict, cluster.profile)
    if any(map(_UPLOADING.fullmatch, changes)):
        if code == "same":
            raise InputError("a change to the upload needs --code current")
        code = "current"
    chosen = rerun_code.for_rerun(cluster, run, _uploads(run, whole), code)
    heritage = Heritage(run, group.folder, _unfinished(group, tasks), salvage_script(group), chosen.outdated)
    plan = replace(plan, name=spec.name or run.name, spec=spec)
    submission = Submission(cluster, plan, source, run, chosen.upload, heritage)
    submission.code_change = chosen.change
    submission.notes += [Problem("code", chosen.warning, "warning")] if chosen.warning else []
    return submission


def _unfinished(group: Group, tasks: dict[str, Tasks]) -> dict[str, list[int]]:
    completed = {(task.step, task.number) for task in group.tasks() if task.job.state == "completed"}
    return {step: [index for index in table.indices if (step, index) not in completed] for step, table in tasks.items()}


def _uploads(run: Run, spec: Spec) -> dict[str, Uploaded]:
    """Also those of the steps that do not run again, since the steps share a copy."""
    own = uploads_of({step.name if spec.steps else ONLY_STEP: step.files for step in spec.resolved_steps()})
    return (run.code.uploads if run.code else {}) | own


def _rerunnable(group: Group, changes: Mapping[str, Plain]) -> Run:
    run = group.run
    if run and not (run.steps or run.native_file):
        raise InputError(f"the record of {group.id} is unreadable, so its tasks are not known")
    if not run or not run.steps:
        raise InputError(f"{group.id} was not composed in jobtui, so its tasks are not known; edit it as a new job")
    if not group.is_done and (len(run.steps) > 1 or run.steps[0].retries_memory):
        raise InputError(f"{group.id} is still under way and may get to these tasks itself; wait, or cancel it first")
    if any(map(_RESHAPING.fullmatch, changes)):
        raise InputError("a rerun keeps its steps and each task's parameters; edit it as a new job to change them")
    return run


def _may_be_running(job: Job) -> bool:
    return job.state in ACTIVE or job.cause == "not-found"


def _chosen_tasks(cluster: Cluster, group: Group, run: Run, wanted: Callable[[Task], bool]) -> dict[str, Tasks]:
    """By step, for the steps that have any."""
    tasks: dict[str, Tasks] = {}
    for step in run.steps:
        positions = [task.position for task in group.tasks(step.name) if wanted(task) and not _may_be_running(task.job)]
        if positions:
            table = cluster.runs.tasks(run, step.name)
            indices, rows = [table.indices[n] for n in positions], [table.rows[n] for n in positions]
            tasks[step.name] = Tasks(table.names, indices, rows)
    if not tasks:
        hint = "; --unfinished takes cancelled tasks too" if group.counts["cancelled"] else ""
        if group.counts["held"]:
            hint = "; its held tasks can be changed and released: see `jobtui why`"
        raise InputError(f"{group.id} has no such task to run again: {in_words(group.counts)}{hint}")
    return tasks


def _refuse_copies(cluster: Cluster, run: Run, tasks: dict[str, Tasks]) -> None:
    """Two copies of a task would do its work twice. Runs of the same origin number their tasks alike."""
    monitor = Monitor(cluster)
    monitor.poll(fresh=True)
    known = {id: tracked.run for id, tracked in monitor.tracked.items()}
    origin = _origin(cluster, run, known)
    chosen = {(step, number) for step, table in tasks.items() for number in table.indices}
    for other in monitor.runs.values():
        if not other.run or other.id == run.id or _origin(cluster, other.run, known) != origin:
            continue
        shared = [task.job for task in other.tasks() if (task.step, task.number) in chosen]
        if any(job.state == "cancelled" for job in shared):  # perhaps only here, by a move
            move_mark.refuse_more_tasks(cluster.runs, other.id)
        if copies := sum(map(_may_be_running, shared)):
            raise InputError(
                f"{other.id} is already running {counted(copies, 'task')} of these; wait for it or cancel it. "
                "`jobtui rerun --again` starts a second copy"
            )


def _origin(cluster: Cluster, run: Run, known: dict[str, Run]) -> str:
    """The id of the first run in a chain of reruns."""
    while parent := run.rerun_of:
        if parent not in known:
            known |= {journal.run.id: journal.run for journal in cluster.runs.open([parent])}
        if parent not in known:
            return parent
        run = known[parent]
    return run.id


def _waits_for(run: Run, name: str, kept: Collection[str]) -> tuple[str, ...]:
    """The kept steps that a step comes after, also by way of steps that are not kept."""
    parents: list[str] = []
    for parent in next(step.after for step in run.steps if step.name == name):
        parents += [parent] if parent in kept else _waits_for(run, parent, kept)
    return tuple(dict.fromkeys(parents))


def with_changes(spec: Spec, changes: Mapping[str, Plain], spared: Collection[str]) -> Spec:
    """A change to the run also overrules what a step set for itself, but for the `spared` steps."""
    changes = _aimed_at_gpu_steps(spec, changes, spared)
    of_steps = {field: value for field, value in changes.items() if field.startswith("steps.")}
    of_run = {field: value for field, value in changes.items() if field not in of_steps}
    spec = Document(to_plain(replace(spec, schedule=Spec().schedule))).read(Spec, of_run)
    overruling = replace(Document({"name": "-"}).read(Spec, of_run), name="")
    steps = tuple(step if step.name in spared else merged(step, overruling) for step in spec.steps)
    return Document(to_plain(replace(spec, steps=steps))).read(Spec, of_steps)


def _aimed_at_gpu_steps(spec: Spec, changes: Mapping[str, Plain], spared: Collection[str]) -> Mapping[str, Plain]:
    """Naming a model asks for a GPU, so a change of GPUs must not reach the steps that have none."""
    with_gpus = [step.name for step in spec.steps if step.resources.gpus.wanted]
    if not with_gpus or spec.resources.gpus.wanted:
        return changes
    of_gpus = {field: value for field, value in changes.items() if field.startswith("resources.gpus.")}
    aimed = {
        f"steps.{step}.{field}": value for step in with_gpus if step not in spared for field, value in of_gpus.items()
    }
    return aimed | {field: value for field, value in changes.items() if field not in of_gpus}


def split_step(field: str) -> tuple[str, str]:
    """steps.train.workdir is the field workdir of the step train. A field of the whole run has no step."""
    found = re.fullmatch(r"steps\.([^.]+)\.(.+)", field)
    return (found[1], found[2]) if found else ("", field)


def with_tasks(spec: Spec, run: Run, tasks: dict[str, Tasks]) -> Spec:
    """The spec that has these tasks and no others."""

    def narrowed_step(step: Spec, name: str) -> Spec:
        table = tasks[name]
        sweep = {",".join(table.names): Axis(rows=tuple(table.rows))} if table.names else {}
        after_each = step.after_each if step.after_each in tasks else ""
        return replace(step, sweep=sweep, after=_waits_for(run, name, tasks), after_each=after_each)

    if not spec.steps:
        return narrowed_step(spec, run.steps[0].name)
    steps = tuple(narrowed_step(step, step.name) for step in spec.steps if step.name in tasks)
    return replace(spec, steps=steps, sweep={})


def without_upload(spec: Spec) -> Spec:
    """For the check: the same code can run again although this machine does not have it."""
    files = Files(inputs=spec.files.inputs, outputs=spec.files.outputs)
    return replace(spec, files=files, steps=tuple(map(without_upload, spec.steps)))
