"""Jobs that really wait, are held or fail, explained and then repaired."""

import shutil

import pytest

from tests.cluster.access import eventually
from tests.formats.imported import SAMPLES
from tests.routes import CLUSTERS, HOG, NEVER, SCHEDULERS, on, until_file
from tests.services.projects import commit, write

HTCONDOR = ("htcondor", "htcondor-bindings")


def why_once(route, id, text):
    """A scheduler takes a moment to find its reason."""
    return eventually(lambda: text in (found := route.json("why", id))["headline"] and found, pause=1)


@on(*HTCONDOR, "htcondor-openssh")
def test_a_job_that_asks_for_cuda_device_name_is_rewritten_and_runs(route):
    for name in ("gpu-job.sub", "report.sh"):
        shutil.copy(SAMPLES / name, route.folder)
    (route.folder / "report.sh").chmod(0o755)
    id = route.shell("condor_submit -terse gpu-job.sub").split()[0]
    route.submitted.append(id)
    found = route.json("why", id)
    assert "CUDADeviceName" in found["headline"]
    assert (found["state"], found["waiting_helps"], found["remedy"]) == ("pending", False, "edit")
    assert '0 of 1: (CUDADeviceName == "Quadro RTX 6000") || (CUDADeviceName == "NVIDIA A40")' in found["details"]
    assert "1 of 1: Cpus >= 16" in found["details"]
    assert "condor_qedit" in route.run("why", id, "--fix", status=2).stderr
    assert route.json("why", id)["fix"] == found["fix"]
    route.run("why", id, "--fix", "--yes")
    output = eventually(lambda: "".join(path.read_text() for path in route.folder.glob("report.o*")), 120)
    assert output.split()[-1] in ("a4000001", "a4000002", "60000001")  # not the K40m


@on(*HTCONDOR)
def test_a_rewrite_leaves_alone_the_jobs_that_ask_for_another_model(route):
    (route.folder / "models.sub").write_text(
        'executable = /bin/true\nrequest_gpus = 1\nrequirements = CUDADeviceName == "$(model)" '
        "&& time() >= 2114380800\nqueue model from (\nNVIDIA A40\nH900\nNVIDIA A40\n)\n"
    )
    id = route.shell("condor_submit -terse models.sub").partition(".")[0]
    route.submitted.append(id)
    assert route.json("why", id, "--fix", "--yes")["fixed"] == 2
    found = [route.json("why", f"{id}.{index}") for index in (1, 2)]
    assert "No machine fits it that way either" in found[0]["advice"]
    assert found[1]["headline"].startswith("It may not start before")


@on(*HTCONDOR)
def test_a_sweep_too_large_for_any_machine_is_cut_to_size(route):
    id = route.submit(command="true", resources={"cpus": 64}, sweep={"n": "0..1"}, schedule=NEVER)
    found = route.json("why", id)
    assert (found["headline"], found["fix"]) == ("No machine meets Cpus >= 64", {"resources.cpus": "48"})
    assert route.json("why", id, "--task", 1, "--fix", "--yes")["fixed"] == 1
    assert [task["cpus"] for task in route.tasks(id)] == [64, 48]
    assert route.json("why", id, "--task", 1)["headline"].startswith("It may not start before")


@on("htcondor")
def test_a_gpu_that_is_busy_is_told_from_one_that_is_missing(route):
    k40 = {"gpus": {"models": ["K40m"]}}
    holder = route.submit(command=until_file("go"), resources=k40)
    route.wait_for(holder, ["running"])
    assert why_once(route, route.submit(command="true", resources=k40), "is busy")["waiting_helps"] is True
    missing = route.json("why", route.submit(command="true", resources={"gpus": {"memory": "900G"}}))
    assert "GlobalMemoryMb >= 829441" in missing["headline"]
    assert (missing["waiting_helps"], missing["remedy"]) == (False, "")


@on("slurm", "slurm-paramiko")
def test_a_job_over_its_partitions_time_is_shortened_and_runs(route):
    id = route.submit(command="true", resources={"time": "9d"}, sweep={"n": "0..2"})
    found = why_once(route, id, "more time than its partition")
    assert (found["waiting_helps"], found["fix"]) == (False, {"resources.time": "7d"})
    assert route.json("why", id, "--fix", "--yes")["fixed"] == 3
    route.wait_for(id, ["completed"] * 3)


@on("slurm")
def test_slurm_gives_a_start_time_and_what_a_job_depends_on(route):
    id = route.submit(
        steps=[{"name": "a", "command": "true", "schedule": NEVER}, {"name": "b", "after": "a", "command": "true"}]
    )
    first = why_once(route, id, "may not start yet")
    assert any(line.startswith("Expected to start by") and " 203" in line for line in first["details"])
    second = eventually(lambda: (found := route.json("why", id, "--step", "b"))["reason"] and found)
    assert any("depends on afterok:" in line for line in second["details"])
    assert "This is step a. In all: 2 pending." in first["details"]


@on("slurm")
def test_a_job_that_slurm_ends_at_its_time_limit_gets_more_and_completes(route):
    id = route.submit(command="[ -e tried ] || { touch tried; sleep 600; }", resources={"time": "1m"})
    route.wait_for(id, ["failed"], timeout=240)  # Slurm's shortest limit is a minute, and it looks twice a minute
    assert why_once(route, id, "time limit of 1m")["fix"] == {"resources.time": "2m"}
    route.wait_for(route.json("why", id, "--fix", "--yes")["rerun"], ["completed"])


@on("slurm")
def test_a_busy_gpu_model_on_slurm_is_worth_waiting_for(route):
    every_mi50 = {"resources": {"gpus": {"count": 2, "models": ["mi50"]}}, "placement": {"partition": "gpu"}}
    route.wait_for(route.submit(command=until_file("go"), **every_mi50), ["running"])
    id = route.submit(command="true", **every_mi50)
    found = eventually(lambda: (found := route.json("why", id))["reason"] in ("Resources", "Priority") and found)
    assert (found["waiting_helps"], "sooner" in found["advice"]) == (True, True)
    assert found["remedy"] == ""  # the others are another maker's
    (route.folder / "go").touch()
    route.wait_for(id, ["completed"])


@on(*CLUSTERS)
def test_a_job_that_the_user_held_is_released(route):
    id = route.submit(command="true", schedule=NEVER)
    route.run("hold", id, "--yes")
    assert route.json("why", id, "--fix", "--yes")["remedy"] == "release"
    assert route.states(id) == ["pending"]


@on(*CLUSTERS)
@pytest.mark.parametrize(
    "fields",
    [
        {"sweep": {"n": "0..3"}, "workers": 2},
        {"steps": [{"name": "a", "on_failure": "stop"}, {"name": "b", "resources": {"cpus": 2}}]},
    ],
)
def test_all_the_jobs_of_a_run_that_the_user_held_are_released(route, fields):
    id = route.submit(command="true", schedule=NEVER, **fields)
    route.run("hold", id, "--yes")
    eventually(lambda: "held" in {job["state"] for job in route.queued(id)})
    route.run("why", id, "--fix", "--yes")
    assert "held" not in {job["state"] for job in route.queued(id)}


@on(*CLUSTERS, "htcondor-bindings")
def test_a_job_that_really_runs_out_of_memory_gets_more_and_completes(route):
    command = f"[ -e tried ] || {{ touch tried; {HOG}; }}"
    id = route.submit(command=command, resources={"memory": "128M"})
    found = why_once(route, id, "more memory than it requested")
    assert found["remedy"] == ("rerun" if route.scheduler == "slurm" else "edit")
    id = route.json("why", id, "--fix", "--yes").get("rerun", id)
    route.wait_for(id, ["completed"])
    assert f"{route.tasks(id)[0]['memory']}M" == found["fix"]["resources.memory"] != "128M"


@on("local", "htcondor")
def test_a_job_that_runs_out_of_time_gets_more_and_completes(route):
    id = route.submit(command="[ -e tried ] || { touch tried; sleep 100; }", resources={"time": "3s"})
    assert why_once(route, id, "time limit of 3s")["fix"] == {"resources.time": "6s"}
    route.wait_for(route.json("why", id, "--fix", "--yes").get("rerun", id), ["completed"])


@on("htcondor")
def test_a_missing_input_is_named_and_the_job_released_once_it_is_there(route):
    route.configure(htcondor={"shared_filesystem": False})
    (route.folder / "data").touch()
    id = route.submit(
        command="true", files={"inputs": ["data", "absent"]}, native={"htcondor": {"skip_filechecks": "true"}}
    )
    assert "absent" in why_once(route, id, "input files could not be sent")["details"][1]
    (route.folder / "absent").touch()
    route.run("why", id, "--fix", "--yes")
    route.wait_for(id, ["completed"])


@on(*SCHEDULERS)
def test_each_way_to_fail_is_told_apart(route):
    ways = {
        "true": "It completed",
        "echo no such column >&2; exit 3": "exit code 3",
        "pyhton": "A command was not found",
        "sh -c 'kill -SEGV $$'": "SIGSEGV",
        "echo 'torch.OutOfMemoryError: CUDA out of memory' >&2; exit 1": "GPU memory",
        "echo MemoryError >&2; exit 1": "host memory",
    }
    id = route.submit("--wait", status=1, command="eval {way}", sweep={"way": list(ways)}, resources={"memory": "128M"})
    found = [route.json("why", id, "--task", number) for number in range(len(ways))]
    assert [text in each["headline"] for text, each in zip(ways.values(), found, strict=True)] == [True] * 6, found
    assert [each["fix"] for each in found] == [{}] * 5 + [{"resources.memory": "256M"}]
    whole = route.run("why", id).stdout
    assert "This is task 1. In all: 1 completed, 5 failed." in whole
    assert "Its log ends: no such column" in whole
    assert "no fix" in route.run("why", id, "--task", 0, "--fix", status=2).stderr


@on(*SCHEDULERS)
def test_the_last_words_of_a_retried_task_are_its_own(route):
    id = route.submit("--wait", status=1, command="echo try $JOBTUI_ATTEMPT; exit 1", retry={"attempts": 1})
    assert "Its log ends: try 2" in route.json("why", id)["details"]


@on("local")
def test_a_fix_takes_the_current_code_as_its_warning_says(route):
    write(route.folder, {"project/run.sh": "exit 3\n"})
    id = route.submit("--wait", command="sh run.sh", files={"upload": "project"}, status=1)
    write(route.folder, {"project/run.sh": "echo mended\n"})
    assert "--code current runs what is there now" in route.run("why", id, "--fix", status=2).stderr
    assert "needs --fix" in route.run("why", id, "--code", "current", status=2).stderr
    route.run("why", id, "--fix", "--yes", "--code", "current")
    route.wait_for(id, ["completed"])
    assert route.log(id) == "mended\n"


@on("local")
@pytest.mark.parametrize("gitignore", [True, False])
def test_a_missing_file_points_to_data_where_the_upload_follows_gitignore(route, gitignore):
    commit(route.folder / "project", {".gitignore": "data\n", "train.py": "open('data/train.csv')\n"})
    files = {"upload": "project", "gitignore": gitignore}
    id = route.submit("--wait", command="python3 train.py", files=files, status=1)
    assert ("`files.data`" in route.json("why", id)["advice"]) == gitignore
