"""Finding, in running jobs' logs, the addresses that they serve."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from jobtui.model.group import Group
from jobtui.model.job import Job
from jobtui.model.served import Served, served_in
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status import logs
from jobtui.transport.fresh import look

WINDOW = 64 * 1024  # bytes at each end of a log; a server says where it is when it starts
_FIND = f"""urls() {{
  jobtui_refresh "$@"
  for file; do
    [ ! -s "$file" ] || {{ echo written; {{ head -c {WINDOW} "$file"; echo; tail -c {WINDOW} "$file"; }} |
      grep -aoiE 'https?://[^/ ]+:[0-9]+[!-~]{{0,250}}' | awk '!seen[$0]++' | tail -n 50; }}
  done
  printf '\\0'
}}
"""


def _address_lines(cluster: Cluster, jobs: Sequence[tuple[Group, Job]]) -> list[str]:
    """Empty for a job whose logs are."""
    paths = [[logs.log_path(cluster, job, group.folder, stderr) for stderr in (False, True)] for group, job in jobs]
    script = _FIND + "".join(f"urls {shlex.join(dict.fromkeys(both))}\n" for both in paths)
    return look(cluster.transport, script).text.split("\0")[:-1] if jobs else []


def served_by_each(cluster: Cluster, jobs: Sequence[tuple[Group, Job]]) -> list[list[Served]]:
    """In one command, which does not ask the scheduler."""
    texts = _address_lines(cluster, jobs)
    return [served_in(text, job.first_node) for text, (_, job) in zip(texts, jobs, strict=True)]


def served_by(cluster: Cluster, group: Group, job: Job) -> list[Served]:
    """It also reads a log that is still on the node."""
    [text] = _address_lines(cluster, [(group, job)])
    if not text:
        ends = [cluster.scheduler.running_output(job, stderr, 4 * WINDOW) or b"" for stderr in (False, True)]
        text = b"\n".join(ends).decode(errors="replace")
    return served_in(text, job.first_node)
