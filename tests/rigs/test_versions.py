"""What differs between the schedulers' releases."""

import re

import pytest

from jobtui.model.spec import Resources, Spec
from jobtui.services.status.finding import find_alone
from tests.cluster.access import eventually
from tests.listener import Listener
from tests.routes import CLUSTERS, NEVER, OUT_OF_MEMORY, on, until_file

pytestmark = pytest.mark.also_on("slurm-20.11", "slurm-22.05", "newest")


@pytest.mark.also_on("guest")
@on(*CLUSTERS)
def test_a_workflow_completes_with_its_logs_and_its_notice(route):
    steps = [
        {"name": "a_1", "command": "echo {n}", "sweep": {"n": "1..2"}},
        {"name": "b", "after": "a_1", "command": "echo b"},
    ]
    route.configure(tools={"commands": {"condor_history": "true"}})  # the event log alone must do
    id = route.submit("--wait", steps=steps, notify={"command": f'echo "$JOBTUI_MESSAGE" >{route.folder}/told'})
    assert (route.states(id), route.log(id, "--step", "b")) == (["completed"] * 3, "b\n")
    told = route.folder / "told"
    assert eventually(lambda: told.exists() and told.read_text()) == "3 completed, 0 failed, 0 cancelled\n"


@pytest.mark.not_on("guest", reason="it cannot reach the listener")
@on("slurm")
def test_helpers_are_no_rows_of_their_own(route):
    command = f"{until_file('go')}; [ $SLURM_MEM_PER_NODE -gt 100 ] || [ {{n}} = 0 ] || {OUT_OF_MEMORY}"
    fields = {"sweep": {"n": "0..1"}, "workers": 1, "resources": {"memory": "100M"}, "retry": {"memory_multiplier": 2}}
    with Listener() as listener:
        id = route.submit(name=route.folder.name, command=command, notify={"url": listener.url}, **fields)
        own = [job for job in route.json("queue") if job["name"].startswith(route.folder.name)]
        assert len(own) >= 2 and {job["run"] for job in own} == {id}
        (route.folder / "go").touch()
        route.run("wait", id)
        assert eventually(lambda: listener.posts)[0]["counts"] == {"completed": 2, "failed": 0, "cancelled": 0}


@on("slurm-openssh")
def test_srun_works_after_the_cpus_of_a_waiting_job_are_lowered(route):
    fields = {"resources": {"cpus": 4}, "mpi": {"launcher": "srun"}, "schedule": NEVER}
    id = route.submit(command="echo $SLURM_CPUS_PER_TASK", setup="srun true", **fields)
    cluster = route.open()
    [job] = find_alone(cluster, id).group.queued
    cluster.scheduler.apply(cluster.scheduler.edit_commands([job], Spec(resources=Resources(cpus=2))))
    cluster.close()
    route.shell(f"scontrol update JobId={job.id} StartTime=now")
    route.run("wait", id)
    assert route.log(id) == "2\n"


@on("slurm")
@pytest.mark.parametrize("native", [{}, {"export": "NONE"}], ids=["all", "none"])
def test_the_listener_for_a_preemption_lives_and_blocks_no_step(route, native):
    # Only a site that preempts tells this time.
    shows_time = '"$tool" "$@"; [ "$1 $2" != "show job" ] || echo " PreemptEligibleTime=now"'
    route.configure(tools={"commands": route.stand_in("scontrol", shows_time)})
    steps = 'squeue -hs -j "$SLURM_JOB_ID" -o %i'
    command = (
        f"until {steps} | grep -q interactive; do sleep 0.5; done; timeout 60 srun /bin/echo ran; sleep 1; {steps}"
    )
    resources = {"time": "5m", "gpus": 1, "memory": "100M"}
    fields = {"resources": resources, "placement": {"partition": "gpu"}, "native": {"slurm": native}}
    log = route.log(route.submit("--wait", command=command, checkpoint=True, **fields))
    assert re.match(r"(?s)ran\n.*\.interactive", log), log


@on(*CLUSTERS)
def test_the_doctor_names_the_tested_versions(route):
    [check] = [check for check in route.json("doctor")["checks"] if check["check"] == "version"]
    own, tested = re.fullmatch(r"\w+ (\d+\.\d+)\.\d+.*; jobtui has been tested with (.*)", check["message"]).groups()
    assert own in tested or "is newer" in check["message"]  # Debian's newest suite moves on

    tool = "squeue" if route.scheduler == "slurm" else "condor_version"
    later = 'case $tool:$1 in condor_version:* | *:--version) echo version 99.05.1 ;; *) exec "$tool" "$@" ;; esac'
    route.configure(tools={"commands": route.stand_in(tool, later)})
    assert "99.05.1 is newer than those tested" in route.run("doctor").stdout
