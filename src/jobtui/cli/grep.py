"""What `logs --grep` prints."""

from __future__ import annotations

import sys

import click

from jobtui.cli import common
from jobtui.model.text import printable
from jobtui.services.cluster.connection import Cluster
from jobtui.services.results import log_search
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
        task = "{step} {index}" if has_steps else "{index}"
        for match in listed:
            click.echo((task + ":{stream}:{line}:{text}").format_map(match | {"line": match["line"] or "?"}))
    common.say("; ".join([found.summary, *found.caveats]))
    if not listed:
        sys.exit(1)
