"""Binding a plan to a new folder on a cluster. It only looks there, and writes nothing."""

from __future__ import annotations

import os
import posixpath
import shlex
import socket
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from jobtui.model.code import Code
from jobtui.model.errors import InputError, Problem
from jobtui.model.job import ACTIVE
from jobtui.model.lineage import first_run_of
from jobtui.model.plan import Plan, Step
from jobtui.model.profile import Profile
from jobtui.model.run import RECORD_VERSION, Run, StepRecord
from jobtui.model.run_folder import CODE
from jobtui.model.run_id import new_run_id
from jobtui.model.spec import Files
from jobtui.model.sweep import PLACEHOLDER
from jobtui.policy.packing import Demand, pack, queue_limit
from jobtui.schedulers.base import names_files_natively
from jobtui.services.cluster.connection import Cluster
from jobtui.services.cluster.withholding import for_record
from jobtui.services.code import provenance
from jobtui.services.code.run_code import Upload, uploads_in
from jobtui.services.code.uploads import SHARED_COPY
from jobtui.services.plan.answer_checks import as_submitted
from jobtui.services.plan.compose import Source
from jobtui.services.software.needs import with_needs
from jobtui.services.software.trees import ClusterTree, Tree, UploadTree
from jobtui.services.submit.errors import before_submitting
from jobtui.services.submit.run_place import place_run
from jobtui.services.submit.secret_values import secrets_for
from jobtui.services.submit.submission import Lineage, Submission


def bind(
    cluster: Cluster, plan: Plan, source: Source, lineage: Lineage | None = None, upload: Upload | None = None
) -> Submission:
    """A derived run has the code of its lineage's giver, unless there is an `upload`."""
    if not (lineage or upload) and (uploads := uploads_in(plan)):
        upload = before_submitting(lambda: Upload.of(cluster, uploads, source.origin))
    return _Binding(cluster, plan, lineage, upload).submission(source)


class _Binding:
    def __init__(self, cluster: Cluster, plan: Plan, lineage: Lineage | None, upload: Upload | None) -> None:
        self.cluster, self.lineage, self.upload = cluster, lineage, upload
        self.giver = giver = lineage.giver if lineage else None
        self.heritage = lineage.heritage if lineage else None
        self.uploads = upload.snapshot.copies.files if upload else {}
        login = before_submitting(lambda: cluster.transport.login)
        self.notes: list[Problem] = []
        self._has_same_code = bool(giver and giver.has_upload and not upload)
        own_copies = upload.snapshot.copies.folder_of if upload else {}
        if giver and self._has_same_code:
            own_copies = {step.name: posixpath.basename(step.base) for step in giver.steps if step.base}
        id = new_run_id(plan.name)
        steps = self._repacked(plan)
        folder, notes = before_submitting(lambda: place_run(cluster, id, steps))
        self.notes += notes
        has_code = self.uploads or self._has_same_code
        base = f"{folder}/{SHARED_COPY}" if has_code else giver.base if giver else cluster.base_folder()
        self._own_bases = {step: f"{folder}/{copy}" for step, copy in own_copies.items()}
        self.plan = replace(
            _as_part_of(lineage.first, plan) if lineage and giver else plan,
            id=id,
            folder=folder,
            base=base,
            steps=tuple(self._anchored(step, base) for step in steps),
            created=plan.created + login.clock_offset,
            max_batch=plan.max_batch or self._batch_limit(steps),
            has_old_copy=bool(self.heritage and self.heritage.old_copy),
        )
        self.first = lineage.first if lineage else None
        self.plan = before_submitting(lambda: with_needs(self.plan, cluster, self._code_tree, self.first))
        # A file that is submitted as it is has no runtime to give it a folder, so it runs in a copy.
        self._needs_copy = not plan.steps or any(names_files_natively(step.spec) for step in plan.steps)
        self.start = self._start_folder(cluster.absolute(plan.spec.workdir, base), base)
        self._checkout = self._checkout_in_place()

    def submission(self, source: Source) -> Submission:
        secrets = secrets_for(self.cluster, self.plan, source, self.first)
        run = self._record(source)
        return Submission(
            cluster=self.cluster,
            plan=self.plan,
            run=_derived(run, self.lineage) if self.lineage else run,
            files=self.cluster.scheduler.render(self.plan) if self.plan.steps else {},
            start=self.start,
            preparing=self._preparing(run),
            upload=self.upload,
            checkout=self._checkout,
            lineage=self.lineage,
            notes=(*self.notes, *secrets.notes),
            secrets=secrets,
        )

    def _code_tree(self, copy: str) -> Tree:
        if not (self.giver and self._has_same_code):
            return UploadTree(self.uploads, copy)
        kept_in = self.giver.code.kept_in if self.giver.code else self.giver.id
        return ClusterTree(self.cluster.transport, f"{self.cluster.runs.folder(kept_in)}/{CODE}/{copy}")

    def _record(self, source: Source) -> Run:
        plan, answered = self.plan, as_submitted(source.answered, source.spec)
        return Run(
            version=RECORD_VERSION,
            id=plan.id,
            name=plan.name,
            created=plan.created,
            profile=plan.profile.name,
            spec=for_record(plan.spec),
            steps=tuple(self._step_record(step) for step in plan.steps),
            labels=plan.profile.defaults.labels | plan.spec.labels,
            base=plan.base,
            template=source.template,
            template_revision=answered.revision,
            answers=answered.answers,
            questions=answered.questions,
            fixed_answers=answered.fixed,
            schedd=self.cluster.scheduler.usual_place,
            origin=str(source.origin.absolute()),
            origin_host=socket.gethostname(),
            has_notice_url=bool(plan.spec.notify.url),
            spec_file=source.file,
            code=self._code(),
            resumes=plan.resumes,
            lists_turns=True,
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
        if self.giver and self.giver.code and self.giver.code.uploads:
            code = self.giver.code
            return replace(code, kept_in=self.plan.id, digest=code.digest or code.kept_in)
        return Code(self.start, self.plan.id, self._checkout.checkout) if self._checkout else None

    def _repacked(self, plan: Plan) -> list[Step]:
        """The jobs that the user has in the queue now count against the site's limit too."""
        site, demands = self.cluster.site, [Demand(step.spec, step.count) for step in plan.steps]
        if not any(step.count > 1 for step in plan.steps) or not queue_limit(demands, site):
            return list(plan.steps)
        listing = before_submitting(self.cluster.scheduler.queue)
        packing = pack(demands, site, queued=sum(job.count for job in listing.jobs if job.state in ACTIVE))
        problems = [problem for _, problem in packing.problems]
        if errors := [problem for problem in problems if problem.level == "error"]:
            raise InputError(*errors)
        if packing.crews != [step.crew for step in plan.steps]:
            self.notes += problems
        return [replace(step, crew=crew) for step, crew in zip(plan.steps, packing.crews, strict=True)]

    def _anchored(self, step: Step, base: str) -> Step:
        base = self._own_bases.get(step.name) or base
        spec = replace(step.spec, workdir=self.cluster.absolute(step.spec.workdir, base))
        return replace(step, spec=spec, project=base if self.uploads or self._has_same_code else "")

    def _batch_limit(self, steps: Sequence[Step]) -> int | None:
        has_array = any(step.jobs > 1 for step in steps)
        return before_submitting(self.cluster.scheduler.batch_limit) if has_array else None

    def _start_folder(self, workdir: str, base: str) -> str:
        """Where the scheduler's submit runs. A working folder that the first steps need must exist by now."""
        first = [step.spec.workdir for step in self.plan.steps if not step.spec.after] or [workdir]
        for folder in dict.fromkeys(first):
            self._check_reach(folder)
            is_checkable = folder != base and not PLACEHOLDER.search(folder) and not folder.startswith(self.plan.folder)
            look = partial(self.cluster.transport.run, f"test -d {shlex.quote(folder)}")
            if is_checkable and before_submitting(look).status:
                raise InputError(Problem("workdir", f"there is no folder {folder} on {self.cluster.profile.name}"))
            self._check_in_upload(folder)
        is_there = self._needs_copy or not workdir.startswith(self.plan.folder)
        return workdir if is_there and workdir in first and not PLACEHOLDER.search(workdir) else base

    def _check_in_upload(self, folder: str) -> None:
        copy, _, inside = posixpath.relpath(folder, self.plan.folder).partition("/")
        is_checkable = self.uploads and not self.giver and inside and copy != ".." and not PLACEHOLDER.search(inside)
        top = self.uploads.get(f"{copy}/{inside.partition('/')[0]}", "")
        if is_checkable and f"{copy}/{inside}" not in self.uploads and not os.path.islink(top):
            raise InputError(Problem("workdir", f"the upload has no folder {inside}"))

    def _check_reach(self, folder: str) -> None:
        profile = self.cluster.profile
        if profile.compute.home == "absent" and profile.work_folder and self.cluster.is_at_home(folder):
            message = f"the nodes of {profile.name} cannot see your home; use a folder in {profile.work_folder}"
            raise InputError(Problem("workdir", message))

    def _preparing(self, run: Run) -> str:
        plan, giver = self.plan, self.giver
        copies = sorted({posixpath.basename(base) for base in (plan.base, *self._own_bases.values())})
        lines = []
        if giver and self._has_same_code and giver.code:
            lines.append(f"same_code {shlex.quote(self.cluster.runs.folder(giver.code.kept_in))}")
        elif giver and self._has_same_code:  # its working copies are all that is known of its code
            holder = posixpath.dirname(giver.base)
            lines.append(
                f"mkdir {CODE} && {shlex.join(['jobtui_copy_to', CODE, *(f'{holder}/{c}' for c in copies)])} || exit"
            )
        if run.has_upload:
            sources = " ".join(f"{CODE}/{copy}" for copy in copies)
            lines.append(f"jobtui_copy_to . {sources} || exit" if self._needs_copy else f"mkdir {' '.join(copies)}")
        parcels = self.cluster.scheduler.parcel_script(plan, is_rerun=bool(self.heritage))
        if self.heritage:
            lines.append(self.heritage.script(plan, keeps_parcels=bool(parcels)))
        return "\n".join(filter(None, [*lines, parcels]))


def _as_part_of(first: Run, plan: Plan) -> Plan:
    """A derived run has only some of the steps, so it keeps the shape of the whole workflow too."""
    return replace(
        plan,
        resumes=first.is_workflow and _keeps_outputs(first, plan.profile),
        graph=first.graph or {step.name: step.after for step in first.steps if first.is_workflow},
        follows=first.follows or {step.name: step.after_each for step in first.steps if step.after_each},
    )


def _keeps_outputs(run: Run, profile: Profile) -> bool:
    sections = [profile.defaults.files, *(run.section(Files, "files", step.name) for step in run.steps)]
    return run.resumes or any(files.outputs for files in sections)


def _derived(run: Run, lineage: Lineage) -> Run:
    first = lineage.first
    return replace(
        run,
        template=first.template,
        template_revision=first.template_revision,
        answers=first.answers,
        questions=first.questions,
        fixed_answers=first.fixed_answers,
        origin=first.origin,
        origin_host=first.origin_host,
        spec_file=first.spec_file,
        sweeps=dict(lineage.sweeps),
        gone={step: tuple(sorted(numbers)) for step, numbers in lineage.gone.items() if numbers},
        is_partial=lineage.is_partial,
        rerun_of=lineage.rerun_of,
        first_run=(first_run_of(first) or first.id) if lineage.giver else "",
        joins=first.id if lineage.joins else "",
        turn=lineage.turn if lineage.joins else 0,
    )
