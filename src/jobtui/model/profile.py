"""The cluster profile: how to reach a cluster, and its rules, as data."""

from __future__ import annotations

import posixpath
import re
from typing import Annotated, Literal

from jobtui.model.fields import Plain, Section, about
from jobtui.model.gpus import GpuModel
from jobtui.model.rules import Rule
from jobtui.model.spec import Resources, Spec, Words
from jobtui.model.units import Duration

SchedulerName = Literal["htcondor", "slurm", "local"]
USUAL_RUNS = "~/.local/state/jobtui/runs"


class Ssh(Section, frozen=True):
    host: Annotated[str, about("Host", "An ssh_config alias, or user@host:port", "mylab")] = ""
    config: Annotated[str, about("ssh_config", "An ssh_config file to use instead of your own")] = ""
    client: Annotated[Literal["auto", "paramiko", "openssh"], about("Client", "Which SSH client connects")] = "auto"

    @classmethod
    def widen(cls, plain: Plain) -> Plain:
        return plain if isinstance(plain, dict) else {"host": plain}


class Tools(Section, frozen=True):
    folder: Annotated[str, about("Folder", "Where the scheduler's commands are, if not on PATH", "/opt/slurm/bin")] = ""
    setup: Annotated[str, about("Setup", "sh text run before each scheduler command", ". /etc/profile", text=True)] = ""
    commands: Annotated[dict[str, str], about("Commands", "A site's wrapper for a command", "sbatch=site-sbatch")] = {}
    login: Annotated[bool | None, about("Login", "false: over SSH, do without the login shell's environment")] = None


class Compute(Section, frozen=True):
    """What a compute node can do. The trial job finds it out; a field that is left out is not known."""

    home: Annotated[Literal["writable", "read-only", "absent"] | None, about("Home", "The home folder there")] = None
    modules: Annotated[bool | None, about("Modules", "Whether `module` works there")] = None
    container: Annotated[
        Literal["apptainer", "singularity", "shifter", "none"] | None,
        about("Container", "The program that runs images"),
    ] = None
    container_module: Annotated[str, about("Container module", "The module that gives that program", "apptainer")] = ""
    submit: Annotated[bool | None, about("Submit", "Whether a job may submit another")] = None
    control: Annotated[bool | None, about("Control", "Whether a job may cancel or requeue one")] = None
    internet: Annotated[bool | None, about("Internet", "false where nodes cannot reach it")] = None
    trial: Annotated[str, about("Trial", "The trial job that has yet to report; jobtui removes this then")] = ""


class SlurmSite(Section, frozen=True):
    accounting: Annotated[bool | None, about("Accounting", "false never calls sacct")] = None


class HTCondorSite(Section, frozen=True):
    client: Annotated[
        Literal["auto", "bindings", "tools"], about("Client", "auto takes the tools where they are, else the bindings")
    ] = "auto"
    schedds: Annotated[Words, about("Schedds", "Schedds to watch; the first takes submissions")] = ()
    shared_filesystem: Annotated[bool | None, about("Shared files", "false: files travel by HTCondor's transfer")] = (
        None
    )
    containers: Annotated[bool | None, about("Containers", "false: the job script calls Apptainer itself")] = None
    time_attributes: Annotated[
        dict[str, Duration], about("Time attributes", "Job attributes that carry the time limit, each with its unit")
    ] = {}
    project_attribute: Annotated[
        str, about("Project attribute", "The job attribute that carries placement.account", "ProjectName")
    ] = ""


class Profile(Section, frozen=True):
    name: Annotated[str, about("Name", "The file's name if left out", "mylab")] = ""
    description: Annotated[str, about("Description", "One line for the list of profiles")] = ""
    extends: Annotated[str, about("Extends", "A profile to start from; what is set here wins", "nyu-greene")] = ""
    hosts: Annotated[Words, about("Hosts", "Login hosts for which this profile is offered", "*.example.org")] = ()
    scheduler: Annotated[SchedulerName | None, about("Scheduler", "htcondor, slurm or local")] = None
    scheduler_version: Annotated[str, about("Version", "The scheduler's release, as discovered", "23.9.6")] = ""
    ssh: Annotated[Ssh, about("SSH", "Leave out on a login node")] = Ssh()
    poll: Annotated[Duration | None, about("Poll", "Time between queries when idle; 30s if left out", "30s")] = None
    runs: Annotated[str, about("Runs", "Folder for run records; ~/.local/state/jobtui/runs if left out")] = ""
    work_folder: Annotated[
        str, about("Work folder", "Where jobs start, in place of a home that they cannot write", "/scratch/$USER")
    ] = ""
    tools: Annotated[Tools, about("Tools", "How to call the scheduler's commands")] = Tools()
    shell: Annotated[str, about("Shell", "The job script's interpreter; /bin/bash if left out", "/bin/bash -l")] = ""
    job_setup: Annotated[str, about("Job setup", "Shell text before every spec's own setup", text=True)] = ""
    notify_command: Annotated[str, about("Notify", "Run on this machine when a run ends or first fails", text=True)] = (
        ""
    )
    libraries: Annotated[
        dict[str, str],
        about("Libraries", "Libraries to offer: a git URL, or a folder on this cluster", "lab=/lab/jobs"),
    ] = {}
    defaults: Annotated[Spec, about("Defaults", "Spec fields that apply unless the spec sets them")] = Spec()
    cpu_jobs: Annotated[Spec, about("CPU jobs", "Further defaults for jobs without GPUs")] = Spec()
    gpu_jobs: Annotated[Spec, about("GPU jobs", "Further defaults for jobs with GPUs")] = Spec()
    preemptible: Annotated[Spec, about("Preemptible", "Spec fields that `preemptible: true` stands for")] = Spec()
    exclusive: Annotated[Spec, about("Exclusive", "Spec fields that `exclusive: true` stands for on HTCondor")] = Spec()
    directives: Annotated[
        dict[str, str], about("Directives", "A directive's name at this site; an empty name omits it", "mem=")
    ] = {}
    mail: Annotated[bool | None, about("Mail", "false where the site sends none")] = None
    max_batch: Annotated[int | None, about("Batch size", "The most tasks in one array or cluster", ge=1)] = None
    gpu_request: Annotated[
        Literal["gres", "typed_gres", "gpus", "typed_gpus", "constraint", "partition", "require_gpus", "CUDADeviceName"]
        | None,
        about("GPU request", "How a model is asked for; gres on Slurm and require_gpus on HTCondor if left out"),
    ] = None
    gpus: Annotated[tuple[GpuModel, ...], about("GPUs", "The site's GPU models")] = ()
    accounts: Annotated[Words, about("Accounts", "Accounts to offer in the form")] = ()
    partitions: Annotated[tuple[Rule, ...], about("Partitions", "Partitions and their limits, in order")] = ()
    qos: Annotated[tuple[Rule, ...], about("QoS", "QoS rules; the first that fits wins")] = ()
    routes: Annotated[
        tuple[Rule, ...], about("Routes", "The first that fits lists the partitions open to a job that names none")
    ] = ()
    limits: Annotated[
        tuple[Rule, ...], about("Limits", "Limits of the account that a rule names; without a name, of every job")
    ] = ()
    guessed: Annotated[
        tuple[Literal["partitions", "qos", "gpus"], ...],
        about("Guessed", "Lists that may be incomplete: going beyond one is a warning, and the dry run decides"),
    ] = ()
    site_picks: Annotated[
        tuple[Literal["partition", "qos"], ...], about("Site picks", "What the site chooses itself by these rules")
    ] = ()
    assumed: Annotated[Resources, about("Assumed", "What the site gives a job that does not ask; never emitted")] = (
        Resources()
    )
    compute: Annotated[Compute, about("Compute nodes", "What a job can do there")] = Compute()
    slurm: Annotated[SlurmSite, about("Slurm", "Settings for Slurm")] = SlurmSite()
    htcondor: Annotated[HTCondorSite, about("HTCondor", "Settings for HTCondor")] = HTCondorSite()

    def runs_folder(self, home: str, user: str = "") -> str:
        """Not moved by XDG variables: a login shell and an SSH command would disagree about them."""
        return posixpath.join(folder_for(self.runs or USUAL_RUNS, home, user), self.scheduler or "local")


def folder_for(path: str, home: str, user: str) -> str:
    """A folder as a profile names it. ~ and $USER let the same profile serve everyone."""
    path = re.sub(r"\$USER\b|\$\{USER}", lambda _: user or posixpath.basename(home), path)
    return posixpath.join(home, path.removeprefix("~/")).rstrip("/") or "/"
