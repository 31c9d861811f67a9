"""From a spec to a plan, offline: what the site will do with it, and what is wrong."""

from __future__ import annotations

import getpass
import math
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.formats import yamlfile
from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import Plain, merged, to_plain
from jobtui.model.profile import Profile
from jobtui.model.run import ONLY_STEP, Plan, Step
from jobtui.model.spec import Spec
from jobtui.model.sweep import MAX_TASKS, Tasks, axis_size, expand, task_count
from jobtui.model.units import Size, counted
from jobtui.policy.site import Placing, place
from jobtui.policy.spec import step_order, step_problems, workflow_problems
from jobtui.services import axes
from jobtui.services.cluster import Cluster
from jobtui.store import templates


class Source(NamedTuple):
    """A spec and where it came from."""

    spec: Spec
    origin: Path = Path()  # paths on this machine are relative to it
    document: yamlfile.Document | None = None
    template: str = ""
    notes: tuple[Problem, ...] = ()  # what an import did not carry over


def open_source(name: str, profile: Profile, changes: Mapping[str, Plain] = {}) -> Source:
    """A spec file, another tool's job file, or a template of this profile."""
    from jobtui.formats.importing import format_of, import_file

    path, template = Path(name), ""
    if not os.path.exists(name) and not path.suffix and name.count("/") <= 1 and not name.startswith(("/", ".")):
        path, template = templates.find(profile, name).path, name
    if path.is_file() and format_of(path) != "jobtui":
        imported = import_file(path)
        spec = yamlfile.Document(to_plain(imported.spec), name).read(Spec, changes) if changes else imported.spec
        return Source(spec, path.absolute().parent, notes=imported.notes)
    document = yamlfile.load(path)
    return Source(document.read(Spec, changes), Path() if template else path.absolute().parent, document, template)


class Checked(NamedTuple):
    name: str
    spec: Spec  # with the site's placement, and its axes as rows
    placing: Placing


class Verdict(NamedTuple):
    problems: list[Problem]
    steps: list[Checked]  # in an order that can run; none where a fault prevents counting
    asks_cluster: bool = False  # an axis is known only once the cluster is asked

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.level == "error"]

    @property
    def tasks(self) -> int:
        return sum(task_count(step.spec.sweep) for step in self.steps)

    @property
    def gpu_hours(self) -> float:
        """At most: every task is taken to run for its whole time limit."""
        needs = [(task_count(step.spec.sweep), step.spec.resources) for step in self.steps]
        return sum(count * r.gpus.wanted * (r.nodes or 1) * (r.time or 0) for count, r in needs) / 3600

    @property
    def qos(self) -> str:
        return ",".join(dict.fromkeys(step.placing.qos for step in self.steps if step.placing.qos))

    @property
    def partitions(self) -> list[str]:
        return list(dict.fromkeys(name for step in self.steps for name in step.placing.partitions))

    def summary(self) -> str:
        """Like 3 x 4 = 12 tasks, 144 GPU-hours"""
        if not self.steps:
            return ""
        if self.asks_cluster:
            return "tasks are counted at the review"
        sizes = [f"{axis_size(key, axis):,}" for key, axis in self.steps[0].spec.sweep.items()]
        shape = (
            f"{len(self.steps)} steps, " if len(self.steps) > 1 else f"{' × '.join(sizes)} = " if len(sizes) > 1 else ""
        )
        rounded = math.ceil(self.gpu_hours * 10) / 10
        hours = f", {rounded:,.10g} GPU-hour{'s' * (rounded != 1)}" if rounded else ""
        return f"{shape}{counted(self.tasks, 'task')}{hours}"


def check(source: Source, cluster: Cluster, fetch: axes.Fetch | None = None, interactive: bool = False) -> Verdict:
    """Offline unless `fetch` is given."""
    spec = source.spec
    problems = list(workflow_problems(spec))
    steps: dict[str, Checked] = {}
    if not any(problem.level == "error" for problem in problems):
        for number, resolved in enumerate(spec.resolved_steps()):
            checked, found = _check_step(resolved, source, cluster, fetch, interactive)
            problems += [_within_step(problem, spec, number) for problem in found]
            steps |= {checked.name: checked} if checked else {}
    is_whole = len(steps) == (len(spec.steps) or 1)
    ordered = [steps[name] for name in step_order(spec) or [ONLY_STEP]] if is_whole else []
    asks = not fetch and any(
        axis.files or axis.command for step in spec.resolved_steps() for axis in step.sweep.values()
    )
    verdict = Verdict([], ordered, asks)
    if verdict.tasks > MAX_TASKS:
        problems.append(Problem("steps", f"{verdict.tasks:,} tasks in all; the limit is {MAX_TASKS:,}"))
        verdict = Verdict([], [])
    problems = list({(problem.field, problem.message): problem for problem in problems}.values())
    return verdict._replace(problems=source.document.locate(problems) if source.document else problems)


def _check_step(
    spec: Spec, source: Source, cluster: Cluster, fetch: axes.Fetch | None, interactive: bool
) -> tuple[Checked | None, list[Problem]]:
    profile = cluster.profile
    name, problems = spec.name if source.spec.steps else ONLY_STEP, list[Problem]()
    asked = merged(profile.defaults.resources, spec.resources)
    if asked.exclusive:
        spec = merged(profile.exclusive, spec)
    if asked.preemptible:
        spec = merged(profile.preemptible, spec)
        if profile.preemptible == Spec() and profile.scheduler != "local":
            message = f"{profile.name} does not say how to ask for preemptible capacity; set `preemptible` in it"
            problems.append(Problem("resources.preemptible", message, "warning"))
    spec = merged(profile.defaults, spec)
    if spec.schedule.every and not source.spec.schedule.every:
        problems.append(Problem("schedule.every", "a profile cannot make a job repeat; set it in the spec", "warning"))
    if spec.notify.wanted and profile.mail is False:
        problems.append(Problem("notify.email", f"{profile.name} sends no mail", "warning"))
    if spec.files.upload and not os.path.exists(source.origin / os.path.expanduser(spec.files.upload)):
        problems.append(Problem("files.upload", f"{spec.files.upload} does not exist on this machine"))
    try:
        spec = axes.with_rows(spec, source.origin, fetch)
    except InputError as error:
        return None, problems + error.problems
    problems += [*step_problems(spec, time.time(), needs_command=not interactive), *cluster.scheduler.caveats(spec)]
    placing = place(spec, profile, _user(cluster), interactive)
    if spec.memory_ladder() and not any(problem.level == "error" for problem in placing.problems):
        spec = _with_retries_that_fit(replace(spec, placement=placing.placement), cluster, problems)
    is_countable = not any(problem.level == "error" and problem.field.startswith("sweep") for problem in problems)
    checked = Checked(name, replace(spec, placement=placing.placement), placing)
    return checked if is_countable else None, [*problems, *placing.problems]


def _with_retries_that_fit(spec: Spec, cluster: Cluster, problems: list[Problem]) -> Spec:
    """A retry that asks for more memory than the site has would wait for ever."""
    most = spec.memory_ladder()[-1]
    largest = replace(spec, resources=replace(spec.resources, memory=most))
    refusals = [each for each in place(largest, cluster.profile, _user(cluster)).problems if each.level == "error"]
    if refusals and list(refusals[0].fix) == ["resources.memory"]:
        limit = Size.parse(refusals[0].fix["resources.memory"])
        problems.append(Problem("retry.memory_max", f"retries stop at {limit}: {refusals[0].message}", "note"))
        return replace(spec, retry=replace(spec.retry, memory_max=limit))
    if refusals:
        problems.append(
            Problem("retry.memory_max", f"a retry with {most} may not start: {refusals[0].message}", "warning")
        )
    return spec


def _user(cluster: Cluster) -> str:
    """Without connecting to ask."""
    user, at, _ = cluster.profile.ssh.host.partition("@")
    known = cluster.transport.known_login
    return known.user if known else user if at else getpass.getuser()


def _within_step(problem: Problem, spec: Spec, number: int) -> Problem:
    """A problem belongs to the step if the step sets that field or must; else to the field that it inherits."""
    if not spec.steps:
        return problem
    section = problem.field.partition(".")[0]
    if section not in ("command", "sweep") and section not in to_plain(spec.steps[number]):
        return problem
    prefix = f"steps.{number}."
    return replace(
        problem, field=prefix + problem.field, fix={prefix + key: value for key, value in problem.fix.items()}
    )


def make_plan(
    source: Source, verdict: Verdict, profile: Profile, limit: int = MAX_TASKS, tasks: Mapping[str, Tasks] = {}
) -> Plan:
    """A plan that stands alone. `limit` cuts each sweep short, for a preview; `tasks` replaces it, for a rerun."""
    steps = tuple(
        Step(step.name, step.spec, tasks.get(step.name) or expand(step.spec.sweep, limit), step.placing.gpu_models)
        for step in verdict.steps
    )
    words = [word for word in source.spec.command.split() if not word.startswith(("-", "#")) and "=" not in word]
    script = next((word for word in words[:3] if "." in word.lstrip("./")), "".join(words[:1]))
    guess = "".join(c for c in Path(script).stem if c.isalnum() or c in "-_")[:40]
    name = source.spec.name or source.template.rpartition("/")[2] or guess or "job"
    return Plan(name, profile, source.spec, steps, created=int(time.time()), max_batch=profile.max_batch)


def checked_plan(source: Source, cluster: Cluster, fetch: axes.Fetch | None = None) -> tuple[Plan, Verdict]:
    source = source._replace(spec=axes.with_seeds(source.spec))
    verdict = check(source, cluster, fetch)
    if verdict.errors:
        raise InputError(*verdict.errors)
    return make_plan(source, verdict, cluster.profile), verdict


def check_live(source: Source, cluster: Cluster) -> Verdict:
    """`check` against what the cluster has now, and the scheduler's own dry run."""
    from jobtui.services.discovery import with_discovered

    cluster = with_discovered(cluster)
    verdict = check(source, cluster)
    if verdict.errors:
        return verdict
    answers = cluster.scheduler.dry_run(make_plan(source, verdict, cluster.profile, limit=1))
    return verdict._replace(problems=verdict.problems + answers)
