"""Which of a job's requirements the pool's machines meet.

condor_q -better-analyze prints prose that changes between releases, has no counterpart in the bindings, and cannot
tell a machine that is busy from one that is too small. So the collector is asked instead, clause by clause.
"""

from __future__ import annotations

import re
import time

from msgspec.structs import replace

from jobtui.model.analysis import Analysis, Clause, Outdated, Shape
from jobtui.model.classad import bare, operands
from jobtui.model.job import Job
from jobtui.schedulers.htcondor.client import Client, schedd_option

Ad = dict[str, str]  # expressions by lower-case attribute

MAX_CLAUSES = 30  # each costs a query
_UNMATCHED_UNIVERSES = ("7", "9", "12")  # scheduler, grid, local
_ON_ACCESS_POINT = "7"
_OTHER_RESOURCE = re.compile(r"TARGET\.(?!Cpus|Memory|Disk)(\w+) >= Request\1", re.IGNORECASE)
_REFERENCE = re.compile(r'"(?:\\.|[^"\\])*"|(?<![\w.])(?:(my|target)\.)?([a-z_]\w*)\b(?!\s*\()', re.IGNORECASE)
_SIZE = re.compile(r"TARGET\.(Cpus|Memory|GPUs) >= Request\1", re.IGNORECASE)
_START = re.compile(r"time\(\) >= (\d+)")
_OLD_GPU = re.compile(
    r"\b(?:TARGET\.)?CUDA(DeviceName|Capability|GlobalMemoryMb|DriverVersion|MaxSupportedVersion|ECCEnabled)\b", re.I
)
ENOUGH_GPUS = "countMatches(MY.RequireGPUs, TARGET.AvailableGPUs) >= RequestGPUs"
_EVERY_GPU = 'eval(strcat("{GPUs_", join(",GPUs_", split(replaceAll("-", AssignedGPUs, "_"))), "}"))'
_WHEN_EMPTY = {
    **{name: f"(TotalSlot{name} ?: {name})" for name in ("cpus", "memory", "disk", "gpus")},
    "availablegpus": f"ifThenElse(isList(AvailableGPUs) && isString(AssignedGPUs), {_EVERY_GPU}, AvailableGPUs)",
}


def as_constraint(expression: str, ad: Ad, machine: Ad) -> str:
    """The job's expression as a machine would read it: the job's own attributes are written out."""

    def written_out(match: re.Match[str]) -> str:
        scope, name = (match[1] or "").lower(), (match[2] or "").lower()
        if name in ad and scope != "target":
            others = {key: value for key, value in ad.items() if key != name}  # an attribute may refer to itself
            return f"({as_constraint(ad[name], others, machine)})"
        return "undefined" if scope == "my" else machine.get(name, match[2] or match[0])

    return _REFERENCE.sub(written_out, expression)


def analyze(client: Client, job: Job) -> Analysis:
    selection = [*schedd_option(job.schedd), "-constraint", f"ClusterId == {job.group} && ProcId == {job.index or 0}"]
    text = client.commands.run("condor_q", "-allusers", "-long", *selection).text
    ad = {name.lower(): value for name, value in re.findall(r"(?m)^(\w+) = (.*)$", text)}
    if ad.get("jobuniverse") == _ON_ACCESS_POINT and (request := _OTHER_RESOURCE.search(ad.get("requirements", ""))):
        return _on_access_point(request[0], ad)
    if "requirements" not in ad or ad.get("jobuniverse") in _UNMATCHED_UNIVERSES:
        return Analysis()
    clauses = [bare(clause) for clause in operands(ad["requirements"], "&&")]
    starts = [int(match[1]) for clause in clauses if (match := _START.fullmatch(clause))]
    clauses = [clause for clause in clauses if not _START.fullmatch(clause)]
    found = Analysis(
        not_before=max((start for start in starts if start > time.time()), default=None),
        machines=len(machines_meeting(client, [], ad)),
        fitting=len(machines_meeting(client, clauses, ad)),
        rejection=ad.get("lastrejmatchreason", "").strip('" '),
    )
    if found.fitting:
        return replace(found, free=len(machines_meeting(client, [*clauses, 'TARGET.State == "Unclaimed"'], ad, {})))
    counts = [
        Clause(_shown(clause, ad), len(machines_meeting(client, [clause], ad))) for clause in clauses[:MAX_CLAUSES]
    ]
    shapes = machines_meeting(client, [clause for clause in clauses if not _SIZE.fullmatch(clause)], ad).values()
    found = replace(found, clauses=tuple(counts), shapes=tuple(dict.fromkeys(shapes)))
    old = _OLD_GPU.search(" ".join(clause.text for clause in counts if not clause.machines))
    if not old or machines_meeting(client, [f"{old[0]} =!= undefined"], ad):
        return found
    return replace(found, outdated=_outdated(client, job, ad, attribute=f"CUDA{old[1]}"))


def _on_access_point(clause: str, ad: Ad) -> Analysis:
    """DAGMan and the other helpers run on the schedd, which offers none of a pool's own resources."""
    advice = "It runs on the access point, and needs no requirements."
    outdated = Outdated(clause.partition(".")[2].partition(" ")[0], advice, {"native.htcondor.Requirements": "true"})
    return Analysis(machines=1, fitting=0, clauses=(Clause(_shown(clause, ad), 0),), outdated=outdated)


def _outdated(client: Client, job: Job, ad: Ad, attribute: str) -> Outdated:
    advice = "Today's HTCondor describes each GPU by itself, and a job chooses with require_gpus. "
    rewritten = _rewritten(client, ad)
    if not rewritten:
        return Outdated(attribute, advice + "No machine fits it that way either: see `jobtui nodes`.")
    advice += f"In the submit file, move the condition to: require_gpus = {rewritten['RequireGPUs']}"
    fix = {f"native.htcondor.{name}": value for name, value in rewritten.items()}
    return Outdated(attribute, advice, fix, _alike(client, job))


def _alike(client: Client, job: Job) -> tuple[int, ...]:
    selection = [*schedd_option(job.schedd), "-constraint", f"ClusterId == {job.group}"]
    rows = client.rows("condor_q", ("ProcId", "unparse(Requirements)", "unparse(RequireGPUs)"), "-allusers", *selection)
    asked = {int(index): texts for index, *texts in rows}
    return tuple(index for index, texts in asked.items() if texts == asked.get(job.index or 0))


def machines_meeting(client: Client, clauses: list[str], ad: Ad, machine: Ad = _WHEN_EMPTY) -> dict[str, Shape]:
    terms = ["DynamicSlot =!= true", *(f"({as_constraint(clause, ad, machine)})" for clause in clauses)]
    rows = client.machines(("Machine", "TotalSlotCpus", "TotalSlotMemory", "TotalSlotGPUs"), " && ".join(terms))
    return {name: Shape(*(int(size) if size.isdecimal() else 0 for size in sizes)) for name, *sizes in rows}


def _shown(clause: str, ad: Ad) -> str:
    """With the job's numbers and its GPU condition in place of their names."""

    def value(match: re.Match[str]) -> str:
        name = (match[2] or "").lower()
        is_ours = (match[1] or "").lower() != "target" and (ad.get(name, "").isdecimal() or name == "requiregpus")
        return ad.get(name, match[0]) if is_ours else match[2] or match[0]

    return _REFERENCE.sub(value, clause)


def _rewritten(client: Client, ad: Ad) -> Ad:
    clauses = [bare(clause) for clause in operands(ad["requirements"], "&&")]
    conditions = [_OLD_GPU.sub(r"\1", clause) for clause in clauses if _OLD_GPU.search(clause)]
    condition = " && ".join(f"({term})" for term in filter(None, [ad.get("requiregpus"), *conditions]))
    kept = [*(clause for clause in clauses if not _OLD_GPU.search(clause)), ENOUGH_GPUS]
    if not machines_meeting(
        client, [clause for clause in kept if not _START.fullmatch(clause)], ad | {"requiregpus": condition}
    ):
        return {}
    # In this order: between the two edits the job must still match nothing.
    return {"RequireGPUs": bare(condition), "Requirements": " && ".join(f"({clause})" for clause in kept)}
