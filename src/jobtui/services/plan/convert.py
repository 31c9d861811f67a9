"""Writing a spec for another tool, as files that need nothing of jobtui."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.model.errors import InputError, Problem
from jobtui.model.plan import Plan
from jobtui.model.sweep import PLACEHOLDER
from jobtui.policy.secret_variables import with_all_secrets_named
from jobtui.schedulers import THIS_MACHINE
from jobtui.schedulers.placeholders import as_word, in_shell_text, variables_for
from jobtui.schedulers.runtime import secrets
from jobtui.schedulers.runtime.notice import URL_FILE
from jobtui.schedulers.shell import or_exit
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import axes, compose


class Exported(NamedTuple):
    files: dict[str, str]  # by name, the main one first
    notes: tuple[Problem, ...]


def plain_profile(target: str) -> str:
    """The shipped profile that adds no site's settings."""
    return THIS_MACHINE if target == "cwl" else target


def export(source: compose.Source, target: str, cluster: Cluster, fetch: axes.Fetch | None = None) -> Exported:
    if target != "cwl" and cluster.profile.scheduler != target:
        raise InputError(f"the profile {cluster.profile.name} is not for {target}; leave it out, or choose another")
    return _as_cwl(source, fetch) if target == "cwl" else render(source, cluster, fetch)


def render(source: compose.Source, cluster: Cluster, fetch: axes.Fetch | None = None) -> Exported:
    plan, verdict = compose.checked_plan(source, cluster, fetch)
    return Exported(cluster.scheduler.render(plan), (*source.notes, *verdict.problems, *_not_included(plan)))


def _not_included(plan: Plan) -> Iterator[Problem]:
    if uploads := ", ".join(sorted({step.spec.files.upload for step in plan.steps} - {""})):
        yield Problem(
            "files.upload", f"these files do not hold {uploads}; submit them from a folder that does", "warning"
        )
    if data := ", ".join(sorted({source for step in plan.steps for source in step.spec.files.data})):
        yield Problem("files.data", f"only a submit by jobtui sends {data}", "warning")
    for step in (step for step in plan.steps if step.spec.secrets):
        lines = " and ".join(f"{name}='VALUE'" for name in step.spec.secrets)
        message = f"are left out; put {lines} in a private file {secrets.file_of(step)} beside these, a line each"
        yield Problem("secrets", message, "warning")
    if plan.notify.url:
        message = f'is secret, so it is left out; put url = "ADDRESS" in a private file {URL_FILE} beside these'
        yield Problem("notify.url", message, "warning")


def _as_cwl(source: compose.Source, fetch: axes.Fetch | None) -> Exported:
    import time

    from jobtui.formats.cwl import export as cwl
    from jobtui.model.sweep import expand, task_count
    from jobtui.policy.spec import step_problems

    if source.spec.steps:
        raise InputError(Problem("steps", "a CWL tool is one command; export a spec without steps"))
    passed_over: list[Problem] = []
    spec = axes.with_rows(source.spec, source.origin, fetch, passed_over)
    if errors := [problem for problem in step_problems(spec, time.time()) if problem.level == "error"]:
        raise InputError(*(source.document.locate(errors) if source.document else errors))
    spec = with_all_secrets_named(spec)
    spec = replace(spec, env={name: value for name, value in spec.env.items() if name not in spec.secrets})
    first = expand(spec.sweep, 1)
    variables = variables_for(first.names)
    setup, command, cleanup = (in_shell_text(text, variables) for text in (spec.setup, spec.command, spec.cleanup))
    lines = [
        f"export {name}={as_word(value, variables)}" for name, value in spec.env.items() if not cwl.is_plain(value)
    ]
    lines += [cleanup and f"trap {shlex.quote(f'({cleanup}{chr(10)})')} EXIT", setup and or_exit(f"{{\n{setup}\n}}")]
    script = "\n".join([*filter(None, lines), f"(\n{command}\n)" if cleanup else command])
    uses_index = "JOBTUI_INDEX" in script or any("index" in PLACEHOLDER.findall(o.path) for o in spec.files.outputs)
    parameters = first.params(0) | ({"index": "0"} if uses_index else {})
    notes = [*source.notes, *passed_over, *cwl.losses(spec)]
    if task_count(spec.sweep) > 1:
        notes.append(
            Problem("sweep", "the tool runs one task; its inputs default to the first task's values", "warning")
        )
    return Exported({"job.cwl": cwl.tool(spec, script, parameters, variables)}, tuple(notes))
