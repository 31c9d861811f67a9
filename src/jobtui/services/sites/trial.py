"""The trial job: one tiny job that reports from a compute node, and what its report means for the profile."""

from __future__ import annotations

import posixpath
import re
import shlex
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.model.errors import InputError
from jobtui.model.fields import Plain
from jobtui.model.job import ACTIVE
from jobtui.model.lessons import Lessons
from jobtui.model.plan import Plan, Step
from jobtui.model.profile import Profile
from jobtui.model.run import ONLY_STEP
from jobtui.model.run_id import is_run_id, new_run_id
from jobtui.model.sweep import Tasks
from jobtui.model.units import Duration
from jobtui.schedulers.base import TRIAL_REPORT
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan.fitting import helper_spec
from jobtui.services.submit.errors import Refused
from jobtui.store import profiles
from jobtui.transport.files import create_folder
from jobtui.transport.fresh import look

NAME, TIME = "jobtui-trial", Duration(300)
PATIENCE = 60  # seconds that adding a cluster waits for the report
FIELD = "compute.trial"

# Variables that name such a folder come first, and scratch before work.
_FIND_FOLDERS = """\
{ env | sed -n 's/^[A-Z_]*SCRATCH[A-Z_]*=//p'; env | sed -n 's/^[A-Z_]*WORK[A-Z_]*=//p'
  user=$(id -un)
  ls -d /scratch/$user /scratch/*/$user /work/$user /work/*/$user /work/*/*/$user /lustre/*/$user /data/$user
} 2>/dev/null | while IFS= read -r folder; do
  case $folder/ in "$HOME"/* | /tmp/* | /var/tmp/* | /dev/* | [!/]*) continue ;; esac
  [ -d "$folder" ] && [ -w "$folder" ] && echo "$folder"
done; true"""


class NodeReport(NamedTuple):
    folders: dict[str, str]  # writable, read-only or absent
    facts: dict[str, str]


def work_folders(cluster: Cluster) -> list[str]:
    """The user's scratch and work folders, with $USER for their name."""
    found = cluster.transport.run(cluster.scheduler.commands.preamble + _FIND_FOLDERS).text.splitlines()
    return list(dict.fromkeys(_for_everyone(folder.rstrip("/"), cluster) for folder in found))[:6]


def _for_everyone(folder: str, cluster: Cluster) -> str:
    return "/".join("$USER" if part == cluster.transport.login.user else part for part in folder.split("/"))


class Trial:
    def __init__(self, cluster: Cluster, id: str = "") -> None:
        if id and not is_run_id(id):
            raise InputError(f"{FIELD}: {id} is not a trial's id; remove that line from the profile")
        self.cluster, self.id = cluster, id or new_run_id("trial")
        self.folder = cluster.runs.folder(f".trials/{self.id}")

    def _place_in(self, folder: str) -> str:
        return f"{folder}/.jobtui-{self.id}"

    def submit(self, other_folders: list[str]) -> str:
        """Returns what the site said."""
        usual_time = self.cluster.profile.defaults.resources.time
        try:
            return self._submit(other_folders, TIME)
        except Refused:
            if not usual_time or usual_time == TIME:
                raise
        return self._submit(other_folders, usual_time)  # a site may have a least time

    def _submit(self, other_folders: list[str], time_limit: Duration) -> str:
        cluster = self.cluster
        folders = [cluster.transport.login.home, cluster.base_folder(), *map(cluster.named_folder, other_folders)]
        places = "\n".join([self.folder, *dict.fromkeys(map(self._place_in, folders))])
        files = cluster.scheduler.render_trial(self._plan(time_limit), self._script(places))
        create_folder(cluster.transport, self.folder, {**files, "places": f"{places}\n"})
        submit = f'"$(command -v bash || echo sh)" {shlex.quote(self.folder)}/submit.sh'
        result = cluster.transport.run(
            self._for_each_place('mkdir -p "$place" && : >"$place/ready"')
            + f"cd {shlex.quote(cluster.base_folder())} || exit\n{cluster.scheduler.commands.as_user(submit)}"
        )
        if result.status:
            self.remove()
            raise Refused(result.stderr.strip())
        return result.stderr.strip()

    def _plan(self, time_limit: Duration) -> Plan:
        spec = helper_spec("", self.cluster)
        spec = replace(spec, resources=replace(spec.resources, time=time_limit))
        return Plan(
            NAME, self.cluster.profile, spec, (Step(ONLY_STEP, spec, Tasks((), [0], [()])),), folder=self.folder
        )

    def _script(self, places: str) -> str:
        origin = re.match(r"https?://[^/@]+(?=/|$)", self.cluster.profile.defaults.notify.url)
        settings = f"places={shlex.quote(places)}\nnotice_origin={shlex.quote(origin[0]) if origin else ''}\n"
        return settings + Path(__file__).with_suffix(".sh").read_text()

    def _for_each_place(self, command: str) -> str:
        """Only in folders that bear this trial's id."""
        loop = f"while IFS= read -r place; do case $place in *{self.id}) {command} ;; esac; done"
        return f"cat {shlex.quote(self.folder)}/places 2>/dev/null | {loop} 2>/dev/null\n"

    def report(self) -> NodeReport | None:
        """None until it has come."""
        file = f'"$place/{TRIAL_REPORT}"'
        text = look(self.cluster.transport, self._for_each_place(f"! jobtui_exists {file} || cat {file}")).text
        if "\nend\n" not in text:
            return None
        folders, facts = {}, {}
        for word, _, rest in (line.partition(" ") for line in text.partition("\nend\n")[0].splitlines()):
            if word in ("writable", "read-only", "absent"):
                folders[self.folder if rest == self.folder else posixpath.dirname(rest)] = word
            else:
                facts[word] = rest
        return NodeReport(folders, facts)

    def is_queued(self) -> bool:
        lines = self.cluster.transport.run(f"cd {shlex.quote(self.folder)} && cat ids && cat place").text.split("\n")
        if place := "".join(lines[1:2]):
            self.cluster.scheduler.watch(place)
        jobs = self.cluster.scheduler.queue(fresh=True).jobs
        return any(job.group == lines[0].partition(" ")[0] and job.state in ACTIVE for job in jobs)

    def finish(self, lessons: Lessons, seconds: float) -> NodeReport | None:
        """Waits so long for the report, and learns from it."""
        report, has_left = self._wait(seconds)
        if report:
            self._teach(report, lessons)
            lessons.say(describe(lessons))
        elif has_left:
            advice = "set `runs` and `work_folder` to a folder that the nodes can write, and try `jobtui doctor --run`"
            lessons.say(f"The trial job has ended without a report; {advice}")
        else:
            lessons.say(
                "The trial job still waits in the queue. The profile is usable, and is completed once it has run"
            )
            return None
        lessons.revise(FIELD, "")
        self.remove()
        return report

    def _wait(self, seconds: float) -> tuple[NodeReport | None, bool]:
        """With whether the job has left the queue."""
        deadline, pause = time.monotonic() + seconds, 0.5
        while not (report := self.report()):
            is_late = time.monotonic() >= deadline
            if (is_late or pause > 3) and not self.is_queued():
                return self.report(), True
            if is_late:
                return None, False
            time.sleep(pause)
            pause = min(pause * 1.3, 8)
        return report, True

    def remove(self) -> None:
        self.cluster.transport.run(self._for_each_place('rm -rf "$place"') + f"rm -rf {shlex.quote(self.folder)}")

    def _teach(self, report: NodeReport, lessons: Lessons) -> None:
        self._teach_folders(report, lessons)
        facts, because = report.facts, "found by the trial job"
        has_modules = "yes" in (facts.get("modules"), facts.get("login_modules"))
        lessons.learn("compute.modules", has_modules, because)
        if has_modules and facts.get("modules") != "yes" and not lessons.profile.shell:
            lessons.learn("shell", "/bin/bash -l", "on a node only a login shell has `module`")
        for name in ("container", "container_module"):
            lessons.learn(f"compute.{name}", facts.get(name, ""), because)
        for name in ("submit", "control", "internet"):
            lessons.learn(f"compute.{name}", facts[name] == "yes" if name in facts else "", because)

    def _teach_folders(self, report: NodeReport, lessons: Lessons) -> None:
        cluster = self.cluster
        home, base = cluster.transport.login.home, cluster.base_folder()
        can_keep_runs = report.folders.get(self.folder) == "writable"
        can_work = report.folders.get(base if cluster.profile.work_folder else home) == "writable"
        if transfer := cluster.scheduler.without_shared_files():
            for field, value in () if can_keep_runs and can_work else transfer.items():
                lessons.learn(field, value, "the trial job could not write the login node's folders")
            return
        lessons.learn("compute.home", report.folders.get(home, "absent"), "found by the trial job")
        others = [folder for folder, state in report.folders.items() if state == "writable" and folder != self.folder]
        spare = next((_for_everyone(folder, cluster) for folder in others if not cluster.is_at_home(folder)), "")
        if spare and not can_keep_runs:
            lessons.learn("runs", f"{spare}/jobtui/runs", "the nodes cannot write the usual folder; mind any purge")
        if spare and not can_work:
            lessons.learn("work_folder", spare, "the nodes cannot write the home folder")


def describe(lessons: Lessons) -> str:
    """What the trial job found, in a sentence."""
    profile = lessons.profile
    compute = profile.compute
    parts = [
        f"the home folder is {compute.home}" if compute.home else "",
        f"jobs start in {profile.work_folder}" if profile.work_folder else "",
        f"`module` {'works' if compute.modules else 'is missing'}",
        f"containers run with {compute.container}" if compute.container != "none" else "there is no container program",
        "" if compute.submit is None else f"a job may{'' if compute.submit else ' not'} submit another",
        "the internet is out of reach" if compute.internet is False else "",
    ]
    return f"On a compute node {', '.join(filter(None, parts))}"


def settle(cluster: Cluster, say: Callable[[str], object], seconds: float = 0) -> bool:
    """Completes the profile if its trial job has reported by now. True if it has."""
    if not cluster.profile.compute.trial:
        return False
    trial = Trial(cluster, cluster.profile.compute.trial)
    lessons = Lessons(base=cluster.profile, given=Profile(), say=say, ask=lambda _: None)
    report = trial.finish(lessons, seconds)
    if lessons.changes:
        _amend(cluster, lessons.changes, lessons.comments)
    return report is not None


def repeat(cluster: Cluster, say: Callable[[str], object]) -> bool:
    """Runs a trial job for a profile that exists, unless one is waiting already. True once it has reported."""
    if not cluster.profile.compute.trial:
        trial = Trial(cluster)
        if words := trial.submit(work_folders(cluster)):
            say(words)
        _amend(cluster, {FIELD: trial.id}, {FIELD: "it has yet to report"})
    return settle(cluster, say, PATIENCE)


def _amend(cluster: Cluster, changes: dict[str, Plain], comments: dict[str, str]) -> None:
    from jobtui.store.amending import amend

    amend(cluster.profile.name, changes, comments)
    cluster.adopt(profiles.load(cluster.profile.name))
