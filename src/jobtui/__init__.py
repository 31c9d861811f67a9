"""Compose, submit and watch HTCondor and Slurm jobs. docs/python.md describes these names."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jobtui.api.connection import Connection, connect
    from jobtui.api.result import Result
    from jobtui.api.run import Run
    from jobtui.api.shell import Shell
    from jobtui.api.task import Task
    from jobtui.api.usage import Usage
    from jobtui.model.errors import ClusterError, InputError, JobtuiError

__all__ = [
    "ClusterError",
    "Connection",
    "InputError",
    "JobtuiError",
    "Result",
    "Run",
    "Shell",
    "Task",
    "Usage",
    "connect",
]

_MODULES = {
    "connect": "api.connection",
    "Connection": "api.connection",
    "Result": "api.result",
    "Run": "api.run",
    "Shell": "api.shell",
    "Task": "api.task",
    "Usage": "api.usage",
    "JobtuiError": "model.errors",
    "InputError": "model.errors",
    "ClusterError": "model.errors",
}


def __getattr__(name: str) -> object:
    """Each name loads on first use, so that importing jobtui costs nothing."""
    if name not in _MODULES:
        raise AttributeError(f"module 'jobtui' has no attribute {name!r}")
    return getattr(import_module(f"jobtui.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
