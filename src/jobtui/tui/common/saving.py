"""Saving a template under a name, without replacing or hiding another unasked."""

from __future__ import annotations

from jobtui.formats.template import parse_template
from jobtui.services.plan.authoring import unused_questions
from jobtui.store import templates
from jobtui.store.folders import Found, file_name
from jobtui.tui.common.background import in_thread, toast
from jobtui.tui.common.cells import ORIGINS
from jobtui.tui.common.dialogs import Ask
from jobtui.tui.common.page import Page


async def save_as_template(page: Page, suggested: str, text: str) -> str | None:
    """The name that it was saved under."""
    dialog = Ask("Save as a template", f"Its name under {page.cluster.profile.name}:", suggested, check=file_name)
    name = await page.app.push_screen_wait(dialog)
    return name if name and await save_named(page, name, text) else None


async def template_named(page: Page, name: str) -> Found | None:
    return next(
        (file for file in await in_thread(templates.available, page.cluster.profile) if file.name == name), None
    )


async def save_named(page: Page, name: str, text: str) -> bool:
    profile = page.cluster.profile
    is_replacing, other = templates.user_path(profile.name, name).exists(), await template_named(page, name)
    if is_replacing:
        if not await page.confirm("Replace the template?", f"{profile.name} has one named {name}.", accept="Replace"):
            return False
    elif other and other.origin not in ("user", "project"):
        owner = other.library or ORIGINS[other.origin]
        question = f"Yours would be used in place of {name} ({owner}), and you would miss its updates."
        if not await page.confirm("Hide the other template?", question, accept="Hide it"):
            return False
    path = await in_thread(templates.save, profile, name, text, is_replacing)
    template = parse_template(text)
    unused = ", ".join(unused_questions(template))
    notes = [str(path), templates.caution(template.example), unused and f"no field uses the answer to {unused}"]
    toast(page, "\n".join(filter(None, notes)), title="Template saved")
    return True
