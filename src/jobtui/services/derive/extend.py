"""Adding points to a sweep. They are submitted as a run of their own, which is shown as a part of the first."""

from __future__ import annotations

import itertools
import re
import shlex
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path

from msgspec.structs import replace

from jobtui.formats.yamlfile import Document
from jobtui.model.errors import InputError, Problem, did_you_mean
from jobtui.model.fields import Plain, to_plain
from jobtui.model.group import Group
from jobtui.model.plan import Plan
from jobtui.model.run import ONLY_STEP, Run
from jobtui.model.run_folder import CLEANED, EXTENSIONS, FETCHED, METRICS, OUTPUTS, TASKS, USAGE
from jobtui.model.spec import Schedule, Spec
from jobtui.model.sweep import MAX_TASKS, Axis, Row, Tasks, axis_fault, expand, names_of, task_count
from jobtui.model.units import counted
from jobtui.policy.shared_paths import shared_path_problems
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code import rerun_code
from jobtui.services.derive.rerun import recorded_spec, without_upload
from jobtui.services.plan import axes, compose
from jobtui.services.plan.fitting import runs_in_place, with_site_defaults
from jobtui.services.status.finding import find_alone
from jobtui.services.submit.submission import Submission
from jobtui.store import move_mark
from jobtui.transport.files import Progress

_MAY_DIFFER = ("resources", "placement", "throttle", "workers", "retry", "notify")  # none of them changes a result
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)


class Extension(Submission):
    """Its logs, outputs and samples go to the first run's folders, where whatever reads that run finds them."""

    def __init__(self, cluster: Cluster, plan: Plan, source: compose.Source, first: Run, listed: bytes) -> None:
        """`listed` is what the first run's list of extensions held when the new tasks were numbered."""
        super().__init__(cluster, plan, source, first, joins=first.id)
        self.first, self._listed = first, listed
        self.run = replace(self.run, extends=first.id, rerun_of="")

    def _create_folder(self, progress: Progress | None) -> None:
        super()._create_folder(progress)
        id, first = self.run.id, self.first.id
        script = f"""cd {shlex.quote(self.plan.folder)} || exit
list=../{first}/{EXTENSIONS}
grep -qs {id} "$list" && exit
[ "$(cat "$list" 2>/dev/null | wc -l)" -eq {len(self._listed.splitlines())} ] || {{ cd .. && rm -rf {id}; exit 3; }}
[ ! -d parcels ] || [ -L parcels ] || cp -R parcels ../{first}/ || exit 1
for name in logs {OUTPUTS} {USAGE} {TASKS} {METRICS} parcels; do
  mkdir -p ../{first}/$name && rm -rf $name && ln -s ../{first}/$name $name || exit 1
done
rm -f ../{first}/{FETCHED}
echo '"{id}"' >>"$list"
"""
        result = self.cluster.transport.run(script)
        if result.status == 3:
            raise InputError(f"{first} has been extended meanwhile, so nothing was submitted; try again")
        result.checked()


def extend(cluster: Cluster, id: str, changes: Mapping[str, Plain], fetch: axes.Fetch | None = None) -> Extension:
    """Each changed axis is crossed with the values that the other parameters have had. It asks the scheduler."""
    listed = cluster.runs.read(id, EXTENSIONS)
    group = find_alone(cluster, id).group
    run = extensible(group)
    if cluster.runs.read(run.id, CLEANED):
        raise InputError(f"{run.id} was cleaned, so its files are gone; submit its spec again, or edit it as a new job")
    if not any(job.started for job in group.jobs()):
        move_mark.refuse_more_tasks(cluster.runs, run.id)
    known = cluster.runs.tasks(run, ONLY_STEP)
    spec = recorded_spec(cluster, group, _settings_among(changes))
    wanted = _crossed(_changed_axes(spec, changes, known, fetch), known)
    rows = _new_among(wanted, known)
    if not rows:
        raise InputError(f"{run.id} has {'that point' if len(wanted) == 1 else 'all of those points'} already")
    start = max(known.indices) + 1
    tasks = Tasks(known.names, list(range(start, start + len(rows))), rows)
    spec = replace(spec, sweep={",".join(known.names): Axis(rows=tuple(rows))}, schedule=Schedule())
    _refuse_shared_paths(cluster, spec, run, Tasks(known.names, known.indices + tasks.indices, known.rows + rows))
    source = compose.Source(without_upload(spec), Path(run.origin), has_upload=run.has_upload, tasks={ONLY_STEP: tasks})
    verdict = compose.check(source, cluster)
    if verdict.errors:
        raise InputError(*verdict.errors)
    plan = compose.make_plan(source, verdict, cluster.profile)
    extension = Extension(cluster, replace(plan, name=run.name, spec=spec), source, run, listed)
    if repeats := len(wanted) - len(rows):
        extension.notes.append(Problem("sweep", f"left out {counted(repeats, 'point')} that it has already", "note"))
    code = rerun_code.for_rerun(cluster, run, run.code.uploads if run.code else {}, None)
    kept = f"your folder has changed, but the new points run the same code as the rest of {run.id}"
    if warning := kept if code.change else code.warning:
        extension.notes.append(Problem("code", warning, "warning"))
    return extension


def _refuse_shared_paths(cluster: Cluster, spec: Spec, run: Run, tasks: Tasks) -> None:
    """Between the old tasks and the new ones too."""
    whole = replace(
        with_site_defaults(spec, cluster.profile), sweep={",".join(tasks.names): Axis(rows=tuple(tasks.rows))}
    )
    if problems := list(shared_path_problems(whole, runs_in_place(whole, cluster, run.has_upload))):
        raise InputError(*problems)


def extensible(group: Group) -> Run:
    run = group.run
    if not run or not run.steps:
        raise InputError(f"{group.id} was not composed in jobtui, so its parameters are not known")
    if run.is_workflow or run.is_series:
        kind = "is a workflow" if run.is_workflow else "repeats"
        raise InputError(f"{group.id} {kind}, and only a plain sweep can be extended; edit it as a new job")
    if not run.steps[0].is_sweep:
        raise InputError(f"{group.id} is not a sweep; edit it as a new job")
    if run.rerun_of or run.extends:
        raise InputError(f"{group.id} has only some of a sweep's tasks; extend {run.first_run or run.rerun_of}")
    return run


def _settings_among(changes: Mapping[str, Plain]) -> dict[str, Plain]:
    settings = {field: value for field, value in changes.items() if not field.startswith("sweep.")}
    if len(settings) == len(changes):
        raise InputError("say which points to add, in a field that starts with sweep., like sweep.lr=[0.3,0.5]")
    if other := next((field for field in settings if field.partition(".")[0] not in _MAY_DIFFER), None):
        raise InputError(f"{other} must stay as it is for the tasks to compare; {', '.join(_MAY_DIFFER)} may change")
    return settings


def _changed_axes(spec: Spec, changes: Mapping[str, Plain], known: Tasks, fetch: axes.Fetch | None) -> Tasks:
    """The points that those axes span."""
    sweep = _edited_axes(spec, changes)
    _check_axes(sweep, can_fetch=bool(fetch))
    sweep = axes.with_rows(replace(spec, sweep=sweep), Path(), fetch).sweep
    _check_names([name for key in sweep for name in names_of(key)], known)
    _check_size(task_count(sweep))
    return expand(sweep)


def _edited_axes(spec: Spec, changes: Mapping[str, Plain]) -> Mapping[str, Axis]:
    """Only those that the changes name, with the changes made."""
    edits = {field: _as_list(field, value) for field, value in changes.items() if field.startswith("sweep.")}
    keys = list(dict.fromkeys(field.split(".")[1] for field in edits))
    # A random axis keeps its seed when only its count is raised, so that its first draws are known ones.
    amended = {key: to_plain(spec)["sweep"][key] for key in keys if key in spec.sweep and f"sweep.{key}" not in edits}
    sweep = axes.with_seeds(Document({"sweep": amended}).read(Spec, edits)).sweep
    if empty := next((key for key in keys if key not in sweep), None):  # else it would stand for all its old values
        raise InputError(Problem(f"sweep.{empty}", "give at least one value"))
    return sweep


def _check_axes(sweep: Mapping[str, Axis], can_fetch: bool) -> None:
    for key, axis in sweep.items():
        if fault := axis_fault(key, axis):
            raise InputError(Problem(f"sweep.{key}", fault))
        if (axis.files or axis.command) and not can_fetch:
            raise InputError(Problem(f"sweep.{key}", "give the values themselves, or use `jobtui extend`"))


def _check_names(names: list[str], known: Tasks) -> None:
    for name in names:
        if name not in known.names:
            hint = did_you_mean(name, known.names) or f"; it has {', '.join(known.names)}"
            raise InputError(f"the sweep has no parameter {name}{hint}")
        if names.count(name) > 1:
            raise InputError(f"two axes set {name}")


def _as_list(field: str, value: Plain) -> Plain:
    """`0.3, 0.5` needs no brackets here."""
    is_list = field.count(".") == 1 and isinstance(value, str) and "," in value and "," not in field
    return [word.strip() for word in str(value).split(",") if word.strip()] if is_list else value


def _crossed(given: Tasks, known: Tasks) -> list[Row]:
    others = [place for place, name in enumerate(known.names) if name not in given.names]
    rests = dict.fromkeys(tuple(row[place] for place in others) for row in known.rows)
    _check_size(len(known.rows) + len(given.rows) * len(rests))
    names = [*given.names, *(known.names[place] for place in others)]
    order = [names.index(name) for name in known.names]
    points = (values + rest for values, rest in itertools.product(given.rows, rests))
    return [tuple(point[place] for place in order) for point in points]


def _check_size(tasks: int) -> None:
    if tasks > MAX_TASKS:
        raise InputError(f"that makes {tasks:,} tasks; the limit is {MAX_TASKS:,}")


def _new_among(wanted: list[Row], known: Tasks) -> list[Row]:
    seen, new = set(map(_point, known.rows)), []
    for row in wanted:
        if (point := _point(row)) not in seen:
            seen.add(point)
            new.append(row)
    return new


def _point(row: Row) -> tuple[object, ...]:
    """1e-3 and 0.001 are one value."""
    return tuple(Decimal(value) if _NUMBER.fullmatch(value) else value for value in row)
