"""Cook job JSON: a request to its REST API, what the API answers, or the jobs of a simulator trace."""

from __future__ import annotations

import math
import posixpath
import re
import shlex
from pathlib import Path

from jobtui.formats.builder import Notes, SpecBuilder
from jobtui.formats.entries import Branch
from jobtui.formats.limits import refuse

_DEFAULT_PRIORITY = 50
_RESOURCES = {"cpus": ("cpus", ""), "mem": ("memory", "M"), "disk": ("disk", "M"), "gpus": ("gpus.count", "")}
_REASONS = {
    "ports": "neither scheduler hands out network ports",
    "constraints": "host attributes belong to the site; ask for them under native",
    "pool": "a pool belongs to the site; choose placement.partition",
    **dict.fromkeys(("group", "groups", "job/group"), "neither scheduler has Cook's job groups"),
    **dict.fromkeys(("expected_runtime", "job/expected-runtime"), "the schedulers take only a limit"),
    **dict.fromkeys(("run-time-ms", "submit-time-ms", "job/user"), "it describes a past run"),
    "type": "",
    "cache": "",
}


def read(path: Path, notes: Notes) -> SpecBuilder:
    root = Branch.load(path)
    jobs = list(root["jobs"] if isinstance(root.plain, dict) and "jobs" in root.plain else root)
    if not jobs:
        refuse(root.where, "holds no jobs")
    notes.limits.steps.add(len(jobs), root.where)
    builders = [_job(job, notes) for job in jobs]
    root.report_unused(notes, _REASONS, "a spec has nothing like it")
    if len(builders) == 1:
        return builders[0]
    top = SpecBuilder(notes, root.where)
    for number, builder in enumerate(builders, 1):
        top.add_step(f"{builder.get('name') or 'job'}-{number}", builder)
    return top


def _field(job: Branch, name: str) -> Branch:
    """As a request, an answer or a trace spells it."""
    dashed = name.replace("_", "-")
    return job[name] or job[dashed] or job[f"job/{dashed}"]


def _job(job: Branch, notes: Notes) -> SpecBuilder:
    builder = SpecBuilder(notes, job.where)
    name, command = _field(job, "name"), _field(job, "command")
    builder.put("name", name.text(), name.where)
    builder.put("command", command.text(), command.where)
    builder.warn_of_braces(command.text(), command.where)
    builder.ensure_command("the job has none")
    _resources(job, builder)
    _retries_and_priority(job, builder)
    _variables_and_labels(job, builder)
    _field(job, "uuid").lose(notes, "left out: the scheduler gives each job its own id")
    no_free_retries = _field(job, "disable_mea_culpa_retries")
    if not no_free_retries.plain or no_free_retries.flag():
        no_free_retries.lose(notes, "left out: the site decides what a node's failure costs")
    _container(job["container"], builder)
    _downloads(job["uris"], builder)
    return builder


def _resources(job: Branch, builder: SpecBuilder) -> None:
    amounts = {name: _field(job, name) for name in ("cpus", "mem", "gpus")}
    for resource in _field(job, "resource"):
        amounts[resource["resource/type"].text().rpartition("/")[2]] = resource["resource/amount"]
    amounts["disk"] = job["disk"]["request"]
    for name, (field, unit) in _RESOURCES.items():
        where = amounts[name].where
        if amount := amounts[name].number(0):
            builder.put(f"resources.{field}", f"{math.ceil(amount)}{unit}", where)
            if amount % 1 and not unit:
                builder.notes.add(where, name, f"{amount:g} is rounded up to {math.ceil(amount)}", "note")
    limit = _field(job, "max_runtime")
    if 0 < (milliseconds := limit.number(0)) < 2**62:  # Cook writes "no limit" as the largest long
        builder.put("resources.time", f"{math.ceil(milliseconds / 1000)}s", limit.where)


def _retries_and_priority(job: Branch, builder: SpecBuilder) -> None:
    retries, priority = _field(job, "max_retries"), _field(job, "priority")
    if (tries := retries.whole(1)) > 1:  # Cook counts the first try too
        builder.put("retry.attempts", str(tries - 1), retries.where)
    if shifted := priority.whole(_DEFAULT_PRIORITY) - _DEFAULT_PRIORITY:
        builder.put("placement.priority", str(shifted), priority.where)
        builder.notes.add(priority.where, "priority", f"is {shifted} here, where the default is 0, not 50", "note")


def _variables_and_labels(job: Branch, builder: SpecBuilder) -> None:
    for name, value in job["env"].items():
        if name == "COOK_GPU_MODEL" and builder.get("resources.gpus"):
            builder.put("resources.gpus.models", [value.text()], value.where)
        else:
            builder.set_variable(name, value.as_typed(), value.where)
    for name, value in job["labels"].items():
        builder.put("labels", {name: value.as_typed()}, value.where)


def _container(container: Branch, builder: SpecBuilder) -> None:
    image = container["docker"]["image"] or container["mesos"]["image"]
    builder.put("container.image", image.text(), image.where)
    mounts = []
    for volume in container["volumes"] if image else ():
        host = (volume["host-path"] or volume["host_path"]).text()
        inside = (volume["container-path"] or volume["container_path"]).text(host)
        mounts.append(f"{host}:{inside}{':ro' if volume['mode'].text().upper() == 'RO' else ''}")
    builder.put("container.mounts", mounts, container.where)


def _downloads(uris: Branch, builder: SpecBuilder) -> None:
    builder.put("files.inputs", [uri["value"].text() for uri in uris], uris.where)
    for uri in uris:
        name = shlex.quote("./" + posixpath.basename(re.split("[?#]", uri["value"].text())[0]))
        if uri["executable"].flag():
            builder.add_line("setup", f"chmod +x {name}")
        elif uri["extract"].flag() and re.search(r"\.(zip|tar|t[gx]z|tbz2|tar\.\w+)'?$", name):
            builder.add_line("setup", f"{'unzip -oq' if '.zip' in name else 'tar -xf'} {name}")
