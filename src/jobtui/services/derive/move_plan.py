"""A waiting run as a submission to another cluster: the same tasks, and the code that it was submitted with."""

from __future__ import annotations

import posixpath
import re
import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.formats.yamlfile import Document
from jobtui.model.code import Code, Uploaded
from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import Plain, to_plain
from jobtui.model.group import Group, in_words
from jobtui.model.job import Job
from jobtui.model.run import HELPER, Run
from jobtui.model.run_folder import CODE
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code import provenance
from jobtui.services.code.run_code import Upload
from jobtui.services.code.snapshot import Snapshot
from jobtui.services.derive import rerun
from jobtui.services.plan import compose
from jobtui.services.plan.fitting import foreign_placement
from jobtui.services.sites.discovery import with_discovered
from jobtui.services.submit.submission import Submission

MOST_CODE = 2**20  # KiB; it passes through this machine's memory
_PART_OF_THE_RUN = re.compile(
    r"(steps\.[^.]+\.)?(sweep(\..*)?|files\.(upload|include|exclude|gitignore)|after)|steps(\.[^.]+(\.name)?)?"
)


class MovePlan(NamedTuple):
    submission: Submission
    problems: list[Problem]  # for the user to read before agreeing


def movable_run(group: Group) -> Run:
    run = group.run
    if not run or not run.steps:
        raise InputError(f"{group.id} was not composed in jobtui, so it cannot be moved; edit it as a new job")
    has_busy_worker = any(job.state == "running" and job.step != HELPER for job in group.queued)
    if has_busy_worker or not group.queued or not all(map(_never_started, group.jobs())):
        raise InputError(f"only a run that has not begun can be moved, and {group.id} has {in_words(group.counts)}")
    if run.rerun_of and (run.is_workflow or any(step.parts for step in run.steps)):
        raise InputError(f"{group.id} goes on from what {run.rerun_of} saved on this cluster, so it cannot be moved")
    return run


def _never_started(job: Job) -> bool:
    return job.state in ("pending", "held") and not (job.started or job.restart or (job.part or 1) > 1)


def plan_move(source: Cluster, group: Group, target: Cluster, changes: Mapping[str, Plain], scratch: Path) -> MovePlan:
    """It changes nothing on either cluster. `scratch` is an empty folder, which must last until the move is over."""
    run = movable_run(group)
    if target.profile.name == source.profile.name:
        raise InputError(f"{run.id} is on {target.profile.name} already; `jobtui why` says where it would start sooner")
    if any(map(_PART_OF_THE_RUN.fullmatch, changes)):
        raise InputError("a move keeps its steps, tasks and code; edit it as a new job to change them")
    target = with_discovered(target)
    tasks = {step.name: source.runs.tasks(run, step.name) for step in run.steps}
    recorded = rerun.recorded_spec(source, group)
    cleared = {field: "" for field in foreign_placement(recorded, target.profile) if field not in changes}
    schedule = Document(to_plain(recorded)).read(Spec, changes).schedule  # which a rerun drops
    changed = rerun.with_changes(recorded, cleared | dict(changes), spared=())
    spec = rerun.with_tasks(replace(changed, schedule=schedule), run, tasks)
    origin = compose.Source(
        rerun.without_upload(spec),
        Path(run.origin),
        template=run.template,
        file=run.spec_file,
        has_upload=run.has_upload,
        tasks=tasks,
    )
    verdict = compose.check(origin, target)
    if verdict.errors:
        raise InputError(*(_by_step_name(problem, spec) for problem in verdict.errors))
    plan = compose.make_plan(origin, verdict, target.profile)
    upload = _copy_of_code(source, run, scratch)
    submission = Submission(target, replace(plan, name=spec.name or run.name, spec=spec), origin, upload=upload)
    submission.run = replace(submission.run, origin_host=run.origin_host)
    notes = [Problem(field, f"is left out: {target.profile.name} has none of that name", "note") for field in cleared]
    if not upload:
        notes.append(Problem("workdir", f"no code goes with it; it will run in {submission.start} there", "warning"))
    return MovePlan(submission, [*verdict.problems, *submission.notes, *notes])


def _by_step_name(problem: Problem, spec: Spec) -> Problem:
    """There is no file here in which to count the steps."""

    def named(field: str) -> str:
        step, rest = rerun.split_step(field)
        return f"steps.{spec.steps[int(step)].name}.{rest}" if step.isdecimal() else field

    return replace(problem, field=named(problem.field), fix={named(key): value for key, value in problem.fix.items()})


class _KeptCopy(Snapshot):
    """It passes for the upload that it was made from."""

    def __init__(self, uploads: Mapping[str, Uploaded], scratch: Path, code: Code, patch: bytes) -> None:
        super().__init__(uploads, scratch)
        self._code = code
        self.provenance = provenance.Provenance(code.git, patch) if code.git else None

    def record(self, run_id: str) -> Code:
        return replace(self._code, kept_in=run_id)


def _copy_of_code(source: Cluster, run: Run, scratch: Path) -> Upload | None:
    """From the run's folder, since the project on this machine may have changed, or be elsewhere."""
    bases = {step.name: step.base or run.base for step in run.steps}
    copies = {base: scratch / str(n) for n, base in enumerate(dict.fromkeys(bases.values()))}
    if not run.has_upload:
        return None
    for base, copy in copies.items():
        as_sent = run.code and f"{source.runs.folder(run.code.kept_in)}/{CODE}/{posixpath.basename(base)}"
        _download(source, as_sent or base, copy)
    code = run.code or Code(run.origin, run.id)
    uploads = {
        step: replace(code.uploads.get(step, Uploaded("")), upload=str(copies[base]), gitignore=False)
        for step, base in bases.items()
    }
    patch = source.runs.read(code.kept_in, provenance.PATCH_FILE) if code.git else b""
    return Upload(_KeptCopy(uploads, scratch, code, patch), {})


def _download(source: Cluster, folder: str, copy: Path) -> None:
    enter = f"cd {shlex.quote(folder)} || exit"
    if int(source.transport.run(f"{enter}\ndu -sk .").checked().text.split()[0]) > MOST_CODE:
        raise InputError(f"{folder} holds more than the 1G that a move takes along; submit the job there anew")
    archive = source.transport.run(f"{enter}\ntar --format=posix -cf - .").checked().stdout
    copy.mkdir(exist_ok=True)
    unpacked = subprocess.run(["tar", "-xf", "-", "-C", copy], input=archive, capture_output=True)
    if unpacked.returncode:
        raise InputError(f"cannot keep the run's code in {copy}: {unpacked.stderr.decode(errors='replace')}")
