"""Submitting a spec, or a scheduler's own file as it is."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import Plain
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code.rerun_code import changed_since
from jobtui.services.data.run_data import current_data, problems_of, sources_in
from jobtui.services.plan import axes, compose
from jobtui.services.plan.compose import Source
from jobtui.services.plan.own_file import without_own_file
from jobtui.services.sites.answered_paths import path_problems
from jobtui.services.submit import sending
from jobtui.services.submit.binding import bind
from jobtui.services.submit.errors import before_submitting
from jobtui.services.submit.native import native_submission
from jobtui.services.submit.submission import Proposal, Submission, with_notes
from jobtui.threads.background import in_background
from jobtui.transport.files import Progress


def prepare(cluster: Cluster, source: Source, fetch: axes.Fetch | None = None) -> Proposal:
    """`fetch` reads the axes whose values are on the cluster."""
    source, left_out = without_own_file(source, cluster)
    plan, verdict = compose.checked_plan(source, cluster, fetch)
    listing = in_background(partial(current_data, sources_in(step.spec for step in plan.steps), source.origin))
    paths = before_submitting(lambda: path_problems(source, verdict, cluster))
    if errors := [problem for problem in paths if problem.level == "error"]:
        raise InputError(*errors)
    submission = bind(cluster, plan, source).with_data(listing.result())
    paths += problems_of(submission.data)
    problems = (*paths, *_changed_code(submission, source.from_run), *with_notes(submission, verdict.problems))
    problems += tuple(left_out)
    return Proposal(submission, verdict.task_summary(), problems, places=verdict.places)


def _changed_code(submission: Submission, earlier_run: str) -> Iterator[Problem]:
    cluster, upload = submission.cluster, submission.upload
    for journal in cluster.runs.open([earlier_run]):
        if changed := changed_since(cluster, journal.run, upload.snapshot if upload else None):
            yield Problem(
                "code", f"this runs today's code, which has changed since {earlier_run}: {changed}", "warning"
            )


def prepare_as_it_is(cluster: Cluster, path: Path, kind: str, changes: Mapping[str, Plain] = {}) -> Proposal:
    submission = native_submission(cluster, path, kind, changes)
    return Proposal(submission, path.name, with_notes(submission, []))


def send(proposal: Proposal, progress: Progress | None = None) -> str:
    """Returns what the scheduler printed beside the ids."""
    return sending.send(proposal.submission, progress)
