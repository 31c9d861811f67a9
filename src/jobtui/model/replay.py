"""A schedule as it is replayed, and how the cluster treated it. The counting is History's: see `measures`."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from msgspec import Struct

from jobtui.model import measures
from jobtui.model.job import Job
from jobtui.model.spec import Placement, Resources, Spec
from jobtui.model.units import Duration, Size, counted
from jobtui.model.workload import Arrival

REPLAY_VERSION = 1
LABEL = "workload"  # the key of the label that marks a replay's jobs
LEAST_MEMORY = 64  # the shell that sleeps needs some, and a site may enforce the request
COMPARED = ("wait", "turnaround", "overhead")


class Replay(Struct, frozen=True):
    """replay.json"""

    version: int
    label: str
    scale: float  # every time in the schedule is multiplied by it
    jobs: list[Arrival]

    def specs(self) -> list[Spec]:
        top = max(job.priority for job in self.jobs)
        return [self._spec(job, top) for job in self.jobs]

    def _spec(self, job: Arrival, top_priority: int) -> Spec:
        seconds = job.duration * self.scale
        return Spec(
            name=job.name,
            command=f"sleep {seconds:.3f}; exit {job.exit_code}",
            resources=Resources(
                cpus=max(1, math.ceil(job.cpus)),
                memory=Size(max(LEAST_MEMORY, math.ceil(job.memory))),
                time=Duration(60 * math.ceil(seconds / 60 + 2)),
            ),
            placement=Placement(priority=job.priority - top_priority or None),  # Slurm lets users only lower one
            labels={LABEL: self.label, "user": job.user} | ({"group": job.group} if job.group else {}),
        )

    def load(self) -> str:
        """What it asks of a cluster that makes nobody wait."""
        spans = [(job.at * self.scale, (job.at + job.duration) * self.scale) for job in self.jobs]
        requests = [spec.resources for spec in self.specs()]
        cpus, memory = [r.cpus or 1 for r in requests], [r.memory or 0 for r in requests]

        def peak(amounts: Sequence[int]) -> int:
            changes = sorted(
                change
                for (start, end), amount in zip(spans, amounts, strict=True)
                for change in ((start, amount), (max(end, start + 0.001), -amount))
            )
            return max(accumulate(amount for _, amount in changes))

        hours = sum((end - start) * count for (start, end), count in zip(spans, cpus, strict=True)) / 3600
        return (
            f"{counted(len(self.jobs), 'job')} of {counted(len({job.user for job in self.jobs}), 'user')}, "
            f"submitted over {measures.as_time(spans[-1][0])}: {math.ceil(hours * 100) / 100:,.2f} CPU-hours.\n"
            f"If none waits, they take {measures.as_time(max(end for _, end in spans))} and hold up to "
            f"{counted(peak(cpus), 'CPU')} and {Size(peak(memory)).rounded()} of memory at once."
        )


class Outcome(NamedTuple):
    planned: Arrival
    job: Job  # without an id if it never reached the queue
    nominal: float  # how long it was to sleep

    def times(self) -> dict[str, float | None]:
        values = measures.wait(self.job), measures.turnaround(self.job), measures.overhead(self.job, self.nominal)
        return dict(zip(COMPARED, values, strict=True))


def summary(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    measured = measures.measure([outcome.job for outcome in outcomes])
    names = (
        "jobs",
        "wait",
        "turnaround",
        "preemptions",
        "unscheduled",
        "unfinished",
        "wait_first",
        "wait_last",
        "span",
    )
    overhead = measures.mean(outcome.times()["overhead"] for outcome in outcomes)
    return {name: getattr(measured, name) for name in names} | {"overhead": overhead}


def report(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    def by(key: Callable[[Arrival], str | None]) -> dict[str, dict[str, Any]]:
        members: dict[str, list[Outcome]] = {}
        for outcome in outcomes:
            if name := key(outcome.planned):
                members.setdefault(name, []).append(outcome)
        return {name: summary(members[name]) for name in sorted(members, key=lambda name: (len(name), name))}

    groups = by(lambda job: job.group)
    preempted = Counter(outcome.job.preemptions or 0 for outcome in outcomes)
    return {
        "overall": summary(outcomes),
        "users": by(lambda job: job.user),
        "groups": groups,
        "group_means": {  # as in Cook, a group that never started counts as zero
            name: measures.mean(group[name] or 0 for group in groups.values())
            for name in ("wait_first", "wait_last", "span")
        },
        "jobs_by_preemptions": {str(times): preempted[times] for times in sorted(preempted)},
        "jobs": [
            {
                "name": outcome.planned.name,
                "user": outcome.planned.user,
                "group": outcome.planned.group,
                "id": outcome.job.id or None,
                "standing": measures.standing(outcome.job),
                **outcome.times(),
            }
            for outcome in outcomes
        ],
    }


def ratio(baseline: float | None, candidate: float | None) -> float:
    """Above 1 the candidate is better. Schedulers count whole seconds, so less than one counts as one."""
    if baseline is None or candidate is None:
        return 1 if baseline == candidate else 100 if baseline is None else 0.01
    return max(baseline, 1) / max(candidate, 1)


def comparison(baseline: Sequence[Outcome], candidate: Sequence[Outcome]) -> dict[str, Any]:
    """Of the jobs that both schedules hold, by name."""
    others = {outcome.planned.name: outcome for outcome in candidate}
    pairs = [(outcome, others[outcome.planned.name]) for outcome in baseline if outcome.planned.name in others]
    jobs: list[dict[str, Any]] = []
    for first, second in pairs:
        old, new = first.times(), second.times()
        sides = {
            name: {"baseline": old[name], "candidate": new[name], "ratio": ratio(old[name], new[name])} for name in old
        }
        jobs.append({"name": first.planned.name, "user": first.planned.user, **sides})
    ratios = {name: [job[name]["ratio"] for job in jobs] for name in COMPARED if jobs}
    return {
        "baseline": summary([first for first, _ in pairs]),
        "candidate": summary([second for _, second in pairs]),
        "unmatched": len(baseline) + len(candidate) - 2 * len(pairs),
        "ratios": {
            name: {
                "quantiles": {f"0.{n}": measures.quantile(values, n / 10) for n in range(1, 10)},
                "no_worse": sum(value >= 1 for value in values) / len(values),
            }
            for name, values in ratios.items()
        },
        "jobs": jobs,
    }
