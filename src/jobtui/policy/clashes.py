"""The features that do not go together: with each other, with a scheduler, or with what a site's nodes may do."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

from jobtui.model.errors import Problem
from jobtui.model.profile import SchedulerName
from jobtui.model.spec import Spec
from jobtui.model.sweep import PLACEHOLDER
from jobtui.policy.site import Site


class Has(Enum):
    """What may be true of a step at a site."""

    SWEEP = auto()
    WORKERS = auto()
    CHECKPOINT = auto()
    REPEATS = auto()
    MEMORY_RETRY = auto()
    STOP_ON_FAILURE = auto()
    SEVERAL_NODES = auto()
    NODES_THAT_MEET = auto()
    SRUN_RANKS = auto()
    NATIVE_ARRAY = auto()
    NATIVE_NO_REQUEUE = auto()
    PARAMETER_IN_NATIVE = auto()
    PARAMETER_IN_INPUTS = auto()
    PARAMETER_IN_WORKDIR = auto()
    SOFTWARE = auto()
    CONTAINER = auto()
    PARAMETER_IN_IMAGE = auto()
    SANDBOX = auto()
    NO_MEMORY_REQUEST = auto()
    NO_SUBMIT_ON_NODES = auto()
    NO_CONTROL_ON_NODES = auto()


class Clash(NamedTuple):
    features: set[Has]
    field: str  # where the refusal is shown
    reason: str  # this and the fix may name the {site} and the count of {workers}
    advice: str = ""
    fix: Mapping[str, str] = {}
    only_on: SchedulerName | None = None


_THROTTLE = "use `throttle`"
_TO_THROTTLE = {"workers": "", "throttle": "{workers}"}
_REMOVE_ONE = "remove one or the other"
_ONCE_A_WORKER = "is set once for a worker, so it cannot differ between packed tasks"
_IS_THE_ARRAY = "a sweep or memory retry is the array"
_CANNOT_SUBMIT = "needs a job to submit another, and the nodes of {site} may not"

# fmt: off
CLASHES = (
    Clash({Has.WORKERS, Has.CHECKPOINT}, "workers",
          "a task that continues from checkpoints needs a job of its own", _THROTTLE, _TO_THROTTLE),
    Clash({Has.WORKERS, Has.REPEATS}, "workers",
          "the tasks of a run that repeats need jobs of their own", _THROTTLE, _TO_THROTTLE),

    Clash({Has.WORKERS, Has.SEVERAL_NODES}, "workers",
          "HTCondor cannot pack tasks that need several nodes", _THROTTLE, _TO_THROTTLE, only_on="htcondor"),
    Clash({Has.WORKERS, Has.MEMORY_RETRY}, "workers",
          "HTCondor cannot give one packed task more memory", "remove retry.memory_multiplier", only_on="htcondor"),
    Clash({Has.WORKERS, Has.PARAMETER_IN_NATIVE}, "native.htcondor",
          _ONCE_A_WORKER, _THROTTLE, only_on="htcondor"),
    Clash({Has.WORKERS, Has.SANDBOX, Has.PARAMETER_IN_INPUTS}, "files.inputs",
          _ONCE_A_WORKER, _THROTTLE),
    Clash({Has.WORKERS, Has.SANDBOX, Has.PARAMETER_IN_WORKDIR}, "workdir",
          _ONCE_A_WORKER, _THROTTLE),
    Clash({Has.WORKERS, Has.SANDBOX, Has.PARAMETER_IN_IMAGE}, "container.image",
          _ONCE_A_WORKER, _THROTTLE),
    Clash({Has.SOFTWARE, Has.CONTAINER}, "software",
          "is installed for the cluster's own system, and would not run in an image", "put the packages in the image"),
    Clash({Has.SEVERAL_NODES, Has.CHECKPOINT}, "checkpoint",
          "HTCondor cannot queue a job on several nodes again", only_on="htcondor"),
    Clash({Has.NODES_THAT_MEET, Has.SANDBOX}, "resources.nodes",
          "the nodes meet through a shared folder, and this pool has none"),
    Clash({Has.SRUN_RANKS}, "mpi.launcher",
          "on HTCondor srun starts the command once per node", "use an MPI launcher", only_on="htcondor"),

    Clash({Has.NATIVE_ARRAY, Has.SWEEP}, "native.slurm.array",
          _IS_THE_ARRAY, _REMOVE_ONE, only_on="slurm"),
    Clash({Has.NATIVE_ARRAY, Has.MEMORY_RETRY}, "native.slurm.array",
          _IS_THE_ARRAY, _REMOVE_ONE, only_on="slurm"),
    Clash({Has.NATIVE_NO_REQUEUE, Has.CHECKPOINT}, "native.slurm.no-requeue",
          "a job that continues must be requeued", _REMOVE_ONE, only_on="slurm"),
    Clash({Has.MEMORY_RETRY, Has.NO_MEMORY_REQUEST}, "retry.memory_multiplier",
          "{site} takes no memory request to multiply"),
    Clash({Has.REPEATS, Has.NO_SUBMIT_ON_NODES}, "schedule.every",
          _CANNOT_SUBMIT, fix={"schedule.every": ""}),
    Clash({Has.MEMORY_RETRY, Has.NO_SUBMIT_ON_NODES}, "retry.memory_multiplier",
          _CANNOT_SUBMIT, fix={"retry.memory_multiplier": ""}),
    Clash({Has.CHECKPOINT, Has.NO_CONTROL_ON_NODES}, "checkpoint",
          "needs a job to requeue itself, and the nodes of {site} may not"),
    Clash({Has.STOP_ON_FAILURE, Has.NO_CONTROL_ON_NODES}, "on_failure",
          "needs a job to cancel others, and the nodes of {site} may not", fix={"on_failure": "block"}),
)
# fmt: on


def clash_problems(spec: Spec, site: Site, in_sandbox: bool) -> Iterator[Problem]:
    values = {"site": site.profile.name, "workers": spec.workers}
    for clash in _among(_features(spec, site, in_sandbox), site):
        message = "; ".join(filter(None, [clash.reason.format_map(values), clash.advice]))
        yield Problem(clash.field, message, fix={field: text.format_map(values) for field, text in clash.fix.items()})


def packing_obstacle(spec: Spec, site: Site) -> str:
    """Why a step's tasks could not be packed, if they could not."""
    features = _features(spec, site, in_sandbox=site.profile.htcondor.shared_filesystem is False) | {Has.WORKERS}
    clash = next((each for each in _among(features, site) if Has.WORKERS in each.features), None)
    if not clash:
        return ""
    return clash.reason if clash.field == "workers" else f"{clash.field} {clash.reason}"


def _among(features: set[Has], site: Site) -> Iterator[Clash]:
    return (each for each in CLASHES if each.features <= features and each.only_on in (None, site.profile.scheduler))


def _features(spec: Spec, site: Site, in_sandbox: bool) -> set[Has]:
    compute, traits = site.profile.compute, site.traits
    has_several_nodes = (spec.resources.nodes or 1) > 1
    is_true = {
        Has.SWEEP: spec.sweep,
        Has.WORKERS: spec.workers and spec.sweep,
        Has.CHECKPOINT: spec.checkpoint.settled(),
        Has.REPEATS: spec.schedule.every,
        Has.MEMORY_RETRY: spec.memory_ladder(),
        Has.STOP_ON_FAILURE: spec.on_failure == "stop",
        Has.SEVERAL_NODES: has_several_nodes,
        Has.NODES_THAT_MEET: has_several_nodes and (spec.mpi.launcher != "srun" or spec.mpi.node_setup),
        Has.SRUN_RANKS: spec.mpi.launcher == "srun" and (spec.resources.tasks_per_node or 1) > 1,
        Has.NATIVE_ARRAY: "array" in spec.native.slurm,
        Has.NATIVE_NO_REQUEUE: "no-requeue" in spec.native.slurm,
        Has.PARAMETER_IN_NATIVE: _has_parameter(spec.native.htcondor.values()),
        Has.PARAMETER_IN_INPUTS: _has_parameter(spec.files.inputs),
        Has.PARAMETER_IN_WORKDIR: _has_parameter([spec.workdir]),
        Has.SOFTWARE: spec.software,
        Has.CONTAINER: spec.container.image,
        Has.PARAMETER_IN_IMAGE: _has_parameter([spec.container.image]),
        Has.SANDBOX: in_sandbox,
        Has.NO_MEMORY_REQUEST: site.profile.directives.get(traits.memory_directive) == "",
        Has.NO_SUBMIT_ON_NODES: traits.helpers_on_nodes and compute.submit is False,
        Has.NO_CONTROL_ON_NODES: traits.helpers_on_nodes and compute.control is False,
    }
    return {feature for feature, value in is_true.items() if value}


def _has_parameter(texts: Iterable[str]) -> bool:
    return any(map(PLACEHOLDER.search, texts))
