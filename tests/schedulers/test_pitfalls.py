"""Ways in which the real schedulers mislead."""

import pytest

from jobtui.model.spec import Resources, Spec
from jobtui.model.units import Duration, Size
from jobtui.services.derive.recorded import recorded_spec
from jobtui.services.status.finding import find_alone
from tests.cluster.access import eventually
from tests.routes import CLUSTERS, NEVER, on, until_file


@on("slurm")
def test_the_users_slurm_variables_change_neither_a_query_nor_a_job(route):
    exported = "SQUEUE_STATES=R SQUEUE_PARTITION=gpu SLURM_TIME_FORMAT=relative SBATCH_PARTITION=gpu SBATCH_TIMELIMIT=1"
    route.configure(tools={"setup": f"export {exported} SLURM_JOB_ID=1 SLURM_MEM_PER_CPU=9"})
    id = route.submit(command="true", placement={"partition": "cpu"}, resources={"time": "90m"}, schedule=NEVER)
    [job] = route.queued(id)
    assert (job["partition"], job["submitted"] > 10**9) == ("cpu", True)
    assert "TimeLimit=01:30:00" in route.shell(f"scontrol show job {job['id']}")


@on("slurm")
def test_a_sweep_past_the_sites_array_size_is_split_unasked(route):
    id = route.submit(command="true", sweep={"n": "1..10003"}, schedule=NEVER)
    tasks = route.tasks(id)
    assert [task["id"].partition("_")[2] for task in tasks[-3:]] == ["10000", "0", "1"]
    assert tasks[-1]["params"] == {"n": "10003"}


@on("slurm")
def test_what_sbatch_warns_of_is_shown_and_its_id_is_still_read(route):
    chatty = 'echo "sbatch: mind your quota" >&2; echo "Welcome, 7 users"; echo "$("$tool" "$@");test"'
    route.configure(tools={"commands": route.stand_in("sbatch", chatty)})
    done = route.run("submit", route.spec(command="true"), "--wait")
    assert "mind your quota" in done.stderr
    assert route.states(done.stdout.strip()) == ["completed"]


@on(*CLUSTERS)
def test_a_submit_that_times_out_after_it_worked_counts_as_submitted(route):
    late = '"$tool" "$@" >/dev/null; echo "error: Socket timed out on send/recv operation" >&2; exit 1'
    route.configure(tools={"commands": route.stand_in(route.submit_tool, late)})
    id = route.submit(command="echo {n}", sweep={"n": "0..1"})
    route.wait_for(id, ["completed"] * 2)
    assert route.log(id, "--task", 1) == "1\n"


@on(*CLUSTERS)
def test_a_job_that_is_taken_off_its_node_waits_again_and_ends_once(route):
    id = route.submit(command=f"echo >>starts; {until_file('go')}")
    eventually((route.folder / "starts").exists)
    job = route.tasks(id)[0]["id"]
    route.shell(f"scontrol requeue {job}" if route.name == "slurm" else f"condor_hold {job}")
    route.wait_for(id, ["pending" if route.name == "slurm" else "held"])
    (route.folder / "go").touch()
    start = f"sleep 3; scontrol update JobId={job} StartTime=now"  # a node refuses a job that it has just ended
    route.shell(start if route.name == "slurm" else f"condor_release {job}")
    route.wait_for(id, ["completed"], timeout=200)
    assert (route.folder / "starts").read_text() == "\n\n"


@on("htcondor", "htcondor-bindings")
def test_cancelling_a_throttled_sweep_ends_the_jobs_that_do_not_exist_yet(route):
    id = route.submit(command="true", sweep={"n": "0..4"}, throttle=2, schedule=NEVER)
    eventually(lambda: len(route.queued(id)) == 2)
    assert route.states(id) == ["pending"] * 5
    group = route.queued(id)[0]["id"].partition(".")[0]
    assert route.json("cancel", "--yes", id)["jobs"] == 5
    route.wait_for(id, ["cancelled"] * 5)
    eventually(lambda: not route.shell(f"condor_q -factory {group} -af ClusterId"))


@on("slurm")
def test_an_array_tasks_own_id_names_that_task_alone(route):
    group = route.shell("sbatch --parsable --array=0-1 --wrap 'sleep 600'").strip()
    route.submitted.append(group)
    route.wait_for(group, ["running"] * 2)
    route.run("cancel", "--yes", route.shell(f"squeue -h -j {group}_0 -o %A").strip())
    route.wait_for(group, ["cancelled", "running"])


@on("slurm")
def test_releasing_an_array_of_which_a_task_has_ended_is_no_error(route):
    id = route.submit(command=until_file("go"), sweep={"n": "0..1"}, throttle=1)
    route.wait_for(id, ["running", "pending"])
    route.run("hold", "--yes", id)
    (route.folder / "go").touch()
    route.wait_for(id, ["completed", "held"])
    route.run("release", "--yes", id)
    route.wait_for(id, ["completed"] * 2)


@on("htcondor")
@pytest.mark.parametrize(
    ("lines", "status"),
    [("SCRIPT POST A /bin/false\n", 1), ('VARS A first="1"\nRETRY A 2\n', 0)],
    ids=["post", "retry"],
)
def test_dagmans_verdict_is_that_of_a_native_dag(route, lines, status):
    (route.folder / "a.sh").write_text('#!/bin/sh\n[ -z "$1" ] || [ -e tried ] || { touch tried; exit 1; }\n')
    (route.folder / "a.sh").chmod(0o755)
    (route.folder / "a.sub").write_text("executable = a.sh\narguments = $(first)\nqueue\n")
    (route.folder / "x.dag").write_text(f"JOB A a.sub\n{lines}")
    id = route.json("submit", "x.dag", "--wait", status=status)["id"]
    assert [row["state"] for row in route.json("history", "--name", id)] == ["failed" if status else "completed"]
    assert route.json("why", id)["headline"].startswith("It failed" if status else "It completed")


@on("htcondor")
def test_a_native_cluster_keeps_the_jobs_that_left_while_others_run(route):
    (route.folder / "a.sh").write_text(f"#!/bin/sh\n[ $1 = 0 ] || {until_file('go')}\n")
    (route.folder / "a.sh").chmod(0o755)
    (route.folder / "a.sub").write_text("executable = a.sh\narguments = $(Process)\nqueue 2\n")
    route.submitted.append(id := route.json("submit", "a.sub")["id"])
    eventually(lambda: len(route.queued(id)) == 1)
    route.wait_for(id, ["completed", "running"])
    (route.folder / "go").touch()
    route.wait_for(id, ["completed"] * 2)


@pytest.mark.also_on("slurm-20.11")
@on("slurm", "slurm-no-accounting")
def test_a_native_array_that_is_cancelled_while_it_waits_lists_each_task_once(route):
    (route.folder / "a.sbatch").write_text("#!/bin/sh\n#SBATCH --array=1-3 --begin=2037-01-01\ntrue\n")
    id = route.json("submit", "a.sbatch")["id"]
    route.run("cancel", "--yes", id)
    assert [(task["index"], task["state"]) for task in route.tasks(id)] == [(n, "cancelled") for n in (1, 2, 3)]


@on("htcondor")
def test_a_run_on_another_schedd_is_neither_mistaken_nor_doubled(route):
    route.configure(htcondor={"schedds": ["second@localhost"]})
    id = route.submit(command="true", schedule=NEVER)
    job = route.tasks(id)[0]["id"]
    route.configure()
    assert id not in route.run("logs", job, "--json", status=None).stdout
    route.configure(htcondor={"schedds": ["", "absent@localhost"]})
    assert "does not answer" in route.run("tasks", id).stderr
    assert route.tasks(id)[0]["id"] == f"{job}@second@localhost"
    assert "1 pending" in route.run("rerun", id, "--unfinished", status=2).stderr
    route.configure(htcondor={"schedds": ["second@localhost"]})


@on("htcondor")
def test_pwd_in_a_native_setting_is_where_the_user_stands(route):
    id = route.submit("--wait", command='echo "$HERE"', native={"htcondor": {"environment": "HERE=$ENV(PWD)"}})
    assert route.log(id) == f"{route.folder}\n"


@on("htcondor")
def test_a_sweep_that_is_used_in_a_path_draws_no_warning(route):
    spec = route.spec(command="true", workdir=f"{route.folder}/{{n}}", sweep={"n": ["a", "b"]})
    route.shell("mkdir a b")
    assert "WARNING" not in route.run("submit", spec, "--wait").stderr


@on("local", "htcondor")
def test_waiting_ends_when_a_job_passes_its_time_limit(route):
    id = route.submit("--wait", status=1, command="sleep 600", resources={"time": "2s"})
    [task] = route.tasks(id)
    assert task["native_state"] == "TIMEOUT" or (task["state"] == "held" and "duration" in task["reason"])


@on("htcondor")
def test_a_misspelt_submit_command_is_warned_of(route):
    spec = route.spec(command="true", native={"htcondor": {"notifcation": "never"}})
    assert "notifcation" in route.run("check", spec, "--live").stderr


@on("slurm-paramiko", "htcondor-paramiko")
def test_another_tools_job_can_be_changed_and_edited_as_new(route):
    (route.folder / "a.sub").write_text(
        "executable = /bin/echo\narguments = hi\nrequest_cpus = 2\nhold = true\nqueue\n"
    )
    submit = {"slurm": "sbatch --parsable -H -c 2 --wrap '/bin/echo hi'", "htcondor": "condor_submit -terse a.sub"}
    route.submitted.append(route.shell(submit[route.scheduler]).partition(".")[0].strip())
    cluster = route.open()
    more = Resources(memory=Size(3072), time=Duration(7200))
    group = find_alone(cluster, route.submitted[0]).group
    cluster.scheduler.apply(cluster.scheduler.edit_commands(group.queued, Spec(resources=more)))

    spec = recorded_spec(cluster, find_alone(cluster, route.submitted[0]).group)
    cluster.close()
    assert (spec.command.strip(), spec.workdir) == ("/bin/echo hi", str(route.folder))
    assert (spec.resources.cpus, spec.resources.memory, spec.resources.time) == (2, 3072, 7200)
