"""Adding, removing and renaming a step, each as changes to the draft."""

from __future__ import annotations

from jobtui.model.fields import Plain

_OWN_WORK = ("command", "sweep")  # what a job hands to its first step, and takes back from its only one


def adding(job: Plain) -> dict[str, Plain]:
    """The new step follows the last one. If it is the first, it is the job typed so far."""
    steps = job.get("steps", [])
    name = f"step{len(steps) + 1}"
    if steps:
        return {"steps": [*steps, {"name": name, "after": [steps[-1].get("name", "")]}]}
    work = _work_of(job)
    return {"steps": [{"name": name, **work}]} | dict.fromkeys(work, "")


def removing(steps: list[Plain], position: int) -> dict[str, Plain]:
    """The steps that waited for it wait for its parents. The only step becomes the job again."""
    gone, others = steps[position], [*steps[:position], *steps[position + 1 :]]
    if not others:
        return {"steps": []} | _work_of(gone)
    return {"steps": [_in_place_of(gone, step) for step in others]}


def renaming(steps: list[Plain], position: int, name: str, as_opened: list[Plain]) -> dict[str, Plain]:
    """The other steps are taken as they were when the form opened, since a half-typed name may be another step's."""
    old = as_opened[position].get("name", "")
    renamed = [_with_parent_replaced(step, old, [name]) for step in as_opened]
    renamed = [step | {"after_each": name} if _follows(step, old) else step for step in renamed]
    renamed[position] = steps[position] | {"name": name}
    return {"steps": renamed}


def _follows(step: Plain, name: str) -> bool:
    return bool(name) and step.get("after_each") == name


def _in_place_of(gone: Plain, step: Plain) -> Plain:
    """A follower takes its rows from where the removed step had them."""
    name = gone.get("name", "")
    if not _follows(step, name):
        return _with_parent_replaced(step, name, [*_parents(gone), *filter(None, [gone.get("after_each")])])
    rows = {key: gone[key] for key in ("after_each", "sweep") if key in gone}
    rest = {key: value for key, value in step.items() if key != "after_each"}
    return _with_parent_replaced(rest | rows | {"after": [*_parents(step), name]}, name, _parents(gone))


def _work_of(job: Plain) -> dict[str, Plain]:
    return {key: job[key] for key in _OWN_WORK if key in job}


def _parents(step: Plain) -> list[str]:
    after = step.get("after", [])
    return [name.strip() for name in after.split(",")] if isinstance(after, str) else after


def _with_parent_replaced(step: Plain, old: str, new: list[str]) -> Plain:
    parents = [parent for name in _parents(step) for parent in (new if name == old else [name])]
    return step | {"after": list(dict.fromkeys(parents))}
