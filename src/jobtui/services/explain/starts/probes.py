"""What a start estimate asks of a cluster. Answers that cost the scheduler most are kept, also between commands."""

from __future__ import annotations

import contextlib
import hashlib
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import msgspec

from jobtui.model.errors import ClusterError, ConnectionLost, InputError, LoginFailed
from jobtui.model.fields import to_plain
from jobtui.model.inventory import Inventory
from jobtui.model.load import Load
from jobtui.model.plan import Plan
from jobtui.policy.ranking import PastWait, past_waits
from jobtui.schedulers.base import Answer
from jobtui.services.cluster.connection import Cluster
from jobtui.store import settings

T = TypeVar("T")
PROBES_LAST = 300.0  # seconds
NODES_LAST = 10.0  # older figures would disagree with who is seen to hold them
WAITS_LAST = 900.0
KEPT = 86400  # seconds for which an answer is stored, for those who accept an old one
PAST_DAYS, PAST_JOBS, PAST_RUNS = 14, 500, 50


class Scene(NamedTuple):
    """A cluster at one moment."""

    inventory: Inventory
    load: Load
    now: float  # by the cluster's clock


def look_at(cluster: Cluster, inventory: Inventory | None = None) -> Scene:
    inventory = inventory or cluster.scheduler.visible_inventory()
    load = cluster.scheduler.load(inventory) or Load()
    return Scene(inventory, load, time.time() + cluster.transport.login.clock_offset)


def dry_runs(cluster: Cluster, plans: Sequence[Plan], are_free: Sequence[bool], max_age: float) -> list[Answer | None]:
    """None where the scheduler has no dry run. An answer does not outlast its nodes' filling up or emptying."""
    keys = [_key(cluster, plan, is_free) for plan, is_free in zip(plans, are_free, strict=True)]
    kept = _recall(cluster, "dry-runs", dict[str, tuple[float, Answer]]) or {}
    missing = {key: plan for key, plan in zip(keys, plans, strict=True) if key not in kept or _age(kept[key]) > max_age}
    if missing and (answers := cluster.scheduler.probe(list(missing.values()), cluster.base_folder())):
        kept |= {key: (time.time(), answer) for key, answer in zip(missing, answers, strict=True)}
        _remember(cluster, "dry-runs", {key: dated for key, dated in kept.items() if _age(dated) < KEPT})
    return [kept[key][1] if key in kept else None for key in keys]


def waits(cluster: Cluster, max_age: float) -> list[PastWait]:
    """A site that keeps no history, or whose history is down, has none."""
    kept = _recall(cluster, "waits", tuple[float, list[PastWait]])
    if kept and _age(kept) <= max_age * WAITS_LAST / PROBES_LAST:
        return kept[1]
    from jobtui.services.status import history

    try:
        found = past_waits(history.newest(cluster, PAST_DAYS, PAST_JOBS, PAST_RUNS))
    except (ConnectionLost, LoginFailed):
        raise
    except ClusterError:
        return []
    _remember(cluster, "waits", (time.time(), found))
    return found


def _key(cluster: Cluster, plan: Plan, is_free: bool) -> str:
    step = plan.steps[0]
    request = [to_plain(part) for part in (step.spec.resources, step.spec.placement, step.spec.native, step.gpu_models)]
    return hashlib.sha256(msgspec.json.encode([request, is_free, cluster.profile.ssh.host])).hexdigest()[:16]


def _age(dated: tuple[float, object]) -> float:
    return abs(time.time() - dated[0])


def _recall(cluster: Cluster, kind: str, shape: type[T]) -> T | None:
    with contextlib.suppress(msgspec.ValidationError):
        return msgspec.convert(settings.recall(f"{kind}/{cluster.profile.name}"), shape)
    return None


def _remember(cluster: Cluster, kind: str, value: Mapping[str, object] | tuple[object, ...]) -> None:
    with contextlib.suppress(InputError):  # a full disk costs only the next probe
        settings.remember(f"{kind}/{cluster.profile.name}", value)
