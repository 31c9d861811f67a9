"""What HTCondor, or a pool, cannot do for a step."""

from __future__ import annotations

import re
from collections.abc import Iterator

from jobtui.model.errors import Problem
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec
from jobtui.schedulers.htcondor.program import in_sandbox, is_parallel

_OURS_ALONE = {"executable", "arguments", "args", "queue"}
_KEYWORDS = {"include", "if", "else", "elif", "endif", "use"}
# The submit commands that take each field's place.
RIVALS = {
    "name": ("batch_name",),
    "workdir": ("initialdir",),
    "resources.cpus": ("request_cpus",),
    "resources.memory": ("request_memory",),
    "resources.disk": ("request_disk",),
    "resources.time": ("allowed_execute_duration",),
    "resources.nodes": ("machine_count",),
    "resources.gpus": ("request_gpus",),
    "placement.account": ("accounting_group",),
    "placement.priority": ("priority",),
    "notify.email": ("notify_user",),
    "throttle": ("max_materialize",),
    "retry.attempts": ("max_retries",),
    "container.image": ("container_image",),
    "checkpoint": ("on_exit_remove",),
    "workers": ("on_exit_remove",),
}


def overruled(spec: Spec, profile: Profile) -> dict[str, str]:
    native = {name.lower(): name for name in spec.native.htcondor}
    site = profile.htcondor
    rivals = RIVALS | {
        "resources.time": (
            *RIVALS["resources.time"],
            *(f"+{name.lstrip('+').lower()}" for name in site.time_attributes),
        ),
        "placement.account": (f"+{site.project_attribute.lstrip('+').lower()}", *RIVALS["placement.account"]),
    }
    return {
        field: f"native.htcondor.{native[name]}" for field, names in rivals.items() for name in names if name in native
    }


def caveats(spec: Spec, profile: Profile) -> list[Problem]:
    checks = (_native_problems, _missing_project, _unused, _mail_problems, _node_problems)
    return [problem for check in checks for problem in check(spec, profile)]


def _native_problems(spec: Spec, profile: Profile) -> Iterator[Problem]:
    for name in spec.native.htcondor:
        if name.lower() in _OURS_ALONE:
            yield Problem(f"native.htcondor.{name}", "jobtui writes this one; use `command` and `sweep`")
        elif not re.fullmatch(r"\+?[A-Za-z_][\w.]*", name) or name.lower() in _KEYWORDS:
            yield Problem(f"native.htcondor.{name}", "is not the name of a submit command")
    if any("," in source for source in spec.files.inputs):
        yield Problem("files.inputs", "HTCondor cannot transfer a path with a comma in it")


def _missing_project(spec: Spec, profile: Profile) -> Iterator[Problem]:
    attribute = profile.htcondor.project_attribute
    if attribute and not spec.placement.account and "placement.account" not in overruled(spec, profile):
        yield Problem("placement.account", f"{profile.name} asks for a project, as {attribute}", "warning")


def _unused(spec: Spec, profile: Profile) -> Iterator[Problem]:
    if spec.placement.partition:
        yield Problem("placement.partition", "HTCondor has no partitions, so this is not used", "warning")
    if spec.placement.qos:
        yield Problem("placement.qos", "HTCondor has no QoS, so this is not used", "warning")
    if spec.resources.exclusive and profile.exclusive == Spec():
        message = "HTCondor has no standard way to ask for a whole machine; set `exclusive` in the profile"
        yield Problem("resources.exclusive", message, "warning")
    if spec.native.slurm:
        yield Problem("native.slurm", f"not used on HTCondor: {', '.join(spec.native.slurm)}", "note")


def _mail_problems(spec: Spec, profile: Profile) -> Iterator[Problem]:
    if "begin" in spec.notify.events and set(spec.notify.events) != {"begin", "end", "fail"}:
        yield Problem("notify.events", "HTCondor cannot mail at the start alone; it will mail always", "note")
    if spec.notify.wanted and spec.sweep and profile.mail is not False:
        yield Problem("notify.email", "HTCondor mails for each task of a sweep, not once", "warning")


def _node_problems(spec: Spec, profile: Profile) -> Iterator[Problem]:
    if is_parallel(spec) and in_sandbox(spec, profile) and spec.mpi.launcher == "srun":
        message = "without a shared folder only the first node's exit code counts, and only one node's log is kept"
        yield Problem("resources.nodes", message, "warning")
