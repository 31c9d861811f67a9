"""prepare.sh: what a run needs of the shelf, in terms of the functions of runtime/building.sh."""

from __future__ import annotations

import hashlib
import shlex
from collections.abc import Callable, Iterator

from jobtui.model.plan import Plan, Step
from jobtui.model.prepared import Need, Recipe, image_file
from jobtui.schedulers import runtime
from jobtui.schedulers.runtime import secrets
from jobtui.schedulers.shell import function, paragraphs

SCRIPT, RUNTIME_FILE = "prepare.sh", "jobtui-prepare.sh"
_PARTS = (
    *runtime.FOLDER_PARTS,
    "processes.sh",
    "shelf.sh",
    "moving.sh",
    "building.sh",
    "installers.sh",
    "images.sh",
    "secrets.sh",
)
_Settings = dict[str, str | tuple[str, ...]]


def software_link(step: Step, is_packed: bool) -> str:
    return Need("software", step.spec.software, f"{step.software!r} {is_packed}").link


def build_files(plan: Plan, in_sandbox: Callable[[Step], bool] = lambda _: False) -> dict[str, str]:
    """None for a run that has nothing to build, pull or pack."""
    needs = dict(need for step in plan.steps for need in _needs(plan, step, in_sandbox(step))) if plan.shelf else {}
    if not needs:
        return {}
    names = {link: link.replace("-", "_") for link in needs}
    opening = [
        "#!/usr/bin/env bash",
        f'. "$(dirname "$0")/{RUNTIME_FILE}" || exit',
        f"run={shlex.quote(plan.folder)} run_id={plan.id}",
        f"shelf={shlex.quote(plan.shelf)} site={shlex.quote(plan.profile.name)}",
        "nodes_have_internet=1" if plan.profile.compute.internet else "",
        f"needs=({' '.join(names.values())})",
    ]
    functions = (function(names[link], _assignments({"link": link} | settings)) for link, settings in needs.items())
    return {
        SCRIPT: paragraphs(opening, functions, ['prepare "$@"']),
        RUNTIME_FILE: runtime.shell_file(*(f"runtime/{part}" for part in _PARTS)),
    }


def _needs(plan: Plan, step: Step, is_packed: bool) -> Iterator[tuple[str, _Settings]]:
    packed: _Settings = {"is_packed": "1" if is_packed else ""}
    private: _Settings = {"secrets": secrets.loading(step)}
    if step.software:
        yield software_link(step, is_packed), _of_software(step.software) | packed | private
    for address in step.images:
        compute = plan.profile.compute
        module = f"module load {shlex.quote(compute.container_module)}" if compute.container_module else ""
        settings: _Settings = {"kind": "image", "installer": "image", "about": address, "alias": image_file(address)}
        setup = "\n".join(filter(None, [step.installer_setup, module]))
        yield Need("image", address).link, settings | private | {"setup": setup, "is_for_sandbox": packed["is_packed"]}
    for source in step.spec.files.data if is_packed else ():
        yield Need("data", source).link, {"kind": "data", "about": source}


def _of_software(recipe: Recipe) -> _Settings:
    settings: _Settings = {
        "kind": "software",
        "installer": recipe.installer,
        "about": recipe.file if recipe.top else f"/{recipe.file}",
        "recipe": hashlib.sha256(repr(recipe._replace(top="code" if recipe.top else "")).encode()).hexdigest(),
        "file": recipe.file,
        "top": recipe.top,
        "inputs": recipe.inputs,
        "projects": recipe.projects,
        "outside": recipe.outside,
        "outside_copies": recipe.outside_copies,
        "setup": recipe.setup,
        "workdir": recipe.workdir,
    }
    if conda := recipe.conda:
        variables = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in conda.variables)
        settings |= {"digest": conda.digest, "packages": conda.arguments, "for_pip": conda.for_pip}
        settings["variables"] = variables
    return settings


def _assignments(settings: _Settings) -> list[str]:
    return [
        f"{name}=({shlex.join(value)})" if isinstance(value, tuple) else f"{name}={shlex.quote(value)}"
        for name, value in settings.items()
        if value
    ]
