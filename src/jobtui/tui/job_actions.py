"""What the Jobs screen can do to a job, each with its dialog."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from textual.app import ComposeResult

from jobtui.model.errors import InputError
from jobtui.model.fields import edited, field_at, read
from jobtui.model.group import Group
from jobtui.model.job import Action, Job
from jobtui.model.spec import Resources, Spec
from jobtui.model.text import one_line
from jobtui.model.units import counted
from jobtui.services import actions, why
from jobtui.services import rerun as reruns
from jobtui.services.compose import Source
from jobtui.services.fetch import fetch_run
from jobtui.services.monitor import Found
from jobtui.store.folders import AlreadyExists
from jobtui.tui.background import in_thread, toast
from jobtui.tui.dialogs import Ask, Dialog, typed_path
from jobtui.tui.editors import FieldRow, problem_text
from jobtui.tui.page import Page
from jobtui.tui.review import Review

_RAISABLE = ("resources.memory", "resources.time")


async def act(page: Page, action: Action, chosen: Sequence[Job | Group]) -> bool:
    order = await in_thread(actions.order_for, page.cluster, action, chosen)
    return await _carry_out(page, order, ", ".join(dict.fromkeys(one_line(item.name) for item in chosen[:100]))[:200])


async def _carry_out(page: Page, order: actions.Order, names: str) -> bool:
    if not await page.confirm(order.question, names, order.text, order.verb.capitalize()):
        return False
    try:
        await in_thread(actions.carry_out, page.cluster, order)
    finally:
        page.feed.watcher.hurry(fresh=True)
    return True


class Changes(Dialog[dict[str, str]]):
    """A few fields of a spec, to change for a rerun."""

    def __init__(self, title: str, values: dict[str, str]) -> None:
        super().__init__(title, "Review")
        self._values = values

    def body(self) -> ComposeResult:
        for path, value in self._values.items():
            yield FieldRow(path, field_at(Spec, path), value)

    def on_row_edited(self, event: FieldRow.Edited) -> None:
        self._values[event.path] = event.value

    def action_accept(self) -> None:
        try:
            read(Spec, edited(Spec, {}, self._values))
        except InputError as error:
            self.say(problem_text(error.problems[0], with_field=True))
        else:
            self.finish({path: value for path, value in self._values.items() if value})


async def rerun(
    page: Page, group: Group, marked: set[Hashable], with_more: bool, changes: dict[str, str] | None = None
) -> None:
    """The marked tasks, else the failed ones. In a workflow, the changes are for the step that failed."""
    cause = await in_thread(lambda: why.subject(group, [task for task in group.tasks() if task[:2] in marked]))
    if with_more:
        asked = group.run.section(Resources, "resources", cause.step) if group.run else Resources()
        diagnosis = await in_thread(why.explain, page.cluster, group, cause)
        values = {path: str(getattr(asked, path.partition(".")[2]) or "") for path in _RAISABLE}
        name = f"{group.name} {cause.step}" if len(group.steps) > 1 else group.name
        suggested = {path: value for path, value in diagnosis.fix.items() if path in _RAISABLE}
        changes = await page.app.push_screen_wait(Changes(f"Rerun {one_line(name)} with more", values | suggested))
        if changes is None:
            return
    wanted = await in_thread(reruns.named_tasks, group, marked) if marked else reruns.failed_tasks(group)
    submission = await in_thread(
        reruns.rerun, page.cluster, group, wanted, reruns.in_step(group, cause.step, changes or {})
    )
    summary = f"{counted(submission.tasks, 'task')} of {group.count:,}" + "".join(
        f", {k.rpartition('.')[2]} {v}" for k, v in (changes or {}).items()
    )
    summary += f" for step {cause.step}" if changes and len(group.steps) > 1 else ""
    if await page.app.push_screen_wait(Review(submission, summary, verb="Rerun")):
        await page.jobtui.show_run(submission.run.id)


async def fix(page: Page, subject: Found) -> None:
    """It diagnoses afresh: what Why shows may still be about the row before."""
    group, task = subject.group, subject.task
    diagnosis = await in_thread(why.explain, page.cluster, group, task)
    if not diagnosis.remedy:
        raise InputError(f"{diagnosis.headline}\nThere is no fix that jobtui can apply.")
    if diagnosis.remedy == "rerun":
        await rerun(page, group, {task[:2]} if task else set(), False, diagnosis.fix)
    else:
        await _carry_out(
            page, await in_thread(why.repair_order, page.cluster, group, task, diagnosis), diagnosis.advice
        )


async def edit_as_new(page: Page, group: Group) -> None:
    spec = await in_thread(reruns.recorded_spec, page.cluster, group)
    await page.jobtui.compose_from(Source(spec, template=group.run.template if group.run else ""))


async def fetch(page: Page, group: Group) -> str:
    """What was done, in words."""
    answer = await page.app.push_screen_wait(
        Ask("Download", "Put its outputs and logs in this folder:", f"./{group.id}", check=typed_path)
    )
    if not answer:
        return ""
    folder = typed_path(answer)
    toast(page, f"Downloading to {folder}…")
    try:
        files = await in_thread(fetch_run, page.cluster, group, folder, False)
    except AlreadyExists as error:
        if not await page.confirm("Replace files?", str(error).partition(";")[0], accept="Replace"):
            return ""
        files = await in_thread(fetch_run, page.cluster, group, folder, True)
    return f"Downloaded {counted(len(files), 'file')} to {folder}"
