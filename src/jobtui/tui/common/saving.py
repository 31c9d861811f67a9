"""Saving a spec as a template."""

from __future__ import annotations

from jobtui.model.spec import Spec
from jobtui.store import templates
from jobtui.store.folders import AlreadyExists, file_name
from jobtui.tui.common.background import in_thread, toast
from jobtui.tui.common.dialogs import Ask
from jobtui.tui.common.page import Page


async def save_as_template(page: Page, suggested: str, spec: Spec) -> str | None:
    """The name that it was saved under."""
    profile = page.cluster.profile
    name = await page.app.push_screen_wait(
        Ask("Save as a template", f"Its name under {profile.name}:", suggested, check=file_name)
    )
    if not name:
        return None
    try:
        path = await in_thread(templates.save, profile, name, spec)
    except AlreadyExists:
        if not await page.confirm("Replace the template?", f"{profile.name} has one named {name}.", accept="Replace"):
            return None
        path = await in_thread(templates.save, profile, name, spec, True)
    toast(page, f"{path}\n{templates.caution(spec)}".strip(), title="Template saved")
    return name
