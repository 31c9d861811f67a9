"""Which machines a job's own requirements allow, and changing a waiting job to other GPUs."""

from __future__ import annotations

from collections.abc import Sequence

from jobtui.model.inventory import Node
from jobtui.model.plan import Plan
from jobtui.schedulers.htcondor.client import Client
from jobtui.schedulers.htcondor.gpus import gpu_conditions
from jobtui.schedulers.htcondor.matching import ENOUGH_GPUS, machines_meeting


def _own(plan: Plan, name: str) -> str:
    return next((value for key, value in plan.steps[0].spec.native.htcondor.items() if key.lower() == name), "")


def _gpu_condition(plan: Plan) -> str:
    own = _own(plan, "require_gpus")
    return " && ".join([*gpu_conditions(plan.steps[0], ""), *([f"({own})"] if own else [])])


def nodes_for(client: Client, plan: Plan, nodes: Sequence[Node]) -> list[Node]:
    """Only a job with conditions of its own costs a query."""
    requirements, chooses_gpus = _own(plan, "requirements"), bool(_own(plan, "require_gpus"))
    if not requirements and not chooses_gpus:
        return list(nodes)
    if "$(" in requirements + _own(plan, "require_gpus"):  # a macro, which only condor_submit can fill in
        return []
    clauses = list(filter(None, [requirements, ENOUGH_GPUS if chooses_gpus else ""]))
    ad = {"requiregpus": _gpu_condition(plan), "requestgpus": str(plan.steps[0].spec.resources.gpus.wanted)}
    names = machines_meeting(client, clauses, ad)
    return [node for node in nodes if node.name in names]


def edits_between(before: Plan, after: Plan) -> dict[str, str]:
    """A job's requirements refer to RequireGPUs only if it was submitted with one."""
    old, new = _gpu_condition(before), _gpu_condition(after)
    is_editable = old and old != new and after.profile.gpu_request != "CUDADeviceName"
    has_same_rest = before.steps[0].spec.native == after.steps[0].spec.native
    return {"RequireGPUs": new or "true"} if is_editable and has_same_rest else {}
