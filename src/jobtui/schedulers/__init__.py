"""One small interface over HTCondor, Slurm and this machine."""

from __future__ import annotations

from importlib import import_module

from jobtui.model.profile import Profile
from jobtui.schedulers.base import Scheduler
from jobtui.transport.base import Transport

_CLASSES = {"htcondor": "HTCondor", "slurm": "Slurm", "local": "Local"}


def scheduler_for(profile: Profile, transport: Transport) -> Scheduler:
    """Runs nothing: a scheduler renders and checks offline, and connects on its first query."""
    name = profile.scheduler or "local"
    scheduler: Scheduler = getattr(import_module(f"{__name__}.{name}.calls"), _CLASSES[name])(profile, transport)
    return scheduler
