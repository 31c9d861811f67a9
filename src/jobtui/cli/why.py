"""The why command."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from jobtui.api.run import Run
from jobtui.cli import common
from jobtui.cli.common import json_option, profile_option, yes_option
from jobtui.cli.ids import code_option, look_at, open_run, step_option, task_option
from jobtui.model.errors import InputError
from jobtui.model.group import Group, Task
from jobtui.model.text import printable
from jobtui.model.units import counted
from jobtui.policy.diagnose import REMEDIES, Diagnosis
from jobtui.services.control import actions
from jobtui.services.explain import why as service
from jobtui.services.status.named_tasks import narrowed

if TYPE_CHECKING:
    from jobtui.services.code.rerun_code import Choice

_KEYS = ("headline", "details", "waiting_helps", "advice", "fix", "remedy")
_WAITING = {True: "Waiting will help.", False: "Waiting will not help.", None: ""}


@click.command()
@click.argument("id")
@profile_option
@task_option
@step_option
@click.option("--fix", is_flag=True, help="Apply the fix: change and release the job, or rerun what failed.")
@code_option
@yes_option
@json_option
def why(
    id: str, profile: str | None, task: str | None, step: str | None, fix: bool, code: Choice | None, yes: bool,
    as_json: bool,
) -> None:  # fmt: skip
    """Say why a job waits, is held or failed, and what would help. It may be a colleague's."""
    if code and not fix:
        raise InputError("--code says which code a fix reruns, so it needs --fix")
    to_fix = open_run(id, profile, exact=True) if fix else None
    cluster, found = (to_fix.cluster, to_fix.selection()) if to_fix else look_at(id, profile)
    found = narrowed(cluster, found, task, step)
    chosen = service.subject(found.group, found.part) if found.part else None
    diagnosis = service.explain(cluster, found.group, chosen)
    if not as_json:
        click.echo(printable(_text(diagnosis, offers_fix=not fix)))
    done = _apply(to_fix, found.group, chosen, diagnosis, code, yes) if to_fix else {}
    if as_json:
        about = chosen or service.subject(found.group)
        job = {"id": about.job.id, "task": about.number, "state": about.job.state, "reason": about.job.reason}
        job |= {"owner": about.job.owner} if about.job.owner else {}
        common.print_json(job | {key: getattr(diagnosis, key) for key in _KEYS} | _outlook(diagnosis) | done)


def _outlook(diagnosis: Diagnosis) -> dict[str, object]:
    standing = diagnosis.standing
    return {
        "ahead": standing and standing.ahead,
        "holders": standing.holdings if standing else [],
        "share": standing.shares if standing else [],
        "hidden": standing.hidden if standing else [],
        "sooner": [place.as_json() for place in diagnosis.sooner],
    }


def _text(diagnosis: Diagnosis, offers_fix: bool) -> str:
    changes = ", ".join(f"{field}={value}" for field, value in diagnosis.fix.items() if not field.startswith("native."))
    offer = ""
    if offers_fix and diagnosis.remedy:
        offer = f"--fix {REMEDIES[diagnosis.remedy]}" + (f" with {changes}" if changes else "")
    details = (f"  {detail}" for detail in diagnosis.details)
    lines = [diagnosis.headline, _WAITING[diagnosis.waiting_helps], *details, diagnosis.advice, offer]
    return "\n".join(filter(None, lines))


def _apply(
    run: Run, group: Group, task: Task | None, diagnosis: Diagnosis, code: Choice | None, yes: bool
) -> dict[str, object]:
    cluster = run.cluster
    if not diagnosis.remedy:
        raise InputError("there is no fix that jobtui can apply")
    if diagnosis.remedy != "rerun":
        if code == "current":
            raise InputError("this fix is no rerun, so the job keeps its code; leave out --code current")
        order = service.repair_order(cluster, group, task, diagnosis)
        common.agree(f"{order.text}\n{order.question}", yes)
        actions.send(cluster, order)
        common.say(f"asked {cluster.profile.name} to {order.verb} {counted(order.jobs, 'job')}")
        return {"fixed": order.jobs}
    from jobtui.cli.rerun import with_answers
    from jobtui.cli.sending import send
    from jobtui.services.derive.changes import in_step
    from jobtui.services.verbs import rerun

    fix = in_step(group, (task or service.subject(group)).step, diagnosis.fix)
    request = rerun.Request("unfinished", [(task.step, task.number)], fix) if task else rerun.Request("failed", (), fix)
    proposal = with_answers(run, request._replace(code=code), asks=not yes)
    tasks, changes = proposal.submission.tasks, "".join(f", {field}={value}" for field, value in fix.items())
    common.agree(f"Rerun {counted(tasks, 'task')}{changes}?", yes)
    sent = send(proposal, rerun.send)
    common.say(f"submitted {counted(tasks, 'task')} as {sent.id}")
    return {"fixed": tasks, "rerun": sent.id}
