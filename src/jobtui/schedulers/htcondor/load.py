"""Who holds an HTCondor pool's slots, who waits for them, and the user's priority, in one round trip."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from jobtui.model.gpus import GpuModel
from jobtui.model.inventory import Inventory
from jobtui.model.load import Hidden, Holder, Limit, Load, Share, Waiter
from jobtui.model.profile import Profile
from jobtui.model.units import Version
from jobtui.schedulers.htcondor.client import Client, formats, quoted, schedd_option, split_rows
from jobtui.schedulers.htcondor.inventory import Ad, models_held, parse_ads
from jobtui.transport.base import Result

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


class _Answers(NamedTuple):
    plain_slots: Result  # the claimed ones without GPUs, as rows
    gpu_slots: Result  # those with GPUs, as whole ads
    priorities: Result
    most_queued: Result
    queues: list[Result]  # one for each schedd


def read_load(client: Client, inventory: Inventory, profile: Profile, schedds: dict[str, str]) -> Load:
    """`schedds` holds the ending of each one's ids."""
    times = {name.lstrip("+"): int(unit) for name, unit in profile.htcondor.time_attributes.items()}
    columns = _job_columns(times, inventory.models)
    answers = _ask(client, columns, schedds)
    slots = _claimed_slots(answers)
    tables = [split_rows(queue.text) for queue in answers.queues]
    jobs = [
        dict(zip(columns, row, strict=False)) | {"suffix": suffix}
        for suffix, table in zip(schedds.values(), tables, strict=True)
        for row in table
    ]
    users, login = _users(answers.priorities.text), client.commands.transport.login
    own = {name: ad for name, ad in users.items() if login.user in (name, name.rpartition(".")[2])}
    ends = {job["GlobalJobId"]: _end(job, times) for job in jobs}
    hidden: dict[Hidden, bool] = {
        "jobs": any(queue.status for queue in answers.queues),
        "share": bool(answers.priorities.status),
        "other-queues": any(_runs_unlisted_job(slot, ends) for slot in slots),
        "long-queue": any(len(table) >= MOST_JOBS for table in tables),
    }
    competing = {*map(_submitter, jobs), *map(_claimant, slots)}
    now = time.time() + login.clock_offset
    idle = [job for job in jobs if job["JobStatus"] == "1" and _whole(job["not before"]) <= now]
    return Load(
        holders=tuple(_holder(slot, ends) for slot in slots),
        waiting=tuple(_waiters(idle, users, inventory.models)),
        shares=tuple(_share(name, users, competing) for name in own),
        limits=tuple(_limits(own, answers.most_queued.text.strip())),
        hidden=tuple(part for part, is_hidden in hidden.items() if is_hidden),
    )


def _job_columns(time_attributes: Iterable[str], models: Sequence[GpuModel]) -> dict[str, str]:
    """What is read of each job: its name here, and the expression for it."""
    attributes = {name: name for name in (*_JOB, *time_attributes)}
    suits = {f"suits {model.name}": f"countMatches(RequireGPUs, {{{_device(model)}}})" for model in models}
    return attributes | _WORKED_OUT | suits


def _ask(client: Client, columns: dict[str, str], schedds: Iterable[str]) -> _Answers:
    selection = ["-allusers", "-limit", str(MOST_JOBS), "-constraint", _ON_MACHINES, *formats(list(columns.values()))]
    questions = [
        ["condor_status", "-constraint", f"{_CLAIMED} && ({_HAS_GPUS}) =!= true", *formats(_SLOT)],
        ["condor_status", "-long", "-constraint", f"{_CLAIMED} && {_HAS_GPUS}"],
        ["condor_userprio", "-allusers", "-long", "-modular"],
        ["condor_config_val", "MAX_JOBS_PER_OWNER"],
        *(["condor_q", *schedd_option(name), *selection] for name in schedds),
    ]
    plain_slots, gpu_slots, priorities, most_queued, *queues = client.commands.attempt_each(
        [client.commands.line(argv) for argv in questions]
    )
    return _Answers(plain_slots, gpu_slots, priorities, most_queued, queues)


def _claimed_slots(answers: _Answers) -> list[Ad]:
    rows = split_rows(answers.plain_slots.checked().text)
    plain = [dict(zip(map(str.lower, _SLOT), row, strict=False)) for row in rows]
    return [*plain, *parse_ads(answers.gpu_slots.checked().text)]


def _users(priorities: str) -> dict[str, Ad]:
    return {_name(ad): ad for ad in parse_ads(priorities) if ad.get("isaccountinggroup", "").lower() != "true"}


def _runs_unlisted_job(slot: Ad, listed: Container[str]) -> bool:
    job = slot.get("globaljobid", "undefined")
    return job != "undefined" and job not in listed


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


def _claimant(slot: Ad) -> str:
    return slot.get("remoteuser", "").partition("@")[0]


def _priority(name: str, users: dict[str, Ad]) -> float:
    """Someone who is new to the pool has the best that there is."""
    return float(users[name].get("priority", math.inf)) if name in users else 0


def _end(job: Ad, times: dict[str, int]) -> int | None:
    limits = [_whole(job["AllowedExecuteDuration"]), *(_whole(job[name]) * unit for name, unit in times.items())]
    start, limit = _whole(job["JobCurrentStartDate"]), min(filter(None, limits), default=0)
    return start + limit if start and limit else None


def _holder(slot: Ad, ends: dict[str, int | None]) -> Holder:
    user, until = _claimant(slot), ends.get(slot.get("globaljobid", ""))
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
