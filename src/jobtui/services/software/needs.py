"""What each step of a bound plan needs of the shelf: its software's recipe, and the images to pull."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Callable
from functools import cache

from msgspec.structs import replace

from jobtui.model.errors import InputError, Problem
from jobtui.model.plan import Plan, Step
from jobtui.model.prepared import Recipe, image_file
from jobtui.model.run import Run
from jobtui.model.run_folder import CODE
from jobtui.model.setup_parts import for_installers, installed_folders
from jobtui.model.sweep import PLACEHOLDER, with_values
from jobtui.schedulers.runtime import secrets
from jobtui.services.cluster.connection import Cluster
from jobtui.services.software.recipes import recipe_for
from jobtui.services.software.trees import ClusterTree, Tree

MOST_IMAGES = 50  # of one step
_PULLABLE = re.compile(r"docker://\w[\w.:@-]*(/\w[\w.:@-]*)*")
_FOR_INSTALLERS = re.compile(
    r"(?i)(PIP|UV|CONDA|MAMBA|PIXI|APPTAINER|SINGULARITY|CMAKE|CUDA_HOME|TORCH_CUDA|SSL_CERT|REQUESTS_CA).*"
    r"|(C|CXX|F|LD|CPP)FLAGS|CC|CXX|FC|(LD_LIBRARY_)?PATH|.*_PROXY"
)


def with_needs(plan: Plan, cluster: Cluster, code: Callable[[str], Tree], first: Run | None) -> Plan:
    """`code` gives the files of one of the run's copies of its upload. `first` is the run that it is derived from."""

    @cache
    def recipe(file: str, project: str, setup: str, workdir: str) -> Recipe:
        if not project:
            return recipe_for(file, ClusterTree(cluster.transport, "/"), "", setup, workdir)
        copy = posixpath.basename(project)
        return recipe_for(file, code(copy), f"{CODE}/{copy}", setup, workdir)

    steps = []
    for step in plan.steps:
        if step.spec.software or step.spec.container.image:
            step = replace(step, installer_setup=_installer_setup(plan, step))
        if step.spec.software:
            file, project, workdir = _place_of_software(step, cluster)
            step = replace(step, software=recipe(file, project, step.installer_setup, workdir))
        elif step.project:
            step = replace(step, own_packages=_own_packages(step, first))
        if (images := _images(step)) and cluster.scheduler.pulls_images(step.spec):
            container = replace(step.spec.container, image=f"{plan.folder}/{image_file(step.spec.container.address)}")
            step = replace(step, spec=replace(step.spec, container=container), images=images)
        steps.append(step)
    return replace(plan, steps=tuple(steps), shelf=cluster.shelf())


def _own_packages(step: Step, first: Run | None) -> tuple[str, ...]:
    """A derived run also takes over the environments that the first one's tasks made."""
    texts = [(step.inside_upload or "..", step.spec.setup)]
    for part in (first.spec, *first.spec.get("steps", ())) if first else ():
        workdir = part.get("workdir") or (first and first.spec.get("workdir")) or "."
        texts += [(workdir, part.get(field, "")) for field in ("setup", "command")]
    paths = (posixpath.join(workdir, folder) for workdir, text in texts for folder in installed_folders(text))
    inside = (path for path in map(posixpath.normpath, paths) if not path.startswith(("/", "~", "..")))
    return tuple(dict.fromkeys(inside))


def _installer_setup(plan: Plan, step: Step) -> str:
    exports = [
        f"export {name}={shlex.quote(value)}"
        for name, value in secrets.open_env(step).items()
        if _FOR_INSTALLERS.fullmatch(name) and not PLACEHOLDER.search(value)
    ]
    return "\n".join(filter(None, [*exports, *map(for_installers, (plan.profile.job_setup, step.spec.setup))]))


def _place_of_software(step: Step, cluster: Cluster) -> tuple[str, str, str]:
    """The file, the copy of the upload that has it, if any, and the working folder; both paths from the top."""
    workdir = step.spec.workdir
    if varying := PLACEHOLDER.search(workdir):  # then it starts from the folder that all tasks have in common
        workdir = posixpath.dirname(workdir[: varying.start()])
    file = posixpath.normpath(cluster.absolute(step.spec.software, workdir))
    if step.project and file.startswith(f"{step.project}/"):
        inside = posixpath.relpath(workdir, step.project)
        return posixpath.relpath(file, step.project), step.project, "." if inside.startswith("..") else inside
    if step.project and not step.spec.software.startswith(("/", "~")) and step.inside_upload is not None:
        raise InputError(Problem("software", f"{step.spec.software} is outside the upload"))
    return file.lstrip("/"), "", posixpath.dirname(file).lstrip("/") if step.project else workdir.lstrip("/")


def _images(step: Step) -> tuple[str, ...]:
    """Each address that its tasks have. None if one is no plain Docker address; those are left to Apptainer."""
    address = step.spec.container.address
    if not step.spec.container.is_docker:
        return ()

    def of_task(position: int) -> str:
        values = step.tasks.params(position) | {"index": str(step.tasks.indices[position])}
        return with_values(address, values)

    images = tuple(dict.fromkeys(map(of_task, range(step.count if PLACEHOLDER.search(address) else 1))))
    return images if len(images) <= MOST_IMAGES and all(map(_PULLABLE.fullmatch, images)) else ()
