"""The submit files of the helper and the jobs that build a run's software, for build.sh."""

from __future__ import annotations

from functools import partial

from jobtui.model.plan import Plan
from jobtui.model.run import HELPER
from jobtui.model.sweep import PLACEHOLDER
from jobtui.schedulers import building
from jobtui.schedulers.base import site_directives
from jobtui.schedulers.htcondor import site
from jobtui.schedulers.htcondor.client import literal
from jobtui.schedulers.htcondor.program import step_is_in_sandbox
from jobtui.schedulers.runtime import secrets

_HELD_BY_SYSTEM = "JobStatus == 5 && HoldReasonCode =!= 1"
# Packages grow as they are unpacked, and are then packed again.
_DISK = "(TransferInputSizeMB ?: 0) * 8192 + 1048576"


def building_files(plan: Plan) -> dict[str, str]:
    files = building.build_files(plan, partial(step_is_in_sandbox, plan))
    if not files:
        return {}
    shared: dict[str, object] = {"arguments": "build", "should_transfer_files": "NO"}
    private = [secrets.file_of(step) for step in plan.steps if step.software or step.images]
    apart: dict[str, object] = {
        "arguments": "here $(need)",
        "should_transfer_files": "YES",
        "transfer_input_files": ", ".join([building.RUNTIME_FILE, "$(work)/jobtui-work.tar", *filter(None, private)]),
        "transfer_output_files": "jobtui-built.tar",
        "transfer_output_remaps": '"jobtui-built.tar = $(work)/jobtui-built.tar"',
        "request_disk": _DISK,
    }
    return files | {"prepare.sub": _helper(plan), "build.sub": _job(plan, shared), "build-apart.sub": _job(plan, apart)}


def _common(plan: Plan) -> dict[str, object]:
    return {
        "batch_name": f"{literal(plan.name)}.build",
        "output": "logs/$(Cluster).$(Process).out",
        "error": "logs/$(Cluster).$(Process).err",
        "log": "journal/events.log",
        "+JobtuiTasks": f'"{plan.id}/{HELPER}/0"',
    }


def _helper(plan: Plan) -> str:
    lines = [
        "universe = scheduler",
        "executable = submit.sh",
        "arguments = prepare",
        site.HELPER_ENVIRONMENT,
        *(f"{name} = {value}" for name, value in _common(plan).items()),
        *site.helper_attributes(plan),
    ]
    return "\n".join([*lines, "queue\n"])


def _job(plan: Plan, own: dict[str, object]) -> str:
    """It runs where the tasks may, so that what it installs suits them."""
    spec = next((step.spec for step in plan.steps if step.software or step.images), plan.steps[0].spec)
    resources = plan.builder.resources
    native = site.native_for_helpers(spec)
    wanted = next((value for name, value in spec.native.htcondor.items() if name.lower() == "requirements"), "")
    is_apt = wanted and not PLACEHOLDER.search(wanted) and not any(word in wanted.lower() for word in ("gpu", "cuda"))
    requirements = [*([f"({wanted})"] if is_apt else []), *site.time_requirements(plan.profile, resources.time)]
    ours: dict[str, object] = {
        "executable": building.SCRIPT,
        **own,
        **_common(plan),
        "request_cpus": resources.cpus,
        "request_memory": resources.memory and f"{resources.memory:d}MB",
        "requirements": " && ".join(requirements),
        "periodic_remove": _HELD_BY_SYSTEM,
        **site.attributes(plan.profile, spec, resources.time),
    }
    lines = [f"{name} = {value}" for name, value in site_directives(plan.profile, ours, native).items()]
    return "\n".join([*lines, "queue\n"])
