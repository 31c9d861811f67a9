"""Submitting a run exactly once.

The run's folder is uploaded whole, then one script claims it with mkdir and calls the scheduler. Both are safe
to repeat: after a lost connection the script finds its own claim, and reports what the first try did.
"""

from __future__ import annotations

import os
import posixpath
import re
import shlex
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from time import sleep as pause_for
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from jobtui.model.errors import ClusterError, ConnectionLost, InputError, Problem
from jobtui.model.fields import to_plain
from jobtui.model.job import ACTIVE, Job
from jobtui.model.profile import Profile
from jobtui.model.run import HELPER, OUTPUTS, RECORD_VERSION, Plan, Run, Step, StepRecord
from jobtui.model.spec import Files, Spec
from jobtui.model.sweep import PLACEHOLDER
from jobtui.services.cluster import Cluster
from jobtui.services.compose import Source
from jobtui.services.uploads import project_files
from jobtui.store.runs import new_run_id, record_files
from jobtui.transport.files import Progress, create_folder

T = TypeVar("T")
RETRY_PAUSES = (0.2, 1, 3)
ALWAYS_ALLOWED_BATCH = 1000  # no need to ask a site about its limit below this
_MAY_HAVE_WORKED = re.compile("timed out|Zero Bytes|Connection reset|Failed to commit|CEDAR", re.IGNORECASE)
_SUBMITTING_LINE = re.compile(r"^(?:\[ .* \] \|\| )?(?:queue|helper) ", re.MULTILINE)

_LAUNCH = """\
run=%(folder)s
if mkdir "$run/claim"; then
  # Nothing that befalls this connection may interrupt the scheduler's own submit.
  # Its outcome is told by renaming files that came with the upload, which works on a full disk.
  ( trap '' HUP TERM PIPE; touch "$run/unsent"; mv "$run/unsent" "$run/claimed"
    %(prepare)s cd %(start)s && sh "$run/submit.sh"; status=$?
    [ $status = 0 ] && mv "$run/claimed" "$run/submitted" || mv "$run/claimed" "$run/unsent"
    mv "$run/output" "$run/claim/status.$status" ) </dev/null >"$run/output" 2>&1 &
fi 2>/dev/null
[ -d "$run/claim" ] || { mkdir "$run/claim" && rmdir "$run/claim"; exit 1; }
waited=0
until set -- "$run"/claim/status.*; [ -e "$1" ]; do
  [ $((waited += 1)) -le 6000 ] || { echo "timed out waiting for the scheduler" >&2; exit 1; }
  sleep 0.02; [ $waited -lt 100 ] || sleep 0.1; printf .
done
cat "$1" >&2; exit "${1##*.}\""""


class Uncertain(ClusterError):
    """The scheduler may or may not have the run. Sending the same Submission again cannot submit it twice."""


class Submission:
    """Everything that will be sent, made ready for review. Nothing is written until `send`."""

    def __init__(self, cluster: Cluster, plan: Plan, source: Source, parent: Run | None = None) -> None:
        """`parent` is the run that this one repeats; it lends its uploaded project and its outputs."""
        self.cluster, self.parent = cluster, parent
        _before_submitting(lambda: cluster.transport.login)
        id = new_run_id(plan.name)
        folder, spec = cluster.runs.folder(id), plan.spec
        base = parent.base if parent else cluster.base_folder()
        uploads = [step.spec.files for step in plan.steps if step.spec.files.upload] or [spec.files]
        self.uploads = {
            name: path for files in dict.fromkeys(uploads) for name, path in project_files(files, source.origin).items()
        }
        if self.uploads:
            base = f"{folder}/project"
        project = base if base.startswith(cluster.runs.root) else ""
        steps = tuple(replace(step, spec=self._anchored(step.spec, base)) for step in plan.steps)
        self.plan = replace(
            plan, id=id, folder=folder, base=base, project=project, steps=steps, max_batch=self._batch_limit(plan),
            resumes=bool(parent and "steps" in parent.spec and _keeps_outputs(parent, cluster.profile)),
        )  # fmt: skip
        self.start = self._start_folder(cluster.absolute(spec.workdir, base), base)
        self.run = Run(
            RECORD_VERSION, id, plan.name, plan.created, cluster.profile.name, to_plain(spec),
            tuple(map(_record, steps)), cluster.profile.defaults.labels | spec.labels, base,
            parent.id if parent else "", schedd="".join(cluster.profile.htcondor.schedds[:1]),
            template=source.template or (parent.template if parent else ""),
        )  # fmt: skip
        self.files = cluster.scheduler.render(self.plan) if steps else {}

    def _anchored(self, spec: Spec, base: str) -> Spec:
        return replace(spec, workdir=self.cluster.absolute(spec.workdir, base))

    def _batch_limit(self, plan: Plan) -> int | None:
        is_large = any(step.count > ALWAYS_ALLOWED_BATCH for step in plan.steps)
        return plan.max_batch or (_before_submitting(self.cluster.scheduler.batch_limit) if is_large else None)

    def _start_folder(self, workdir: str, base: str) -> str:
        """Where the scheduler's submit runs. A working folder that the first steps need must exist by now."""
        first = [step.spec.workdir for step in self.plan.steps if not step.spec.after] or [workdir]
        for folder in dict.fromkeys(first):
            is_checkable = folder != base and not PLACEHOLDER.search(folder) and not folder.startswith(self.plan.folder)
            look = partial(self.cluster.transport.run, f"test -d {shlex.quote(folder)}")
            if is_checkable and _before_submitting(look).status:
                raise InputError(Problem("workdir", f"there is no folder {folder} on {self.cluster.profile.name}"))
        return workdir if workdir in first and not PLACEHOLDER.search(workdir) else base

    @property
    def tasks(self) -> int:
        return sum(step.count for step in self.plan.steps)

    def send(self, progress: Progress | None = None) -> str:
        """Returns what the scheduler printed beside the ids, such as warnings."""
        transport, plan = self.cluster.transport, self.plan
        entries: dict[str, str | Path | None] = dict.fromkeys(("logs", "journal", OUTPUTS))
        entries |= dict.fromkeys(("output", "unsent"), "")
        entries |= record_files(self.run, {step.name: step.tasks for step in plan.steps}) | self.files
        entries |= {f"project/{name}": path for name, path in self.uploads.items()}
        if self.run.labels:
            entries[f"{OUTPUTS}/labels.json"] = (
                msgspec.json.format(msgspec.json.encode(self.run.labels)).decode() + "\n"
            )
        _before_submitting(lambda: create_folder(transport, plan.folder, entries, progress))
        script = _LAUNCH % {
            "folder": shlex.quote(plan.folder),
            "start": shlex.quote(self.start),
            "prepare": self._inherit(),
        }
        try:
            result = _again(lambda: transport.run(script))
        except ClusterError as error:
            raise self._uncertain(str(error)) from None
        if result.status:
            self._after_failure(
                result.stderr.strip()[-2000:] or "the submit failed and left no word; is the disk full?"
            )
        return result.stderr.strip()

    def _inherit(self) -> str:
        """sh text that copies the parent's outputs, less those of the tasks that run again."""
        if not self.parent or not (self.plan.spec.steps or self.plan.steps[0].tasks.names):
            return ""
        again = [
            posixpath.join(step.name if self.plan.spec.steps else "", str(index) if step.tasks.names else "")
            for step in self.plan.steps
            for index in step.tasks.indices
        ]
        copy = f'cp -Rn {shlex.quote(self.cluster.runs.folder(self.parent.id))}/{OUTPUTS} "$run/"'
        return f'{copy}; (cd "$run/{OUTPUTS}" && chmod -R u+w . && echo {" ".join(again)} | xargs rm -rf);'

    def _uncertain(self, reason: str) -> Uncertain:
        return Uncertain(
            f"{reason}\nIt may have been submitted. Before submitting again, see: jobtui tasks {self.run.id}"
        )

    def _after_failure(self, reason: str) -> None:
        """Returns only if the run is whole in the queue after all; else nothing of it is left."""
        scheduler = self.cluster.scheduler
        if _MAY_HAVE_WORKED.search(reason):
            try:
                found = {job.group: job for job in scheduler.queue(fresh=True).jobs if job.run == self.run.id}
            except ClusterError:
                found = {}
            if not found:  # a scheduler that is slow to answer may be slow to act
                raise self._uncertain(reason)
            if len(_SUBMITTING_LINE.findall(self.files["submit.sh"])) == 1:
                group, step = next((job.group, job.step) for job in found.values())
                note = f"echo '{group} {step or HELPER} 0' >>ids && mv unsent submitted"
                with suppress(ClusterError):  # the job itself names its run
                    self.cluster.transport.run(f"cd {shlex.quote(self.plan.folder)} && {note}")
                return
            left = [Job(group, group, schedd=job.schedd) for group, job in found.items() if job.state in ACTIVE]
            try:
                scheduler.apply(scheduler.action_commands("cancel", left))
            except ClusterError:
                raise self._uncertain(reason) from None
        with suppress(ClusterError):  # a folder that was never submitted is listed nowhere
            self.cluster.transport.run(f"rm -rf {shlex.quote(self.plan.folder)}")
        raise ClusterError(f"not submitted: {reason}")


def _keeps_outputs(run: Run, profile: Profile) -> bool:
    sections = [profile.defaults.files, *(run.section(Files, "files", step.name) for step in run.steps)]
    return any(files.outputs for files in sections)


def _record(step: Step) -> StepRecord:
    indices = step.tasks.indices
    is_whole = indices[-1] == len(indices) - 1
    return StepRecord(
        step.name, step.count, step.spec.after, () if is_whole else tuple(indices), bool(step.tasks.names),
        bool(step.spec.memory_ladder()),
    )  # fmt: skip


def _again(call: Callable[[], T]) -> T:
    for pause in RETRY_PAUSES:
        try:
            return call()
        except ConnectionLost:
            pause_for(pause)
    return call()


def _before_submitting(call: Callable[[], T]) -> T:
    try:
        return _again(call)
    except ClusterError as error:
        raise type(error)(f"not submitted: {error}") from None


def native_submission(cluster: Cluster, path: Path, kind: str, changes: Mapping[str, str] = {}) -> Submission:
    """A submit file, DAG or sbatch script, sent as it is. Only where it runs and what is uploaded can be set."""
    from jobtui.formats.text import read_text
    from jobtui.formats.yamlfile import Document

    if other := [key for key in changes if not re.match(r"workdir|name|files\.(upload|include|exclude)|labels\.", key)]:
        raise InputError(f"{other[0]} cannot be set in a file that is submitted as it is; run `jobtui import` first")
    spec = Document({"name": path.stem}).read(Spec, changes)
    plan = Plan(spec.name, cluster.profile, spec, (), created=int(time.time()))
    submission = Submission(cluster, plan, Source(spec, path.absolute().parent))
    copy = f"native/{path.name}"
    target = f"{submission.plan.folder}/{copy}"
    if kind == "dag":  # its nodes' files lie beside it
        if not (cluster.transport.is_local or submission.uploads):
            raise InputError("a DAG needs the files beside it: add --set files.upload=.")
        target = f"{submission.run.base}/{path.name}" if submission.uploads else os.path.abspath(path)
    submission.files = {copy: read_text(path)} | cluster.scheduler.render_native(submission.plan, target, kind)
    submission.run = replace(submission.run, native_file=copy)
    return submission
