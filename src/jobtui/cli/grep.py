"""What `logs --grep` prints."""

from __future__ import annotations

import sys

import click

from jobtui.cli import common
from jobtui.model.text import one_line, printable
from jobtui.services.cluster.connection import Cluster
from jobtui.services.results import log_search
from jobtui.services.status.named_tasks import names_of_tasks
from jobtui.services.status.selection import Selection

LINES_PER_LOG = 200


def print_matches(cluster: Cluster, selection: Selection, text: str, only_stderr: bool, as_json: bool) -> None:
    """It exits with 1 if there are none, as grep does."""
    wanted = log_search.logs_of(cluster, selection.group, list(selection.tasks()), only_stderr)
    found = log_search.search(cluster, wanted, text, LINES_PER_LOG)
    found = log_search.with_node_logs(cluster, found, text, LINES_PER_LOG)
    has_steps = bool(selection.group.run and selection.group.run.is_workflow)
    listed = [
        {
            "index": log.task.number,
            "step": log.task.step if has_steps else None,
            "stream": "stderr" if log.stderr else "stdout",
            "path": log.path,
            "line": line,
            "text": printable(words),
        }
        for log, line, words in found.matches
    ]
    if as_json:
        common.print_json(listed)
    else:
        names = names_of_tasks(cluster, selection.group)
        for (log, line, _), match in zip(found.matches, listed, strict=True):
            task = one_line(names.key(log.task.step, log.task.number)) or log.task.number
            click.echo(f"{f'{log.task.step} ' * has_steps}{task}:{match['stream']}:{line or '?'}:{match['text']}")
    common.say("; ".join([found.summary, *found.caveats]))
    if not listed:
        sys.exit(1)
