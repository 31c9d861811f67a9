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
    has_limits = re.search("limits|safe|all", enforced)
    limits = {name: _limits(name, row) if has_limits else Rule(name) for name, row in every_qos.items()}
    granted = {name for row in own for name in row["QOS"].split(",")}
    usable = [name for name in limits if name in granted or not re.search("qos|all", enforced)]
    default = "normal"
    if own:
        default = own[0]["DefaultQOS"] or (own[0]["QOS"] if own[0]["QOS"] in limits else default)
    rules = [replace(limits[name], default=name == default, only_when_named=name != default) for name in usable]
    if rules and default not in usable:  # something at the site must choose one, by rules that cannot be seen
        rules.append(Rule(default=True))
    rules.sort(key=lambda rule: not rule.default)
    account_limits = [_limits(row["Account"], row) for row in own] if has_limits else []
    return Access(
        accounts=tuple(dict.fromkeys(row["Account"] for row in own)),
        qos=tuple(rules),
        qos_limits=limits,
        account_limits=tuple(rule for rule in account_limits if replace(rule, name="", partitions=()) != Rule()),
        partitions=tuple(dict.fromkeys(row["Partition"] for row in own if row["Partition"])),
        ordinary_qos=tuple(name for name in usable if _is_ordinary(name, default, every_qos)),
        granted_qos=tuple(name for name in usable if name in granted),
        lifting_qos=tuple(name for name in usable if "PartitionTimeLimit" in every_qos[name]["Flags"]),
    )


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
