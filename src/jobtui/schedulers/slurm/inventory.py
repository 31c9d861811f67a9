"""What a Slurm cluster has free now, and a profile from what it says of itself."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, NamedTuple

from msgspec.structs import replace

from jobtui.model.errors import ClusterError, ConnectionLost
from jobtui.model.gpus import GpuModel
from jobtui.model.inventory import Inventory, Node, shapes, take_stock
from jobtui.model.profile import Profile, SlurmSite
from jobtui.model.rules import Rule
from jobtui.model.units import Duration, Size
from jobtui.schedulers.commands import Commands

_COLUMNS = (
    "NodeList",
    "Partition",
    "Time",
    "StateLong",
    "CPUsState",
    "Memory",
    "AllocMem",
    "Gres",
    "GresUsed",
    "Features",
)
_SINFO = ("sinfo", "--noheader", "--Node", "--Format=" + ",".join(f"{column}:0|" for column in _COLUMNS))
_TAKES_JOBS = re.compile(r"(idle|mixed|allocated|completing|planned)[~#%!+-]*")
_GRES_GPU = re.compile(r"(?:gres[:/])?gpu(?::(.*?))??(?::no_consume)?(?:[:=](\d+))?")
_GPU_FEATURE = re.compile(
    r"(?<![a-z0-9])([vpahb][12]00s?|gh200|a[134]0|a\d[05]00|l4|l40s?|t4|k[248]0|p40|[rg]tx.?\d{4}|mi\d{2,3})(?!\d)",
    re.IGNORECASE,
)


class Survey(NamedTuple):
    nodes: list[Node]
    time_limits: dict[str, Duration | None]  # by partition
    by_feature: bool  # the gres has no types, so features name the models


class Access(NamedTuple):
    accounts: tuple[str, ...] = ()  # the default first
    qos: tuple[Rule, ...] = ()  # those that the user may name
    limits: dict[str, Rule] = {}  # of every QoS, since a partition may have one of its own


def inventory(commands: Commands) -> Inventory:
    survey = parse_nodes(commands.run(*_SINFO).text)
    return take_stock(survey.nodes, survey.time_limits)


def discover(commands: Commands) -> Profile:
    config = dict(re.findall(r"^(\w+) *= (.*?) *$", commands.run("scontrol", "show", "config").text, re.MULTILINE))
    survey = parse_nodes(commands.run(*_SINFO).text)
    has_accounting = "slurmdbd" in config.get("AccountingStorageType", "")
    access = _ask_accounting(commands, config) if has_accounting else Access()
    models = tuple(GpuModel(row.name) for row in take_stock(survey.nodes, {}).gpus if row.name)
    return Profile(
        scheduler="slurm",
        scheduler_version=config.get("SLURM_VERSION", ""),
        max_batch=max_batch(config),
        gpu_request=("constraint" if survey.by_feature else "gres") if models else None,
        gpus=models,
        accounts=access.accounts,
        partitions=partition_rules(commands.run("scontrol", "--oneliner", "show", "partition").text, survey, access),
        qos=access.qos,
        slurm=SlurmSite(accounting=has_accounting),
    )


def _ask_accounting(commands: Commands, config: dict[str, str]) -> Access:
    def show(*what: str) -> str:
        return commands.run("sacctmgr", "--noheader", "--parsable2", "show", *what).text

    try:
        user, cluster = commands.run("id", "-un").text.strip(), config.get("ClusterName", "")
        return parse_access(
            show("user", f"name={user}", f"cluster={cluster}", "format=DefaultAccount").strip(),
            show("assoc", f"user={user}", f"cluster={cluster}", "format=Account,QOS,DefaultQOS"),
            show("qos", "format=Name,MaxWall,MaxTRES,MaxTRESPerUser,MaxTRESPerNode,MinTRES"),
            config.get("AccountingStorageEnforce", ""),
        )
    except ConnectionLost:
        raise
    except ClusterError:  # some sites keep sacctmgr from their users
        return Access()


def parse_gpus(gres: str) -> dict[str, int]:
    """GPUs by type; the empty type is for those that have none."""
    counts: Counter[str] = Counter()
    for item in re.sub(r"\([^()]*\)", "", gres).split(","):
        if match := _GRES_GPU.fullmatch(item.strip()):
            counts[match[1] or ""] += int(match[2] or 1)
    return dict(+counts)


def parse_nodes(text: str) -> Survey:
    """sinfo lists a node once for each of its partitions."""
    nodes: dict[str, Node] = {}
    features: dict[str, str] = {}
    time_limits = {}
    for line in filter(str.strip, text.splitlines()):
        cells = [cell.strip() for cell in line.split("|")]
        if len(cells) < len(_COLUMNS) or not re.fullmatch(r"\d+(/\d+){3}", cells[4], re.ASCII):
            raise ClusterError(f"sinfo printed a line that is not a node: {line[:200]!r}")
        name, partition, time, state, cpus, memory, allocated, gres, used, features[cells[0]] = cells[: len(_COLUMNS)]
        partition, is_up = partition.removesuffix("*"), bool(_TAKES_JOBS.fullmatch(state))
        time_limits[partition] = _time(time)
        _, idle, _, total = map(int, cpus.split("/"))
        gpus, size = parse_gpus(gres), _number(memory) or 0
        nodes[name] = Node(
            partitions=(*(nodes[name].partitions if name in nodes else ()), partition),
            cpus_free=idle if is_up else 0,
            cpus=total,
            memory_free=max(size - (_number(allocated) or 0), 0) if is_up else 0,
            memory=size,
            gpus_free=dict(Counter(gpus) - Counter(parse_gpus(used))) if is_up else {},
            gpus=gpus,
        )
    by_feature = not any(model for node in nodes.values() for model in node.gpus)
    named = [_named_by_feature(node, features[name]) if by_feature else node for name, node in nodes.items()]
    return Survey(named, time_limits, by_feature)


def _named_by_feature(node: Node, features: str) -> Node:
    model = next(filter(_GPU_FEATURE.search, features.split(",")), "")
    if not node.gpus:
        return node
    return node._replace(gpus={model: node.gpus[""]}, gpus_free={model: node.gpus_free.get("", 0)})


def _number(text: str) -> int | None:
    return int(match[0]) if (match := re.match(r"[0-9]{1,15}", text)) else None


def _time(text: str) -> Duration | None:
    try:
        return Duration.parse(f"0:{text}" if text.count(":") == 1 else text)
    except ValueError:  # infinite, UNLIMITED, n/a or nothing
        return None


def _least(*limits: Any) -> Any:
    return min((limit for limit in limits if limit is not None), default=None)


def max_batch(config: dict[str, str]) -> int | None:
    tasks = re.search(r"max_array_tasks=(\d+)", config.get("SchedulerParameters", ""))
    most = _least(_number(config.get("MaxArraySize", "")), tasks and int(tasks[1]))
    return None if most is None else max(int(most), 1)


def parse_access(default_account: str, associations: str, qos_table: str, enforced: str) -> Access:
    """`enforced` is AccountingStorageEnforce: a limit or a list of QoS that Slurm does not enforce is no rule."""
    rows = [cells for line in associations.splitlines() if len(cells := line.split("|")) == 3]
    rows.sort(key=lambda row: row[0] != default_account)
    limits = {
        cells[0]: _qos_rule(*cells) if re.search("limits|safe|all", enforced) else Rule(cells[0])
        for line in qos_table.splitlines()
        if len(cells := line.split("|")) == 6
    }
    granted = {name for _, names, _ in rows for name in names.split(",")}
    usable = [name for name in limits if name in granted or not re.search("qos|all", enforced)]
    _, own, default = rows[0] if rows else ("", "", "")
    default = default or (own if own in limits else "normal")
    rules = [replace(limits[name], default=name == default, only_when_named=name != default) for name in usable]
    if rules and default not in usable:  # something at the site must choose one, by rules that cannot be seen
        rules.append(Rule(default=True))
    rules.sort(key=lambda rule: not rule.default)
    return Access(tuple(dict.fromkeys(row[0] for row in rows)), tuple(rules), limits)


def _qos_rule(name: str, wall: str, per_job: str, per_user: str, per_node: str, least: str) -> Rule:
    def most(resource: str, *tres: str) -> Any:
        found = re.findall(rf"(?:^|,){resource}=(\d+)(?=,|$)", ",".join(tres))
        return min(map(int, found), default=None)

    memory = re.findall(r"(?:^|,)mem=([1-9][\d.]*[MGT])", ",".join((per_job, per_user, per_node)))
    return Rule(
        name=name,
        jobs="gpu" if most("gres/gpu", least) else "cpu" if most("gres/gpu", per_job, per_user) == 0 else None,
        max_time=_time(wall),
        max_nodes=most("node", per_job, per_user) or None,
        max_cpus=most("cpu", per_node) or None,
        max_memory=min(map(Size.parse, memory), default=None),
        max_total_cpus=most("cpu", per_job, per_user) or None,
        max_total_gpus=most("gres/gpu", per_job, per_user) or None,
    )


def partition_rules(text: str, survey: Survey, access: Access) -> tuple[Rule, ...]:
    """A rule for each size of node in each partition. `text` is `scontrol --oneliner show partition`."""
    rules = []
    for line in text.splitlines():
        settings = dict(re.findall(r"(\w+)=(\S*)", line))
        name, own = settings.get("PartitionName", ""), access.limits.get(settings.get("QoS", ""), Rule())
        members = [node for node in survey.nodes if name in node.partitions]
        notice, memory = _obstacle(settings, access), _number(settings.get("MaxMemPerNode", ""))
        rules += [
            replace(
                shape,
                name=name,
                default=settings.get("Default") == "YES",
                only_when_named=bool(notice) and settings.get("Default") != "YES",
                notice=notice,
                jobs=shape.jobs or own.jobs,
                max_time=_least(survey.time_limits[name], own.max_time),
                max_nodes=_least(len(members), _number(settings.get("MaxNodes", "")) or None, own.max_nodes),
                max_cpus=_least(shape.max_cpus, _number(settings.get("MaxCPUsPerNode", "")) or None, own.max_cpus),
                max_memory=_least(shape.max_memory, Size(memory) if memory else None, own.max_memory),
                max_total_cpus=own.max_total_cpus,
                max_total_gpus=own.max_total_gpus,
            )
            for shape in shapes(members)
        ]
    return tuple(rules)


def _obstacle(settings: dict[str, str], access: Access) -> str:
    """Why a job with the user's default account and QoS may not start there."""
    name = settings.get("PartitionName")
    if settings.get("State", "UP") != "UP":
        return f"Partition {name} was {settings['State']} when this profile was made"
    qos = next((rule.name for rule in access.qos if rule.default), "")
    for noun, key, usual in (("account", "Accounts", next(iter(access.accounts), "")), ("QoS", "Qos", qos)):
        allowed, denied = settings.get(f"Allow{key}", "ALL"), settings.get(f"Deny{key}", "")
        if allowed != "ALL" and usual not in allowed.split(","):
            return f"Partition {name} needs {noun} {allowed.replace(',', ' or ')}"
        if usual and usual in denied.split(","):
            return f"Partition {name} does not take {noun} {usual}"
    return ""
