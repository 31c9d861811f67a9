"""Whether a step's features suit each other, and what the site's compute nodes can do."""

from __future__ import annotations

import re
from collections.abc import Iterator

from jobtui.model.errors import Problem
from jobtui.model.spec import Spec
from jobtui.model.units import Duration
from jobtui.policy.packing import obstacle
from jobtui.policy.site import Site


def feature_problems(spec: Spec, site: Site) -> Iterator[Problem]:
    yield from _workers(spec)
    yield from _checkpoint(spec)
    yield from _launcher(spec)
    if spec.notify.url and not re.fullmatch(r"https?://[^\s/]+(/\S*)?", spec.notify.url):
        yield Problem("notify.url", "must start with https:// or http://, and hold no spaces")
    yield from _on_any_node(spec, site)
    if site.traits.helpers_on_nodes:
        yield from _for_helpers(spec, site)


def _workers(spec: Spec) -> Iterator[Problem]:
    if spec.workers and not spec.sweep:
        yield Problem("workers", "is not used without a sweep", "note")
    elif spec.workers and spec.sweep and (cause := obstacle(spec)):
        yield Problem("workers", f"{cause}; use `throttle`", fix={"workers": "", "throttle": str(spec.workers)})


def _checkpoint(spec: Spec) -> Iterator[Problem]:
    checkpoint, time = spec.checkpoint.settled(), spec.resources.time
    if not checkpoint:
        return
    if not time:
        yield Problem("resources.time", "is needed for a checkpoint, to know when to ask the program to save")
    elif checkpoint.before >= time:
        message = f"{checkpoint.before} before the end of {time} is before the job has begun"
        yield Problem("checkpoint.before", message, fix={"checkpoint.before": str(Duration(max(1, time // 4)))})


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


def _for_helpers(spec: Spec, site: Site) -> Iterator[Problem]:
    compute, name = site.profile.compute, site.profile.name
    if compute.internet is False and spec.notify.url:
        message = f"the nodes of {name} cannot reach the internet, so only an address inside the site can be told"
        yield Problem("notify.url", message, "warning")
    needs_submit = {"schedule.every": spec.schedule.every, "retry.memory_multiplier": spec.retry.memory_multiplier}
    for field, is_used in needs_submit.items():
        if is_used and compute.submit is False:
            yield Problem(field, f"needs a job to submit another, and the nodes of {name} may not", fix={field: ""})
    if compute.control is False and spec.checkpoint.settled():
        yield Problem("checkpoint", f"needs a job to requeue itself, and the nodes of {name} may not")
    if compute.control is False and spec.on_failure == "stop":
        message = f"needs a job to cancel others, and the nodes of {name} may not"
        yield Problem("on_failure", message, fix={"on_failure": "block"})
