"""Opening an earlier run in the form, with its paths meaning what they meant."""

from __future__ import annotations

import os
import socket
from pathlib import Path

from msgspec.structs import replace

from jobtui.model.errors import InputError
from jobtui.model.fields import merged
from jobtui.model.group import Group
from jobtui.model.run import Run
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster
from jobtui.services.cluster.withholding import withheld_spec
from jobtui.services.derive.recorded import recorded_spec
from jobtui.services.plan.compose import Source
from jobtui.services.plan.draft import relative_local_paths
from jobtui.tui.common.background import in_thread, in_turn
from jobtui.tui.common.context import Context
from jobtui.tui.common.dialogs import Ask, typed_path


async def edit_as_new(context: Context, group: Group) -> None:
    run = group.run
    if not (run and run.steps):  # it was not composed in jobtui, so the scheduler is asked what it was
        await context.compose_from(Source(await in_turn(context.feed, recorded_spec, context.cluster, group)))
        return
    spec = await in_thread(
        lambda: _in_its_folder(withheld_spec(recorded_spec(context.cluster, group)), run, context.cluster)
    )
    if origin := await _origin_of(context, run, spec):
        await context.compose_from(Source(spec, origin, template=run.template, from_run=run.id, answered=run.answered))


def _in_its_folder(spec: Spec, run: Run, cluster: Cluster) -> Spec:
    """A job that uploads nothing runs where it was submitted from, and jobtui may have been started elsewhere."""
    whole = merged(cluster.profile.defaults, spec)
    uploads = any(step.files.upload for step in whole.resolved_steps())
    if uploads or run.base in ("", cluster.base_folder()):
        return spec

    def anchored(part: Spec, workdir: str) -> Spec:
        return part if workdir.startswith(("/", "~")) else replace(part, workdir=cluster.absolute(workdir, run.base))

    steps = tuple(anchored(step, step.workdir) if step.workdir else step for step in spec.steps)
    return replace(anchored(spec, whole.workdir), steps=steps)


async def _origin_of(context: Context, run: Run, spec: Spec) -> Path | None:
    """The folder that the spec's paths on this machine start from. None if the user was asked, and went back."""
    is_here = bool(run.origin) and os.path.isdir(run.origin)
    if is_here and run.origin_host == socket.gethostname():
        return Path(run.origin)
    paths = relative_local_paths(spec, context.cluster.profile)
    if not paths:
        return Path()
    known = f"It came from {run.origin} on {run.origin_host}." if run.origin else "Its record names no folder."
    question = f"{known} Which folder on this machine do its paths ({', '.join(paths)}) start from?"
    dialog = Ask("Edit as new", question, run.origin if is_here else "", check=_existing_folder, completes_paths=True)
    answer = await context.app.push_screen_wait(dialog)
    return typed_path(answer) if answer else None


def _existing_folder(text: str) -> None:
    if not os.path.isdir(typed_path(text)):
        raise InputError(f"there is no folder {text}")
