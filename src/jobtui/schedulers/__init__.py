"""One small interface over HTCondor, Slurm and this machine. Each has a folder."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jobtui.model.profile import Profile, SchedulerName
from jobtui.model.traits import Traits
from jobtui.schedulers import htcondor, local, slurm

if TYPE_CHECKING:
    from jobtui.schedulers.base import Scheduler
    from jobtui.transport.base import Transport

THIS_MACHINE: SchedulerName = "local"
# A host that has several is taken for the first.
_TRAITS: dict[SchedulerName, Traits] = {"slurm": slurm.TRAITS, "htcondor": htcondor.TRAITS, "local": local.TRAITS}


def traits_of(name: SchedulerName | None) -> Traits:
    return _TRAITS[name or THIS_MACHINE]


def cluster_schedulers() -> list[SchedulerName]:
    return [name for name, traits in _TRAITS.items() if traits.is_cluster]


def scheduler_for(profile: Profile, transport: Transport) -> Scheduler:
    """Loads only that scheduler, and runs nothing: it renders and checks offline, and connects on its first query."""
    match profile.scheduler or THIS_MACHINE:
        case "slurm":
            from jobtui.schedulers.slurm.calls import Slurm

            return Slurm(profile, transport)
        case "htcondor":
            from jobtui.schedulers.htcondor.calls import HTCondor

            return HTCondor(profile, transport)
        case "local":
            from jobtui.schedulers.local.calls import Local

            return Local(profile, transport)
