"""Submitting a run exactly once.

The run's folder is uploaded whole, then one script claims it with mkdir and calls the scheduler. Both are safe
to repeat: after a lost connection the script finds its own claim, and reports what the first try did.
"""

from __future__ import annotations

import os
import posixpath
import re
import shlex
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from time import sleep as pause_for
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from jobtui.model.code import Code
from jobtui.model.errors import ClusterError, ConnectionLost, InputError, JobtuiError, Problem
from jobtui.model.fields import to_plain
from jobtui.model.job import ACTIVE, Job
from jobtui.model.lineage import first_run_of
from jobtui.model.plan import Plan, Step
from jobtui.model.profile import Profile
from jobtui.model.run import HELPER, RECORD_VERSION, Graph, Run, StepRecord
from jobtui.model.run_folder import CODE, IDS, JOURNAL, LOGS, OUTPUTS, SUBMIT_OUTPUT, SUBMITTED, UNSENT, USAGE
from jobtui.model.run_id import new_run_id
from jobtui.model.spec import Files
from jobtui.model.sweep import PLACEHOLDER
from jobtui.policy.packing import Demand, pack, queue_limit
from jobtui.schedulers.base import names_files_natively
from jobtui.schedulers.runtime.notice import URL_FILE, url_file
from jobtui.schedulers.shell import function
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code import provenance
from jobtui.services.code.delivery import delivery_functions
from jobtui.services.code.heritage import Heritage
from jobtui.services.code.run_code import Upload, uploads_in
from jobtui.services.code.uploads import SHARED_COPY
from jobtui.services.plan.compose import Source
from jobtui.services.plan.dry_run import dry_run
from jobtui.services.submit import in_flight
from jobtui.services.submit.run_place import move_script, place_run
from jobtui.store import claim, run_homes
from jobtui.store.runs import record_files
from jobtui.transport.files import Progress, Secret, create_folder
from jobtui.transport.files import Source as Entry

T = TypeVar("T")
RETRY_PAUSES = (0.2, 1, 3)
# The schedulers' own words for a lost answer. A failed commit that gives a reason after it is a refusal.
_MAY_HAVE_WORKED = re.compile(
    r"Socket timed out|timed out waiting for the scheduler|Zero Bytes|Connection reset|CEDAR|Failed to commit.*\Z"
)
MOVE_PATIENCE = 600  # seconds
MOST_WORDS = 20_000  # characters of what a site says


class Refused(ClusterError):
    """The site said no, and nothing is queued."""

    def __init__(self, words: str) -> None:
        super().__init__(f"not submitted: {words}")
        self.words = words


class Uncertain(ClusterError):
    """The scheduler may or may not have the run. Sending the same Submission again cannot submit it twice."""

    def __str__(self) -> str:
        return f"{self.reason}\n{self.advice}"


class Submission:
    """Everything that will be sent, made ready for review. Nothing is written until `send`."""

    def __init__(
        self,
        cluster: Cluster,
        plan: Plan,
        source: Source,
        parent: Run | None = None,
        upload: Upload | None = None,
        heritage: Heritage | None = None,
        joins: str = "",
    ) -> None:
        """`parent` is the run that this one repeats or extends. It gives its code, unless there is an `upload`.

        `joins` is the run whose folder takes its tasks' files.
        """
        self.cluster, self.parent, self._heritage = cluster, parent, heritage
        if not (parent or upload) and (uploads := uploads_in(plan)):
            upload = _before_submitting(lambda: Upload.of(cluster, uploads, source.origin))
        self.upload = upload
        self.uploads = upload.snapshot.copies.files if upload else {}
        login = _before_submitting(lambda: cluster.transport.login)
        self.notes: list[Problem] = []  # what only the cluster could tell
        self.code_change = ""  # for a rerun of the same code, how the current differs
        self._has_same_code = bool(parent and parent.has_upload and not upload)
        own_copies = upload.snapshot.copies.folder_of if upload else {}
        if parent and self._has_same_code:
            own_copies = {step.name: posixpath.basename(step.base) for step in parent.steps if step.base}
        id = new_run_id(plan.name)
        steps = self._repacked(plan)
        folder, notes = _before_submitting(lambda: place_run(cluster, id, steps, joins))
        self.notes += notes
        has_code = self.uploads or self._has_same_code
        base = f"{folder}/{SHARED_COPY}" if has_code else parent.base if parent else cluster.base_folder()
        self._own_bases = {step: f"{folder}/{copy}" for step, copy in own_copies.items()}
        self.plan = replace(
            plan,
            id=id,
            folder=folder,
            base=base,
            steps=tuple(self._anchored(step, base) for step in steps),
            created=plan.created + login.clock_offset,
            max_batch=plan.max_batch or self._batch_limit(steps),
            resumes=bool(parent and parent.is_workflow and _keeps_outputs(parent, cluster.profile)),
            graph=_graph_of(parent) if parent else {},
            follows=_follows_of(parent) if parent else {},
            has_old_copy=bool(heritage and heritage.takes_old_copy),
        )
        # A file that is submitted as it is has no runtime to give it a folder, so it runs in a copy.
        self._needs_copy = not plan.steps or any(names_files_natively(step.spec) for step in plan.steps)
        self.start = self._start_folder(cluster.absolute(plan.spec.workdir, base), base)
        self._checkout = self._checkout_in_place()
        self.run = self._record(source)
        self.files = cluster.scheduler.render(self.plan) if plan.steps else {}

    def _record(self, source: Source) -> Run:
        plan, parent = self.plan, self.parent
        return Run(
            version=RECORD_VERSION,
            id=plan.id,
            name=plan.name,
            created=plan.created,
            profile=plan.profile.name,
            spec=to_plain(replace(plan.spec, notify=replace(plan.spec.notify, url=""))),  # it has a private file
            steps=tuple(self._step_record(step) for step in plan.steps),
            labels=plan.profile.defaults.labels | plan.spec.labels,
            base=plan.base,
            rerun_of=parent.id if parent else "",
            template=source.template or (parent.template if parent else ""),
            schedd=self.cluster.scheduler.usual_place,
            origin=parent.origin if parent else str(source.origin.absolute()),
            origin_host=parent.origin_host if parent else socket.gethostname(),
            has_notice_url=bool(plan.spec.notify.url),
            spec_file=parent.spec_file if parent else source.file,
            code=self._code(),
            resumes=plan.resumes,
            first_run=(first_run_of(parent) or parent.id) if parent else "",
            graph=plan.graph,
            follows=plan.follows,
            has_old_copy=plan.has_old_copy,
        )

    def _step_record(self, step: Step) -> StepRecord:
        indices, checkpoint = step.tasks.indices, step.spec.checkpoint.settled()
        is_whole = indices[-1] == len(indices) - 1
        return StepRecord(
            name=step.name,
            count=step.count,
            after=step.spec.after,
            after_each=step.spec.after_each,
            may_fail=step.spec.on_failure == "continue",
            indices=() if is_whole else tuple(indices),
            is_sweep=bool(step.tasks.names),
            retries_memory=bool(step.spec.memory_ladder()),
            base=self._own_bases.get(step.name, ""),
            workers=step.crew.workers if step.crew else 0,
            replaces_workers=bool(step.crew and step.crew.is_replaced),
            parts=checkpoint.parts if checkpoint else 0,
            keeping=self.cluster.scheduler.keeping(self.plan, step),
            parameters=step.tasks.names,
        )

    def _checkout_in_place(self) -> provenance.Provenance | None:
        """Of a folder that the run uses as it is. A home is no project, even where git keeps its dot files."""
        is_a_copy = self.upload or self._has_same_code or self.start.startswith(self.cluster.runs.root)
        if is_a_copy or self.start == self.cluster.transport.login.home:
            return None
        return provenance.of_folder(self.cluster.transport, self.start)

    def _code(self) -> Code | None:
        if self.upload:
            return self.upload.snapshot.record(self.plan.id)
        if self.parent and self.parent.code and self.parent.code.uploads:
            return replace(self.parent.code, kept_in=self.plan.id)
        return Code(self.start, self.plan.id, self._checkout.checkout) if self._checkout else None

    def _repacked(self, plan: Plan) -> list[Step]:
        """The jobs that the user has in the queue now count against the site's limit too."""
        site, demands = self.cluster.site, [Demand(step.spec, step.count) for step in plan.steps]
        if not any(step.count > 1 for step in plan.steps) or not queue_limit(demands, site):
            return list(plan.steps)
        listing = _before_submitting(self.cluster.scheduler.queue)
        packing = pack(demands, site, queued=sum(job.count for job in listing.jobs if job.state in ACTIVE))
        problems = [problem for _, problem in packing.problems]
        if errors := [problem for problem in problems if problem.level == "error"]:
            raise InputError(*errors)
        if packing.crews != [step.crew for step in plan.steps]:
            self.notes += problems
        return [replace(step, crew=crew) for step, crew in zip(plan.steps, packing.crews, strict=True)]

    def problems(self, of_plan: Sequence[Problem]) -> list[Problem]:
        """Those found offline, brought up to date."""
        outdated = {note.field for note in self.notes}
        current = [each for each in of_plan if each.field.rpartition(".")[2] not in outdated]
        return [*current, *self.notes, *(self.upload.summary().warnings if self.upload else ())]

    def dry_run(self) -> list[Problem]:
        return dry_run(self.plan, self.cluster, self.cluster.base_folder() if self.run.has_upload else self.start)

    def _anchored(self, step: Step, base: str) -> Step:
        base = self._own_bases.get(step.name) or base
        spec = replace(step.spec, workdir=self.cluster.absolute(step.spec.workdir, base))
        return replace(step, spec=spec, project=base if self.uploads or self._has_same_code else "")

    def _batch_limit(self, steps: Sequence[Step]) -> int | None:
        has_array = any(step.jobs > 1 for step in steps)
        return _before_submitting(self.cluster.scheduler.batch_limit) if has_array else None

    def _start_folder(self, workdir: str, base: str) -> str:
        """Where the scheduler's submit runs. A working folder that the first steps need must exist by now."""
        first = [step.spec.workdir for step in self.plan.steps if not step.spec.after] or [workdir]
        for folder in dict.fromkeys(first):
            self._check_reach(folder)
            is_checkable = folder != base and not PLACEHOLDER.search(folder) and not folder.startswith(self.plan.folder)
            look = partial(self.cluster.transport.run, f"test -d {shlex.quote(folder)}")
            if is_checkable and _before_submitting(look).status:
                raise InputError(Problem("workdir", f"there is no folder {folder} on {self.cluster.profile.name}"))
            self._check_in_upload(folder)
        is_there = self._needs_copy or not workdir.startswith(self.plan.folder)
        return workdir if is_there and workdir in first and not PLACEHOLDER.search(workdir) else base

    def _check_in_upload(self, folder: str) -> None:
        copy, _, inside = posixpath.relpath(folder, self.plan.folder).partition("/")
        is_checkable = self.uploads and not self.parent and inside and copy != ".." and not PLACEHOLDER.search(inside)
        top = self.uploads.get(f"{copy}/{inside.partition('/')[0]}", "")
        if is_checkable and f"{copy}/{inside}" not in self.uploads and not os.path.islink(top):
            raise InputError(Problem("workdir", f"the upload has no folder {inside}"))

    def _check_reach(self, folder: str) -> None:
        profile = self.cluster.profile
        if profile.compute.home == "absent" and profile.work_folder and self.cluster.is_at_home(folder):
            message = f"the nodes of {profile.name} cannot see your home; use a folder in {profile.work_folder}"
            raise InputError(Problem("workdir", message))

    @property
    def tasks(self) -> int:
        return sum(step.count for step in self.plan.steps)

    def send(self, progress: Progress | None = None) -> str:
        """Returns what the scheduler printed beside the ids, such as warnings."""
        id = self.run.id
        try:
            in_flight.note(id, f"{id} was not submitted")
            words = self._send(progress)
        except JobtuiError:  # it says what became of the run
            in_flight.settle(id)
            raise
        in_flight.settle(id, f"{id} was submitted, and goes on")
        return words

    def _send(self, progress: Progress | None) -> str:
        transport, id = self.cluster.transport, self.run.id
        _before_submitting(lambda: self._create_folder(progress))
        in_flight.note(id, f"{id} may have been submitted. Before submitting again, see: jobtui tasks {id}")
        run_homes.note_submit(self.run.id, self.cluster.profile)
        try:
            result = _again(lambda: transport.run(self._launch()))
        except ClusterError as error:
            raise self._uncertain(str(error)) from None
        if place := result.text.strip(".\n"):
            self.cluster.follow_to(place)
        words = result.stderr.strip()[-MOST_WORDS:]
        if result.status:
            self._after_failure(words or "the submit failed and left no word; is the disk full?")
        return words

    def _create_folder(self, progress: Progress | None) -> None:
        folder, finish = self.cluster.runs.folder(self.plan.id), self._finish()
        if self.upload:
            self.upload.take_in_edits()
            self.run = replace(self.run, code=self._code())
            self.upload.send(self.cluster, folder, self._entries(self.upload.snapshot.provenance), finish, progress)
        else:
            script = delivery_functions() + finish if finish else ":"
            create_folder(self.cluster.transport, folder, self._entries(self._checkout), progress, script)
        if folder != self.plan.folder:
            self.cluster.transport.run(move_script(folder, self.plan.folder), timeout=MOVE_PATIENCE).checked()

    def _finish(self) -> str:
        """sh text that completes the new folder, once any upload is in it."""
        plan, parent = self.plan, self.parent
        copies = sorted({posixpath.basename(base) for base in (plan.base, *self._own_bases.values())})
        lines = []
        if parent and self._has_same_code and parent.code:
            lines.append(f"same_code {shlex.quote(self.cluster.runs.folder(parent.code.kept_in))}")
        elif parent and self._has_same_code:  # its working copies are all that is known of its code
            holder = posixpath.dirname(parent.base)
            lines.append(
                f"mkdir {CODE} && {shlex.join(['jobtui_copy_to', CODE, *(f'{holder}/{c}' for c in copies)])} || exit"
            )
        if self.run.has_upload:
            sources = " ".join(f"{CODE}/{copy}" for copy in copies)
            lines.append(f"jobtui_copy_to . {sources} || exit" if self._needs_copy else f"mkdir {' '.join(copies)}")
        parcels = self.cluster.scheduler.parcel_script(plan, is_rerun=bool(self._heritage))
        if self._heritage:
            lines.append(self._heritage.script(plan, keeps_parcels=bool(parcels)))
        return "\n".join(filter(None, [*lines, parcels]))

    def _entries(self, checkout: provenance.Provenance | None) -> dict[str, Entry]:
        plan = self.plan
        entries: dict[str, Entry] = dict.fromkeys((LOGS, JOURNAL, USAGE, OUTPUTS))
        entries |= dict.fromkeys((SUBMIT_OUTPUT, UNSENT), "")
        entries |= record_files(self.run, {step.name: step.tasks for step in plan.steps}) | self.files
        entries |= checkout.files() if checkout else {}
        entries |= self._heritage.entries() if self._heritage else {}
        if self.run.labels:
            entries[f"{OUTPUTS}/labels.json"] = (
                msgspec.json.format(msgspec.json.encode(self.run.labels)).decode() + "\n"
            )
        if plan.notify.url:
            entries[URL_FILE] = Secret(url_file(plan))
        return entries

    def _launch(self) -> str:
        script = shlex.quote(f"{self.plan.folder}/submit.sh")
        submit = self.cluster.scheduler.commands.as_user(f'"$(command -v bash || echo sh)" {script}')
        return claim.submit_once(
            self.plan.folder, function("submit_run", [f"cd {shlex.quote(self.start)} || return", submit])
        )

    def _uncertain(self, reason: str) -> Uncertain:
        advice = f"It may have been submitted. Before submitting again, see: jobtui tasks {self.run.id}"
        return Uncertain(reason, advice=advice)

    def _after_failure(self, words: str) -> None:
        """Returns only if the run is whole in the queue after all; else nothing of it is left."""
        may_have_worked = bool(_MAY_HAVE_WORKED.search(words))
        found = self._in_queue()  # a wrapper may have submitted, and hidden the id
        if may_have_worked and not found:  # a scheduler that is slow to answer may be slow to act
            raise self._uncertain(words)
        if may_have_worked and self.cluster.scheduler.is_one_call(self.plan):
            note = f"echo '{found[0].group} {found[0].step or HELPER} 0' >>{IDS} && mv {UNSENT} {SUBMITTED}"
            with suppress(ClusterError):  # the job itself names its run
                self.cluster.transport.run(f"cd {shlex.quote(self.plan.folder)} && {note}")
            return
        left = {job.group: Job(job.group, job.group, schedd=job.schedd) for job in found if job.state in ACTIVE}
        scheduler = self.cluster.scheduler
        try:
            scheduler.apply(scheduler.action_commands("cancel", list(left.values())))
        except ClusterError:
            raise self._uncertain(words) from None
        with suppress(ClusterError):  # a folder that was never submitted is listed nowhere
            self.cluster.transport.run(
                shlex.join(["rm", "-rf", self.plan.folder, self.cluster.runs.folder(self.run.id)])
            )
        raise Refused(words)

    def _in_queue(self) -> list[Job]:
        try:
            return [job for job in self.cluster.scheduler.queue(fresh=True).jobs if job.run == self.run.id]
        except ClusterError:
            return []


def _keeps_outputs(run: Run, profile: Profile) -> bool:
    sections = [profile.defaults.files, *(run.section(Files, "files", step.name) for step in run.steps)]
    return run.resumes or any(files.outputs for files in sections)


def _graph_of(run: Run) -> Graph:
    """A rerun's record has only the steps that ran again, so it keeps that of the whole workflow too."""
    return run.graph or {step.name: step.after for step in run.steps if run.is_workflow}


def _follows_of(run: Run) -> dict[str, str]:
    return run.follows or {step.name: step.after_each for step in run.steps if step.after_each}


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
