"""From whatever a program or a command line offers as a spec to a submission that is ready to send."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from jobtui.api.terminal import Say, problem_line
from jobtui.api.values import SpecLike, as_plain
from jobtui.formats.importing import format_of
from jobtui.formats.template import template_of
from jobtui.formats.yamlfile import Document
from jobtui.model.answered import Answer
from jobtui.model.errors import InputError, Problem
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import axes, compose
from jobtui.services.plan.opening import Opened
from jobtui.services.sites.trial import settle
from jobtui.services.submit.submission import Proposal
from jobtui.services.verbs import submit


def axis_fetcher(cluster: Cluster, yes: bool) -> axes.Fetch:
    return axes.from_cluster(
        cluster, lambda command: yes or cluster.prompter.confirm(f"{command}\nRun this generator?")
    )


def _as_answers(answers: Mapping[str, object]) -> dict[str, Answer]:
    given = as_plain(answers)
    for name, answer in given.items():
        if isinstance(answer, dict) or not all(isinstance(item, str) for item in answer):
            raise InputError(Problem(name, "an answer is one value, or a list of them"))
    return given


def source_for(
    cluster: Cluster, spec: SpecLike, changes: Mapping[str, object], answers: Mapping[str, object], say: Say
) -> compose.Source:
    settle(cluster, say)
    edits, given = as_plain(changes), _as_answers(answers)
    if isinstance(spec, Mapping):
        source = compose.source_of(Opened(template_of(Document(as_plain(spec)), "", edits)), cluster, edits, given)
    elif isinstance(spec, str | os.PathLike):
        source = compose.open_source(os.path.expanduser(spec), cluster, edits, given)
    else:
        raise InputError(f"a spec is a dict, a path or a template's name, not a {type(spec).__name__}")
    if source.template:
        say(f"using {source.file}")
    return source


def prepare(
    cluster: Cluster, spec: SpecLike, changes: Mapping[str, object], answers: Mapping[str, object], yes: bool, say: Say
) -> Proposal:
    path = Path(os.path.expanduser(spec)) if isinstance(spec, str | os.PathLike) else None
    if path and path.is_file() and (kind := format_of(path)) in cluster.scheduler.traits.file_formats:
        settle(cluster, say)
        edits = as_plain(changes)
        if answers:
            raise InputError(f"{spec} asks no questions; --set changes a field")
        if cluster.profile.ssh.host and not {"workdir", "files.upload"} & set(edits):
            say("note: it goes alone, and starts in your home there; see --set workdir=DIR or files.upload=.")
        return submit.prepare_as_it_is(cluster, path, kind, edits)
    source = source_for(cluster, spec, changes, answers, say)
    proposal = submit.prepare(cluster, source, axis_fetcher(cluster, yes))
    for note in source.notes:
        say(problem_line(note))
    return proposal
