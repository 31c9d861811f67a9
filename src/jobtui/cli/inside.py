"""The commands that go into a running job."""

from __future__ import annotations

import os
import sys
import time

import click

from jobtui.api.run import Run
from jobtui.cli import common
from jobtui.cli.common import json_option, profile_option
from jobtui.cli.ids import open_run, step_option, task_option
from jobtui.model.errors import ClusterError, InputError, LoginFailed
from jobtui.model.served import Served
from jobtui.services.inside.visit import Visit, running_task
from jobtui.services.status.named_tasks import narrowed

PORT = click.IntRange(1, 65535)
LONGEST_PAUSE = 15  # seconds between looks at a log for an address
wait_option = click.option("--wait", is_flag=True, help="Wait for a job that has not started yet.")


def _visit(run: Run, task: str | None, step: str | None, wait: bool = False) -> Visit:
    found = narrowed(run.cluster, run.selection(), task, step)
    if wait:
        from jobtui.services.status.waiting import until_done

        for later in until_done(run.monitor, run.id, found):
            found = later
            if any(each.job.state == "running" for each in found.tasks()):
                break
    return Visit(run.cluster, found.group, running_task(found))


@click.command()
@click.argument("id")
@click.argument("command", nargs=-1, metavar="[-- COMMAND]")
@profile_option
@task_option
@step_option
@wait_option
def attach(
    id: str, command: tuple[str, ...], profile: str | None, task: str | None, step: str | None, wait: bool
) -> None:
    """Open a shell in a running job, or run a command there, with its folder and environment."""
    from jobtui.services.inside.attach import run_piped, terminal_command

    visit = _visit(open_run(id, profile), task, step, wait)
    if not (os.isatty(0) and os.isatty(1)):
        sys.exit(run_piped(visit, command))
    line = terminal_command(visit, command)
    if not command:
        common.say(f"A shell in {visit.name} on {visit.node}. The job goes on when you exit.")
    sys.exit(visit.cluster.transport.interact(line))


@click.command()
@click.argument("id")
@click.argument("port", type=PORT, required=False)
@profile_option
@task_option
@step_option
@click.option("--local-port", type=PORT, help="The port here; else the same one, or any that is free.")
@click.option("--wait", is_flag=True, help="Wait for the job to start and, without PORT, for its log to give a URL.")
@json_option
def forward(
    id: str, port: int | None, profile: str | None, task: str | None, step: str | None, local_port: int | None,
    wait: bool, as_json: bool,
) -> None:  # fmt: skip
    """Bring a port on a running job's node to this machine, and print its URL.

    Without PORT it takes the latest URL in the job's log. It runs until Ctrl+C, or until the job ends.
    """
    from jobtui.services.inside.forward import Forward, advice

    run = open_run(id, profile)
    visit, served = _what_to_forward(run, task, step, port, wait)
    forwarded = Forward(visit, served, local_port)
    try:
        if as_json:
            common.print_json({"url": forwarded.url, "local_port": forwarded.local_port, "port": served.port})
        else:
            click.echo(forwarded.url)
        for line in [
            *advice(forwarded),
            f"That is port {served.port} on {visit.node}. Ctrl+C ends it, and not the job.",
        ]:
            common.say(line)
        while forwarded.is_open():
            time.sleep(0.5)
    finally:
        forwarded.close()
    _explain_end(run, visit)


def _what_to_forward(
    run: Run, task: str | None, step: str | None, port: int | None, wait: bool
) -> tuple[Visit, Served]:
    from jobtui.services.inside.urls import served_by

    pause = 1.0
    while True:
        visit = _visit(run, task, step, wait)
        logged = served_by(visit.cluster, visit.group, visit.task.job)
        if port:
            return visit, next((served for served in logged if served.port == port), Served(port))
        if logged:
            for other in logged[1:]:
                common.say(f"note: its log also names {other}")
            return visit, logged[0]
        if not wait:
            raise InputError(f"the log of {visit.name} has no URL on its node yet; name a PORT, or add --wait")
        time.sleep(pause)
        pause = min(1.3 * pause, LONGEST_PAUSE)


def _explain_end(run: Run, visit: Visit) -> None:
    """The queue learns of a job's end a moment after its node."""
    for pause in (1, 2, 4):
        time.sleep(pause)
        now = next((task.job for task in run.selection().tasks() if task.key == visit.task.key), None)
        if not now or now.state != "running":
            common.say(f"{visit.name} has stopped running, so the port is closed.")
            return
    raise ClusterError(f"the connection to {visit.name} was lost; it still runs, so forward the port again")


@click.command("ssh-config")
@click.argument("id")
@profile_option
@task_option
@step_option
@wait_option
@click.option("--proxy", is_flag=True, help="Speak SSH on stdin and stdout. The entry's ProxyCommand does this.")
def ssh_config(id: str, profile: str | None, task: str | None, step: str | None, wait: bool, proxy: bool) -> None:
    """Print a Host entry with which ssh, rsync and VS Code reach a running job."""
    from jobtui.services.inside import job_ssh
    from jobtui.services.inside.attach import join_to_stdio

    try:
        visit = _visit(open_run(id, profile), task, step, wait)
    except LoginFailed as error:
        advice = "\nUnder ssh, jobtui cannot ask for a password or a code: run `jobtui login` first" if proxy else ""
        raise LoginFailed(f"{error}{advice}") from None
    name, forwards = visit.cluster.profile.name, not visit.cluster.transport.forbids_forwarding()
    if proxy:
        stream, _, _ = job_ssh.start_sshd(visit, job_ssh.kept_keys(name), forwards)
        join_to_stdio(stream)
        return
    given = common.profile_name(profile)
    click.echo(job_ssh.host_entry(visit, os.path.abspath(given) if given != name and os.path.isfile(given) else given))
    if sys.stdout.isatty():
        common.say("Put this in ~/.ssh/config, above any `Host *`.")
    if not forwards:
        common.say(f"warning: {name} forbids forwarding ports, which VS Code needs. ssh and rsync will work.")
