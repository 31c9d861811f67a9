"""From whatever a program or a command line offers as a spec to a submission that is ready to send."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from jobtui.api.terminal import Say, problem_line
from jobtui.api.values import SpecLike, as_plain
from jobtui.formats.importing import format_of
from jobtui.formats.yamlfile import Document
from jobtui.model.errors import InputError
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import axes, compose
from jobtui.services.sites.trial import settle
from jobtui.services.submit.submission import Proposal
from jobtui.services.verbs import submit


def axis_fetcher(cluster: Cluster, yes: bool) -> axes.Fetch:
    return axes.from_cluster(
        cluster, lambda command: yes or cluster.prompter.confirm(f"{command}\nRun this generator?")
    )


def prepare(cluster: Cluster, spec: SpecLike, changes: Mapping[str, object], yes: bool, say: Say) -> Proposal:
    settle(cluster, say)
    edits = as_plain(changes)
    if isinstance(spec, str | os.PathLike):
        spec = os.path.expanduser(spec)
    if isinstance(spec, Mapping):
        source = compose.Source(Document(as_plain(spec)).read(Spec, edits))
    elif not isinstance(spec, str | os.PathLike):
        raise InputError(f"a spec is a dict, a path or a template's name, not a {type(spec).__name__}")
    elif (kind := format_of(Path(spec)) if Path(spec).is_file() else "") in cluster.scheduler.traits.file_formats:
        if cluster.profile.ssh.host and not {"workdir", "files.upload"} & set(edits):
            say("note: it goes alone, and starts in your home there; see --set workdir=DIR or files.upload=.")
        return submit.prepare_as_it_is(cluster, Path(spec), kind, edits)
    else:
        source = compose.open_source(os.fspath(spec), cluster.profile, edits)
    if source.template:
        say(f"using {source.file}")
    proposal = submit.prepare(cluster, source, axis_fetcher(cluster, yes))
    for note in source.notes:
        say(problem_line(note))
    return proposal
