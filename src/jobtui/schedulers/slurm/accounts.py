"""The user's accounts and QoS, and the limits on them, from what sacctmgr prints."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from msgspec.structs import replace

from jobtui.model.rules import Rule
from jobtui.model.units import Size
from jobtui.schedulers.slurm.inventory import leading_number, parse_time

ASSOCIATION_COLUMNS = "Account,QOS,DefaultQOS,Partition,MaxWall,MaxTRES,MaxTRESPerNode,GrpTRES,MaxSubmit,GrpSubmit"
QOS_COLUMNS = (
    "Name,MaxWall,MaxTRES,MaxTRESPU,MaxTRESPerNode,MinTRES,MaxTRESPA,GrpTRES,MaxSubmitPU,MaxSubmitPA,GrpSubmit,"
    "UsageFactor,Preempt,Flags"
)
Association = dict[str, str]


class Access(NamedTuple):
    accounts: tuple[str, ...] = ()  # the default first
    qos: tuple[Rule, ...] = ()  # those that the user may name
    qos_limits: dict[str, Rule] = {}  # of every QoS, since a partition may have one of its own
    account_limits: tuple[Rule, ...] = ()
    partitions: tuple[str, ...] = ()  # those that the user's associations name
    ordinary_qos: tuple[str, ...] = ()  # those that cost no more than the default, and that no other preempts
    lifting_qos: tuple[str, ...] = ()  # those whose time limit takes the place of a partition's
    granted_qos: tuple[str, ...] = ()  # those in the user's associations, whether or not Slurm insists on it


def parse_access(default_account: str, associations: str, qos_table: str, enforced: str) -> Access:
    """`enforced` is AccountingStorageEnforce: a limit or a list of QoS that Slurm does not enforce is no rule."""
    own = sorted(_rows(associations, ASSOCIATION_COLUMNS), key=lambda row: row["Account"] != default_account)
    every_qos = {row["Name"]: row for row in _rows(qos_table, QOS_COLUMNS)}
    enforces_limits, enforces_qos = re.search("limits|safe|all", enforced), re.search("qos|all", enforced)
    limits = {name: _limits(name, row) if enforces_limits else Rule(name) for name, row in every_qos.items()}
    granted = {name for row in own for name in row["QOS"].split(",")}
    usable = [name for name in every_qos if name in granted or not enforces_qos]
    default = _default_qos(own, every_qos)
    return Access(
        accounts=_distinct("Account", own),
        qos=_qos_rules(usable, default, limits),
        qos_limits=limits,
        account_limits=_account_limits(own) if enforces_limits else (),
        partitions=tuple(filter(None, _distinct("Partition", own))),
        ordinary_qos=tuple(name for name in usable if _is_ordinary(name, default, every_qos)),
        granted_qos=tuple(name for name in usable if name in granted),
        lifting_qos=tuple(name for name in usable if "PartitionTimeLimit" in every_qos[name]["Flags"]),
    )


def _default_qos(own: list[Association], every_qos: dict[str, Association]) -> str:
    """That of the first association: the one that it calls its default, or else its only one."""
    if not own:
        return "normal"
    stated, granted = own[0]["DefaultQOS"], own[0]["QOS"]
    return stated or (granted if granted in every_qos else "normal")


def _qos_rules(usable: list[str], default: str, limits: dict[str, Rule]) -> tuple[Rule, ...]:
    """The default comes first."""
    others = [replace(limits[name], only_when_named=True) for name in usable if name != default]
    if default in usable:
        return replace(limits[default], default=True), *others
    if others:  # something at the site must choose one, by rules that cannot be seen
        return Rule(default=True), *others
    return ()


def _account_limits(own: list[Association]) -> tuple[Rule, ...]:
    """Of the associations that limit anything."""
    rules = (_limits(row["Account"], row) for row in own)
    return tuple(rule for rule in rules if replace(rule, name="", partitions=()) != Rule())


def _distinct(column: str, rows: list[Association]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(row[column] for row in rows))


def _rows(text: str, columns: str) -> list[Association]:
    names = columns.split(",")
    lines = [line.split("|") for line in text.splitlines() if "|" in line]
    return [dict.fromkeys(names, "") | dict(zip(names, cells, strict=False)) for cells in lines]


def _is_ordinary(name: str, default: str, every_qos: dict[str, Association]) -> bool:
    def cost(qos: str) -> float:
        return float(re.sub(r"[^\d.]", "", every_qos.get(qos, {}).get("UsageFactor", "")) or 1)

    is_preempted = any(name in row["Preempt"].split(",") for row in every_qos.values())
    return cost(name) <= cost(default) and not is_preempted


def _limits(name: str, row: Association) -> Rule:
    """What a user or a group may have at once is also the most that one job can."""
    in_all = ",".join(row.get(column, "") for column in ("MaxTRES", "MaxTRESPU", "MaxTRESPA", "GrpTRES"))
    per_node, least = row["MaxTRESPerNode"], row.get("MinTRES", "")
    memory = re.findall(r"(?:^|,)mem=([1-9][\d.]*[MGT])", f"{in_all},{per_node}")
    queued = [leading_number(text) for column, text in row.items() if "Submit" in column]
    jobs: Any = "gpu" if _amount("gres/gpu", least) else "cpu" if _amount("gres/gpu", in_all) == 0 else None
    return Rule(
        name=name,
        jobs=jobs,
        partitions=(row["Partition"],) if row.get("Partition") else (),
        max_time=parse_time(row["MaxWall"]),
        min_nodes=_amount("node", least) or None,
        max_nodes=_amount("node", in_all) or None,
        max_cpus=_amount("cpu", per_node) or None,
        max_memory=min(map(Size.parse, memory), default=None),
        max_gpus=_amount("gres/gpu", per_node) or None,
        max_total_cpus=_amount("cpu", in_all) or None,
        max_total_gpus=_amount("gres/gpu", in_all) or None,
        max_queued=min(filter(None, queued), default=None),
    )


def _amount(resource: str, tres: str) -> int | None:
    """The least, where several are given."""
    return min(map(int, re.findall(rf"(?:^|,){resource}=(\d+)(?=,|$)", tres)), default=None)
