"""Trying a job in other places on a Slurm cluster, and changing a waiting job to one of them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from jobtui.model.inventory import Node
from jobtui.model.job import Job
from jobtui.model.plan import Plan
from jobtui.schedulers.base import Answer
from jobtui.schedulers.commands import Commands
from jobtui.schedulers.slurm import hostlist, render
from jobtui.schedulers.slurm.dry_run import try_scripts
from jobtui.schedulers.slurm.queries import cluster_option

_ATTRIBUTES = {"partition": "Partition", "qos": "QOS", "time": "TimeLimit", "constraint": "Features"}
_GPU_OPTIONS = {"gres", "gpus", "gpus-per-node"}
_GPU_ATTRIBUTES = {"tres-per-node": "TresPerNode", "tres-per-job": "TresPerJob", "tres-per-task": "TresPerTask"}
_GPU = re.compile(r"(?:gres[:/])?gpu(?::(?!\d+(?:,|$))([^:,=]+))?(?:[:=](\d+))?(?=,|$)")
# With one of these, what the nodes have free does not tell whether the job can start.
_BEYOND_NODES = {"clusters", "reservation", "licenses", "dependency", "hetjob", "ntasks", "begin", "hold"}


def _options(plan: Plan) -> dict[str, str]:
    return render.directives(plan, plan.steps[0])


def probe(commands: Commands, plans: Sequence[Plan], folder: str) -> list[Answer]:
    scripts = []
    for plan in plans:
        lines = (render.directive_line(name, value) for name, value in _options(plan).items() if name != "array")
        scripts.append("\n".join(["#!/bin/sh", *lines, "true\n"]))
    return try_scripts(commands, scripts, folder)


def nodes_for(plan: Plan, nodes: Sequence[Node]) -> list[Node]:
    options = _options(plan)
    if _BEYOND_NODES & set(options):
        return []
    named, excluded = (set(hostlist.expand(options.get(name, ""))) for name in ("nodelist", "exclude"))
    return [
        node
        for node in nodes
        if node.name not in excluded and (not named or node.name in named)
        if _meets(options.get("constraint", ""), node)
    ]


def _meets(constraint: str, node: Node) -> bool:
    """Alternatives of features that go together. No node meets anything more involved."""
    choices = (re.split("[&,]", choice.strip("()")) for choice in constraint.split("|"))
    return not constraint or any(set(features) <= set(node.features) for features in choices)


def edits_between(commands: Commands, job: Job, before: Plan, after: Plan) -> dict[str, str]:
    old, new = _options(before), _options(after)
    changed = {name for name in old | new if old.get(name) != new.get(name)}
    if changed - _GPU_OPTIONS - set(_ATTRIBUTES):
        return {}
    edits = {attribute: new.get(name, "") for name, attribute in _ATTRIBUTES.items() if name in changed}
    if not changed & _GPU_OPTIONS:
        return edits
    asked = new.get("gres", "") + f",gpu:{new.get('gpus') or new.get('gpus-per-node') or 1}"
    gpu_type = next(_GPU.finditer(asked))[1]
    retyped = _with_gpu_type(commands, job, gpu_type)
    return retyped and retyped | edits


def _with_gpu_type(commands: Commands, job: Job, gpu_type: str | None) -> dict[str, str]:
    """The job keeps its own way of asking: so many for each node, for the job, or for each task."""
    columns = ",".join(f"{column}:0|" for column in _GPU_ATTRIBUTES)
    selection = [*cluster_option(job.schedd), f"--jobs={job.group}", "--states=PENDING"]
    shown = commands.run("squeue", "--noheader", *selection, f"--Format={columns}").text
    requests = "".join(shown.splitlines()[-1:]).split("|")

    def retyped(match: re.Match[str]) -> str:
        return ":".join(filter(None, ["gres/gpu", gpu_type, match[2] or "1"]))

    return {
        attribute: _GPU.sub(retyped, request)
        for attribute, request in zip(_GPU_ATTRIBUTES.values(), requests, strict=False)
        if _GPU.search(request)
    }
