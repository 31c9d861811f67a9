"""What Slurm, or a site's Slurm, cannot do for a step."""

from __future__ import annotations

import re
from collections.abc import Iterator

from jobtui.model.errors import Problem
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec

# The options that take each field's place.
RIVALS = {
    "name": ("job-name",),
    "resources.cpus": ("cpus-per-task", "cpus-per-gpu"),
    "resources.memory": ("mem", "mem-per-cpu", "mem-per-gpu"),
    "resources.disk": ("tmp",),
    "resources.time": ("time",),
    "resources.nodes": ("nodes",),
    "resources.tasks_per_node": ("ntasks-per-node",),
    "resources.exclusive": ("exclusive",),
    "resources.gpus": ("gpus", "gpus-per-node", "gpus-per-task", "gpus-per-socket"),
    "placement.partition": ("partition",),
    "placement.account": ("account",),
    "placement.qos": ("qos",),
    "placement.priority": ("nice",),
    "notify.email": ("mail-user",),
    "schedule.not_before": ("begin",),
}


def overruled(spec: Spec) -> dict[str, str]:
    native = {name.lstrip("-"): name for name in spec.native.slurm}
    found = {field: native[option] for field, options in RIVALS.items() for option in options if option in native}
    for option in ("gres", "tres-per-task"):
        if option in native and re.search(r"\bgpu\b", spec.native.slurm[native[option]]):
            found["resources.gpus"] = native[option]
    return {field: f"native.slurm.{name}" for field, name in found.items()}


def caveats(spec: Spec, profile: Profile) -> list[Problem]:
    return [*_native_problems(spec), *_site_problems(spec, profile)]


def _native_problems(spec: Spec) -> Iterator[Problem]:
    for name, value in spec.native.slurm.items():
        field = f"native.slurm.{name}"
        if not re.fullmatch(r"-{0,2}[a-z][a-z0-9-]+", name):
            yield Problem(field, "is not the name of a long sbatch option")
        if value.lower() in ("true", "false"):
            yield Problem(field, f'sbatch refuses {value} after a flag; set one with "" as its value', "warning")
    if spec.native.htcondor:
        yield Problem("native.htcondor", f"not used on Slurm: {', '.join(spec.native.htcondor)}", "note")


def _site_problems(spec: Spec, profile: Profile) -> Iterator[Problem]:
    if profile.directives.get("mem") == "" and spec.resources.memory:
        yield Problem("resources.memory", f"{profile.name} takes no memory request, so none is made", "note")
    if (spec.placement.priority or 0) > 0:
        message = "Slurm lets users only lower a priority, so this job gets the usual one"
        yield Problem("placement.priority", message, "warning")
