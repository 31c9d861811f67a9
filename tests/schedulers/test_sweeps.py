"""Sweeps, GPUs, dry runs, sessions and rendered files, on the real schedulers."""

import os
import pty
import re

import pytest

from tests.cluster.access import eventually
from tests.processes import running
from tests.routes import CLUSTERS, SCHEDULERS, on

AWKWARD = [
    "two  words, one comma",
    'it\'s "quoted" `date` $(date) $HOME $$(Memory) $(Process) %j',
    "back\\slash \\n \\c \\",
    "line\nbreak\r\nEND\n#SBATCH --hold\nqueue 5\n",
    "",
    "-n é 日本 * ~ {index} ; #",
]
# Fails if another task is under way.
ALONE = "mkdir busy && sleep 0.5 && rmdir busy"


@on(*SCHEDULERS)
def test_any_value_reaches_the_program_unchanged(route):
    command = (
        """printf '%s\\0' {v} "{v}" '{v}' "$V" "$(printf %s. {v})" >got.{index}\ncat <<END >>got.{index}\n{v}\nEND"""
    )
    route.submit("--wait", command=command, sweep={"v": AWKWARD}, env={"V": "{v}"})
    for index, value in enumerate(AWKWARD):
        got = (route.folder / f"got.{index}").read_bytes().decode().split("\0")
        assert got == [value] * 4 + [f"{value}.", f"{value}\n"]


@on(*CLUSTERS)
def test_awkward_names_and_folders_stay_text(route):
    name, folder = "a \"b\" 'c' #d $(Process) %j \\", route.folder / "it's a $(dir) #1"
    for place in (folder / "x y", folder / "$z"):
        place.mkdir(parents=True)
        place.chmod(0o777)
    sweep = {"place": ["x y", "$z"]}
    id = route.submit("--wait", name=name, workdir=f"{folder}/{{place}}", command="pwd >here", sweep=sweep)
    assert (folder / "x y/here").read_text() + (folder / "$z/here").read_text() == f"{folder}/x y\n{folder}/$z\n"
    assert {task["name"] for task in route.tasks(id)} == {name}


@on(*SCHEDULERS)
def test_a_throttle_holds_across_a_split(route):
    route.configure(max_batch=2)
    id = route.submit("--wait", command=f"{ALONE} && echo {{n}}", sweep={"n": "10..12"}, throttle=1)
    assert route.log(id, "--task", 2) == "12\n"


@on(*CLUSTERS)
def test_a_sweep_is_split_at_the_sites_limit_and_a_long_table_lies_beside_the_script(route):
    route.configure(max_batch=2)
    id = route.submit("--wait", command="printf %s {v} | wc -c", sweep={"v": ["x" * n for n in (30000, 30001, 30002)]})
    assert len({re.split("[_.]", task["id"])[0] for task in route.tasks(id)}) == 2
    assert route.log(id, "--task", 2) == "30002\n"
    assert (route.folder / "runs" / route.scheduler / id / "job.tasks.0").exists()


@on("local", "slurm-paramiko")
def test_files_and_generators_are_read_on_the_cluster(route):
    for name in ("a b.csv", "c.csv", "skip.csv"):
        (route.folder / name).touch()
    sweep = {"f": {"files": "*.csv", "exclude": ["skip*"]}, "x,y": {"command": "touch ran; echo 1,2"}}
    spec = route.spec(command="true", sweep=sweep)
    assert "--yes" in route.run("sweep", spec, status=2).stderr
    assert not (route.folder / "ran").exists()
    assert route.json("sweep", spec, "--yes") == [
        {"f": "a b.csv", "f_name": "a b.csv", "f_stem": "a b", "x": "1", "y": "2"},
        {"f": "c.csv", "f_name": "c.csv", "f_stem": "c", "x": "1", "y": "2"},
    ]


@pytest.mark.parametrize("generator", ["yes", "tr '\\0' x </dev/zero"])
@on("local")
def test_an_endless_generator_is_refused(route, generator):
    spec = route.spec(command="true", sweep={"n": {"command": generator}})
    assert "past the limit" in route.run("sweep", spec, "--yes", status=2).stderr


@pytest.mark.parametrize(
    ("site", "model", "shown"),
    [
        ({}, "V100", "gpu1 gpu:v100:1"),
        ({"gpu_request": "gpus", "gpus": [{"name": "mi50"}, {"name": "a100"}]}, "MI50", "gpu2 gpu:mi50:1"),
        ({"gpu_request": "constraint", "gpus": [{"name": "rtx8000"}, {"name": "a100"}]}, "RTX 8000", "gpu2 gpu:"),
    ],
)
@on("slurm")
def test_a_slurm_job_lands_on_the_gpu_model_asked_for(route, site, model, shown):
    route.configure(**site)
    command = r"scontrol -d show job $SLURM_JOB_ID | sed -n 's/^ *Nodes=\([^ ]*\) .*GRES=/\1 /p'"
    resources = {"gpus": {"models": [model]}}
    id = route.submit("--wait", command=command, resources=resources, placement={"partition": "gpu"})
    assert route.log(id).startswith(shown)


@on("slurm")
def test_a_gpu_model_can_be_a_partition(route):
    route.configure(gpu_request="partition", gpus=[{"name": "a100", "request": "gpu"}])
    command = 'echo $SLURM_JOB_PARTITION "$(echo $SLURM_JOB_GPUS | tr , " " | wc -w)"'
    id = route.submit("--wait", command=command, resources={"gpus": {"models": "a100"}})
    assert route.log(id) == "gpu 1\n"


@on("htcondor")
def test_an_htcondor_job_lands_on_the_gpu_asked_for(route):
    asks = {
        "GPU-60000001": {"models": ["rtx 6000"]},
        "GPU-40000001": {"exclude": ["A40", "RTX 6000"]},
        "GPU-a400000": {"capability": "8.0", "memory": "30G", "cuda": "12.0"},
    }
    ids = [route.submit(command="echo $_CONDOR_AssignedGPUs", resources={"gpus": gpus}) for gpus in asks.values()]
    for id, device in zip(ids, asks, strict=True):
        route.wait_for(id, ["completed"])
        assert route.log(id).startswith(device)


@on("slurm", "htcondor", "htcondor-bindings")
def test_a_live_check_asks_the_scheduler(route):
    assert "would accept it" in route.run("check", route.spec(command="true"), "--live").stderr
    assert "has no effect" in route.run("check", route.spec(command="true"), "--live", "--interactive").stderr
    native = {"slurm": {"constraint": "absent"}, "htcondor": {"requirements": "(("}}
    spec = route.spec(command="true", native=native)
    route.run("check", spec)
    assert re.search("Invalid feature|(?i:parse)", route.run("check", spec, "--live", status=2).stderr)


@pytest.mark.parametrize(
    ("route", "options"),
    [*((name, ["--bare"]) for name in SCHEDULERS), ("slurm-paramiko", []), ("htcondor-openssh", [])],
    indirect=["route"],
    ids=str,
)
def test_a_session_opens_a_shell_inside_a_job(route, options):
    spec = route.spec(resources={"cpus": 3}, env={"GREETING": "it's me"})
    report = 'echo "$GREETING" "${SLURM_CPUS_PER_TASK:-$OMP_NUM_THREADS}" "$PWD" >' + f"{route.folder}/report; exit"
    (route.folder / "report.sh").write_text(report)
    ours, theirs = pty.openpty()
    with running(route.argv("shell", spec, *options), stdin=theirs, stdout=theirs, stderr=theirs) as session:
        os.close(theirs)
        seen = b""
        while not re.search(rb"[$#>%] [ \r]*(\x1b\S*)?$", seen):  # a prompt that fills its line ends in " \r"
            seen += os.read(ours, 4096)
        os.write(ours, f"sh {route.folder}/report.sh\nexit\n".encode())
        assert session.wait(60) == 0, seen
    os.close(ours)
    cpus = "" if route.name == "local" else "3"
    assert (route.folder / "report").read_text() == f"it's me {cpus} {route.folder}\n"
    assert not list((route.folder / "runs").glob("*/.session*"))


@on("local")
def test_what_preemptible_stands_for_beats_the_defaults_and_default_labels_count(route):
    site = {"defaults": {"env": {"Q": "normal"}, "labels": {"lab": "x"}}, "preemptible": {"env": {"Q": "low"}}}
    route.configure(**site)
    id = route.submit("--wait", command="echo $Q", resources={"preemptible": True})
    assert route.log(id) == "low\n"
    assert [row["id"] for row in route.json("history", "--label", "lab=x")] == [id]


SWEEP = {"command": "echo {v} >>done", "sweep": {"v": ["a b", "c"]}}
FLOW = {
    "steps": [
        {"name": "one", "command": "echo a b >>done"},
        {"name": "two", "after": "one", "command": "echo c >>done"},
    ]
}
STOPS = {"steps": [FLOW["steps"][0] | {"on_failure": "stop"}, FLOW["steps"][1]]}
GROWS = SWEEP | {
    "command": '[ "$SLURM_MEM_PER_NODE" = 256 ] || { echo MemoryError >&2; exit 137; }; echo {v} >>done',
    "resources": {"memory": "128M"},
    "retry": {"memory_multiplier": 2},
}


@pytest.mark.parametrize(
    ("route", "fields", "submit"),
    [
        ("slurm", SWEEP, "sbatch job.sbatch"),
        ("slurm", FLOW, "sh submit.sh"),
        ("slurm", STOPS, "sh submit.sh"),
        ("slurm", GROWS, "sh submit.sh"),
        ("htcondor", SWEEP, "condor_submit job.sub"),
        ("htcondor", FLOW, "condor_submit_dag job.dag"),
    ],
    indirect=["route"],
)
def test_rendered_files_run_without_jobtui(route, fields, submit):
    route.run("render", route.spec(**fields), "--out", "made")
    route.shell(f"cp -r made moved; mv made gone; cd moved; {submit}")  # a copy, so that it is the user's own
    done = route.folder / "done"
    eventually(lambda: done.exists() and sorted(done.read_text().splitlines()) == ["a b", "c"])
