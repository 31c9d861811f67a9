"""The files of tasks that could not put them away themselves: they were killed, or HTCondor stopped them."""

from __future__ import annotations

import shlex

from jobtui.model.group import Group
from jobtui.model.job import Job
from jobtui.model.run import Run, StepRecord
from jobtui.schedulers import runtime
from jobtui.services.cluster.connection import Cluster


def rescuable_steps(run: Run | None) -> set[str]:
    return {step.name for step in run.steps if step.keeping.can_be_rescued} if run else set()


def rescue_held(cluster: Cluster, group: Group, jobs: list[Job]) -> None:
    """It asks the scheduler only where one of them may have left files."""
    if any(rescuable_steps(each.run) for each in group.submissions):
        cluster.scheduler.rescue([job for job in jobs if job.state == "held" and not job.is_packed])


def salvage_script(group: Group) -> str:
    """sh text that puts such files with the run's outputs. It is empty where no task can have left any."""
    return "\n".join(f"({script}\n) || exit" for script in map(_salvage_in, group.submissions) if script)


def _salvage_in(group: Group) -> str:
    calls = []
    for step in group.run.steps if group.run else ():
        if step.keeping.folder == "own" and (indices := _left_alone(group, step)):
            settings = {
                "jobtui_step": step.name if group.run and group.run.is_workflow else "",
                "jobtui_is_sweep": "1" if step.is_sweep else "",
                "jobtui_names_outputs": "1" if step.keeping.names_outputs else "",
            }
            calls.append(" ".join(f"{name}={shlex.quote(value)}" for name, value in settings.items()))
            calls.append(f"jobtui_salvage {' '.join(map(str, indices))} || exit")
    return "\n".join([runtime.folder_functions(shlex.quote(group.folder)), "jobtui_status=1", *calls]) if calls else ""


def _left_alone(group: Group, step: StepRecord) -> list[int]:
    """The tasks that did not complete, and whose folders no job is using or about to use."""
    may_start_again = step.workers or step.retries_memory or (group.run and group.run.is_series)
    in_queue = {job.id for job in group.queued if job.state != "held"}
    if may_start_again and in_queue:
        return []
    stopped = (task for task in group.tasks(step.name) if task.job.state in ("failed", "cancelled", "held"))
    return [task.number for task in stopped if task.job.id not in in_queue]
