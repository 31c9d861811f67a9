"""Whose jobs are asked for, and what each person's jobs have had."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from jobtui.model.errors import InputError
from jobtui.model.job import Job, JobId
from jobtui.model.measures import cpu_hours, gpu_hours

LONGEST_NAME = 200  # characters


class Whose(Struct, frozen=True):
    """A choice among everyone's jobs. All that is set must hold."""

    user: str = ""
    account: str = ""
    job: JobId | None = None  # its whole array, cluster or DAG

    @classmethod
    def named(cls, user: str | None, account: str | None) -> Whose | None:
        """None if neither is given."""
        for kind, name in (("user", user), ("account", account)):
            if name is not None and not _is_one_name(name):
                raise InputError(f"{name[:80]!r} is not the name of one {kind}")
        return cls(user or "", account or "") if user or account else None

    def __str__(self) -> str:
        return " in ".join(filter(None, [self.user, self.account and f"account {self.account}"]))


def _is_one_name(text: str) -> bool:
    """Slurm reads commas and quotes as a list, and -1 as everyone."""
    is_list = any(mark in text for mark in ",\"'") or text.startswith("-")
    return 0 < len(text) <= LONGEST_NAME and text.isprintable() and text == text.strip() and not is_list


class Person(Struct, frozen=True):
    user: str
    jobs: int
    running: int
    waiting: int  # held ones too
    cpu_hours: float
    gpu_hours: float


def by_person(jobs: Iterable[Job]) -> list[Person]:
    """Whoever has had the most comes first."""
    owned: dict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        owned[job.owner].append(job)
    people = [
        Person(
            user,
            jobs=sum(job.count for job in own),
            running=sum(job.count for job in own if job.state == "running"),
            waiting=sum(job.count for job in own if job.state in ("pending", "held")),
            cpu_hours=round(sum(map(cpu_hours, own)), 4),
            gpu_hours=round(sum(map(gpu_hours, own)), 4),
        )
        for user, own in owned.items()
    ]
    return sorted(people, key=lambda person: (-person.gpu_hours, -person.cpu_hours, person.user))
