"""Reading all that a help desk would ask for, and taking the secrets out of it."""

from __future__ import annotations

import os
import shlex
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from jobtui.formats.help_desk import Report
from jobtui.model.answered import as_typed
from jobtui.model.fields import to_plain
from jobtui.model.group import Group, Task, in_words
from jobtui.model.job import Job
from jobtui.model.run import HELPER, Run
from jobtui.model.sweep import with_values
from jobtui.model.text import one_line, printable
from jobtui.policy.echoes import Redactor, secrets_among, secrets_in
from jobtui.schedulers.queries import release_in
from jobtui.schedulers.runtime.notice import URL_FILE, url_in
from jobtui.services.cluster.connection import Cluster
from jobtui.services.cluster.withholding import secrets_of, words_behind
from jobtui.services.explain import why
from jobtui.services.explain.report import facts
from jobtui.services.plan.own_file import secrets_in_file_of
from jobtui.services.status import logs, submitted_files
from jobtui.services.status.left_files import rescue_held
from jobtui.services.status.log_ends import LOG_BYTES, LogEnd, LogEnds, whole_lines
from jobtui.services.status.parameters import Parameters
from jobtui.services.status.selection import Selection
from jobtui.services.status.usage import Report as Usage
from jobtui.services.status.usage import UsageReader

LOG_LINES, LONGEST_LINE = 40, 500


class _Files(NamedTuple):
    scripts: dict[str, str]
    log_ends: list[LogEnd]
    environment: str  # of the login node, which a job may have inherited
    notice_url: str
    version: str  # the scheduler's


def gather(cluster: Cluster, found: Selection) -> Report:
    group, unread = found.group, list[str]()
    task, is_first_failure = _subject(found)
    job, submission = task.job, group.submission_of(task.job)
    with why.noting_failure(unread):
        rescue_held(cluster, group, [job])
        job = logs.with_details(cluster, job)
    task = task._replace(job=job)
    files, params = _read_files(cluster, submission, task, unread), _params(cluster, group, task)
    withheld = _withheld_values(cluster, submission.run, params, files) if submission.run else set()
    redact = Redactor(_secrets(submission.run, params, files) | withheld)
    # Before anything quotes or shortens a line, which could leave a part of a secret that nothing recognises.
    log_ends = [end._replace(text=redact(_as_shown(end.text))) for end in files.log_ends]
    diagnosis = why.explain(cluster, group, None if task.step == HELPER else task, log_ends=log_ends)
    usage = _usage(cluster, group, task)
    unread += [*(end.note for end in log_ends if end.trouble and job.started), usage.trouble]
    unread += ["It keeps no log." if job.started and not log_ends else ""]
    unread += ["" if files.scripts else "Not read: its script, which is gone or is not shown to you."]
    said = [diagnosis.headline, *(line for line in diagnosis.details if line not in unread), diagnosis.advice]

    def lines(texts: Sequence[str]) -> list[str]:
        return [redact(one_line(text)) for text in texts if text]

    def named(texts: Mapping[str, str]) -> dict[str, str]:
        return dict(zip(texts, lines(list(texts.values())), strict=True))

    return Report(
        title=redact(one_line(_title(cluster, found, task, is_first_failure))),
        facts=named(facts.of_job(cluster, files.version, group, job, params)),
        diagnosis=lines(said),
        usage=named(facts.of_usage(usage, time.time() + cluster.transport.login.clock_offset)),
        scripts={redact(one_line(name)): redact(printable(text)) for name, text in files.scripts.items()},
        logs={redact(one_line(end.name)): _last_lines(end.text) for end in log_ends if not end.trouble},
        unread=lines(unread),
    )


def _subject(found: Selection) -> tuple[Task, bool]:
    """The first task that failed, else the one that most needs explaining."""
    failed = next((task for task in found.tasks() if task.job.state == "failed"), None)
    return failed or why.subject(found.group, found.part), failed is not None


def _title(cluster: Cluster, found: Selection, task: Task, is_first_failure: bool) -> str:
    group = found.group
    title = f"Report on {group.name} ({found.id})."
    if group.count == 1 or task.step == HELPER:
        return title
    which = cluster.shared(Parameters).names(group).in_words(task)
    choice = ", the first that failed" if is_first_failure and not found.task else ""
    return f"{title} It is about {which}{choice}. In all: {in_words(group.counts)}."


def _params(cluster: Cluster, group: Group, task: Task) -> Mapping[str, str]:
    if not (group.run and any(step.is_sweep or step.parameters for step in group.run.steps)):
        return {}
    tables = cluster.shared(Parameters).read(group).tables
    return tables[task.step].params(task.position) if task.step in tables else {}


def _read_files(cluster: Cluster, submission: Group, task: Task, unread: list[str]) -> _Files:
    """One round trip, for an ended job of a run."""
    job, ends = task.job, LogEnds(cluster, task.job, submission.folder)
    of_run = [":", ":"]
    if submission.run:
        url_file = shlex.quote(f"{submission.folder}/{URL_FILE}")
        of_run = [submitted_files.reading_script(submission.folder, task.step), f"cat {url_file}"]
    commands = cluster.scheduler.commands
    of_site = ["env", commands.line(cluster.scheduler.version_command or [":"])]
    environment, version, given, url, *read = commands.attempt_each([*of_site, *of_run, *ends.scripts])
    scripts, log_ends = submitted_files.files_in(given.text), ends.parse(read)
    with why.noting_failure(unread):
        if not submission.run and (file := cluster.scheduler.job_file(job)):
            scripts = {file[0]: file[1]}
        log_ends = [_completed(cluster, job, end) for end in log_ends]
    return _Files(scripts, log_ends, environment.text, url_in(url.text), release_in(version.text))


def _completed(cluster: Cluster, job: Job, end: LogEnd) -> LogEnd:
    """A log may still be on its node, and a packed task that prints nothing keeps no file."""
    if end.text or job.owner:
        return end
    if job.state != "running" and not logs.may_be_with_worker(cluster, job):
        return end._replace(trouble="") if job.is_packed and job.started and end.is_missing else end
    data = cluster.scheduler.running_output(job, end.is_stderr, LOG_BYTES)
    return end._replace(text=whole_lines(data), trouble="") if data else end


def _secrets(run: Run | None, params: Mapping[str, str], files: _Files) -> set[str]:
    there = (line.partition("=")[::2] for line in files.environment.splitlines())
    variables = [*os.environ.items(), *there, *params.items()]
    if run:
        variables += [(name, as_typed(answer)) for name, answer in run.answers.items()]
        values = {name: as_typed(answer) for name, answer in run.answers.items()} | dict(params)
        variables += _with_values(_variables_of(run), values)
    # A log is prose, in which an ordinary word may follow "token:".
    in_logs = secrets_in("\n".join(_as_shown(end.text) for end in files.log_ends))
    in_logs = {secret for secret in in_logs if any(map(str.isdigit, secret))}
    return secrets_among(variables) | secrets_in("\n".join(files.scripts.values())) | in_logs | {files.notice_url}


def _withheld_values(cluster: Cluster, run: Run, params: Mapping[str, str], files: _Files) -> set[str]:
    """No record or script has them. They are sought where they came from, and by their fingerprints in the logs."""
    profile, stand_ins = cluster.profile, secrets_of(run.spec)
    of_site = (profile.defaults, profile.gpu_jobs, profile.cpu_jobs, profile.preemptible, profile.exclusive)
    specs = [run.spec, *run.spec.get("steps", ()), *map(to_plain, of_site)]
    names = [*(name for spec in specs for name in spec.get("secrets", ())), *(name for name, _ in stand_ins)]
    variables = [each for spec in specs for each in secrets_of(spec)]
    variables += secrets_in_file_of(cluster, run) if stand_ins else []
    variables = [*_with_values(variables, params), *((name, os.environ.get(name, "")) for name in names)]
    values = {value for _, value in variables} | secrets_among(variables)
    logged = "\n".join(end.text for end in files.log_ends)
    return values | words_behind({value for _, value in stand_ins}, logged) if stand_ins else values


def _with_values(variables: Iterable[tuple[str, str]], values: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """As the task had them."""
    for name, text in variables:
        yield name, with_values(text, values)


def _variables_of(run: Run) -> Iterator[tuple[str, str]]:
    """Its shell text counts too, as that of other steps and of a run whose files are gone is in no script here."""
    for spec in (run.spec, *run.spec.get("steps", ())):
        yield from ((name, str(value)) for name, value in spec.get("env", {}).items())
        yield from ((name, str(spec[name])) for name in ("command", "setup", "cleanup") if name in spec)


def _usage(cluster: Cluster, group: Group, task: Task) -> Usage:
    """An ended job has its details from the scheduler already."""
    reader = UsageReader(cluster)
    return (reader.in_full(group, [task]) if task.job.state == "running" else reader.from_files([(group, task)]))[0]


def _as_shown(log: str) -> str:
    """As a terminal would leave it: a progress bar's last state, and no colours."""
    return printable("\n".join(line.rstrip("\r").rpartition("\r")[2] for line in log.split("\n")))


def _last_lines(log: str) -> str:
    return "\n".join(line[:LONGEST_LINE] for line in log.splitlines()[-LOG_LINES:])
