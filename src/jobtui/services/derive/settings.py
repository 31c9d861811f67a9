"""Whose settings and code a derived run takes, where the submissions of its run differ."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import Plain
from jobtui.model.group import Group
from jobtui.model.run import Run
from jobtui.model.spec import Schedule, Spec
from jobtui.services.derive.changes import HARMLESS, Kind, split_step, with_changes
from jobtui.services.derive.derivation import Derivation
from jobtui.services.derive.family import Family, Numbers, record_of
from jobtui.services.derive.inheritance import code_label
from jobtui.services.derive.recorded import combined, differing_fields, resolved_step, settings_of
from jobtui.services.plan.fitting import foreign_placement


def settings_for(family: Family, wanted: Derivation, notes: list[Problem]) -> Spec:
    """Every step of the run, without sweeps, and with the changes made."""
    givers, run = _givers(family, wanted), family.run
    groups = {group.id: group for each in (run.submissions[:1], *givers.values()) for group in each}
    specs = {id: settings_of(family.cluster, record_of(group)) for id, group in groups.items()}
    lead = specs[run.id if wanted.kind == "extension" else _newest(family, givers).id]
    notes += _passed_over(family, specs[run.id], wanted.tasks) if wanted.kind == "extension" else ()
    whole = combined(specs[run.id], {step: specs[each[-1].id] for step, each in givers.items()}, lead)
    changes = dict(wanted.changes)
    if wanted.target:
        cleared = [field for field in foreign_placement(whole, wanted.target.profile) if field not in changes]
        why = f"is left out: {wanted.target.profile.name} has none of that name"
        notes += [Problem(field, why, "note") for field in cleared]
        changes = dict.fromkeys(cleared, "") | changes
    # These were only kept from running, so what they set for themselves was not at fault.
    blocked = [
        step
        for step in wanted.tasks
        if waits_for(family.record, step, wanted.tasks) and not any(job.started for job in run.steps[step])
    ]
    spared = blocked if wanted.kind in ("rerun", "reproduction") else ()
    for step, each in givers.items():
        if len(each) > 1:
            versions = [
                resolved_step(with_changes(specs[group.id], _for(specs[group.id], changes), spared), step)
                for group in each
            ]
            notes += _refuse_or_note(differing_fields(versions), each)
    return with_changes(replace(whole, schedule=_schedule(wanted.kind, whole.schedule)), changes, spared)


def _givers(family: Family, wanted: Derivation) -> dict[str, list[Group]]:
    """By step, the submissions whose settings the tasks last had. New and corrected rows take the run's first."""
    first = family.run.submissions[:1]
    return {
        step: first if wanted.kind == "extension" and family.tables[step].names else family.holders(step, numbers)
        for step, numbers in wanted.tasks.items()
    }


def _newest(family: Family, givers: Mapping[str, Sequence[Group]]) -> Group:
    ids = {group.id for groups in givers.values() for group in groups}
    return next(each for each in reversed(family.run.submissions) if each.id in ids)


def _passed_over(family: Family, first: Spec, tasks: Numbers) -> Iterator[Problem]:
    """A rerun may have mended the command that new rows would get."""
    reruns = [each for each in family.run.submissions[1:] if record_of(each).rerun_of]
    for step in (step for step in tasks if family.tables[step].names):
        if last := next((each for each in reversed(reruns) if step in each.steps), None):
            versions = [resolved_step(spec, step) for spec in (first, settings_of(family.cluster, record_of(last)))]
            if fields := [field for field in differing_fields(versions) if field not in HARMLESS]:
                message = (
                    f"{last.id} ran with another {', '.join(fields)}; these tasks get that of the first submission"
                )
                yield Problem("", message, "warning")


def _for(spec: Spec, changes: Mapping[str, Plain]) -> dict[str, Plain]:
    """Without the changes to steps that it does not have."""
    names = {"", *(step.name for step in spec.steps)}
    return {field: value for field, value in changes.items() if split_step(field)[0] in names}


def _refuse_or_note(fields: Sequence[str], groups: Sequence[Group]) -> list[Problem]:
    """One submission has one spec, and a task must not get another's command or variables unasked."""
    if decisive := [field for field in fields if field not in HARMLESS]:
        raise InputError(
            f"these tasks last ran with different settings of {', '.join(decisive)}; "
            f"give that with --set, or take those of {groups[-1].id} by its id first"
        )
    message = f"these tasks last ran with different settings of {', '.join(fields)}; all get those of {groups[-1].id}"
    return [Problem("", message, "warning")] if fields else []


def _schedule(kind: Kind, before: Schedule) -> Schedule:
    """New tasks wait as long as the first ones do. A rerun starts at once."""
    if kind == "extension":
        is_ahead = before.not_after and before.not_after.epoch() > time.time()
        return Schedule(not_before=before.not_before, not_after=before.not_after if is_ahead else None)
    return before if kind == "move" else Schedule()


def code_giver(family: Family, wanted: Derivation, notes: list[Problem]) -> Run:
    """The newest of the submissions that ran these tasks. New tasks get the newest code of all."""
    givers, submissions = _givers(family, wanted), family.run.submissions
    giver = record_of(submissions[-1] if wanted.kind == "extension" else _newest(family, givers))
    labels = {code_label(record_of(group)) for groups in givers.values() for group in groups}
    if len(labels) > 1 and giver.has_upload and wanted.code != "current" and wanted.kind != "extension":
        if wanted.code == "same":
            raise InputError(f"these tasks last ran different code; take those of {giver.id} by its id first")
        notes.append(Problem("code", f"these tasks last ran different code; all get that of {giver.id}", "warning"))
    steps = {step.name: step for each in (*map(record_of, submissions), giver) for step in each.steps}
    return replace(giver, steps=tuple(steps.values()))


def waits_for(run: Run, name: str, kept: Collection[str]) -> tuple[str, ...]:
    """The kept steps that a step comes after, also by way of steps that are not kept."""
    parents: list[str] = []
    for parent in run.step(name).after:
        parents += [parent] if parent in kept else waits_for(run, parent, kept)
    return tuple(dict.fromkeys(parents))
