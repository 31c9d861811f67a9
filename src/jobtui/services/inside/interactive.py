"""An interactive session with a spec's resources."""

from __future__ import annotations

import shlex

from msgspec.structs import replace

from jobtui.model.errors import InputError, Problem
from jobtui.model.run_id import new_run_id
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose
from jobtui.transport.files import create_folder


def prepare_session(cluster: Cluster, source: compose.Source) -> str:
    """The command for `transport.interact`. It runs once."""
    given = source.spec
    if given.steps:
        raise InputError(Problem("steps", "a session is one job, not a workflow"))
    spec = Spec(
        name="shell",  # or History would take it for a run of the job
        workdir=given.workdir,
        env=given.env,
        resources=given.resources,
        placement=given.placement,
        native=given.native,
    )
    source = source._replace(spec=spec)
    verdict = compose.check(source, cluster, interactive=True)
    if verdict.errors:
        raise InputError(*verdict.errors)
    plan = compose.make_plan(source, verdict, cluster.profile)
    step = plan.steps[0]
    workdir = cluster.absolute(step.spec.workdir, cluster.base_folder())
    if cluster.transport.run(f"test -d {shlex.quote(workdir)}").status:
        raise InputError(Problem("workdir", f"there is no folder {workdir} on {cluster.profile.name}"))
    plan = replace(plan, steps=(replace(step, spec=replace(step.spec, workdir=workdir)),))
    return one_time_command(cluster, cluster.scheduler.interactive_script(plan))


def one_time_command(cluster: Cluster, script: str) -> str:
    """A line for any login shell that runs this sh text, from a file that removes itself."""
    folder = cluster.runs.folder(f".{new_run_id('session')}")
    create_folder(cluster.transport, folder, {"session.sh": f"rm -r {shlex.quote(folder)}\n{script}\n"})
    return f"/bin/sh {shlex.quote(folder)}/session.sh"
