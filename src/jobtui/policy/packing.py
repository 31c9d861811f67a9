"""Which sweeps run packed into workers, how many workers they get, and for how long."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.model.errors import Problem
from jobtui.model.plan import Crew
from jobtui.model.spec import Spec
from jobtui.model.units import Duration, counted
from jobtui.policy.clashes import packing_obstacle
from jobtui.policy.secret_variables import secret_names
from jobtui.policy.site import Site, place

SLACK = 120  # seconds that a worker gets beyond its tasks' time
KEPT_FREE = 4  # one place in this many is left for the user's other jobs


class Demand(NamedTuple):
    """One step, as it is placed."""

    spec: Spec
    tasks: int


class Packing(NamedTuple):
    crews: list[Crew | None]  # for each step; None where each task is a job
    problems: list[tuple[int, Problem]]  # each with its step's position


def pack(demands: Sequence[Demand], site: Site, queued: int = 0) -> Packing:
    """`queued` counts the jobs that the user has in the queue already."""
    workers = [_asked_workers(demand) for demand in demands]
    problems: list[tuple[int, Problem]] = []
    if limit := queue_limit(demands, site):
        workers, problems = _within_limit(demands, workers, site, limit, queued)
    is_replaced = _can_replace_workers(demands, workers, site, room=limit and limit - queued)
    crews: list[Crew | None] = []
    for position, (demand, count) in enumerate(zip(demands, workers, strict=True)):
        crew = Crew(count, _worker_time(demand, count, site), is_replaced) if count else None
        crews.append(crew)
        if crew and (problem := _shortfall(demand, crew, site)):
            problems.append((position, problem))
        if crew and not is_replaced and _can_replace_workers(demands, workers, site, room=None):
            message = "the queue has no room for the helper job that would replace these workers if all were killed"
            problems.append((position, Problem("workers", message, "note")))
    return Packing(crews, problems)


def queue_limit(demands: Sequence[Demand], site: Site) -> int | None:
    profile = site.profile
    if not any(rule.max_queued for rule in (*profile.limits, *profile.qos, *profile.partitions)):
        return None
    return min(filter(None, (place(demand.spec, site).max_queued for demand in demands)), default=None)


def _asked_workers(demand: Demand) -> int:
    """0 where each task is a job."""
    spec = demand.spec
    return min(spec.workers, spec.throttle or demand.tasks, demand.tasks) if spec.workers and spec.sweep else 0


def _within_limit(
    demands: Sequence[Demand], asked: list[int], site: Site, limit: int, queued: int
) -> tuple[list[int], list[tuple[int, Problem]]]:
    jobs = [count or _jobs_in_queue(demand, site) for demand, count in zip(demands, asked, strict=True)]
    helpers = _helpers(demands, site)
    if sum(jobs) + helpers + queued <= limit:
        return asked, []
    packable = [n for n, demand in enumerate(demands) if jobs[n] > 1 and not packing_obstacle(demand.spec, site)]
    least = helpers + len(packable) + sum(count for n, count in enumerate(jobs) if n not in packable)
    if least > limit:
        largest = max(range(len(jobs)), key=lambda n: (n not in packable, jobs[n]))
        cause = packing_obstacle(demands[largest].spec, site) if jobs[largest] > 1 else ""
        message = f"this run needs {least:,} places in the queue, and {site.profile.name} allows {limit:,}"
        return asked, [(largest, Problem("sweep" if jobs[largest] > 1 else "steps", f"{message}; {cause}".strip("; ")))]
    room = max(0, limit - queued)
    kept_free = 0 if all(asked[n] for n in packable) else room // KEPT_FREE
    spare = max(0, room - least - kept_free)
    workers, problems = list(asked), []
    packable.sort(key=lambda n: jobs[n])  # a small sweep may fit as it is, and leaves its rest to the others
    for done, position in enumerate(packable):
        share = 1 + spare // (len(packable) - done)
        spare -= min(share, jobs[position]) - 1
        if jobs[position] > share:
            demand = demands[position]
            workers[position] = min(share, demand.spec.throttle or share)
            used = f", and you have {queued:,}" if queued else ""
            message = (
                f"{site.profile.name} allows {counted(limit, 'queued job')}{used}, so the {demand.tasks:,} tasks "
                f"are packed into {counted(workers[position], 'worker')}"
            )
            if least + queued > limit:
                message += "; even so, there is no room until one of your jobs ends"
            problems.append((position, Problem("workers", message, "note")))
    return workers, problems


def _jobs_in_queue(demand: Demand, site: Site) -> int:
    throttle = None if site.traits.counts_waiting_tasks else demand.spec.throttle
    return min(demand.tasks, throttle or demand.tasks)


def _helpers(demands: Sequence[Demand], site: Site) -> int:
    """At most. A helper is still in the queue while it submits the next."""
    specs = [demand.spec for demand in demands]
    has_notice = any(spec.notify.tells_of_end or secret_names(spec) for spec in specs)
    count = has_notice + 2 * any(spec.schedule.every for spec in specs)
    count += any(spec.software or spec.container.is_docker for spec in specs)  # the build
    if not site.traits.helpers_on_nodes:
        return count + (len(specs) > 1)
    may_hide_tries = [bool((spec.sweep or spec.retry.attempts) and specs[1:]) for spec in specs]
    judged = [bool(spec.memory_ladder()) or spec.on_failure == "stop" for spec in specs]
    gates = sum(map(max, may_hide_tries, judged))
    return count + gates + any(spec.memory_ladder() for spec in specs)


def _can_replace_workers(demands: Sequence[Demand], workers: list[int], site: Site, room: int | None) -> bool:
    """It takes a helper for each packed step, and a place for the one that a helper submits to follow it."""
    if not site.traits.helpers_on_nodes or site.profile.compute.submit is False:
        return False
    jobs = sum(count or _jobs_in_queue(demand, site) for demand, count in zip(demands, workers, strict=True))
    return room is None or jobs + _helpers(demands, site) + sum(map(bool, workers)) + 1 <= room


def _rounds(demand: Demand, workers: int) -> int:
    return -(-demand.tasks // workers)


def _worker_time(demand: Demand, workers: int, site: Site) -> Duration | None:
    """Enough for its share of the tasks, or else the most that their partition and QoS allow."""
    spec, profile = demand.spec, site.profile
    if not spec.resources.time:
        return None
    wanted = min(spec.resources.time * _rounds(demand, workers) + SLACK, 2**31 - 1)
    maxima = {rule.max_time for rule in (*profile.partitions, *profile.qos, *profile.limits) if rule.max_time}
    own = place(spec, site)
    for seconds in sorted({wanted, *(most for most in maxima if spec.resources.time < most < wanted)}, reverse=True):
        longer = place(replace(spec, resources=replace(spec.resources, time=Duration(seconds))), site)
        if not longer.errors and (longer.placement, longer.native) == (own.placement, own.native):
            return Duration(seconds)
    return spec.resources.time


def _shortfall(demand: Demand, crew: Crew, site: Site) -> Problem | None:
    each = demand.spec.resources.time
    if not (each and crew.time) or crew.time >= each * _rounds(demand, crew.workers):
        return None
    numbers = (
        f"{demand.tasks:,} tasks of up to {each} may need {Duration(each * _rounds(demand, crew.workers))} "
        f"in each of {counted(crew.workers, 'worker')}, and a job may run {crew.time}"
    )
    compute = site.profile.compute
    if site.traits.helpers_on_nodes and False in (compute.submit, compute.control):
        fitting = (crew.time - SLACK) // _rounds(demand, crew.workers)
        fix = {"resources.time": str(Duration(fitting - fitting % 60 or fitting))} if fitting > 0 else {}
        return Problem("resources.time", f"{numbers}; the nodes here may not queue a job again", fix=fix)
    return Problem("workers", f"{numbers}, so a worker that runs out of time is queued again", "note")
