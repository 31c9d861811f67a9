"""From a spec to a plan, offline: what the site will do with it, and what is wrong."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.formats.yamlfile import Document
from jobtui.model.answered import Answer, Answered
from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import Plain, to_plain
from jobtui.model.plan import Crew, Plan, Step
from jobtui.model.profile import Profile
from jobtui.model.run import ONLY_STEP
from jobtui.model.spec import Spec
from jobtui.model.sweep import MAX_TASKS, Tasks, axis_size, expand, task_count
from jobtui.model.units import counted, hours_of
from jobtui.policy.packing import Demand, pack
from jobtui.policy.secret_variables import with_all_secrets_named
from jobtui.policy.shared_paths import overwritten_by_answers, shared_between_steps
from jobtui.policy.site import Placing
from jobtui.policy.spec import size_problems, step_order, workflow_problems
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import axes
from jobtui.services.plan.answer_checks import answer_problems
from jobtui.services.plan.answering import answer
from jobtui.services.plan.fitting import Fitted, builder_spec, fit, helper_spec, runs_in_place, with_site_defaults
from jobtui.services.plan.opening import Opened, open_template


class Source(NamedTuple):
    """A spec and where it came from."""

    spec: Spec
    origin: Path = Path()  # paths on this machine are relative to it
    document: Document | None = None
    template: str = ""
    notes: tuple[Problem, ...] = ()  # what an import did not carry over
    file: str = ""  # the one that it was read from
    from_run: str = ""  # the run that it was edited from, whose code the user may expect
    has_upload: bool = False  # it comes from a run, so the spec need not name it
    tasks: Mapping[str, Tasks] = {}  # likewise: by step, the tasks that its sweeps spell out, with their numbers
    answered: Answered = Answered()


def open_source(
    name: str, cluster: Cluster, changes: Mapping[str, Plain] = {}, answers: Mapping[str, Answer] = {}
) -> Source:
    """A spec file, another tool's job file, a template of this profile, or - for a spec on stdin."""
    return source_of(open_template(name, cluster.profile, changes), cluster, changes, answers)


def source_of(
    opened: Opened, cluster: Cluster, changes: Mapping[str, Plain] = {}, answers: Mapping[str, Answer] = {}
) -> Source:
    """`changes` are those that it was opened with."""
    template = opened.template
    document = Document(template.body, template.source, template.lines) if template.lines else None
    answered = Answered(template.revision if opened.name else "")
    source = Source(
        template.example, opened.origin, document, opened.name, opened.notes, opened.file, answered=answered
    )
    if not (template.questions or answers):
        return source
    outcome = answer(opened, answers, cluster, changes)
    if errors := [problem for problem in outcome.problems if problem.level == "error"]:
        raise InputError(*errors, *opened.notes)  # the answer may be right for a template that this one hides
    filled = Document(outcome.plain or {"command": ""}, template.source, template.lines)
    return source._replace(spec=filled.read(Spec), notes=(*opened.notes, *outcome.problems), answered=outcome.answered)


class Checked(NamedTuple):
    name: str
    spec: Spec  # with the site's placement, and its axes as rows
    placing: Placing
    crew: Crew | None = None


class Verdict(NamedTuple):
    problems: list[Problem]
    steps: list[Checked]  # in an order that can run; none where a fault prevents counting
    asks_cluster: bool = False  # an axis is known only once the cluster is asked
    helper: Spec = Spec()
    builder: Spec = Spec()

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.level == "error"]

    @property
    def tasks(self) -> int:
        return sum(task_count(step.spec.sweep) for step in self.steps)

    @property
    def gpu_hours(self) -> float:
        """At most: every task is taken to run for its whole time limit."""
        return round(sum(task_count(step.spec.sweep) * step.spec.resources.gpu_hours for step in self.steps), 9)

    @property
    def cpu_hours(self) -> float:
        return round(sum(task_count(step.spec.sweep) * step.spec.resources.cpu_hours for step in self.steps), 9)

    @property
    def qos(self) -> str:
        return ",".join(dict.fromkeys(step.placing.qos for step in self.steps if step.placing.qos))

    @property
    def partitions(self) -> list[str]:
        return list(dict.fromkeys(name for step in self.steps for name in step.placing.partitions))

    @property
    def places(self) -> tuple[str, ...]:
        named = {"QoS": self.qos, "partition": ", ".join(self.partitions)}
        return tuple(f"{kind} {name}" for kind, name in named.items() if name)

    def summary(self) -> str:
        """Like 3 x 4 = 12 tasks, 144 GPU-hours"""
        hours = f", {hours_of('GPU', self.gpu_hours)}" if self.gpu_hours and not self.asks_cluster else ""
        return self.task_summary() + hours

    def task_summary(self) -> str:
        if not self.steps:
            return ""
        if self.asks_cluster:
            return "tasks are counted at the review"
        counts = (axis_size(key, axis) for key, axis in self.steps[0].spec.sweep.items())
        sizes = [f"{count:,}" for count in counts if count > 1]
        shape = (
            f"{len(self.steps)} steps, " if len(self.steps) > 1 else f"{' × '.join(sizes)} = " if len(sizes) > 1 else ""
        )
        workers = sum(step.crew.workers for step in self.steps if step.crew)
        crews = f" in {counted(workers, 'worker')}" if workers else ""
        return f"{shape}{counted(self.tasks, 'task')}{crews}"


def check(source: Source, cluster: Cluster, fetch: axes.Fetch | None = None, interactive: bool = False) -> Verdict:
    """Offline unless `fetch` is given."""
    spec = source.spec
    problems = [*workflow_problems(spec, source.tasks), *_misplaced_notices(spec)]
    steps: list[Checked] = []
    uploads = (with_site_defaults(step, cluster.profile).files.upload for step in spec.resolved_steps())
    has_upload = source.has_upload or any(uploads)
    if not any(problem.level == "error" for problem in problems):
        steps, found = _fit_steps(spec, lambda step: fit(step, cluster, source.origin, fetch, interactive, has_upload))
        problems += found
    for number, part in enumerate(spec.steps or [spec]):
        problems += [_within_step(each, spec, number) for each in answer_problems(source.answered, part.sweep)]
    asks_cluster = not fetch and any(
        axis.files or axis.command for step in spec.resolved_steps() for axis in step.sweep.values()
    )
    verdict = Verdict([], steps if len(steps) == (len(spec.steps) or 1) else [], asks_cluster)
    if verdict.tasks > MAX_TASKS:
        problems.append(Problem("steps", f"{verdict.tasks:,} tasks in all; the limit is {MAX_TASKS:,}"))
        verdict = Verdict([], [])
    if spec.steps and (too_large := list(size_problems([step.spec for step in verdict.steps], field="steps"))):
        problems += too_large
        verdict = Verdict([], [])
    if verdict.steps:
        verdict = _packed_and_ordered(verdict, spec, cluster)
        placed = {step.name: (step.spec, runs_in_place(step.spec, cluster, has_upload)) for step in verdict.steps}
        numbers = {step.name: number for number, step in enumerate(spec.steps)}
        problems += [_within_step(problem, spec, numbers[name]) for name, problem in shared_between_steps(placed)]
        for name, (step, is_in_place) in placed.items():
            found = list(overwritten_by_answers(step, source.answered.questions)) if is_in_place else []
            problems += [_within_step(problem, spec, numbers.get(name, 0)) for problem in found]
    problems = list({(each.field, each.message): each for each in [*problems, *verdict.problems]}.values())
    return verdict._replace(problems=[_located(problem, source) for problem in problems])


def _located(problem: Problem, source: Source) -> Problem:
    """A fault in an answer's table is not its template's."""
    if not source.document:
        return problem
    name = problem.field.rpartition("sweep.")[2]
    if name != problem.field and name in source.answered.answers:
        return replace(problem, field=name)
    return source.document.locate([problem])[0]


def _fit_steps(
    spec: Spec, fit_step: Callable[[Spec], tuple[Fitted | None, list[Problem]]]
) -> tuple[list[Checked], list[Problem]]:
    """In the spec's order. A follower takes its parent's rows, so a table or a generator is read only once."""
    resolved = {step.name if spec.steps else ONLY_STEP: step for step in spec.resolved_steps()}
    checked: dict[str, Checked] = {}
    found: dict[str, list[Problem]] = {name: [] for name in resolved}
    for name in step_order(spec) or [ONLY_STEP]:
        step = resolved[name]
        takes_rows = bool(step.after_each and not step.sweep)
        if takes_rows and step.after_each not in checked:
            continue
        fitted, problems = fit_step(replace(step, sweep=checked[step.after_each].spec.sweep) if takes_rows else step)
        found[name] = [each for each in problems if not (takes_rows and each.field.startswith("sweep"))]
        if fitted:
            checked[name] = Checked(name, fitted.spec, fitted.placing)
    problems = [_within_step(each, spec, number) for number, name in enumerate(resolved) for each in found[name]]
    return [checked[name] for name in resolved if name in checked], problems


def _misplaced_notices(spec: Spec) -> list[Problem]:
    message = "only the whole run can tell of its end"
    return [Problem(f"steps.{n}.notify", message) for n, step in enumerate(spec.steps) if step.notify.tells_of_end]


def _packed_and_ordered(verdict: Verdict, spec: Spec, cluster: Cluster) -> Verdict:
    packing = pack([Demand(step.spec, task_count(step.spec.sweep)) for step in verdict.steps], cluster.site)
    steps = {step.name: step._replace(crew=crew) for step, crew in zip(verdict.steps, packing.crews, strict=True)}
    built = next((step.spec for step in verdict.steps if step.spec.software or step.spec.container.image), None)
    return verdict._replace(
        builder=builder_spec(built, cluster) if built else Spec(),
        problems=[_within_step(problem, spec, number) for number, problem in packing.problems],
        steps=[steps[name] for name in step_order(spec) or [ONLY_STEP]],
        helper=helper_spec(verdict.steps[0].spec.placement.account, cluster),
    )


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


def make_plan(source: Source, verdict: Verdict, profile: Profile, limit: int = MAX_TASKS) -> Plan:
    """A plan that stands alone. `limit` cuts each sweep short, for a preview."""
    tasks: dict[str, Tasks] = {}
    for step in verdict.steps:
        given = source.tasks.get(step.name) or tasks.get(step.spec.after_each)
        tasks[step.name] = given or expand(step.spec.sweep, limit)
    steps = tuple(
        Step(each.name, with_all_secrets_named(each.spec), tasks[each.name], each.placing.gpu_models, each.crew)
        for each in verdict.steps
    )
    words = [word for word in source.spec.command.split() if not word.startswith(("-", "#")) and "=" not in word]
    script = next((word for word in words[:3] if "." in word.lstrip("./")), "".join(words[:1]))
    guess = "".join(c for c in Path(script).stem if c.isalnum() or c in "-_")[:40]
    name = source.spec.name or source.template.rpartition("/")[2] or guess or "job"
    return Plan(
        name,
        profile,
        source.spec,
        steps,
        created=int(time.time()),
        max_batch=profile.max_batch,
        helper=verdict.helper,
        builder=verdict.builder,
    )


def checked_plan(source: Source, cluster: Cluster, fetch: axes.Fetch | None = None) -> tuple[Plan, Verdict]:
    source = source._replace(spec=axes.with_seeds(source.spec))
    verdict = check(source, cluster, fetch)
    if verdict.errors:
        raise InputError(*verdict.errors)
    return make_plan(source, verdict, cluster.profile), verdict
