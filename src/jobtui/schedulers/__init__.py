"""One small interface over HTCondor, Slurm and this machine. Each has a folder, loaded when it is used."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from jobtui.model.profile import Profile, SchedulerName
from jobtui.model.traits import Traits

if TYPE_CHECKING:
    from jobtui.schedulers.base import Scheduler
    from jobtui.transport.base import Transport

THIS_MACHINE: SchedulerName = "local"
# A host that has several is taken for the first.
_CLASSES: dict[SchedulerName, str] = {"slurm": "Slurm", "htcondor": "HTCondor", "local": "Local"}


def traits_of(name: SchedulerName | None) -> Traits:
    traits: Traits = import_module(f"{__name__}.{name or THIS_MACHINE}").TRAITS
    return traits


def cluster_schedulers() -> list[SchedulerName]:
    return [name for name in _CLASSES if traits_of(name).is_cluster]


def scheduler_for(profile: Profile, transport: Transport) -> Scheduler:
    """Runs nothing: a scheduler renders and checks offline, and connects on its first query."""
    name = profile.scheduler or THIS_MACHINE
    scheduler: Scheduler = getattr(import_module(f"{__name__}.{name}.calls"), _CLASSES[name])(profile, transport)
    return scheduler
