"""What can be done with a draft, each with its dialog."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from jobtui.formats import yamlfile
from jobtui.model.errors import Problem
from jobtui.model.fields import edited
from jobtui.model.profile import Profile
from jobtui.model.run import Run
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code.repository_offer import RepositoryOffer
from jobtui.services.plan import axes
from jobtui.services.plan.compose import Source
from jobtui.services.sites import profile_fixes, trial
from jobtui.services.sites.discovery import with_discovered
from jobtui.services.sites.profile_fixes import Refusal
from jobtui.services.verbs import submit
from jobtui.tui.common.background import in_turn, toast
from jobtui.tui.common.cells import short_path
from jobtui.tui.common.context import Context
from jobtui.tui.common.dialogs import Dialog
from jobtui.tui.common.editors import problem_text
from jobtui.tui.common.page import Page
from jobtui.tui.common.review import Review
from jobtui_widgets.toned import content


class NotesDialog(Dialog[None]):
    AUTO_FOCUS = "VerticalScroll"

    def __init__(self, title: str, notes: Sequence[Problem]) -> None:
        super().__init__(title, accept="")
        self._notes = notes

    def body(self) -> ComposeResult:
        short = [replace(note, where=note.where.rpartition("/")[2]) for note in self._notes[:500]]
        yield VerticalScroll(
            Static(content([pair for note in short for pair in (*problem_text(note, True), ("\n", ""))][:-1]))
        )


def show_notes(page: Page, title: str, notes: Sequence[Problem]) -> None:
    page.app.push_screen(NotesDialog(title, notes))


async def agrees_to_send(page: Page, offer: RepositoryOffer, missed_file: str) -> bool:
    text = (
        f"The job names {missed_file}, which is on this machine and not on its way to {offer.profile.name}. "
        f"Send {short_path(offer.top)} with the job, without what git ignores?"
    )
    return await page.confirm("Send your code?", text, accept="Send it")


async def review(context: Context, source: Source, site: Cluster) -> Run | Refusal | None:
    """The run, if the user submitted it. What only the cluster can find wrong is an InputError."""
    if site.profile.compute.trial:
        await in_turn(context.feed, trial.settle, context.cluster, lambda _: None)
        site = await in_turn(context.feed, with_discovered, context.cluster)
        context.feed.site.expire()
    for command in dict.fromkeys(axis.command for step in source.spec.resolved_steps() for axis in step.sweep.values()):
        question = f"The sweep's values come from this command, which runs on {site.profile.name} now:"
        if command and not await context.confirm("Run the generator?", question, command, "Run"):
            return None
    proposal = await in_turn(context.feed, submit.prepare, site, source, axes.from_cluster(site, lambda _: True))
    dialog = Review(context.feed, proposal, submit.send)
    if await context.app.push_screen_wait(dialog):
        return proposal.submission.run
    return Refusal(source.spec, dialog.refusal) if dialog.refusal else None


async def offer_to_keep(page: Page, refusals: Sequence[Refusal], accepted: Spec) -> None:
    """What mended a refused job can go into the profile."""
    mends = await in_turn(page.feed, profile_fixes.lasting_mends, refusals, accepted, page.cluster)
    if not mends.changes:
        return
    shown = yamlfile.dump_plain(edited(Profile, {}, mends.changes))
    name = page.cluster.profile.name
    text = f"The job was submitted. If this is what the site asked for, the profile {name} can set it for every job."
    if "directives" in mends.changes:
        text += " An empty directive is left out of every job."
    if await page.confirm("Keep the change in the profile?", text, shown, "Keep it"):
        path = await in_turn(page.feed, profile_fixes.keep, mends, page.cluster)
        await _renew_site(page)
        toast(page, short_path(path), title="Kept in the profile")


async def _renew_site(page: Page) -> None:
    """The next job must be checked against the changed profile, however soon it comes."""
    page.feed.site.expire()
    page.feed.site.current()
    await in_turn(page.feed, lambda: None)  # queries are answered in order
