"""A spec for a job that was not composed in jobtui, so that it can be edited as a new one."""

from __future__ import annotations

import posixpath
import shlex
import tempfile
from pathlib import Path

from jobtui.formats.importing import format_of, import_file
from jobtui.formats.yamlfile import Document
from jobtui.model.errors import InputError
from jobtui.model.fields import merged, to_plain
from jobtui.model.group import Group
from jobtui.model.job import Job
from jobtui.model.spec import Gpus, Placement, Resources, Spec
from jobtui.model.units import Duration, Size
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.logs import with_details


def spec_of_foreign(cluster: Cluster, group: Group) -> Spec:
    """From the run's copy of its file, else from what the scheduler has kept of the job."""
    run = group.run
    if run and run.native_file:
        spec = _imported(posixpath.basename(run.native_file), cluster.runs.read(run.id, run.native_file))
        start = cluster.absolute(run.spec.get("workdir", ""), run.base)
        workdir = Spec(workdir=cluster.absolute(spec.workdir, start))
        spec = merged(merged(Spec(name=run.name, labels=run.labels), spec), workdir)
    else:
        job = with_details(cluster, next(group.lead.each()))
        file = cluster.scheduler.job_file(job)
        spec = _imported(file[0], file[1].encode()) if file else Spec(command=job.command and shlex.quote(job.command))
        spec = merged(spec, _as_queued(cluster, job, spec))
    return Document(to_plain(spec)).read(Spec)


def _imported(name: str, content: bytes) -> Spec:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(content)
        if format_of(path) == "dag":
            raise InputError(f"a DAG needs the files beside it; open it where they are: jobtui {name}")
        return import_file(path).spec


def _as_queued(cluster: Cluster, job: Job, from_file: Spec) -> Spec:
    """Options on the command line beat a file's, and only the queue shows them."""
    if from_file.resources.nodes or from_file.resources.tasks_per_node:  # the queue counts all its ranks together
        left_alone = {"cpus", "memory", "gpus"}
    else:
        left_alone = cluster.scheduler.sized_natively(from_file)
    return Spec(
        name=job.name,
        workdir=job.workdir,
        placement=Placement(partition=job.partition),
        resources=Resources(
            cpus=None if "cpus" in left_alone else job.cpus,
            memory=Size(job.memory) if job.memory and "memory" not in left_alone else None,
            time=Duration(job.time_limit) if job.time_limit else None,
            gpus=Gpus(count=None if "gpus" in left_alone else job.gpus),
        ),
    )
