"""Adding, updating and removing libraries, and publishing to one. Call each from a `background` method.

One that adds a library returns its name, for the cursor to go to.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from jobtui.model.errors import InputError
from jobtui.model.library import Library, library_name
from jobtui.services.cluster.connection import Cluster
from jobtui.services.libraries import changes, looking, offers, publishing, sources, updating
from jobtui.services.libraries.changes import Change
from jobtui.services.libraries.looking import Finding
from jobtui.services.libraries.updating import Update
from jobtui.store.folders import Found, added_libraries
from jobtui.tui.common.background import in_thread, toast
from jobtui.tui.common.dialogs import Ask
from jobtui.tui.common.page import Page
from jobtui.tui.templates.library_list import LibraryList
from jobtui.tui.templates.reading import Reading

T = TypeVar("T")
PATIENCE = 1  # second
DIFFERENCE_CONTEXT = 4  # lines


async def _waiting(page: Page, words: str, call: Callable[..., T], *arguments: object) -> T:
    """Says what is going on, unless it is soon over."""
    timer = page.set_timer(PATIENCE, lambda: toast(page, words))
    try:
        return await in_thread(call, *arguments)
    finally:
        timer.stop()


async def manage(page: Page, findings: list[Finding]) -> str | None:
    if not (choice := await page.app.push_screen_wait(LibraryList(findings))):
        return None
    if choice.verb == "add" or not choice.library:
        return await add(page)
    if choice.verb == "take":
        return await take(page, choice.library)
    await remove(page, choice.library)
    return None


async def show_difference(page: Page, change: Change, library: Library) -> None:
    summary = f"From your copy to what {library.source} has now:"
    lines = await in_thread(change.lines, DIFFERENCE_CONTEXT)
    if await page.app.push_screen_wait(Reading("Difference", summary, lines, "See the whole update")):
        await take(page, library)


async def add(page: Page) -> str | None:
    profile = page.cluster.profile
    there = f", a folder on the cluster ({profile.name}:/path)" if profile.ssh.host else ""
    question = f"A git URL{there} or a folder on this machine. It holds templates/ and profiles/."
    if not (typed := await page.app.push_screen_wait(Ask("Add a library", question, completes_paths=True))):
        return None
    suggested = sources.suggested_name(await in_thread(sources.typed_source, typed, profile))
    if name := await page.app.push_screen_wait(Ask("Add a library", "What to call it:", suggested, check=library_name)):
        return await take(page, await in_thread(updating.new_library, name, typed, profile))
    return None


async def take(page: Page, library: Library) -> str | None:
    """Reads its source now, and adds or updates it if the user agrees."""
    update = await _waiting(page, f"Reading {library.source}…", updating.prepare, library, page.cluster)
    if update.is_due:
        await agree_to(page, update)
    else:
        await in_thread(updating.keep_way_there, update)
        toast(page, "\n".join([f"{library.name} is up to date.", *update.notes]))
    return library.name if update.is_new else None


async def agree_to(page: Page, update: Update) -> None:
    verb, done = ("Add", "Added") if update.is_new else ("Update", "Updated")
    lines = await in_thread(update.lines)
    if await page.app.push_screen_wait(Reading(update.question, update.summary, lines, verb)):
        await in_thread(updating.install, update)
        has_profiles = update.is_new and updating.names_in(update.files, "profiles")
        hint = " The Cluster screen (4) switches to a profile." if has_profiles else ""
        what = f"It holds {updating.contents(update.files)}" if update.is_new else changes.tally(update.changes)
        toast(page, f"{what}.{hint}", title=f"{done} {update.library.name}")


async def take_all(page: Page) -> None:
    known = await in_thread(looking.known, page.cluster.profile)
    findings = await _waiting(page, "Reading the libraries…", looking.look, known, page.cluster)
    for finding in findings:
        if finding.problem:
            toast(page, str(finding.problem), "error", finding.library.name)
        elif finding.update and finding.is_due:
            await agree_to(page, finding.update)
        elif finding.update:
            await in_thread(updating.keep_way_there, finding.update)
    if not any(finding.problem or finding.is_due for finding in findings):
        toast(page, "The libraries are up to date." if findings else "You have no library; L adds one.")


async def take_named_by(page: Page, profile_name: str) -> None:
    """Those of a profile that has just been imported."""
    cluster = await in_thread(Cluster.named, profile_name, page.navigator.prompter)
    try:
        for clash in await in_thread(offers.name_clashes, cluster.profile):
            toast(page, clash, "warning")
        named = await in_thread(offers.not_added, offers.named_by(cluster.profile))
        for finding in await _waiting(page, "Reading its libraries…", looking.look, named, cluster):
            if finding.update:
                await agree_to(page, finding.update)
            else:
                later = f"{finding.problem}\nThis screen offers it again under {profile_name}."
                toast(page, later, "warning", f"{finding.library.name} was not added")
    finally:
        await in_thread(cluster.close)


async def remove(page: Page, library: Library) -> None:
    if not library.added:
        if await page.confirm(f"Stop offering {library.name}?", f"You can still add {library.source} later."):
            await in_thread(offers.decline, library)
        return
    question = await in_thread(updating.removal_question, library)
    if await page.confirm("Remove the library?", f"{question} Nothing changes at {library.source}.", accept="Remove"):
        await in_thread(updating.remove, library)


async def publish(page: Page, file: Found, findings: list[Finding]) -> None:
    added = await in_thread(added_libraries)
    if not added:
        raise InputError("You have no library to publish to; L adds one.")
    library, *others = [each for each in added if not each.is_site] or added
    if others:
        states = {finding.library.name: finding for finding in findings}
        choices = [states.get(each.name, Finding(each)) for each in added]
        choice = await page.app.push_screen_wait(LibraryList(choices, f"Publish {file.path.stem} to", "Choose"))
        if not (choice and choice.library):
            return
        library = choice.library
    publication = await _waiting(page, f"Reading {library.source}…", publishing.prepare, file, library, page.cluster)
    if publication.changes:
        verb = "Commit and push" if publication.is_git else "Replace" if publication.replaces_other else "Publish"
        summary = f"All who can read {library.source} will get this:"
        lines = await in_thread(publication.lines)
        if not await page.app.push_screen_wait(Reading(publication.question, summary, lines, verb)):
            return
    await _waiting(page, "Publishing…", publishing.send, publication, page.cluster)
    toast(page, publication.outcome, title="Published")
