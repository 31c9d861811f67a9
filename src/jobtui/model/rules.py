"""A site's policy as data: one kind of rule describes a partition, a QoS or a route to partitions."""

from __future__ import annotations

from typing import Annotated, Literal

from jobtui.model.fields import Plain, Section, about
from jobtui.model.spec import Words
from jobtui.model.units import Duration, Size


class Rule(Section, frozen=True):
    """A job fits a rule when it meets all that the rule sets. Rules may share a name: one fit is then enough."""

    name: Annotated[str, about("Name", "The partition or QoS", "gpu")] = ""
    default: Annotated[bool, about("Default", "What the scheduler gives a job that names none")] = False
    only_when_named: Annotated[bool, about("Only when named", "Never chosen for a job that does not name it")] = False
    jobs: Annotated[Literal["cpu", "gpu"] | None, about("Jobs", "Only jobs without GPUs, or only with")] = None
    interactive: Annotated[bool | None, about("Interactive", "true: only sessions; false: only batch jobs")] = None
    users: Annotated[Words | None, about("Users", "Only these users; an empty list admits nobody")] = None
    accounts: Annotated[Words, about("Accounts", "Only jobs that name one of these accounts")] = ()
    gpus: Annotated[Words, about("GPU models", "The models that a partition holds, or that a job must ask for")] = ()
    partitions: Annotated[Words, about("Partitions", "Where a route leads, or where a QoS is valid")] = ()
    longer_than: Annotated[Duration | None, about("Longer than", "Only jobs longer than this", "2d")] = None
    max_time: Annotated[Duration | None, about("Time", "The longest job", "7d")] = None
    min_nodes: Annotated[int | None, about("Least nodes", "The fewest nodes in a job", ge=1)] = None
    max_nodes: Annotated[int | None, about("Nodes", "The most nodes in a job", ge=1)] = None
    min_cpus: Annotated[int | None, about("Least CPUs", "The fewest CPUs on each node", ge=1)] = None
    max_cpus: Annotated[int | None, about("CPUs", "The most CPUs on each node", ge=1)] = None
    min_memory: Annotated[Size | None, about("Least memory", "The least memory on each node", "10G")] = None
    max_memory: Annotated[Size | None, about("Memory", "The most memory on each node", "180G")] = None
    min_memory_per_cpu: Annotated[Size | None, about("Least memory/CPU", "The least memory for each CPU")] = None
    max_memory_per_cpu: Annotated[Size | None, about("Memory/CPU", "The most memory for each CPU")] = None
    max_gpus: Annotated[int | None, about("GPUs", "The most GPUs on each node", ge=0)] = None
    gpu_counts: Annotated[dict[str, int], about("GPUs by model", "How many of each a mixed node has", ge=1)] = {}
    min_cpus_per_gpu: Annotated[int | None, about("Least CPUs/GPU", "The fewest CPUs for each GPU", ge=1)] = None
    cpus_by_gpus: Annotated[
        tuple[int, ...], about("CPUs by GPUs", "The most CPUs on a node with 1, 2, ... GPUs", "20, 24, 44, 48", ge=1)
    ] = ()
    memory_by_gpus: Annotated[
        tuple[Size, ...], about("Memory by GPUs", "The most memory on a node with 1, 2, ... GPUs", "200G, 300G")
    ] = ()
    max_total_cpus: Annotated[int | None, about("Total CPUs", "The most CPUs over all of a job's nodes", ge=1)] = None
    max_total_gpus: Annotated[int | None, about("Total GPUs", "The most GPUs over all of a job's nodes", ge=0)] = None
    max_queued: Annotated[
        int | None, about("Queued jobs", "The most jobs that one user may have in the queue", ge=1)
    ] = None
    native: Annotated[dict[str, str], about("Native", "Settings that a job under this QoS or class is given")] = {}
    notice: Annotated[str, about("Notice", "Shown for a job that gets this rule")] = ""

    @classmethod
    def widen(cls, plain: Plain) -> Plain:
        return plain if isinstance(plain, dict) else {"name": plain}

    @property
    def models(self) -> Words:
        return self.gpus or tuple(self.gpu_counts)

    @property
    def most_gpus(self) -> int | None:
        stated = (len(self.cpus_by_gpus), len(self.memory_by_gpus), sum(self.gpu_counts.values()))
        return min(filter(None, stated), default=None) if self.max_gpus is None else self.max_gpus

    @property
    def has_gpus(self) -> bool:
        return bool(self.jobs == "gpu" or self.models or self.most_gpus)
