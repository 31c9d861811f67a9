"""What each feature of a step needs, and what the nodes lack. clashes.py has those that exclude each other."""

from __future__ import annotations

import re
from collections.abc import Iterator

from jobtui.model.errors import Problem
from jobtui.model.prepared import installer_of
from jobtui.model.setup_parts import installs_packages
from jobtui.model.spec import Spec
from jobtui.model.sweep import PLACEHOLDER
from jobtui.model.units import Duration
from jobtui.policy.site import Site

_IN_HOME = r"""(?P<path>(~|\$HOME|\$\{HOME\})"?/[^\s;&|)"']*)"""
_SOURCED_FROM_HOME = re.compile(rf'(?m)^(\.|source) +"?{_IN_HOME}(?!.*\|\|)')
_NAMED_IN_HOME = re.compile(rf"(?m)^[^#\n]*?(?<![\w/]){_IN_HOME}")


def feature_problems(spec: Spec, site: Site) -> Iterator[Problem]:
    if spec.workers and not spec.sweep:
        yield Problem("workers", "is not used without a sweep", "note")
    yield from _checkpoint(spec)
    yield from _launcher(spec)
    yield from _software(spec)
    if spec.notify.url and not re.fullmatch(r"https?://[^\s/]+(/\S*)?", spec.notify.url):
        yield Problem("notify.url", "must start with https:// or http://, and hold no spaces")
    yield from _on_any_node(spec, site)
    if site.profile.compute.home == "absent":
        yield from _without_home(spec, site)


def _checkpoint(spec: Spec) -> Iterator[Problem]:
    checkpoint, time = spec.checkpoint.settled(), spec.resources.time
    if not checkpoint:
        return
    if not time:
        yield Problem("resources.time", "is needed for a checkpoint, to know when to ask the program to save")
    elif checkpoint.before >= time:
        message = f"{checkpoint.before} before the end of {time} is before the job has begun"
        yield Problem("checkpoint.before", message, fix={"checkpoint.before": str(Duration(max(1, time // 4)))})


def _software(spec: Spec) -> Iterator[Problem]:
    if PLACEHOLDER.search(spec.software):
        yield Problem("software", "is installed once for all tasks, so it cannot hold a parameter; use a step for each")
    elif spec.software and not installer_of(spec.software):
        kinds = "requirements.txt, uv.lock, pyproject.toml, environment.yml or pixi.lock"
        yield Problem("software", f"names a file of packages, such as {kinds}")
    if spec.software and installs_packages(spec.setup):
        yield Problem("setup", "runs before the software is entered, so what it installs is not in there", "warning")
    elif spec.sweep and installs_packages(spec.setup):
        yield Problem("setup", "installs packages in every task; `software` installs them once", "note")


def _launcher(spec: Spec) -> Iterator[Problem]:
    if spec.mpi.launcher == "torchrun" and re.search(r"(?m)^\s*torchrun\b", spec.command):
        yield Problem("command", "the launcher starts torchrun itself; give only the program, like python train.py")


def _on_any_node(spec: Spec, site: Site) -> Iterator[Problem]:
    """One node was tried, and others may differ, so these only warn."""
    compute, name = site.profile.compute, site.profile.name
    if compute.modules is False and re.search(r"(?m)^\s*module\s", spec.setup):
        yield Problem("setup", f"the trial job found no `module` on the nodes of {name}", "warning")
    if compute.container == "none" and spec.container.image and not site.profile.htcondor.containers:
        message = f"the trial job found no Apptainer or Singularity on the nodes of {name}; `setup` may load one"
        yield Problem("container.image", message, "warning")
    if compute.container == "shifter" and spec.container.image:
        image = spec.container.address.replace("docker://", "docker:", 1)
        if image == spec.container.address:
            yield Problem("container.image", f"{name} runs images with Shifter, which takes only Docker images")
        else:
            yield Problem(
                "container.image", f"{name} runs it with Shifter; pull it once: shifterimg pull {image}", "note"
            )
    if compute.internet is False and any("://" in source for source in spec.files.inputs):
        yield Problem(
            "files.inputs", f"the nodes of {name} cannot reach the internet, so a download may fail", "warning"
        )
    if compute.internet is False and spec.notify.url and site.traits.helpers_on_nodes:
        message = f"the nodes of {name} cannot reach the internet, so only an address inside the site can be told"
        yield Problem("notify.url", message, "warning")


def _without_home(spec: Spec, site: Site) -> Iterator[Problem]:
    """Reading a script from there is sure to fail. Any other mention may be harmless."""
    profile = site.profile
    if "HOME" in spec.env or re.search(r"\bHOME=", f"{profile.job_setup}\n{spec.setup}"):
        return
    advice = f"; keep it in {profile.work_folder}" if profile.work_folder else ""
    for field, text in {"setup": spec.setup, "command": spec.command, "cleanup": spec.cleanup}.items():
        sourced = _SOURCED_FROM_HOME.search(text) if field != "cleanup" else None
        if found := sourced or _NAMED_IN_HOME.search(text):
            message = f"the nodes of {profile.name} cannot see your home, so {found['path']} is not there{advice}"
            yield Problem(field, message, "error" if sourced else "warning")
