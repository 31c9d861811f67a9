"""Exporting and importing files. Call each from a `background` method."""

from __future__ import annotations

import os
from pathlib import Path

from jobtui.model.errors import InputError
from jobtui.services.libraries import exporting, offers
from jobtui.services.sites import sharing, template_sharing
from jobtui.store.folders import AlreadyExists, Found, write_shared
from jobtui.tui.common.background import in_thread, toast
from jobtui.tui.common.dialogs import Ask, typed_path
from jobtui.tui.common.page import Page
from jobtui.tui.common.saving import save_as_template
from jobtui.tui.templates import subscribing
from jobtui.tui.templates.reading import Reading


async def export_profile(page: Page) -> None:
    profile = page.cluster.profile
    question = "Write this profile and its templates, without your user name, keys, mail address or secrets, to:"
    if path := await page.ask_where_to_write("Share", question, f"{profile.name.replace('/', '-')}.jobtui.yaml"):
        await in_thread(lambda: write_shared(path, exporting.export_profile(profile)))
        toast(page, f"{path}\nOthers import it with ^o here, or with jobtui profile import.", title="Shared")


async def export_template(page: Page, file: Found) -> None:
    question = f"Write {file.name}, without your user name, mail address or secrets, to:"
    name = file.path.stem + template_sharing.SUFFIX
    if path := await page.ask_where_to_write("Share one template", question, name, ".yaml", ".yml"):
        await in_thread(lambda: write_shared(path, template_sharing.export_template(page.cluster.profile, file)))
        toast(page, f"{path}\nOthers import it with ^o here, or with jobtui template import.", title="Shared")


def _existing(text: str) -> Path:
    if not os.path.isfile(path := typed_path(text)):
        raise InputError(f"there is no file {text}")
    return path


async def import_file(page: Page) -> str | None:
    """The name of the template, if one was saved."""
    question = "A spec, submit file, DAG, sbatch script or other job file, or a shared profile or template:"
    if not (answer := await page.app.push_screen_wait(Ask("Import", question, check=_existing, completes_paths=True))):
        return None
    path = _existing(answer)
    if await in_thread(template_sharing.is_shared_template, path):
        return await _import_template(page, path)
    if await in_thread(sharing.is_bundle, path):
        await _import_profile(page, path)
    else:
        page.navigator.open_file(str(path))
    return None


async def _import_template(page: Page, path: Path) -> str | None:
    shared = await in_thread(template_sharing.read_template, path)
    if not await page.confirm(f"Import the template {shared.name}?", "It holds:", shared.describe(), "Import"):
        return None
    return await save_as_template(page, shared.name, shared.text)


async def _import_profile(page: Page, path: Path) -> None:
    bundle = await in_thread(sharing.read_bundle, path)
    bundle = await in_thread(sharing.with_host_asked, bundle, page.navigator.prompter)
    named = offers.named_by(bundle.profile)
    lines = (await in_thread(bundle.describe)).expandtabs().splitlines()
    if not await page.app.push_screen_wait(Reading(f"Import {bundle.profile.name}?", "It holds:", lines, "Import")):
        return
    try:
        await in_thread(sharing.install_bundle, bundle)
    except AlreadyExists as error:
        if not await page.confirm("Replace what you have?", error.reason, accept="Replace"):
            return
        await in_thread(sharing.install_bundle, bundle, "", True)
    if named:
        await subscribing.take_named_by(page, bundle.profile.name)
    toast(page, f"Switch to {bundle.profile.name} on the Cluster screen (4).", title="Imported")
