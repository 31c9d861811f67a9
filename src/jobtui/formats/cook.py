"""Cook job JSON: a request to its REST API, what the API answers, or the jobs of a simulator trace."""

from __future__ import annotations

import math
import posixpath
import re
import shlex
from pathlib import Path

from jobtui.formats.draft import Draft, Notes
from jobtui.formats.entries import Entry
from jobtui.formats.limits import refuse

_DEFAULT_PRIORITY = 50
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


def read(path: Path, notes: Notes) -> Draft:
    root = Entry.load(path)
    jobs = list(root["jobs"] if isinstance(root.plain, dict) and "jobs" in root.plain else root)
    if not jobs:
        refuse(root.where, "holds no jobs")
    notes.limits.steps.add(len(jobs), root.where)
    drafts = [_job(job, notes) for job in jobs]
    root.report_unused(notes, _REASONS, "a spec has nothing like it")
    if len(drafts) == 1:
        return drafts[0]
    top = Draft(notes, root.where)
    for number, draft in enumerate(drafts, 1):
        top.add_step(f"{draft.get('name') or 'job'}-{number}", draft)
    return top


def _job(job: Entry, notes: Notes) -> Draft:
    def field(name: str) -> Entry:
        dashed = name.replace("_", "-")
        return job[name] or job[dashed] or job[f"job/{dashed}"]

    draft = Draft(notes, job.where)
    draft.put("name", field("name").text(), field("name").where)
    draft.put("command", field("command").text(), field("command").where)
    draft.warn_of_braces(field("command").text(), field("command").where)
    draft.ensure_command("the job has none")
    amounts = {name: field(name) for name in ("cpus", "mem", "gpus")}
    for resource in field("resource"):
        amounts[resource["resource/type"].text().rpartition("/")[2]] = resource["resource/amount"]
    amounts["disk"] = job["disk"]["request"]
    for name, path, unit in (
        ("cpus", "cpus", ""), ("mem", "memory", "M"), ("disk", "disk", "M"), ("gpus", "gpus.count", ""),
    ):  # fmt: skip
        if amount := amounts[name].number(0):
            draft.put(f"resources.{path}", f"{math.ceil(amount)}{unit}", amounts[name].where)
            if amount % 1 and not unit:
                notes.add(amounts[name].where, name, f"{amount:g} is rounded up to {math.ceil(amount)}", "note")
    if 0 < (milliseconds := field("max_runtime").number(0)) < 2**62:  # Cook writes "no limit" as the largest long
        draft.put("resources.time", f"{math.ceil(milliseconds / 1000)}s", field("max_runtime").where)
    if (tries := field("max_retries").whole(1)) > 1:  # Cook counts the first try too
        draft.put("retry.attempts", str(tries - 1), field("max_retries").where)
    if priority := field("priority").whole(_DEFAULT_PRIORITY) - _DEFAULT_PRIORITY:
        draft.put("placement.priority", str(priority), field("priority").where)
        notes.add(field("priority").where, "priority", f"is {priority} here, where the default is 0, not 50", "note")
    for name, value in job["env"].items():
        if name == "COOK_GPU_MODEL" and draft.get("resources.gpus"):
            draft.put("resources.gpus.models", [value.text()], value.where)
        else:
            draft.set_variable(name, value.as_typed(), value.where)
    for name, value in job["labels"].items():
        draft.put("labels", {name: value.as_typed()}, value.where)
    field("uuid").lose(notes, "left out: the scheduler gives each job its own id")
    if not field("disable_mea_culpa_retries").plain or field("disable_mea_culpa_retries").flag():
        field("disable_mea_culpa_retries").lose(notes, "left out: the site decides what a node's failure costs")
    _container(job["container"], draft)
    _downloads(job["uris"], draft)
    return draft


def _container(container: Entry, draft: Draft) -> None:
    image = container["docker"]["image"] or container["mesos"]["image"]
    draft.put("container.image", image.text(), image.where)
    mounts = []
    for volume in container["volumes"] if image else ():
        host = (volume["host-path"] or volume["host_path"]).text()
        inside = (volume["container-path"] or volume["container_path"]).text(host)
        mounts.append(f"{host}:{inside}{':ro' if volume['mode'].text().upper() == 'RO' else ''}")
    draft.put("container.mounts", mounts, container.where)


def _downloads(uris: Entry, draft: Draft) -> None:
    draft.put("files.inputs", [uri["value"].text() for uri in uris], uris.where)
    for uri in uris:
        name = shlex.quote("./" + posixpath.basename(re.split("[?#]", uri["value"].text())[0]))
        if uri["executable"].flag():
            draft.add_line("setup", f"chmod +x {name}")
        elif uri["extract"].flag() and re.search(r"\.(zip|tar|t[gx]z|tbz2|tar\.\w+)'?$", name):
            draft.add_line("setup", f"{'unzip -oq' if '.zip' in name else 'tar -xf'} {name}")
