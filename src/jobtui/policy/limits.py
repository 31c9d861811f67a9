"""Whether a job fits one rule, and if not, what would."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from jobtui.model.gpus import GpuModel, matching
from jobtui.model.rules import Rule
from jobtui.model.spec import Placement, Resources
from jobtui.model.units import Duration, Size, counted

CPUS, MEMORY, TIME, NODES = "resources.cpus", "resources.memory", "resources.time", "resources.nodes"
GPUS, MODELS = "resources.gpus.count", "resources.gpus.models"


class Request(NamedTuple):
    resources: Resources
    placement: Placement
    user: str
    interactive: bool
    site_models: tuple[GpuModel, ...]
    names_queues: bool  # the job can name a partition and a QoS
    models: tuple[GpuModel, ...] = ()  # what the submit file would ask for; none means any


class Misfit(NamedTuple):
    field: str
    message: str
    value: Any = None  # for the field, to end this misfit; None if no value would


def held_by(rule: Rule, site_models: tuple[GpuModel, ...]) -> list[GpuModel]:
    return [model for name in rule.models for model in matching(name, site_models)]


def closed_to(rule: Rule, request: Request) -> str:
    """Why the rule is not for this kind of job or this user, whatever its size."""
    if rule.jobs == ("cpu" if request.resources.gpus.wanted else "gpu"):
        return "has no GPUs" if rule.jobs == "cpu" else "is only for GPU jobs"
    if rule.interactive not in (None, request.interactive):
        return "is only for interactive sessions" if rule.interactive else "is only for batch jobs"
    if rule.users is not None and request.user not in rule.users:
        return f"is only for listed users, and {request.user or 'this user'} is not one"
    if rule.accounts and request.placement.account.lower() not in map(str.lower, rule.accounts):
        return f"is only for account {' or '.join(rule.accounts)}"
    return ""


def misfits(rule: Rule, request: Request) -> list[Misfit]:
    """The limits that the job breaks, at most one for each field. Each message follows the rule's name."""
    found: dict[str, Misfit] = {}
    for check in (_time, _gpus, _cpus, _memory):
        for misfit in check(rule, request):
            found.setdefault(misfit.field, misfit)
    return list(found.values())


def _time(rule: Rule, request: Request) -> Iterator[Misfit]:
    time = request.resources.time
    if rule.max_time and time and time > rule.max_time:
        yield Misfit(TIME, f"allows at most {rule.max_time}, not {time}", rule.max_time)
    if rule.longer_than and (time or 0) <= rule.longer_than:
        yield Misfit(TIME, f"is only for jobs longer than {rule.longer_than}", Duration(rule.longer_than + 60))


def _gpus(rule: Rule, request: Request) -> Iterator[Misfit]:
    gpus, nodes, most = request.resources.gpus.wanted, request.resources.nodes or 1, rule.most_gpus
    if rule.max_nodes and nodes > rule.max_nodes:
        yield Misfit(NODES, f"allows at most {counted(rule.max_nodes, 'node')}, not {nodes}", rule.max_nodes)
    if rule.min_nodes and nodes < rule.min_nodes:
        yield Misfit(NODES, f"needs at least {counted(rule.min_nodes, 'node')}, not {nodes}", rule.min_nodes)
    if request.models and rule.gpu_counts:
        counts = rule.gpu_counts.items()
        most = sum(n for name, n in counts if set(matching(name, request.site_models)) & set(request.models))
    if most is not None and gpus > most:
        kind = f"{request.models[0].name} GPU" if len(request.models) == 1 else "GPU"
        yield Misfit(GPUS, f"has at most {counted(most, kind)} on a node, not {gpus}", most or None)
    if (total := rule.max_total_gpus) is not None and gpus * nodes > total:
        message = f"allows at most {counted(total, 'GPU')} in all, not {gpus * nodes}"
        yield Misfit(GPUS, message, total // nodes) if total >= nodes else Misfit(NODES, message, total or None)


def _by_gpus(table: tuple[int, ...], gpus: int) -> tuple[int | None, str]:
    return (table[gpus - 1], f" with {counted(gpus, 'GPU')}") if 0 < gpus <= len(table) else (None, "")


def _cpus(rule: Rule, request: Request) -> Iterator[Misfit]:
    asked = request.resources
    gpus, nodes, ranks = asked.gpus.wanted, asked.nodes or 1, asked.tasks_per_node or 1
    cpus = (asked.cpus or 1) * ranks
    for (most, scope), over in (
        (_by_gpus(rule.cpus_by_gpus, gpus), 1),
        ((rule.max_cpus, " on a node"), 1),
        ((rule.max_total_cpus, " in all"), nodes),
    ):
        if most and cpus * over > most:
            message = f"allows at most {counted(most, 'CPU')}{scope}, not {cpus * over:,}"
            if most >= ranks * over:
                yield Misfit(CPUS, message, most // (ranks * over))
            elif most >= over:
                yield Misfit("resources.tasks_per_node", message, most // over)
            else:
                yield Misfit(NODES, message, most)
    for least, scope in ((rule.min_cpus, ""), ((rule.min_cpus_per_gpu or 0) * gpus, f" with {counted(gpus, 'GPU')}")):
        if least and cpus < least:
            yield Misfit(CPUS, f"needs at least {counted(least, 'CPU')}{scope}, not {cpus}", -(-least // ranks))


def _memory(rule: Rule, request: Request) -> Iterator[Misfit]:
    asked = request.resources
    if not (memory := asked.memory):
        return
    cpus = (asked.cpus or 1) * (asked.tasks_per_node or 1)
    with_cpus = f" with {counted(cpus, 'CPU')}"
    for most, scope in (
        _by_gpus(rule.memory_by_gpus, asked.gpus.wanted),
        (rule.max_memory, " on a node"),
        ((rule.max_memory_per_cpu or 0) * cpus, with_cpus),
    ):
        if most and memory > most:
            yield Misfit(MEMORY, f"allows at most {Size(most)} of memory{scope}, not {memory}", Size(most))
    for least, scope in (((rule.min_memory_per_cpu or 0) * cpus, with_cpus), (rule.min_memory or 0, "")):
        if memory < least:
            yield Misfit(MEMORY, f"needs at least {Size(least)} of memory{scope}, not {memory}", Size(least))
