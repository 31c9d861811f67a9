"""How one scheduler differs from another, for code that must not know their names."""

from __future__ import annotations

from msgspec import Struct


class Traits(Struct, frozen=True, kw_only=True):
    title: str
    tested: tuple[str, ...] = ()  # the releases that tests/cluster/rigs has, oldest first
    is_cluster: bool = True  # False where jobs run on this machine, so that asking about them costs nothing
    telltale: str = ""  # a command whose presence on a host shows that it has this scheduler
    telltale_variable: str = ""  # or a variable
    file_formats: tuple[str, ...] = ()  # the kinds of job file that it takes as they are
    names_queues: bool = False  # a job can name its partition and QoS
    matches_gpus: bool = False  # it tests each device's properties itself, so a profile need not list them
    memory_directive: str = ""  # its name, where a site may refuse any request for memory
    lists_every_task: bool = True  # False where a run's later jobs come into being as it goes
    helpers_on_nodes: bool = False  # the jobs that steer a run are given compute nodes like any other
    counts_waiting_tasks: bool = False  # a throttled task counts against the submit limit before its turn
