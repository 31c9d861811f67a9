"""The spec that a run was submitted with, and the one that its next submission takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from jobtui.formats.yamlfile import Document
from jobtui.model.fields import Plain, to_plain
from jobtui.model.group import Group
from jobtui.model.run import Run
from jobtui.model.spec import Notify, Schedule, Spec
from jobtui.schedulers.runtime.notice import URL_FILE, url_in
from jobtui.services.cluster.connection import Cluster

_OF_THE_SUBMISSION = ("name", "sweep", "after", "after_each", "schedule", "labels")


def recorded_spec(cluster: Cluster, group: Group) -> Spec:
    """The spec of a run; for anything else, as much as its file or the queue tells."""
    if group.run and group.run.steps:
        spec = _read(cluster, group.run, group.run.spec)
        # A derived run spells out the rows of its followers too, which a user's spec may not.
        return replace(spec, steps=tuple(replace(step, sweep={}) if step.after_each else step for step in spec.steps))
    from jobtui.services.derive.adopt import spec_of_foreign

    return spec_of_foreign(cluster, group)


def _read(cluster: Cluster, run: Run, plain: dict[str, Any]) -> Spec:
    url = url_in(cluster.runs.read(run.id, URL_FILE).decode()) if run.has_notice_url else ""
    return Document(plain).read(Spec, {"notify.url": url} if url else {})


def settings_of(cluster: Cluster, run: Run) -> Spec:
    """Its spec without the sweeps, which may be large."""

    def without_sweep(plain: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in plain.items() if key != "sweep"}

    steps = {"steps": list(map(without_sweep, run.spec["steps"]))} if run.is_workflow else {}
    return _read(cluster, run, without_sweep(run.spec) | steps)


def resolved_step(spec: Spec, name: str) -> Spec:
    return next(step for step in spec.resolved_steps() if step.name == name or not spec.steps)


def combined(first: Spec, by_step: Mapping[str, Spec], lead: Spec) -> Spec:
    """The workflow `first`, in which each step has the settings of its own spec, and the whole those of `lead`."""
    steps = []
    for step in first.steps:
        own = by_step.get(step.name, first)
        if replace(own, steps=()) == replace(lead, steps=()):
            settings = next(each for each in own.steps if each.name == step.name)
        else:
            settings = resolved_step(replace(own, notify=Notify(), schedule=Schedule()), step.name)
        steps.append(replace(settings, after=step.after, after_each=step.after_each))
    return replace(lead, steps=tuple(steps))


def differing_fields(steps: Sequence[Spec]) -> list[str]:
    """Those in which one step, as several submissions had it, is not the same. Its code is not compared."""
    plains: list[dict[str, Plain]] = [
        to_plain(replace(step, files=replace(step.files, upload="", include=(), exclude=(), gitignore=None)))
        for step in steps
    ]
    fields = dict.fromkeys(field for plain in plains for field in plain if field not in _OF_THE_SUBMISSION)
    return [field for field in fields if any(plain.get(field) != plains[0].get(field) for plain in plains)]
