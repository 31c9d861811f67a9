"""The one way from a run, and some of its tasks, to a submission that is ready to send."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec.structs import replace

from jobtui.model.code import Uploaded
from jobtui.model.errors import InputError, Problem
from jobtui.model.profile import Profile
from jobtui.model.run import ONLY_STEP, Run
from jobtui.model.sheet import leading_step, sheets_in, written_sweep
from jobtui.model.spec import Files, Spec
from jobtui.model.sweep import Axis, Tasks
from jobtui.policy.shared_paths import shared_path_problems
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code import rerun_code
from jobtui.services.code.rerun_code import RerunCode
from jobtui.services.code.snapshot import uploads_of
from jobtui.services.data.run_data import sources_in
from jobtui.services.derive.changes import changes_upload, refuse_fixed, split_step
from jobtui.services.derive.derivation import Derivation
from jobtui.services.derive.family import Family
from jobtui.services.derive.inheritance import heritage_of
from jobtui.services.derive.kept_code import copy_of_code
from jobtui.services.derive.kept_data import data_for
from jobtui.services.derive.recorded import resolved_step
from jobtui.services.derive.settings import code_giver, settings_for, waits_for
from jobtui.services.plan import compose
from jobtui.services.plan.fitting import runs_in_place, with_site_defaults
from jobtui.services.submit import sending
from jobtui.services.submit.binding import bind
from jobtui.services.submit.errors import Overtaken
from jobtui.services.submit.submission import Lineage, Proposal, Submission, with_notes
from jobtui.transport.files import Progress

MOST_OVERTAKEN = 50  # times, before a submission gives up waiting for a turn


def derive(family: Family, wanted: Derivation) -> Proposal:
    """It changes nothing on any cluster. The verb adds a summary."""
    refuse_fixed(wanted.kind, wanted.changes)
    cluster, first, notes = wanted.target or family.cluster, family.record, list[Problem]()
    tasks = {step: _some_of(wanted.tables[step], wanted.tasks[step]) for step in wanted.tables if step in wanted.tasks}
    whole = settings_for(family, wanted, notes)
    spec, giver = _with_tasks(whole, first, tasks), code_giver(family, wanted, notes)
    uploads = _uploads(giver, whole, cluster.profile)
    source = compose.Source(
        _without_upload(spec), Path(first.origin), has_upload=giver.has_upload or bool(uploads), tasks=tasks
    )
    verdict = compose.check(source, cluster)
    verdict = verdict._replace(problems=[each for each in verdict.problems if each.code != "no-data"])  # see data_for
    if verdict.errors:
        raise InputError(*(_by_step_name(problem, spec) for problem in verdict.errors))
    if wanted.tables != family.tables:
        _refuse_shared_paths(cluster, whole, wanted.tables, source.has_upload)
    plan = compose.make_plan(source, verdict, cluster.profile)
    plan = replace(plan, name=spec.name or first.name, spec=spec, is_held=wanted.is_held)
    lineage = Lineage(first, {step: written_sweep(first, leading_step(first, step)) for step in tasks})
    if wanted.kind == "move":
        code = RerunCode(copy_of_code(family.cluster, giver, wanted.scratch))
        notes += verdict.problems
    else:
        code = _code(family, wanted, giver, uploads)
        inherits = wanted.kind != "extension" or first.is_workflow
        lineage = lineage._replace(
            giver=giver,
            heritage=heritage_of(family, tasks, wanted.gone, giver, code.upload) if inherits else None,
            gone={} if wanted.kind == "reproduction" else wanted.gone,
            rerun_of="" if wanted.kind == "extension" else first.id,
            joins=wanted.kind != "reproduction",
            is_partial=wanted.kind == "reproduction" and (first.leans_on_another or verdict.tasks < family.run.count),
            turn=family.next_turn if wanted.takes_turn else 0,
        )
    if lineage.heritage and lineage.heritage.old_copy and first.is_workflow and _replaces_rows(family, wanted):
        raise InputError(
            f"the tasks of {first.id} shared one working copy, as they did up to release 0.2.0, so a row's old files "
            "cannot be taken out of it; edit it as a new job"
        )
    kept = data_for(family, wanted, plan)
    submission = bind(cluster, plan, source, lineage, code.upload).with_data(kept.data)
    notes += [Problem("code", code.warning, "warning")] if code.warning else []
    change = "; ".join(filter(None, [code.change, kept.change]))
    return Proposal(submission, "", with_notes(submission, [*notes, *kept.problems]), code_change=change)


def send(submission: Submission, progress: Progress | None = None) -> str:
    """If something else has taken its turn, it takes the next one, unless that has made it wrong."""
    for _ in range(MOST_OVERTAKEN):
        try:
            return sending.send(submission, progress)
        except Overtaken:
            submission = _for_next_turn(submission)
    return sending.send(submission, progress)


def _for_next_turn(submission: Submission) -> Submission:
    lineage, run = submission.lineage, submission.run
    assert lineage
    family = Family(submission.cluster, lineage.first.id)
    family.refuse_if_taken_since(lineage.turn, {step.name: step.numbers for step in run.steps})
    turn = family.next_turn
    return dataclasses.replace(
        submission, lineage=lineage._replace(turn=turn), run=replace(run, turn=turn if lineage.joins else 0)
    )


def _replaces_rows(family: Family, wanted: Derivation) -> bool:
    corrected = (wanted.tables[step].rows[: len(table.rows)] != table.rows for step, table in family.tables.items())
    return any(corrected) or any(wanted.gone.values())


def _some_of(table: Tasks, numbers: Collection[int]) -> Tasks:
    wanted = set(numbers)
    chosen = sorted((index, row) for index, row in zip(table.indices, table.rows, strict=True) if index in wanted)
    return Tasks(table.names, [index for index, _ in chosen], [row for _, row in chosen])


def _code(family: Family, wanted: Derivation, giver: Run, uploads: Mapping[str, Uploaded]) -> RerunCode:
    choice = wanted.code
    if changes_upload(wanted.changes):
        if choice == "same":
            raise InputError("a change to the upload needs --code current")
        choice = "current"
    code = rerun_code.for_rerun(family.cluster, giver, uploads, choice)
    if code.changed and code.changed <= _tables_of(family.record):  # a step may read the sheet from the upload
        return rerun_code.for_rerun(family.cluster, giver, uploads, "current") if wanted.takes_sheets else RerunCode()
    return code


def _tables_of(run: Run) -> set[str]:
    sheets = (sheet for step in run.steps for sheet in sheets_in(written_sweep(run, step.name), ()))
    return {os.path.realpath(sheet.table_path(run.origin)) for sheet in sheets if sheet.axis.table}


def _uploads(run: Run, spec: Spec, profile: Profile) -> dict[str, Uploaded]:
    """Also those of the steps that do not run again, since the steps share a copy."""
    own = uploads_of({step.name if spec.steps else ONLY_STEP: step.files for step in spec.resolved_steps()})
    data = tuple(sources_in(with_site_defaults(step, profile) for step in spec.resolved_steps()))
    return {step: replace(each, data=data) for step, each in ((run.code.uploads if run.code else {}) | own).items()}


def _with_tasks(spec: Spec, run: Run, tasks: Mapping[str, Tasks]) -> Spec:
    """The spec that has these tasks and no others."""

    def narrowed_step(step: Spec, name: str) -> Spec:
        after_each = step.after_each if step.after_each in tasks else ""
        return replace(step, sweep=_spelled_out(tasks[name]), after=waits_for(run, name, tasks), after_each=after_each)

    if not spec.steps:
        return narrowed_step(spec, run.steps[0].name)
    return replace(spec, steps=tuple(narrowed_step(step, step.name) for step in spec.steps if step.name in tasks))


def _spelled_out(table: Tasks) -> dict[str, Axis]:
    return {",".join(table.names): Axis(rows=tuple(table.rows))} if table.names else {}


def _without_upload(spec: Spec) -> Spec:
    """For the check: the same code can run again although this machine does not have it."""
    files = Files(data=spec.files.data, inputs=spec.files.inputs, outputs=spec.files.outputs)
    return replace(spec, files=files, steps=tuple(map(_without_upload, spec.steps)))


def _refuse_shared_paths(cluster: Cluster, spec: Spec, tables: Mapping[str, Tasks], has_upload: bool) -> None:
    """Between the old tasks and the new ones too."""
    for name, table in tables.items():
        step = replace(with_site_defaults(resolved_step(spec, name), cluster.profile), sweep=_spelled_out(table))
        problems = shared_path_problems(step, runs_in_place(step, cluster, has_upload))
        if errors := [problem for problem in problems if problem.level == "error"]:
            raise InputError(*errors)


def _by_step_name(problem: Problem, spec: Spec) -> Problem:
    """There is no file here in which to count the steps."""

    def named(field: str) -> str:
        step, rest = split_step(field)
        return f"steps.{spec.steps[int(step)].name}.{rest}" if step.isdecimal() else field

    return replace(problem, field=named(problem.field), fix={named(key): value for key, value in problem.fix.items()})
