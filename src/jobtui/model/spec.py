"""The job spec: one description of a job for every scheduler."""

from __future__ import annotations

from typing import Annotated, Literal, NamedTuple

from msgspec.structs import replace

from jobtui.model.fields import Plain, Section, about, merged
from jobtui.model.metrics import Metrics
from jobtui.model.sweep import Axis
from jobtui.model.units import Duration, Moment, Size, Version

Words = tuple[str, ...]
Launcher = Literal["srun", "openmpi", "mpich", "intelmpi", "mvapich", "torchrun"]


class Gpus(Section, frozen=True):
    count: Annotated[
        int | None, about("GPUs", "GPUs per node; 1 if only the other GPU fields are set", "1", ge=0, le=1024)
    ] = None
    models: Annotated[Words, about("GPU models", "Any of these, ignoring case and vendor", "A40, RTX 6000")] = ()
    exclude: Annotated[Words, about("Not these", "GPU models to avoid", "K40m")] = ()
    memory: Annotated[Size | None, about("GPU memory", "At least this much on each GPU", "20G")] = None
    cuda: Annotated[Version | None, about("CUDA", "The driver supports at least this version", "12.0")] = None
    capability: Annotated[
        Version | tuple[Version, ...] | None,
        about("Capability", "Compute capability: one value is a minimum, a list an exact set", "7.5"),
    ] = None

    @classmethod
    def widen(cls, plain: Plain) -> Plain:
        return plain if isinstance(plain, dict) else {"count": plain}

    @property
    def wanted(self) -> int:
        return int(self != Gpus()) if self.count is None else self.count

    @property
    def is_choosy(self) -> bool:
        return self.wanted > 0 and self != Gpus(count=self.count)


class Resources(Section, frozen=True):
    cpus: Annotated[int | None, about("CPUs", "CPUs for each task or MPI rank", "4", ge=1, le=100_000)] = None
    memory: Annotated[Size | None, about("Memory", "Memory on each node", "16G")] = None
    disk: Annotated[Size | None, about("Scratch disk", "Local scratch space on each node", "10G")] = None
    time: Annotated[Duration | None, about("Time", "Longest run time: 90m, 1d12h, 12:00:00", "12h")] = None
    nodes: Annotated[int | None, about("Nodes", "Machines for a multi-node job", "2", ge=1, le=100_000)] = None
    tasks_per_node: Annotated[int | None, about("Ranks/node", "MPI ranks on each node", "4", ge=1, le=100_000)] = None
    exclusive: Annotated[bool | None, about("Exclusive", "Share the nodes with no other job")] = None
    preemptible: Annotated[bool | None, about("Preemptible", "Also use capacity that can be taken back")] = None
    gpus: Annotated[Gpus, about("GPUs", "A count, or the fields below")] = Gpus()

    @property
    def cpu_hours(self) -> float:
        """Of a task that runs for its whole time limit."""
        return (self.cpus or 1) * (self.tasks_per_node or 1) * (self.nodes or 1) * (self.time or 0) / 3600

    @property
    def gpu_hours(self) -> float:
        return self.gpus.wanted * (self.nodes or 1) * (self.time or 0) / 3600


class Placement(Section, frozen=True):
    partition: Annotated[str, about("Partition", "Slurm partition, or several with commas", "gpu")] = ""
    account: Annotated[str, about("Account", "Slurm account or HTCondor accounting group", "lab")] = ""
    qos: Annotated[str, about("QoS", "Slurm quality of service", "gpu48")] = ""
    priority: Annotated[
        int | None, about("Priority", "Higher goes first among your own jobs", "10", ge=-(2**30), le=2**30)
    ] = None


class Notify(Section, frozen=True):
    email: Annotated[str, about("Mail to", "Where the scheduler sends mail", "me@example.org")] = ""
    events: Annotated[
        tuple[Literal["begin", "end", "fail"], ...], about("Mail on", "end and fail if only the address is set")
    ] = ()
    url: Annotated[str, about("Post to", "A Slack, Discord or ntfy address that is told when the run ends")] = ""
    command: Annotated[str, about("Then run", "Shell text that runs on the cluster when the run ends", text=True)] = ""

    @property
    def tells_of_end(self) -> bool:
        return bool(self.url or self.command)

    @property
    def wanted(self) -> set[str]:
        return set(self.events or (("end", "fail") if self.email else ()))


class Retry(Section, frozen=True):
    attempts: Annotated[int | None, about("Retries", "Extra tries after a failure", "2", ge=0, le=10_000)] = None
    memory_multiplier: Annotated[
        float | None, about("Memory ×", "Retry an out-of-memory end with this much more", "2", ge=1.05, le=100)
    ] = None
    memory_max: Annotated[Size | None, about("Memory max", "The most that a retry asks for", "128G")] = None
    memory_pattern: Annotated[
        str, about("OOM pattern", "Log text (grep -Ei) that means out of host memory", "bad_alloc|MemoryError")
    ] = ""


class Checkpoint(Section, frozen=True):
    enabled: Annotated[bool | None, about("Continue", "Go on past the time limit; implied by the fields below")] = None
    signal: Annotated[
        Literal["USR1", "USR2", "TERM", "INT", "HUP"] | None,
        about("Signal", "Asks the program to save; USR1 if left out"),
    ] = None
    before: Annotated[Duration | None, about("Before", "How long before the time is up it is sent", "2m")] = None
    exit_code: Annotated[
        int | None, about("Exit code", "With which the program says that it has saved", "85", ge=1, le=125)
    ] = None
    times: Annotated[int | None, about("Parts", "The most parts that a task runs in", "10", ge=1, le=10_000)] = None

    @classmethod
    def widen(cls, plain: Plain) -> Plain:
        if not isinstance(plain, dict) or not plain:
            return {"enabled": plain or "true"}
        if isinstance(signal := plain.get("signal"), str):
            return plain | {"signal": signal.upper().removeprefix("SIG")}
        return plain

    def shorten(self, plain: dict[str, Plain]) -> Plain:
        return plain["enabled"] if list(plain) == ["enabled"] else plain

    def settled(self) -> Continuing | None:
        """With the defaults filled in; None if the task does not continue."""
        if self.enabled is False or self == Checkpoint():
            return None
        return Continuing(self.signal or "USR1", self.before or Duration(120), self.exit_code or 85, self.times or 10)


class Continuing(NamedTuple):
    signal: str
    before: Duration
    exit_code: int
    parts: int


class Container(Section, frozen=True):
    image: Annotated[str, about("Image", "A Docker image, or an Apptainer file or folder", "docker://python:3.12")] = ""
    mounts: Annotated[Words, about("Mounts", "host or host:inside[:ro]", "/scratch:/data")] = ()
    options: Annotated[str, about("Options", "More options for apptainer exec", "--cleanenv")] = ""

    @classmethod
    def widen(cls, plain: Plain) -> Plain:
        return plain if isinstance(plain, dict) else {"image": plain}

    @property
    def address(self) -> str:
        """The image as Apptainer and HTCondor name it: a bare name is a Docker image."""
        is_file = self.image.startswith(("/", ".", "~")) or self.image.endswith((".sif", ".simg", "/"))
        return self.image if is_file or "://" in self.image else f"docker://{self.image}"

    @property
    def is_docker(self) -> bool:
        return bool(self.image) and self.address.startswith("docker://")


class Mpi(Section, frozen=True):
    launcher: Annotated[
        Launcher | None, about("Launcher", "Starts the command once per rank; without one it runs on the first node")
    ] = None
    options: Annotated[str, about("Options", "More options for the launcher", "--bind-to none")] = ""
    node_setup: Annotated[str, about("On each node", "Shell text run once on every node first", text=True)] = ""


class Output(Section, frozen=True):
    path: Annotated[str, about("Path", "A file, folder or pattern in the working folder", "out/*.csv")] = ""
    when: Annotated[Literal["success", "failure", "always"], about("When", "When it is kept")] = "success"

    @classmethod
    def widen(cls, plain: Plain) -> Plain:
        return plain if isinstance(plain, dict) else {"path": plain}

    def shorten(self, plain: dict[str, Plain]) -> Plain:
        return plain if "when" in plain else self.path


class Files(Section, frozen=True):
    upload: Annotated[str, about("Code", "A folder or script on this machine, sent with the job", "./project")] = ""
    include: Annotated[Words, about("Only", "Upload only files that match", "*.py, conf/*")] = ()
    exclude: Annotated[Words, about("Except", "Leave these out of the upload", "data, *.ckpt")] = ()
    gitignore: Annotated[bool | None, about("Gitignore", "Leave out of the upload what git ignores")] = None
    data: Annotated[
        Words, about("Data", "Folders on this machine that are sent once, and shared read-only", "./data")
    ] = ()
    inputs: Annotated[
        Words, about("Inputs", "Cluster paths or URLs to put in the working folder", "data/{seed}.csv")
    ] = ()
    outputs: Annotated[
        tuple[Output, ...], about("Outputs", "What to keep and fetch; with an upload, all it writes", "model.pt")
    ] = ()


class Schedule(Section, frozen=True):
    not_before: Annotated[Moment | None, about("Not before", "Earliest start", "2027-01-31 18:00")] = None
    not_after: Annotated[Moment | None, about("Not after", "Nothing starts after this", "2027-02-28")] = None
    every: Annotated[Duration | None, about("Every", "Repeat at this interval, one occurrence at a time", "1d")] = None


class Native(Section, frozen=True):
    slurm: Annotated[dict[str, str], about("sbatch", "Long options, passed through; a flag has no value")] = {}
    htcondor: Annotated[dict[str, str], about("HTCondor", "Submit commands, passed through", quotes=True)] = {}


class Spec(Section, frozen=True):
    name: Annotated[str, about("Name", "What the queue calls the job", "train")] = ""
    command: Annotated[
        str, about("Command", "Shell text; {name} is a sweep parameter", "python train.py --lr {lr}", text=True)
    ] = ""
    setup: Annotated[str, about("Setup", "Runs before each task, in the same shell", "module load cuda", text=True)] = (
        ""
    )
    software: Annotated[
        str, about("Software", "A file of packages, installed once; the command runs with them", "requirements.txt")
    ] = ""
    cleanup: Annotated[str, about("Cleanup", "Runs after each task, whatever its outcome", text=True)] = ""
    stop_on_error: Annotated[
        bool | None, about("Stop on error", "End setup and command at their first failure; on if not set")
    ] = None
    workdir: Annotated[
        str, about("Folder", "Where the command runs: on the cluster, or inside the code", "~/project")
    ] = ""
    env: Annotated[
        dict[str, str], about("Environment", "Variables, taken literally", "WANDB_MODE=offline", text=True)
    ] = {}
    secrets: Annotated[
        Words, about("Secrets", "Variables that are taken from your shell, and never stored or shown", "HF_TOKEN")
    ] = ()
    resources: Annotated[Resources, about("Resources", "What each task needs")] = Resources()
    placement: Annotated[Placement, about("Placement", "Where it queues and who pays")] = Placement()
    notify: Annotated[Notify, about("Notices", "The scheduler's own mail, and a message when the run ends")] = Notify()
    sweep: Annotated[dict[str, Axis], about("Sweep", "Axes; the tasks are their product, last axis fastest")] = {}
    throttle: Annotated[int | None, about("At once", "The most tasks that run at once", "10", ge=1, le=10**6)] = None
    workers: Annotated[
        int | None, about("Workers", "Run the sweep's tasks inside at most this many jobs", "8", ge=1, le=10_000)
    ] = None
    checkpoint: Annotated[
        Checkpoint, about("Checkpoint", "true, or the fields below: save, and go on past the time limit")
    ] = Checkpoint()
    retry: Annotated[Retry, about("Retry", "What happens after a failure")] = Retry()
    container: Annotated[Container, about("Container", "An image, or the fields below")] = Container()
    mpi: Annotated[Mpi, about("MPI", "How a multi-node job starts")] = Mpi()
    files: Annotated[Files, about("Files", "What goes to the cluster and what is kept")] = Files()
    metrics: Annotated[Metrics, about("Metrics", "A goal, or the fields below")] = Metrics()
    schedule: Annotated[Schedule, about("Schedule", "When the run may start")] = Schedule()
    labels: Annotated[dict[str, str], about("Labels", "For filtering; saved beside the outputs", "project=meta")] = {}
    native: Annotated[Native, about("Native", "Settings that have no field")] = Native()
    steps: Annotated[
        tuple[Spec, ...], about("Steps", "A workflow; a step takes any field and inherits the rest", max_length=1000)
    ] = ()
    after: Annotated[Words, about("After", "Steps that must end before this one starts", "prepare")] = ()
    after_each: Annotated[
        str,
        about("After each", "A sweep step; this gets a task for each of its tasks, and waits only for that", "trim"),
    ] = ""
    on_failure: Annotated[
        Literal["block", "continue", "stop"] | None,
        about("On failure", "A failed step blocks the steps after it (default), lets them continue, or stops the run"),
    ] = None
    without: Annotated[
        tuple[
            Literal[
                "setup",
                "software",
                "cleanup",
                "workdir",
                "env",
                "secrets",
                "container",
                "mpi",
                "files",
                "retry",
                "checkpoint",
                "workers",
                "native",
            ],
            ...,
        ],
        about("Without", "What it does not inherit from the run or the profile"),
    ] = ()

    def inheriting(self, base: Spec) -> Spec:
        """`base` with whatever this spec sets, less what it goes without."""
        cleared = {name: getattr(Spec(), name) for name in self.without}
        return merged(replace(base, **cleared), self)

    @property
    def parents(self) -> Words:
        """The steps that it comes after, as a whole or task by task."""
        return tuple(dict.fromkeys([*self.after, self.after_each])) if self.after_each else self.after

    def resolved_steps(self) -> list[Spec]:
        """Each step with what it inherits, and all its parents in `after`. A spec without steps is its only step."""
        shared = replace(self, name="", sweep={}, steps=(), after=(), after_each="")
        return [replace(step.inheriting(shared), after=step.parents) for step in self.steps] or [self]

    def tables(self) -> list[str]:
        """The files on this machine that its sweeps read."""
        return sorted({axis.table for step in self.resolved_steps() for axis in step.sweep.values()} - {""})

    def memory_ladder(self) -> list[Size]:
        """The memory of each retry after an out-of-memory end."""
        retry, memory = self.retry, self.resources.memory
        ladder: list[Size] = []
        while memory and retry.memory_multiplier:
            if memory >= retry.memory_max if retry.memory_max else len(ladder) >= min(retry.attempts or 1, 4):
                break
            memory = Size(min(-int(-memory * retry.memory_multiplier // 1), retry.memory_max or 2**40))
            ladder.append(memory)
        return ladder
