"""From the form's draft to a saved template."""

from __future__ import annotations

from contextlib import suppress

from jobtui.formats.template import parse_template
from jobtui.model.answered import Answered
from jobtui.model.errors import InputError
from jobtui.model.profile import Profile
from jobtui.services.plan import answering, authoring
from jobtui.services.plan.compose import Source
from jobtui.services.plan.opening import Opened, open_template
from jobtui.store import templates
from jobtui.tui.common.background import in_thread
from jobtui.tui.common.page import Page
from jobtui.tui.common.saving import save_named, template_named
from jobtui.tui.compose.save_dialog import SaveDialog


async def save_form(page: Page, source: Source) -> tuple[str, Answered] | None:
    """The name that it was saved under, and how the form now stands to that template."""
    cluster = page.cluster
    base = await in_thread(_base_of, source, cluster.profile)
    asked, description = (base.template.questions, base.template.description) if base else ({}, "")
    offered = await in_thread(authoring.candidates, source.spec, source.origin, asked)
    dialog = SaveDialog(cluster.profile.name, await _free_name(page, source, base), description, offered, list(asked))
    if not (saving := await page.app.push_screen_wait(dialog)):
        return None
    chosen = authoring.with_columns(saving.chosen, offered)
    given = source.answered.answers
    text = await in_thread(authoring.text_of_form, source.spec, saving.description, chosen, base, given, cluster)
    if not await save_named(page, saving.name, text):
        return None
    path = templates.user_path(cluster.profile.name, saving.name)
    if base:
        await in_thread(authoring.carry_tables, base.template, path)
    saved = Opened(parse_template(text, str(path)), saving.name)
    return saving.name, await in_thread(answering.answered_by, saved, source.spec, given, cluster)


def _base_of(source: Source, profile: Profile) -> Opened | None:
    """The template or spec that the form came from, if it can be read and is as it was then."""
    with suppress(InputError):
        if source.template:
            template = templates.load(templates.find(profile, source.template))
            return Opened(template, source.template) if template.revision == source.answered.revision else None
        if source.file:
            return open_template(source.file, profile)
    return None


async def _free_name(page: Page, source: Source, base: Opened | None) -> str:
    """Enter must not hide someone else's template, or undo what has changed in one since the form was filled."""
    name = source.template.rpartition("/")[2] or source.spec.name
    other = await template_named(page, name)
    is_taken = other and (other.origin not in ("user", "project") or (source.template and not base))
    return f"my-{name}" if is_taken else name
