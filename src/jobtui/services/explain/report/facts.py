"""The lines of a report that say which job it is, where and when it ran, and what it used."""

from __future__ import annotations

import socket
import time
from collections.abc import Callable, Mapping

from jobtui.model.answered import as_typed
from jobtui.model.group import Group
from jobtui.model.job import Job
from jobtui.model.units import Duration, Size
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.usage import Report as Usage

_SAYS_NOTHING = ("completed", "ended", "packed")  # native states that a failed job has too


def of_job(cluster: Cluster, version: str, group: Group, job: Job, params: Mapping[str, str]) -> dict[str, str]:
    run, host = group.submission_of(job).run, cluster.profile.ssh.host.rpartition("@")[2] or socket.gethostname()
    outcome = f"signal {job.signal}" if job.signal else "" if job.exit_code is None else f"exit code {job.exit_code}"
    native_state = "" if job.native_state.lower() in (job.state, *_SAYS_NOTHING) else job.native_state
    facts = {
        "job": (job.worker or "") if job.is_packed else job.id,  # the scheduler knows only a packed task's worker
        "also_known_as": job.id if job.is_packed else job.own_id,
        "dag": job.dag,
        "run": run.id if run else "",
        "name": group.name,
        "user": job.owner or cluster.transport.login.user,
        "cluster": _joined(cluster.profile.name, host, job.schedd),
        "scheduler": f"{cluster.scheduler.title} {version}".strip(),
        "state": _joined(job.state, native_state, outcome, job.reason),
        "partition": job.partition,
        "nodes": job.node,
        "submitted": _moment(job.submitted or group.submitted),
        "started": _moment(job.started),
        "ended": _moment(job.ended),
        "attempts": str(job.attempts) if (job.attempts or 0) > 1 else "",
        "folder": job.workdir,
        "parameters": _settings(params),
        "template": _joined(run.template, run.template_revision and f"revision {run.template_revision}") if run else "",
        "answers": _settings({name: as_typed(answer) for name, answer in run.answers.items()}) if run else "",
        "commit": str(run.code.git) if run and run.code and run.code.git else "",
        "written": f"{_moment(int(time.time()))}, by jobtui",
    }
    return {name: text for name, text in facts.items() if text}


def of_usage(usage: Usage, now: float) -> dict[str, str]:
    job, use = usage.job, usage.use
    busy = "" if use.gpu is None else f"{use.gpu:.0%} busy"
    facts = {
        "time": _used(job.elapsed(now), job.time_limit, lambda seconds: Duration(seconds).rounded()),
        "memory": _used(use.memory, job.memory, _as_size),
        "cpus": _used(use.cpus, job.cpus, lambda count: f"{round(count, 2):g}"),
        "gpus": _joined(f"{job.gpus} {job.gpu_model}".strip() if job.gpus else "", busy),
        "gpu_memory": "" if use.gpu_memory is None else _used(use.gpu_memory, use.gpu_memory_total, _as_size),
        "findings": "; ".join(finding.text for finding in usage.findings),
    }
    return {name: text for name, text in facts.items() if text}


def _as_size(mebibytes: float) -> str:
    return Size(int(mebibytes)).rounded()


def _used(used: float | None, asked: float | None, as_text: Callable[[float], str]) -> str:
    if used is None:
        return f"{as_text(asked)} requested" if asked else ""
    return f"{as_text(used)} of {as_text(asked)}" if asked else as_text(used)


def _joined(*parts: str) -> str:
    return ", ".join(dict.fromkeys(filter(None, parts)))


def _settings(values: Mapping[str, str]) -> str:
    return " ".join(f"{name}={value}" for name, value in values.items())


def _moment(epoch: int | None) -> str:
    """With its zone, since the reader may be in another."""
    return time.strftime("%Y-%m-%d %H:%M:%S %z", time.localtime(epoch)) if epoch else ""
