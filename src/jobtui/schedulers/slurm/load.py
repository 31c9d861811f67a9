"""Everyone's jobs on a Slurm cluster, its reservations, and the user's share and limits, in one round trip."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jobtui.model.cause import ONLY_ITS_TURN
from jobtui.model.inventory import Inventory, Node
from jobtui.model.load import Closure, Hidden, Holder, Limit, Load, Share, Waiter
from jobtui.schedulers.commands import Commands
from jobtui.schedulers.slurm import hostlist
from jobtui.schedulers.slurm.causes import cause_of
from jobtui.schedulers.slurm.ids import split_id
from jobtui.schedulers.slurm.inventory import parse_gpus, parse_time
from jobtui.schedulers.slurm.parse import FIELD, RECORD, allocation, as_number, as_text

_FIELDS = (
    "JobArrayID UserName State Reason Partition NodeList SchedNodes NumNodes tres-alloc tres-per-node tres-per-job "
    "tres-per-task Feature StartTime EndTime PriorityLong"
)
_FORMAT = f":0{FIELD},".join(_FIELDS.split()) + f":0{RECORD}"
# sacctmgr's columns, and what each one limits. A column of resources has a limit for each that it names.
_ACCOUNT_LIMITS = {
    "MaxJobs": "running jobs",
    "MaxSubmit": "queued jobs",
    "GrpTRES": "{} at once",
    "MaxTRES": "{} for a job",
    "MaxWall": "for a job",
}
_QOS_LIMITS = {
    "MaxJobsPU": "running jobs",
    "MaxSubmitPU": "queued jobs",
    "MaxTRESPU": "{} at once",
    "MaxTRES": "{} for a job",
    "MaxWall": "for a job",
}
_RESOURCES = {"cpu": "CPUs", "mem": "memory", "node": "nodes", "gres/gpu": "GPUs"}


class _Row(NamedTuple):
    """The fields of _FORMAT, in its order."""

    id: str
    user: str
    state: str
    reason: str
    partition: str
    nodes: str
    planned_nodes: str
    node_count: str
    tres: str
    per_node: str
    per_job: str
    per_task: str
    features: str
    start: str
    end: str
    priority: str

    @property
    def group(self) -> str:
        return self.id.partition("_")[0]

    @property
    def asked(self) -> dict[str, int]:
        """The GPUs of its request, by type."""
        return parse_gpus(self.per_node) or parse_gpus(self.per_job) or parse_gpus(self.per_task)


def read_load(commands: Commands, inventory: Inventory, has_accounting: bool) -> Load:
    user = commands.transport.login.user
    table = ["sacctmgr", "--noheader", "--parsable2", "show"]
    questions = [
        ["squeue", "--noheader", "--all", "--states=PENDING,RUNNING", f"--Format={_FORMAT}"],
        ["scontrol", "show", "config"],
        ["scontrol", "--oneliner", "show", "reservation"],
        ["sshare", "--noheader", "--parsable2", "--Users", "--format=Account,FairShare"],
        [*table, "assoc", f"user={user}", f"format=Cluster,Account,QOS,{','.join(_ACCOUNT_LIMITS)}"],
        [*table, "qos", f"format=Name,{','.join(_QOS_LIMITS)}"],
    ]
    answers = commands.attempt_each([commands.line(argv) for argv in questions[: 6 if has_accounting else 3]])
    texts = ["" if answer.status else answer.text for answer in answers] + ["", "", ""]
    config = dict(re.findall(r"^(\w+) *= (.*?) *$", texts[1], re.MULTILINE))
    rows, shares = _rows(answers[0].checked().text), parse_shares(texts[3])
    hidden: dict[Hidden, bool] = {
        "jobs": "jobs" in config.get("PrivateData", "").split(","),
        "nodes": not inventory.nodes,
        "share": not shares,
    }
    return Load(
        holders=tuple(_holders(rows, inventory)),
        waiting=tuple(_waiters(rows, inventory)),
        closures=(*_plans(rows), *parse_reservations(texts[2])),
        shares=shares,
        limits=parse_limits(texts[4], texts[5], config.get("ClusterName", "")),
        hidden=tuple(part for part, is_hidden in hidden.items() if is_hidden),
    )


def _rows(text: str) -> list[_Row]:
    records = (record.lstrip("\n").split(FIELD) for record in text.split(RECORD))
    return [_Row(*map(as_text, cells)) for cells in records if len(cells) == len(_Row._fields)]


def _holders(rows: Sequence[_Row], inventory: Inventory) -> Iterator[Holder]:
    nodes = {node.name: node for node in inventory.nodes}
    types = {model.name: model.scheduler_name for model in inventory.models}
    on_node: dict[str, list[tuple[_Row, int]]] = {}
    for row in rows:
        names = hostlist.expand(row.nodes) if row.state == "RUNNING" else []
        for name in names:
            in_all = allocation(row.tres).gpus or sum(parse_gpus(row.per_job).values())
            each = sum(parse_gpus(row.per_node).values()) or -(-in_all // len(names))
            on_node.setdefault(name, []).append((row, each))
    for name, jobs in on_node.items():
        models = _models_held([row for row, _ in jobs], [count for _, count in jobs], nodes.get(name), types)
        for (row, count), model in zip(jobs, models, strict=True):
            yield Holder(row.user, row.id, name, {model: count} if count else {}, as_number(row.end))


def _models_held(rows: list[_Row], counts: list[int], node: Node | None, types: dict[str, str]) -> list[str]:
    """A job that named no type has the one that is in use and that the others do not account for, if there is one."""
    named = [allocation(row.tres).gpu_model or next(iter(row.asked), "") for row in rows]
    if not node:
        return named
    models = [next((model for model in node.gpus if name and types.get(model) == name), "") for name in named]
    left = Counter(node.gpus) - Counter(node.gpus_free)
    for model, count in zip(models, counts, strict=True):
        left -= Counter({model: count})
    return [model or (next(iter(left)) if len(left) == 1 else "") for model in models]


def _waiters(rows: Sequence[_Row], inventory: Inventory) -> Iterator[Waiter]:
    def turn(row: _Row) -> tuple[int, int]:
        return -(as_number(row.priority) or 0), as_number(row.group) or 0

    for row in sorted(filter(_waits_for_its_turn, rows), key=turn):
        words = {*row.asked, *re.split(r"[^\w.:-]+", row.features)}
        models = tuple(model.name for model in inventory.models if model.scheduler_name in words)
        typed = tuple(model.name for model in inventory.models if model.scheduler_name in row.asked)
        yield Waiter(
            user=row.user,
            group=row.group,
            count=sum(len(range(*span)) for span in split_id(row.id)[2]) or 1,
            partitions=tuple(row.partition.split(",")),
            gpus=sum(row.asked.values()),
            models=typed or models or None,
            native={"constraint": row.features} if row.features else {},
        )


def _waits_for_its_turn(row: _Row) -> bool:
    """A held job has the priority 0."""
    cause = cause_of("pending", row.state, row.reason, None, False)
    return row.state == "PENDING" and bool(as_number(row.priority)) and cause in ONLY_ITS_TURN


def _plans(rows: Sequence[_Row]) -> Iterator[Closure]:
    """Backfill keeps whole nodes for the jobs that it has planned."""
    for row in filter(_waits_for_its_turn, rows):
        if row.planned_nodes and (start := as_number(row.start)):
            yield Closure(tuple(hostlist.expand(row.planned_nodes)), start, as_number(row.end), row.group)


def parse_reservations(text: str) -> list[Closure]:
    """A job that names no reservation cannot use one."""
    found = (dict(re.findall(r"(\w+)=(\S*)", line)) for line in text.splitlines())
    return [
        Closure(tuple(hostlist.expand(as_text(each.get("Nodes", "")))), start, as_number(each.get("EndTime", "")))
        for each in found
        if (start := as_number(each.get("StartTime", "")))
    ]


def parse_shares(text: str) -> tuple[Share, ...]:
    found = re.findall(r"^ *([^|\n]+)\|(\d+\.\d+)$", text, re.MULTILINE)
    return tuple(Share(account, factor=float(factor)) for account, factor in dict(found).items())


def parse_limits(associations: str, qos_table: str, cluster: str) -> tuple[Limit, ...]:
    limits, granted = list[Limit](), set[str]()
    for cells in (line.split("|") for line in associations.splitlines()):
        if len(cells) > 3 and cluster in ("", cells[0]):
            granted.update(cells[2].split(","))
            limits += _limits(f"account {cells[1]}", _ACCOUNT_LIMITS, cells[3:])
    for name, *cells in (line.split("|") for line in qos_table.splitlines()):
        if name in granted:
            limits += _limits(f"QoS {name}", _QOS_LIMITS, cells)
    return tuple(dict.fromkeys(limits))


def _limits(scope: str, columns: dict[str, str], cells: Sequence[str]) -> Iterator[Limit]:
    for what, cell in zip(columns.values(), cells, strict=False):
        if "{}" in what:
            for resource, amount in re.findall(r"([^,=]+)=([^,]+)", cell):
                yield Limit(scope, what.format(_RESOURCES.get(resource, resource.removeprefix("gres/gpu:"))), amount)
        elif cell:
            yield Limit(scope, what, str(parse_time(cell) or cell) if ":" in cell else cell)
