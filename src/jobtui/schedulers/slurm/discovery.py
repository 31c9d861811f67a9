"""A profile from what a Slurm cluster says of itself. A query that the site denies only leaves its part out."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from msgspec.structs import replace

from jobtui.model.errors import ClusterError, ConnectionLost, LoginFailed
from jobtui.model.inventory import shapes
from jobtui.model.profile import Profile, SlurmSite
from jobtui.model.rules import Rule
from jobtui.model.units import Size
from jobtui.schedulers.commands import Commands
from jobtui.schedulers.slurm.accounts import ASSOCIATION_COLUMNS, QOS_COLUMNS, Access, parse_access
from jobtui.schedulers.slurm.inventory import (
    Survey,
    gpu_models,
    leading_number,
    models_by_partition,
    parse_time,
    survey_nodes,
)


class Report(NamedTuple):
    profile: Profile
    survey: Survey
    access: Access
    denials: list[str]  # the site's words


def discover(commands: Commands) -> Profile:
    return read_cluster(commands).profile


def read_cluster(commands: Commands) -> Report:
    denials: list[str] = []

    def ask(*argv: str) -> str:
        try:
            return commands.run(*argv).text
        except (ConnectionLost, LoginFailed):
            raise
        except ClusterError as error:
            denials.append(f"{argv[0]}: {error}")
            return ""

    def table(*what: str) -> str:
        return ask("sacctmgr", "--noheader", "--parsable2", "show", *what)

    config = dict(re.findall(r"^(\w+) *= (.*?) *$", ask("scontrol", "show", "config"), re.MULTILINE))
    has_accounting = "slurmdbd" in config.get("AccountingStorageType", "") if config else None
    access = Access()
    if has_accounting is not False:
        user = commands.transport.login.user
        here = [f"cluster={config['ClusterName']}"] if "ClusterName" in config else []
        access = parse_access(
            default_account=table("user", f"name={user}", *here, "format=DefaultAccount").strip(),
            associations=table("assoc", f"user={user}", *here, f"format={ASSOCIATION_COLUMNS}"),
            qos_table=table("qos", f"format={QOS_COLUMNS}"),
            enforced=config.get("AccountingStorageEnforce", ""),
        )
    try:
        survey = survey_nodes(commands)
    except (ConnectionLost, LoginFailed):
        raise
    except ClusterError as error:
        denials.append(f"sinfo: {error}")
        survey = Survey([], {}, by_feature=False)
    profile = Profile(
        scheduler="slurm",
        scheduler_version=config.get("SLURM_VERSION", ""),
        max_batch=max_batch(config),
        accounts=access.accounts,
        partitions=partition_rules(ask("scontrol", "--oneliner", "show", "partition"), survey, access),
        qos=access.qos,
        limits=access.account_limits,
        guessed=("partitions", "qos"),
        slurm=SlurmSite(accounting=has_accounting),
    )
    return Report(_with_gpus(profile, survey), survey, access, list(dict.fromkeys(denials)))


def _with_gpus(profile: Profile, survey: Survey) -> Profile:
    if models := gpu_models(survey):
        guessed = (*profile.guessed, "gpus") if survey.by_feature else profile.guessed
        return replace(profile, gpus=models, gpu_request="constraint" if survey.by_feature else "gres", guessed=guessed)
    if not (models := models_by_partition(survey)):
        return profile
    held = {model.request: model.name for model in models}
    rules = [
        replace(rule, jobs=None, gpus=(held[rule.name],)) if rule.name in held else rule for rule in profile.partitions
    ]
    return replace(
        profile,
        gpus=models,
        gpu_request="partition",
        directives={"gres": ""},
        partitions=tuple(rules),
        guessed=(*profile.guessed, "gpus"),
    )


def _least(*limits: Any) -> Any:
    return min((limit for limit in limits if limit is not None), default=None)


def max_batch(config: dict[str, str]) -> int | None:
    tasks = re.search(r"max_array_tasks=(\d+)", config.get("SchedulerParameters", ""))
    most = _least(leading_number(config.get("MaxArraySize", "")), tasks and int(tasks[1]))
    return None if most is None else max(int(most), 1)


def partition_rules(text: str, survey: Survey, access: Access) -> tuple[Rule, ...]:
    """A rule for each size of node in each partition. `text` is `scontrol --oneliner show partition`."""
    listed = {settings["PartitionName"]: settings for settings in map(_settings, text.splitlines()) if settings}
    rules = []
    for name in listed or survey.time_limits:
        members = [node for node in survey.nodes if name in node.partitions]
        sizes = shapes(members) if survey.nodes else [Rule()]
        limits = _partition_limits(listed.get(name, {"PartitionName": name}), survey, access)
        rules += [
            replace(
                limits,
                jobs=size.jobs or limits.jobs,
                gpus=size.gpus,
                gpu_counts=size.gpu_counts,
                max_nodes=_least(len(members) or None, limits.max_nodes),
                max_cpus=_least(size.max_cpus, limits.max_cpus),
                max_memory=_least(size.max_memory, limits.max_memory),
                max_gpus=_least(size.max_gpus, limits.max_gpus),
            )
            for size in sizes
        ]
    return tuple(rules)


def _settings(line: str) -> dict[str, str]:
    return dict(re.findall(r"(\w+)=(\S*)", line)) if line.startswith("PartitionName=") else {}


def _partition_limits(settings: dict[str, str], survey: Survey, access: Access) -> Rule:
    """Its own, and those of its QoS."""

    def number(key: str) -> int | None:
        return leading_number(settings.get(key, "")) or None

    name, own = settings["PartitionName"], access.qos_limits.get(settings.get("QoS", ""), Rule())
    is_default, notice = settings.get("Default") == "YES", _obstacle(settings, access)
    memory, least_nodes = number("MaxMemPerNode"), max(number("MinNodes") or 1, own.min_nodes or 1)
    times = [survey.time_limits.get(name) or parse_time(settings.get("MaxTime", ""))]
    times += [access.qos_limits[qos].max_time for qos in access.lifting_qos]
    return replace(
        own,
        name=name,
        default=is_default,
        only_when_named=bool(notice) and not is_default,
        notice=notice,
        max_time=_least(max(filter(None, times)) if all(times) else None, own.max_time),
        min_nodes=least_nodes if least_nodes > 1 else None,
        max_nodes=_least(number("MaxNodes"), own.max_nodes),
        max_cpus=_least(number("MaxCPUsPerNode"), own.max_cpus),
        max_memory=_least(Size(memory) if memory else None, own.max_memory),
    )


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
