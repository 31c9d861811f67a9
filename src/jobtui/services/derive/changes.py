"""What each kind of derived run may change in the settings of its run, and making those changes."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Literal

from msgspec.structs import replace

from jobtui.formats.yamlfile import Document
from jobtui.model.errors import InputError
from jobtui.model.fields import Plain, merged, to_plain
from jobtui.model.group import Group
from jobtui.model.spec import Spec

Kind = Literal["rerun", "reproduction", "extension", "move"]
HARMLESS = ("resources", "placement", "throttle", "workers", "retry", "notify", "schedule")  # to a task's result

_STEP = r"(steps\.[^.]+\.)?"
_SHAPE = rf"{_STEP}(sweep(\..*)?|after|after_each)|steps(\.[^.]+(\.name)?)?"
_UPLOAD = rf"{_STEP}files\.(upload|include|exclude|gitignore)"
_REPEAT = rf"{_STEP}schedule\.every"
_KEEPS_TASKS = "a rerun keeps its steps and each task's parameters; edit it as a new job to change them"
_CANNOT_REPEAT = "what joins a run cannot repeat; edit it as a new job"
# The fields that must stay, and what the user is told of one.
_FIXED: dict[Kind, dict[str, str]] = {
    "rerun": {_SHAPE: _KEEPS_TASKS, _REPEAT: _CANNOT_REPEAT},
    "reproduction": {_SHAPE: _KEEPS_TASKS},
    "extension": {
        rf"(?!{_STEP}({'|'.join(HARMLESS)})(\.|$)).*": (
            f"{{}} must stay as it is for the tasks to compare; {', '.join(HARMLESS)} may change"
        ),
        _REPEAT: _CANNOT_REPEAT,
    },
    "move": {f"{_SHAPE}|{_UPLOAD}": "a move keeps its steps, tasks and code; edit it as a new job to change them"},
}


def refuse_fixed(kind: Kind, changes: Mapping[str, Plain]) -> None:
    for pattern, message in _FIXED[kind].items():
        for field in changes:
            if re.fullmatch(pattern, field):
                raise InputError(message.format(field))


def changes_upload(changes: Mapping[str, Plain]) -> bool:
    return any(re.fullmatch(_UPLOAD, field) for field in changes)


def with_changes(spec: Spec, changes: Mapping[str, Plain], spared: Collection[str]) -> Spec:
    """A change to the run also overrules what a step set for itself, but for the `spared` steps."""
    changes = _aimed_at_gpu_steps(spec, changes, spared)
    of_steps = {field: value for field, value in changes.items() if field.startswith("steps.")}
    of_run = {field: value for field, value in changes.items() if field not in of_steps}
    spec = Document(to_plain(spec)).read(Spec, of_run)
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


def in_step(group: Group, step: str, changes: Mapping[str, str]) -> dict[str, str]:
    """Changes that leave a workflow's other steps as they are."""
    prefix = f"steps.{step}." if group.run and group.run.is_workflow else ""
    return {prefix + field: value for field, value in changes.items()}
