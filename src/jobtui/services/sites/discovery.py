"""Adding a cluster: finding its scheduler, learning its rules, and writing them down."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.formats import yamlfile
from jobtui.model.errors import ClusterError, InputError
from jobtui.model.fields import Plain, fields_of, merged, to_plain
from jobtui.model.lessons import Lessons
from jobtui.model.profile import Profile, SchedulerName
from jobtui.model.spec import Spec
from jobtui.schedulers import cluster_schedulers, traits_of
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose
from jobtui.services.plan.dry_run import dry_run
from jobtui.services.sites import trial
from jobtui.services.submit.errors import Refused
from jobtui.store import profiles
from jobtui.store.catalogue import with_catalogue
from jobtui.store.folders import AlreadyExists, write_private
from jobtui.transport.base import Prompter

MOST_MENDS = 3  # times that the user is asked to mend a refused trial job


class Added(NamedTuple):
    cluster: Cluster  # still connected
    path: Path
    trouble: str  # the site's words, if it takes no job yet


def suggested_name(host: str) -> str:
    name = host.rpartition("@")[2].partition(":")[0]
    return re.sub(r"[^\w.-]", "-", name if re.fullmatch(r"[\d.]+", name) else name.partition(".")[0]) or "here"


def with_settings(profile: Profile, changes: Mapping[str, Plain]) -> Profile:
    """A spec's field, such as placement.account, is taken as one of the profile's defaults."""
    fields = {_profile_field(field): value for field, value in changes.items()}
    return yamlfile.Document(to_plain(profile) or {"name": ""}).read(Profile, fields)


def _profile_field(field: str) -> str:
    section = field.partition(".")[0]
    return f"defaults.{field}" if section in fields_of(Spec) and section not in fields_of(Profile) else field


class Adding:
    """`given` is what the user has said of the cluster. `agree` is asked before a profile is extended or a job runs."""

    def __init__(
        self, given: Profile, prompter: Prompter, say: Callable[[str], object], agree: Callable[[str], bool]
    ) -> None:
        self.prompter, self.say, self.agree = prompter, say, agree
        self.given = replace(given, name=given.name or suggested_name(given.ssh.host))
        self.path = profiles.user_path(self.given.name)

    def run(self, overwrite: bool = False) -> Added:
        if self.path.exists() and not overwrite:
            raise AlreadyExists(f"you have a profile named {self.given.name}; give this one another name")
        given = replace(self.given, extends=self.given.extends or self._offered_profile())
        base = profiles.load(given.extends) if given.extends else Profile()
        self.lessons = Lessons(base, given, self.say, self._ask)
        self._connection = Cluster(replace(self.lessons.profile, scheduler=cluster_schedulers()[0]), self.prompter)
        try:
            self._find_scheduler()
            self.lessons.folders = trial.work_folders(self.cluster)
            self.cluster.scheduler.learn(self.lessons)
            self._save()
            trouble = self._first_job()
        except BaseException:
            self._connection.close()
            raise
        return Added(self._connection.with_profile(profiles.load(str(self.path))), self.path, trouble)

    @property
    def cluster(self) -> Cluster:
        """With all that has been learnt so far."""
        return self._connection.with_profile(with_catalogue(self.lessons.profile))

    def _ask(self, question: str) -> str | None:
        return (self.prompter.ask(question.strip(), secret=False) or "").strip() or None

    def _offered_profile(self) -> str:
        import socket

        from jobtui.store.sites import offered_for
        from jobtui.transport.ssh_config import resolve

        ssh = self.given.ssh
        host = resolve(ssh.host, ssh.config)["hostname"] if ssh.host else socket.getfqdn()
        for name in offered_for(host):
            if self.agree(f"jobtui ships a profile for {host}: {profiles.load(name).description}. Start from it?"):
                return name
            self.say(f"To start from the shipped profile for this site, add it again with --extends {name}")
        return ""

    def _find_scheduler(self) -> None:
        host, wanted = self.given.ssh.host or "this machine", self.lessons.profile.scheduler
        self.say(f"Looking for a scheduler on {host}")
        commands = self._connection.scheduler.commands
        found = self._schedulers_after(commands.preamble)
        scheduler = wanted or next(iter(found), None)
        if not scheduler or scheduler not in found:
            titles = " or ".join(traits_of(name).title for name in ([wanted] if wanted else cluster_schedulers()))
            raise ClusterError(f"found no {titles} commands on {host}; if a module has them, set tools.setup")
        self.lessons.learn("scheduler", scheduler, f"{traits_of(scheduler).telltale} is there")
        if commands.logs_in and scheduler not in self._schedulers_after(commands.site_setup):
            self.lessons.learn("tools.login", True, "only a login shell finds the scheduler's commands")
        if not wanted and len(found) > 1:
            self.say(f"{traits_of(found[1]).title} is there too; to use it, add a profile with that scheduler")

    def _schedulers_after(self, setup: str) -> list[SchedulerName]:
        commands = self._connection.scheduler.commands
        tests = [
            f"command -v {commands.line([traits_of(name).telltale])} >/dev/null && echo {name}"
            for name in cluster_schedulers()
        ]
        found = self._connection.transport.run(setup + "\n".join(tests)).text.split()
        return [name for name in cluster_schedulers() if name in found]

    def _save(self) -> None:
        from jobtui.store.amending import amended

        profiles.keep_default()
        write_private(self.path, amended(yamlfile.dump(self.lessons.own), {}, self.lessons.comments))

    def _first_job(self) -> str:
        """The site's words if it refuses one, after the user has had the chance to mend that."""
        trouble = self._refusal()
        has_consent = False
        for _ in range(MOST_MENDS):
            if not trouble:
                question = "Submit one tiny job (1 CPU, at most 5 minutes) to see what the compute nodes can do?"
                has_consent = has_consent or self.agree(question)
                if not has_consent:
                    self.say("No trial job was submitted; `jobtui doctor --run` does that later")
                    return ""
                trouble = self._trial()
            if not trouble or not self._mend(trouble):
                break
            trouble = self._refusal()
        return trouble

    def _refusal(self) -> str:
        cluster = self.cluster
        source = compose.Source(Spec(name="first-job", command="true"))
        verdict = compose.check(source, cluster)
        errors = verdict.errors
        if not errors:
            answers = dry_run(compose.make_plan(source, verdict, cluster.profile), cluster, cluster.base_folder())
            errors = [problem for problem in answers if problem.level == "error"]
        return "\n".join(map(str, errors))

    def _mend(self, trouble: str) -> bool:
        answer = self._ask(f"{trouble}\nWhat should every job here set? Type FIELD=VALUE, like placement.account=lab")
        field, equals, value = (answer or "").partition("=")
        if not equals:
            return False
        try:
            self.lessons.given = with_settings(self.lessons.given, {field.strip(): value.strip()})
        except InputError as error:
            self.say(str(error))
        self._save()
        return True

    def _trial(self) -> str:
        lessons, job = self.lessons, trial.Trial(self.cluster)
        try:
            words = job.submit(lessons.folders)
        except Refused as refusal:
            return str(refusal)
        self.say(f"{words}\nWaiting up to a minute for the trial job".strip())
        lessons.learn(trial.FIELD, job.id, "it has yet to report")
        self._save()
        job.finish(lessons, trial.PATIENCE)
        self._save()
        return ""


def with_discovered(cluster: Cluster) -> Cluster:
    """The cluster as it is now, where its profile lists neither partitions nor GPUs."""
    if cluster.profile.partitions or cluster.profile.gpus:
        return cluster
    return cluster.with_profile(with_catalogue(merged(cluster.scheduler.discover(), cluster.profile)))
