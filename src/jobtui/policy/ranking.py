"""Which other places are worth trying for a job, what it gives up in each, and their order."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.model import measures
from jobtui.model.gpus import UNNAMED, GpuModel, matching
from jobtui.model.group import Group
from jobtui.model.outlook import Place
from jobtui.model.spec import Gpus, Resources
from jobtui.policy.gpu_choice import choose
from jobtui.policy.room import Need
from jobtui.policy.site import Site

ALIKE = 300  # seconds; starts that are no further apart count as the same
HAD_TO_WAIT = 60  # seconds; a shorter wait was only the scheduler's cycle
# What a change costs. Another queue leaves the job as it is; less time or another maker's GPU may ruin it.
OTHER_PARTITION, OTHER_MODEL, LESS_MEMORY, SPECIAL_PARTITION, LESS_TIME, OTHER_MAKER = 1, 2, 4, 8, 16, 32


class PastWait(NamedTuple):
    partition: str
    gpu_model: str  # empty without GPUs
    seconds: int


def other_models(gpus: Gpus, site: Site) -> list[GpuModel]:
    """The site's models that meet all that the job asks of a GPU but its name."""
    if not gpus.wanted:
        return []
    choice = choose(replace(gpus, count=gpus.wanted, models=()), site.profile, site.traits)
    models = () if choice.refusals else choice.models or site.profile.gpus
    return [model for model in models if model.name != UNNAMED]


def model_change(asked: Sequence[GpuModel], other: GpuModel) -> tuple[float, tuple[str, ...]]:
    """Its cost and its cautions. `asked` is empty for a job that takes any model. Only CUDA cards have a capability."""
    if other in asked or not asked:
        return OTHER_PARTITION, ()
    if all(model.capability for model in asked) and other.memory and not other.capability:
        return OTHER_MAKER, ("does not run CUDA",)
    if other.capability and all(model.memory and not model.capability for model in asked):
        return OTHER_MAKER, ("another maker's card",)
    least = min(filter(None, (model.memory for model in asked)), default=None)
    if least and other.memory and other.memory < 0.95 * least:
        caution = f"{other.memory.rounded()} of GPU memory, not {least.rounded()}"
        return LESS_MEMORY + 1 - other.memory / least, (caution,)
    return OTHER_MODEL, ()


def past_waits(groups: Iterable[Group]) -> list[PastWait]:
    """Where the scheduler does not name a run's model, it is the one that the run asked for."""
    waits = []
    for group in groups:
        asked = group.run.section(Resources, "resources").gpus.models if group.run else ()
        for (model, partition), [seconds] in measures.first_waits([group]).items():
            named = asked[0] if model == "GPU" and len(asked) == 1 else model
            waits.append(PastWait(partition, named, seconds))
    return waits


def usual_wait(waits: Sequence[PastWait], need: Need, is_full: bool) -> tuple[int, int] | None:
    """The median wait of like jobs, and their number. One that started at once says nothing of a full place."""

    def is_alike(wait: PastWait) -> bool:
        if (need.partitions and wait.partition not in need.partitions) or bool(wait.gpu_model) != bool(need.gpus):
            return False
        return need.models is None or bool(matching(wait.gpu_model, [*map(GpuModel, need.models)]))

    seconds = [wait.seconds for wait in waits if is_alike(wait) and (wait.seconds >= HAD_TO_WAIT or not is_full)]
    return (int(statistics.median(seconds)), len(seconds)) if seconds else None


def ranked(places: Iterable[Place]) -> list[Place]:
    """The soonest first. Of those that start alike, what is free now leads, and then the smallest change."""
    waiting, order = sorted(places, key=lambda place: place.start or math.inf), list[Place]()
    while waiting:
        first = waiting[0].start or math.inf
        alike = [place for place in waiting if (place.start or math.inf) <= first + ALIKE]
        order += sorted(alike, key=lambda place: (place.basis != "free now", place.cost))
        waiting = waiting[len(alike) :]
    return order


def is_sooner(place: Place, than: Place) -> bool:
    """Estimates of different kinds are not compared: only room that is free now beats any other."""
    if place.start is None or than.basis == "free now":
        return False
    if place.basis == "free now":
        return than.start is None or than.basis == "past waits" or place.start + ALIKE < than.start
    return place.basis == than.basis and place.start + ALIKE < (than.start or 0)
