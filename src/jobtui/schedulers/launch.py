"""The command lines that start ranks and containers."""

from __future__ import annotations

import re
import shlex

from jobtui.model.gpus import GpuModel, matching
from jobtui.model.plan import Plan, Step
from jobtui.model.prepared import IMAGE_NAME
from jobtui.model.spec import Spec
from jobtui.schedulers.placeholders import as_word, variables_for

MPI_LAUNCHERS = ("openmpi", "mpich", "intelmpi", "mvapich")
# These two would bind each rank to one core, however many the job has.
UNBOUND = {"openmpi": "--bind-to none", "mvapich": "-genv MV2_ENABLE_AFFINITY 0 -genv MVP_ENABLE_AFFINITY 0"}
_AMD = re.compile(r"(?<![a-z0-9])(mi[ _-]?\d{2,3}|amd|radeon|instinct)", re.IGNORECASE)


def ranks_per_node(spec: Spec) -> int:
    """torchrun starts a rank for each GPU unless it is told otherwise."""
    usual = spec.resources.gpus.wanted if spec.mpi.launcher == "torchrun" else 1
    return spec.resources.tasks_per_node or usual or 1


def mpirun(spec: Spec, on_one_node: bool = False) -> str:
    """The launcher and its layout options. Each of these finds a Slurm allocation's hosts by itself."""
    ranks = (spec.resources.nodes or 1) * ranks_per_node(spec)
    per_node = ranks if on_one_node else ranks_per_node(spec)
    layouts = {"openmpi": f"--map-by ppr:{per_node}:node", "intelmpi": f"-perhost {per_node}"}
    layout = layouts.get(spec.mpi.launcher or "", f"-ppn {per_node}")
    is_placed = re.search(r"bind-to|cpu-(set|list)|rankfile|:pe=|AFFINITY", spec.mpi.options, re.IGNORECASE)
    unbound = "" if is_placed else UNBOUND.get(spec.mpi.launcher or "", "")
    return " ".join(filter(None, [f"mpirun -np {ranks}", layout, unbound, spec.mpi.options]))


def container_line(plan: Plan, step: Step, in_sandbox: bool = False) -> str:
    """It runs "$@" in the image. The script is run again there, so its folder is mounted."""
    container, variables = step.spec.container, variables_for(step.tasks.names)
    if plan.profile.compute.container == "shifter":  # it has the site's file systems and GPUs by itself
        volumes = [f"--volume={as_word(mount, variables, path=True)}" for mount in container.mounts]
        image = as_word(container.address.replace("docker://", "docker:", 1), variables)
        return " ".join(filter(None, ["shifter", f"--image={image}", *volumes, container.options, '"$@"']))
    program = "singularity" if plan.profile.compute.container == "singularity" else "apptainer"
    words = [program, "exec", _gpu_option(plan, step), container.options, '--bind "$jobtui_folder"']
    words += [f"--bind {as_word(mount, variables, path=True)}" for mount in container.mounts]
    words += [f"--bind {shlex.quote(plan.shelf)}"] if step.spec.files.data and plan.shelf and not in_sandbox else []
    is_brought = step.images and in_sandbox
    image = f'"$jobtui_folder/{IMAGE_NAME}"' if is_brought else as_word(container.address, variables, path=True)
    return " ".join(filter(None, [*words, image, '"$@"']))


def _gpu_option(plan: Plan, step: Step) -> str:
    gpus, listed = step.spec.resources.gpus, plan.profile.gpus
    if not gpus.wanted:
        return ""
    named = [model for name in gpus.models for model in matching(name, listed) or [GpuModel(name)]]
    possible = step.gpu_models or named or listed
    is_amd = [any(map(_AMD.search, (model.name, *model.aliases))) for model in possible]
    if not any(is_amd):
        return "--nv"
    return "--rocm" if all(is_amd) else '"$(if [ -e /dev/kfd ]; then echo --rocm; else echo --nv; fi)"'
