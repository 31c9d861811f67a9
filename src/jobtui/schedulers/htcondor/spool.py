"""Bringing home what a stopped job has left in the schedd's spool, which HTCondor deletes along with the job."""

from __future__ import annotations

import shlex
import time
from collections.abc import Sequence

from jobtui.model.job import Job
from jobtui.schedulers import runtime
from jobtui.schedulers.htcondor.client import Client, schedd_option
from jobtui.schedulers.htcondor.program import HOME
from jobtui.schedulers.queries import in_chunks

PATIENCE = 120  # seconds for jobs to stop and to send their files
_SUBFOLDERS = 10_000  # HTCondor spreads the jobs over this many, by cluster and again by process
# The schedd may learn of a start, in NumJobStarts, only once the job has left its node.
_CAN_BE_RESCUED = f'JobStatus == 5 && NumShadowStarts > 0 && regexp("{HOME}", TransferOutput)'


def _held(client: Client, targets: Sequence[Job], condition: str) -> list[Job]:
    """Those of the targets that can be rescued. One without an index stands for its whole cluster."""
    wanted = {(job.schedd, job.group, job.index) for job in targets}
    found = []
    for schedd in dict.fromkeys(job.schedd for job in targets):
        for clusters in in_chunks(sorted({job.group for job in targets if job.schedd == schedd})):
            constraint = f"member(ClusterId, {{{','.join(clusters)}}}) && {_CAN_BE_RESCUED} && {condition}"
            selection = ["-allusers", *schedd_option(schedd), "-constraint", constraint]
            for group, index, tag in client.rows("condor_q", ["ClusterId", "ProcId", "JobtuiTasks"], *selection):
                if wanted & {(schedd, group, None), (schedd, group, int(index))}:
                    found.append(Job(f"{group}.{index}", group, int(index), schedd=schedd, run=tag.partition("/")[0]))
    return found


def rescue(client: Client, targets: Sequence[Job], runs_folder: str) -> None:
    deadline, pause = time.monotonic() + PATIENCE, 0.3
    while _held(client, targets, "ShadowBday isnt undefined") and time.monotonic() < deadline:  # it has yet to leave
        time.sleep(pause := min(1.5 * pause, 5))
    held = _held(client, targets, "true")
    spools = {schedd: _spool_of(client, schedd) for schedd in {job.schedd for job in held}}
    calls = [
        f"JOBTUI_RUN={shlex.quote(f'{runs_folder}/{job.run}')}\n"
        f"jobtui_rescue {shlex.quote(_folder_of(job, spools[job.schedd]))} {job.id} || status=1"
        for job in held
    ]
    if calls:
        script = [runtime.shell_file("htcondor/sandbox.sh"), "status=0", *calls, "exit $status"]
        client.commands.transport.run("\n".join(script), timeout=10 * PATIENCE).checked()


def _spool_of(client: Client, schedd: str) -> str:
    if not schedd:
        return client.setting("SPOOL")
    return client.commands.attempt("condor_config_val", "-name", schedd, "-schedd", "SPOOL").text.strip()


def _folder_of(job: Job, spool: str) -> str:
    cluster, process = int(job.group), job.index or 0
    return f"{spool}/{cluster % _SUBFOLDERS}/{process % _SUBFOLDERS}/cluster{cluster}.proc{process}.subproc0"
