"""The form's keys for a shell: opening one, and running the command in one."""

from __future__ import annotations

from pathlib import Path

from jobtui.model.fields import to_plain
from jobtui.services.cluster.connection import Cluster
from jobtui.services.inside import shell_job, shells, surroundings
from jobtui.services.inside.attach import terminal_command
from jobtui.services.inside.execution import Wires, execute
from jobtui.services.inside.interactive import prepare_session
from jobtui.services.inside.shells import Note
from jobtui.services.plan import axes
from jobtui.services.plan.compose import Source
from jobtui.services.sites import trial
from jobtui.services.verbs import shell
from jobtui.tui.common.background import in_thread, in_turn, toast
from jobtui.tui.common.context import Context
from jobtui.tui.common.page import Page
from jobtui.tui.common.session import hand_over, lend_terminal, say, status_in_words


def _listed_only(site: Cluster) -> axes.Fetch:
    """A generator is run only after Review has asked."""
    return axes.from_cluster(site, lambda _: False)


async def _prepare(page: Page, source: Source, site: Cluster) -> shell.Opening:
    await in_turn(page.feed, trial.settle, site, lambda _: None)
    return await in_turn(page.feed, shell.prepare, site, source, _listed_only(site))


async def _send(page: Page, opening: shell.Opening) -> Note:
    toast(page, "Asking for a shell…")
    note, _ = await in_turn(page.feed, shell.send, opening)
    page.app.clear_notifications()
    return note


def _say_problems(opening: shell.Opening) -> None:
    for problem in opening.proposal.problems:
        say(f"{problem.level}: {problem}")


async def open_shell(page: Page, source: Source, site: Cluster) -> None:
    context = Context(page.app, page.feed)
    greeting = f"Asking {site.profile.name} for a shell. Exit it to come back to jobtui."
    try:
        opening = await _prepare(page, source, site)
    except shell.OnlyBare as refusal:
        command = await in_thread(prepare_session, site, source)
        hand_over(context, command, f"{refusal.reason}\nSo this is {shell.BARE}.\n{greeting}")
        return
    note = await _send(page, opening)

    def work() -> str:
        _say_problems(opening)
        entrance = shell.entered(site, note, say)
        status = site.transport.interact(terminal_command(entrance))
        shell.leave(entrance, note, status, say)
        return status_in_words(status)

    lend_terminal(context, greeting, work)


async def run_in_shell(page: Page, source: Source, site: Cluster) -> None:
    command = await in_thread(shell.command_of, source, _listed_only(site))
    noted = await in_thread(shells.noted_for, Path(shell.project_of(source, site)), site.profile.name)
    opening = None
    if notes := await in_turn(page.feed, shell_job.still_there, site, noted):
        note = shells.only_one(notes)
    else:
        opening = await _prepare(page, source, site)
        text = (
            f"This project has no shell on {site.profile.name}. One keeps the form's resources, so that the command "
            f"runs again without the queue, until it has been idle for {shells.USUAL_IDLE // 60} minutes."
        )
        if not await page.confirm("Start a shell?", text, accept="Start it"):
            return
        note = await _send(page, opening)

    def work() -> str:
        if opening:
            _say_problems(opening)
        ready = note if note.target else shell.until_ready(site, note, say)
        if warning := surroundings.changed_spec(ready, to_plain(source.spec)):
            say(warning)
        return f"The command ended with status {execute(site, ready, [command], Wires(), say)}"

    lend_terminal(Context(page.app, page.feed), f"\nRunning in {note.id}: {source.spec.command.strip()}", work)
