"""Which fields stand where in the form."""

from __future__ import annotations

from jobtui.model.fields import field_at, fields_of, is_section
from jobtui.model.spec import Spec

RESOURCES = "resources.cpus resources.memory resources.time resources.gpus.count"  # they share a line
IN_VIEW = f"command files.upload workdir setup {RESOURCES} resources.gpus.models name env"
FIRST_OF_A_STEP = "name command after on_failure"
FOLDED = {
    "Sweep": "sweep after_each throttle workers",
    "GPU requirements": "resources.gpus.exclude resources.gpus.memory resources.gpus.cuda resources.gpus.capability",
    "Placement": "placement resources.preemptible resources.exclusive resources.disk",
    "Software and secrets": "software secrets",
    "Files": "files",
    "Metrics": "metrics",
    "Retry": "retry stop_on_error",
    "Continue past the time limit": "checkpoint",
    "Mail": "notify.email notify.events",
    "Notice at the end": "notify.url notify.command",
    "Cleanup": "cleanup",
    "Container": "container",
    "Nodes and MPI": "resources.nodes resources.tasks_per_node mpi",
    "Schedule": "schedule",
    "Steps": "steps",
    "Labels and native settings": "labels native without",
}


def leaves(paths: str) -> list[str]:
    """A section stands for all its fields, so a field that is added to one appears by itself."""
    found = []
    for path in paths.split():
        kind = field_at(Spec, path).types[0]
        found += leaves(" ".join(f"{path}.{name}" for name in fields_of(kind))) if is_section(kind) else [path]
    return found


def in_view(is_step: bool) -> list[str]:
    first = leaves(FIRST_OF_A_STEP) if is_step else []
    return list(dict.fromkeys([*first, *leaves(IN_VIEW)]))


def folded(is_step: bool) -> dict[str, list[str]]:
    """The fields under each heading."""
    elsewhere = {*in_view(is_step), "steps" if is_step else "after_each"}
    folds = {title: [path for path in leaves(paths) if path not in elsewhere] for title, paths in FOLDED.items()}
    return {title: paths for title, paths in folds.items() if paths}
