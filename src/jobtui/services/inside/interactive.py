"""The scheduler's own interactive job, for a site that takes no shell as a batch job or lets nobody into one."""

from __future__ import annotations

import shlex

from msgspec.structs import replace

from jobtui.model.errors import InputError, Problem
from jobtui.model.spec import Spec
from jobtui.schedulers.runtime.secrets import open_env, unsetting
from jobtui.services.cluster.connection import Cluster
from jobtui.services.inside.attach import one_time_command
from jobtui.services.plan import compose


def prepare_session(cluster: Cluster, source: compose.Source) -> str:
    """The command for `transport.interact`. It runs once."""
    given = source.spec
    if given.steps:
        raise InputError(Problem("steps", "a session is one job, not a workflow"))
    spec = Spec(
        name="shell",  # or History would take it for a run of the job
        workdir=given.workdir,
        env=given.env,
        secrets=given.secrets,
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
    plan = replace(plan, steps=(replace(step, spec=replace(step.spec, workdir=workdir, env=open_env(step))),))
    # Its variables go on a command line or into a job ad.
    warning = f"warning: this session goes without the secrets {', '.join(step.spec.secrets)}"
    opening = f"{unsetting(plan)}\necho {shlex.quote(warning)} >&2\n" if step.spec.secrets else ""
    return one_time_command(cluster, opening + cluster.scheduler.interactive_script(plan))
