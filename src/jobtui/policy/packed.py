"""What became of a packed step's tasks, from what became of its workers and from what they wrote."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from jobtui.model.job import ACTIVE, FINAL, Job
from jobtui.model.packed import PackedTasks, TaskLine
from jobtui.policy.outcome import CLOCK_SKEW, Situation, missing

PACKED = "Packed"  # in place of a scheduler's state


def packed_outcomes(
    group: str, count: int, workers: Sequence[Job], written: PackedTasks, situation: Situation, awaits_helper: bool
) -> list[Job]:
    """A job for each task. `workers` holds the outcome of each, the first being of the latest set, and is not empty.

    `awaits_helper` says that a helper is still to run, which may replace workers that were killed.
    """
    lead = workers[0]
    blank = Job(
        id=f"{group}_[0-{count - 1}]",
        group=group,
        name=lead.name,
        run=lead.run,
        schedd=lead.schedd,
        submitted=lead.submitted,
        native_state=PACKED,
        worker="",
        waiting=((0, count, 1),),
    )
    by_id = {worker.id.removesuffix(worker.suffix): worker for worker in workers}
    untaken = _untaken(blank, workers, situation, awaits_helper)
    tasks = [untaken] * count
    for position, line in written.lines.items():
        if position < count:
            task = _taken(blank.task(position), line, by_id.get(line.worker), untaken.task(position))
            earlier = written.earlier_attempts.get(position, 0)
            tasks[position] = replace(task, attempts=line.attempts + earlier)
    for position in written.cancelled:
        line_of_task = written.lines.get(position)
        has_not_ended = not line_of_task or line_of_task.state not in FINAL
        if position < count and has_not_ended and tasks[position].state != "running":
            tasks[position] = replace(blank.task(position), state="cancelled")
    return tasks


def _untaken(blank: Job, workers: Sequence[Job], situation: Situation, awaits_helper: bool) -> Job:
    """Stands for each task that no worker has."""
    if any(worker.state == "running" for worker in workers):
        return replace(blank, state="pending", reason="waits for a free worker", cause="awaits-worker")
    if waiting := [worker for worker in workers if worker.state in ACTIVE]:
        worker = min(waiting, key=lambda worker: worker.state == "held")
        if worker.cause == "brief-hold":  # its reason is about another task
            return replace(blank, state="pending", reason="waits for a free worker", cause="awaits-worker")
        return replace(_as_worker(blank, worker), worker=worker.id, expected_start=worker.expected_start)
    return _left_over(blank, workers, situation, awaits_helper)


def _left_over(blank: Job, workers: Sequence[Job], situation: Situation, awaits_helper: bool) -> Job:
    """The same, once no worker is in the queue."""
    cancelled = [worker for worker in workers if worker.state == "cancelled"]
    is_called_off = situation.was_cancelled or any(worker.group == workers[0].group for worker in cancelled)
    if awaits_helper and not is_called_off:
        return replace(blank, state="pending", reason="waits for new workers", cause="awaits-worker")
    if any(worker.state == "unknown" for worker in workers) or all(each.state == "completed" for each in workers):
        return missing(blank, situation.is_settled)
    if is_called_off or all(worker.state != "failed" for worker in workers):
        return _as_worker(blank, cancelled[0]) if cancelled else replace(blank, state="cancelled")
    worker = max(workers, key=lambda worker: (worker.state == "failed", bool(worker.cause), worker.exit_code != 1))
    if worker.started is None:
        return replace(_as_worker(blank, worker), worker=worker.id)
    return replace(blank, state="failed", cause="no-worker-left", worker=worker.id, ended=worker.ended)


def _as_worker(task: Job, worker: Job) -> Job:
    return replace(task, state=worker.state, reason=worker.reason, cause=worker.cause, ended=worker.ended)


def _taken(task: Job, line: TaskLine, worker: Job | None, untaken: Job) -> Job:
    task = replace(task, started=line.started, node=line.node, worker=worker.id if worker else line.worker)
    if worker:
        task = replace(task, cpus=worker.cpus, memory=worker.memory, gpus=worker.gpus, gpu_model=worker.gpu_model)
    if line.on_node and not _has_kept_results(worker, line.on_node, untaken):
        is_open = untaken.state in ACTIVE or untaken.cause == "not-found"
        return untaken if is_open else replace(task, state="failed", ended=line.ended, cause="results-lost")
    if line.state in FINAL:
        has_left = (line.state == "completed" and not line.on_node) or bool(worker and _has_exited(worker))
        task = replace(task, has_left_node=has_left)
        return replace(task, state=line.state, ended=line.ended, exit_code=line.exit_code, cause=line.cause)
    if line.state == "running" and _is_still_at_it(worker, line, untaken):
        return replace(task, state="running")
    # Its worker has left it. Another takes it, if any is left.
    if worker and worker.state == "failed" and untaken.state == "cancelled":  # it was waiting for another turn
        return replace(task, state="cancelled", ended=worker.ended)
    if worker and worker.state in ("failed", "cancelled") and untaken.state not in ACTIVE:
        return replace(_as_worker(task, worker), signal=worker.signal)
    return untaken


def _has_kept_results(worker: Job | None, since: int, untaken: Job) -> bool:
    """Whether the worker still has what it held at this time, or has brought it home by ending of its own accord."""
    if worker is None:
        return untaken.state in ACTIVE
    return (worker.state == "running" or _has_exited(worker)) and (worker.started or 0) <= since + CLOCK_SKEW


def _has_exited(worker: Job) -> bool:
    return worker.state in ("completed", "failed") and worker.exit_code in (0, 1) and not worker.cause


def _is_still_at_it(worker: Job | None, line: TaskLine, untaken: Job) -> bool:
    if worker is None:  # it has started since the queue was asked
        return untaken.state in ACTIVE
    return worker.state == "running" and (worker.started or 0) <= line.started + CLOCK_SKEW
