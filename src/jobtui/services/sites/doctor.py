"""Checking a profile from the file to the queue, in the order in which things depend on each other."""

from __future__ import annotations

import contextlib
import shlex
import time
from collections.abc import Callable, Iterator
from typing import Literal

from msgspec import Struct

from jobtui.model.errors import JobtuiError
from jobtui.model.gpus import matching
from jobtui.model.spec import Spec
from jobtui.model.units import Duration, counted
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose
from jobtui.services.sites import trial
from jobtui.services.sites.live_check import check_live
from jobtui.store import profiles, templates
from jobtui.transport.base import Prompter

MAX_CLOCK_SKEW = 120  # seconds


class Finding(Struct, frozen=True):
    check: str
    status: Literal["ok", "warning", "failed"]
    message: str
    advice: str = ""


class _Amiss(JobtuiError):
    pass


def _login(cluster: Cluster) -> str:
    login = cluster.transport.login
    return f"{login.user}, with home {login.home}"


def _queue(cluster: Cluster) -> str:
    listing = cluster.scheduler.queue()
    if listing.warnings:
        raise _Amiss("; ".join(listing.warnings))
    return f"{cluster.scheduler.title} answers, and lists {counted(sum(job.count for job in listing.jobs), 'job')}"


def _version(cluster: Cluster) -> str:
    title, tested, version = cluster.scheduler.title, cluster.scheduler.traits.tested, cluster.scheduler.version()
    if not tested:
        return "it is a part of jobtui"
    known = f"jobtui has been tested with {title} {', '.join(tested[:-1])} and {tested[-1]}"
    if not version:
        raise _Amiss(f"{title} does not tell its version; {known}")
    oldest, own, newest = ([*map(int, each.split(".")[:2])] for each in (tested[0], version, tested[-1]))
    if not oldest <= own <= newest:
        raise _Amiss(f"{title} {version} is {'older' if own < oldest else 'newer'} than those tested; {known}")
    return f"{title} {version}; {known}"


def _records(cluster: Cluster) -> str:
    root = shlex.quote(cluster.runs.root)
    script = f"""umask 077; mkdir -p {root} && file=$(mktemp {root}/.doctor.XXXXXX) || exit
trap 'rm -f "$file"' EXIT; echo test >"$file" """
    cluster.transport.run(script).checked()
    return f"{cluster.runs.root} can be written"


def _work_folder(cluster: Cluster) -> str:
    if not cluster.profile.work_folder:
        return "none is set"
    folder = cluster.named_folder(cluster.profile.work_folder)
    if cluster.transport.run(f"cd {shlex.quote(folder)}").status:
        raise _Amiss(f"{folder} is not a folder that you can enter")
    return folder


def _shell(cluster: Cluster) -> str:
    shell = (cluster.profile.shell or "/bin/bash").split()[0]
    if cluster.transport.run(f"test -x {shlex.quote(shell)}").status:
        raise _Amiss(f"{shell} is not a program on the cluster")
    return shell


def _clock(cluster: Cluster) -> str:
    skew = int(abs(int(cluster.transport.run("date +%s").checked().text) - time.time()))
    if skew > MAX_CLOCK_SKEW:
        raise _Amiss(f"this machine and the cluster differ by {Duration(skew).rounded()}")
    return "agrees with this machine's"


def _history(cluster: Cluster) -> str:
    now = int(time.time())
    if warnings := cluster.scheduler.history(now - 60, now, 1).warnings:
        raise _Amiss(warnings[0])
    if not cluster.scheduler.has_accounting:
        raise _Amiss(f"{cluster.site.traits.title} keeps no accounts here")
    return "ended jobs can be looked up"


def _hardware(cluster: Cluster) -> str:
    stock, profile = cluster.scheduler.inventory(), cluster.profile
    names = {row.name for row in stock.partitions}
    gaps = [f"partition {rule.name} is not there" for rule in profile.partitions if rule.name not in ("", *names)]
    gaps += [f"{row.name} is not listed" for row in stock.gpus if row.name and not matching(row.name, profile.gpus)]
    if gaps and (profile.gpus or profile.partitions):
        raise _Amiss(f"the profile and the cluster differ: {'; '.join(dict.fromkeys(gaps))}")
    cpus, gpus = max((row.cpus for row in stock.partitions), default=0), sum(row.total for row in stock.gpus)
    return f"{counted(gpus, 'GPU')}, and up to {counted(cpus, 'CPU')} in one queue"


def _dry_run(cluster: Cluster) -> str:
    verdict = check_live(compose.Source(Spec(command="true")), cluster)
    if verdict.errors:
        raise _Amiss("\n".join(map(str, verdict.errors)))
    return "a job with only the profile's defaults would be accepted"


def _templates(cluster: Cluster) -> str:
    return f"{counted(len([templates.load(file) for file in templates.available(cluster.profile)]), 'template')} read"


# The name, the check, whether the later ones need it, and what to do if it fails.
_CHECKS: tuple[tuple[str, Callable[[Cluster], str], bool, str], ...] = (
    ("route", lambda cluster: cluster.transport.description, True, "Correct `ssh` in the profile, or your ssh_config."),
    ("login", _login, True, "See whether plain ssh gets in; if it does, set ssh.client to openssh."),
    ("scheduler", _queue, True, "If its commands work in your login shell, set tools.folder or tools.setup."),
    ("version", _version, False, "Try a small job first. jobtui warns of an answer that it cannot read."),
    ("records", _records, True, "Free some space, or set `runs` to a folder that you and the nodes can write."),
    ("work folder", _work_folder, False, "Make it, or correct `work_folder` in the profile."),
    ("shell", _shell, True, "Set `shell` to the path of bash on the cluster."),
    ("clock", _clock, False, "Set this machine's clock; run times and schedules rely on it."),
    ("history", _history, False, "jobtui's own runs still show their outcome; other jobs and memory use will not."),
    (
        "hardware",
        _hardware,
        False,
        "If it has changed, edit the profile or run: jobtui profile add HOST --force",
    ),
    ("dry run", _dry_run, False, "If every job needs an account or a partition, set it under `defaults`."),
    ("templates", _templates, False, "Correct or delete that file."),
)


def examine(name: str, prompter: Prompter, runs_trial: bool = False) -> Iterator[Finding]:
    """Stops at the first failure that the later checks would only repeat."""
    try:
        cluster = Cluster.named(name, prompter)
    except JobtuiError as error:
        yield Finding("profile", "failed", str(error))
        return
    yield Finding("profile", "ok", f"{cluster.profile.name}, from {profiles.find(name).path}")
    with contextlib.closing(cluster):
        for check, run, is_needed, advice in _CHECKS:
            try:
                yield Finding(check, "ok", run(cluster))
            except JobtuiError as error:
                yield Finding(check, "failed" if is_needed else "warning", str(error), advice)
                if is_needed:
                    return
        if runs_trial or cluster.profile.compute.trial:
            yield _trial(cluster, runs_trial)


def _trial(cluster: Cluster, submits: bool) -> Finding:
    said: list[str] = []
    try:
        has_reported = trial.repeat(cluster, said.append) if submits else trial.settle(cluster, said.append)
    except JobtuiError as error:
        return Finding("trial job", "failed", str(error), "Set what the site asks for under `defaults`.")
    return Finding("trial job", "ok" if has_reported else "warning", "\n".join(said))
