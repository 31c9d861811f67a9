"""Looking for the files and folders that answers name, where the job will read them."""

from __future__ import annotations

import os
import posixpath
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jobtui.model.code import Uploaded
from jobtui.model.errors import Problem
from jobtui.model.spec import Spec
from jobtui.model.sweep import PLACEHOLDER
from jobtui.model.template import names_in
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code.uploads import Project
from jobtui.services.plan.answer_checks import question_of
from jobtui.services.plan.compose import Source, Verdict
from jobtui.transport.fresh import look


class _Sought(NamedTuple):
    name: str
    kind: str  # file or folder
    path: str
    step: Spec

    def problem(self, message: str) -> Problem:
        may_be_made = self.step.after and not self.path.startswith("/")
        return Problem(self.name, message, "warning" if may_be_made else "error")


def path_problems(source: Source, verdict: Verdict, cluster: Cluster, may_connect: bool = True) -> list[Problem]:
    """It takes one command at most."""
    problems, on_cluster = list[Problem](), list[tuple[str, _Sought]]()
    upload = next((step.spec.files for step in verdict.steps if step.spec.files.upload), None)
    for sought in _sought(source, verdict):
        path = posixpath.join(sought.step.workdir, sought.path)
        files = sought.step.files if sought.step.files.upload else upload
        if files and not path.startswith(("/", "~")):
            problems += _in_upload(sought, posixpath.normpath(path), Uploaded.of(files), source.origin)
        elif may_connect:
            on_cluster.append((cluster.absolute(path, cluster.base_folder()), sought))
        else:
            problems.append(Problem(sought.name, f"{path} was not looked for; --live asks the cluster", "note"))
    for (path, sought), found in zip(on_cluster, _kinds(cluster, [path for path, _ in on_cluster]), strict=True):
        if fault := _fault(sought.kind, found, f"{path} on {cluster.profile.name}"):
            problems.append(sought.problem(fault))
        else:
            problems += _out_of_reach(sought, path, cluster)
    return list({(each.field, each.message): each for each in problems}.values())


def _sought(source: Source, verdict: Verdict) -> Iterator[_Sought]:
    """One that has only filled a field is checked with that field, unless it is an image."""
    for name in source.answered.questions:
        kind = question_of(source.answered, name).type
        for step in [each.spec for each in verdict.steps] if kind in ("file", "folder") else ():
            is_image = step.container.image == source.answered.answers[name]
            paths = step.sweep[name].values if name in step.sweep else (step.container.image,) * is_image
            if not PLACEHOLDER.search(step.workdir):
                yield from (_Sought(name, str(kind), path, step) for path in paths if path != step.workdir)


def _fault(wanted: str, found: str, place: str) -> str:
    if found == "unreadable":
        return f"you may not read {place}"
    if found == "none":
        return f"there is no {wanted} {place}"
    return f"{place} is a {found}, not a {wanted}" if found != wanted else ""


def _in_upload(sought: _Sought, path: str, choice: Uploaded, origin: Path) -> Iterator[Problem]:
    project = Project(choice, origin)
    here = project.files.get(path, str(project.top) if path == "." else "")
    is_behind_a_link = any(os.path.islink(project.files.get(str(folder), "")) for folder in Path(path).parents)
    if here or is_behind_a_link:
        found = "folder" if os.path.isdir(here) else "file"
        if not (is_behind_a_link or os.path.islink(here)) and (fault := _fault(sought.kind, found, path)):
            yield sought.problem(fault)
    elif os.path.exists(project.top / path):
        yield sought.problem(f"{path} is left out of the upload; give its full path on the cluster")
    else:
        yield sought.problem(f"the upload, {project.top}, has no {sought.kind} {path}")


def _kinds(cluster: Cluster, paths: list[str]) -> list[str]:
    script = """kind() {
      if ! jobtui_exists "$1"; then echo none; elif [ ! -r "$1" ]; then echo unreadable
      elif [ -d "$1" ]; then echo folder; else echo file; fi
    }\n"""
    calls = "".join(f"kind {shlex.quote(path)}\n" for path in paths)
    return look(cluster.transport, script + calls, skips_private=True).text.split() if paths else []


def _out_of_reach(sought: _Sought, path: str, cluster: Cluster) -> Iterator[Problem]:
    """It is on the login node, which need not share its files."""
    profile, step = cluster.profile, sought.step
    if cluster.scheduler.runs_in_sandbox(step):
        if sought.name not in names_in(list(step.files.inputs)) and sought.path != step.container.image:
            message = f"the nodes of {profile.name} may not see {path}; a job brings only what `files.inputs` names"
            yield Problem(sought.name, message, "warning")
    elif profile.compute.home == "absent" and cluster.is_at_home(path):
        advice = f"; keep it in {profile.work_folder}" if profile.work_folder else ""
        yield sought.problem(f"the nodes of {profile.name} cannot see your home{advice}")
