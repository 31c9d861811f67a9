"""Who holds an HTCondor pool's slots, who waits for them, and the user's priority, in one round trip."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from jobtui.model.gpus import GpuModel
from jobtui.model.inventory import Inventory
from jobtui.model.load import Hidden, Holder, Limit, Load, Share, Waiter
from jobtui.model.profile import Profile
from jobtui.model.units import Version
from jobtui.schedulers.htcondor.client import Client, formats, quoted, schedd_option, split_rows
from jobtui.schedulers.htcondor.inventory import Ad, models_held, parse_ads

MOST_JOBS = 20_000  # that are read from one schedd
_CLAIMED = 'State == "Claimed" && PartitionableSlot =!= true'
_HAS_GPUS = "GPUs > 0"
_SLOT = ("Machine", "RemoteUser", "GlobalJobId", "JobId")
_ON_MACHINES = "(JobStatus == 1 || JobStatus == 2) && !member(JobUniverse, {7, 9, 12})"
_JOB = (
    "GlobalJobId", "JobStatus", "Owner", "AccountingGroup", "ClusterId", "JobPrio", "RequestGPUs",
    "JobCurrentStartDate", "AllowedExecuteDuration",
)  # fmt: skip
_WORKED_OUT = {
    "chooses GPUs": "size(unparse(RequireGPUs)) > 0",
    "not before": r'regexps("time\\(\\) >= ([0-9]+)", unparse(Requirements), "\\1")',
}


def read_load(client: Client, inventory: Inventory, profile: Profile, schedds: dict[str, str]) -> Load:
    """`schedds` holds the ending of each one's ids."""
    times = {name.lstrip("+"): int(unit) for name, unit in profile.htcondor.time_attributes.items()}
    columns = {name: name for name in (*_JOB, *times)} | _WORKED_OUT
    columns |= {f"suits {model.name}": f"countMatches(RequireGPUs, {{{_device(model)}}})" for model in inventory.models}
    selection = ["-allusers", "-limit", str(MOST_JOBS), "-constraint", _ON_MACHINES, *formats(list(columns.values()))]
    questions = [
        ["condor_status", "-constraint", f"{_CLAIMED} && ({_HAS_GPUS}) =!= true", *formats(_SLOT)],
        ["condor_status", "-long", "-constraint", f"{_CLAIMED} && {_HAS_GPUS}"],
        ["condor_userprio", "-allusers", "-long", "-modular"],
        ["condor_config_val", "MAX_JOBS_PER_OWNER"],
        *(["condor_q", *schedd_option(name), *selection] for name in schedds),
    ]
    plain, with_gpus, priorities, most_queued, *queues = client.commands.attempt_each(
        [client.commands.line(argv) for argv in questions]
    )
    slots = [dict(zip(map(str.lower, _SLOT), row, strict=False)) for row in split_rows(plain.checked().text)]
    slots += parse_ads(with_gpus.checked().text)
    tables = [split_rows(queue.text) for queue in queues]
    jobs = [
        dict(zip(columns, row, strict=False)) | {"suffix": suffix}
        for suffix, table in zip(schedds.values(), tables, strict=True)
        for row in table
    ]
    users = {_name(ad): ad for ad in parse_ads(priorities.text) if ad.get("isaccountinggroup", "").lower() != "true"}
    user = client.commands.transport.login.user
    own = {name: ad for name, ad in users.items() if user in (name, name.rpartition(".")[2])}
    ends = {job["GlobalJobId"]: _end(job, times) for job in jobs}
    hidden: dict[Hidden, bool] = {
        "jobs": any(queue.status for queue in queues),
        "share": bool(priorities.status),
        "other-queues": any(slot.get("globaljobid", "undefined") not in (*ends, "undefined") for slot in slots),
        "long-queue": any(len(table) >= MOST_JOBS for table in tables),
    }
    competing = {_submitter(job) for job in jobs} | {slot.get("remoteuser", "").partition("@")[0] for slot in slots}
    now = time.time() + client.commands.transport.login.clock_offset
    idle = [job for job in jobs if job["JobStatus"] == "1" and _whole(job["not before"]) <= now]
    return Load(
        holders=tuple(_holder(slot, ends) for slot in slots),
        waiting=tuple(_waiters(idle, users, inventory.models)),
        shares=tuple(_share(name, users, competing) for name in own),
        limits=tuple(_limits(own, most_queued.text.strip())),
        hidden=tuple(part for part, is_hidden in hidden.items() if is_hidden),
    )


def _device(model: GpuModel) -> str:
    """A ClassAd that stands for a GPU of this model."""
    major, minor = Version(model.cuda or "0").pair
    facts = f"GlobalMemoryMb = {model.memory or 0:d}; Capability = {model.capability or 0}"
    return f"[DeviceName = {quoted(model.name)}; {facts}; MaxSupportedVersion = {major * 1000 + minor * 10}]"


def _whole(text: str) -> int:
    return int(text) if text.removeprefix("-").isdecimal() else 0


def _name(user: Ad) -> str:
    return user.get("name", "").partition("@")[0]


def _submitter(job: Ad) -> str:
    return job["Owner"] if job["AccountingGroup"] == "undefined" else job["AccountingGroup"]


def _priority(name: str, users: dict[str, Ad]) -> float:
    """Someone who is new to the pool has the best that there is."""
    return float(users[name].get("priority", math.inf)) if name in users else 0


def _end(job: Ad, times: dict[str, int]) -> int | None:
    limits = [_whole(job["AllowedExecuteDuration"]), *(_whole(job[name]) * unit for name, unit in times.items())]
    start, limit = _whole(job["JobCurrentStartDate"]), min(filter(None, limits), default=0)
    return start + limit if start and limit else None


def _holder(slot: Ad, ends: dict[str, int | None]) -> Holder:
    user, until = slot.get("remoteuser", "").partition("@")[0], ends.get(slot.get("globaljobid", ""))
    return Holder(user, slot.get("jobid", "").replace("undefined", ""), slot["machine"], models_held(slot), until)


def _waiters(jobs: Sequence[Ad], users: dict[str, Ad], models: Sequence[GpuModel]) -> Iterator[Waiter]:
    """The matchmaker serves users by their priority, and each user's jobs by their own."""

    def turn(job: Ad) -> tuple[float, str, int, int]:
        return _priority(_submitter(job), users), job["Owner"], -_whole(job["JobPrio"]), _whole(job["ClusterId"])

    def request(job: Ad) -> tuple[str, str, int, tuple[str, ...] | None]:
        suited = tuple(model.name for model in models if job[f"suits {model.name}"] == "1")
        group = job["ClusterId"] + job["suffix"]
        return job["Owner"], group, _whole(job["RequestGPUs"]), suited if job["chooses GPUs"] == "true" else None

    for (user, group, gpus, suited), count in Counter(map(request, sorted(jobs, key=turn))).items():
        yield Waiter(user, group, count, gpus=gpus, models=suited)


def _share(name: str, users: dict[str, Ad], competing: set[str]) -> Share:
    rivals, priority = competing - {name, ""}, _priority(name, users)
    better = sum(_priority(rival, users) < priority for rival in rivals)
    return Share(name, priority=priority, rank=better + 1, users=len(rivals) + 1)


def _limits(own: dict[str, Ad], most_queued: str) -> Iterator[Limit]:
    for name, ad in own.items():
        if _whole(ad.get("ceiling", "")) > 0:
            yield Limit(f"user {name}", "CPUs at once", ad["ceiling"])
    if most_queued.isdecimal():
        yield Limit("this access point", "queued jobs", f"{int(most_queued):,}")
