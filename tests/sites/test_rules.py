"""What each strict site could break, beyond a first job."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan.completions import Listing, look_up
from tests.cluster.access import eventually
from tests.routes import NEVER
from tests.sites.user import at

OUT_OF_MEMORY_ONCE = "[ -e tried.$SLURM_JOB_NAME ] || { touch tried.$SLURM_JOB_NAME; echo MemoryError >&2; exit 137; }"
SAVES_WHEN_ASKED = "[ $JOBTUI_PART = 2 ] && exit; trap 'echo saved; exit 85' USR1; echo ready; sleep 600 & wait"


@at("whole-nodes")
def test_the_sites_words_reach_the_user_and_a_refusal_leaves_nothing(user):
    user.write_profile()
    refused = user.run("submit", user.spec(command="true"), status=1).stderr
    assert "not submitted" in refused
    assert "Please give a node count (-N)." in refused
    live = user.run("check", "--live", user.spec(command="true", resources={"nodes": 1}), status=2).stderr
    assert "Please give a run time (-t)." in live
    assert user.json("queue") == []
    accepted = user.run("submit", user.spec(command="true", resources={"nodes": 1, "time": "5m"}), "--wait").stderr
    assert "--> Checking your allocation 20481...OK" in accepted


@at("whole-nodes")
def test_a_series_where_nodes_may_not_submit_fails_with_the_reason_or_is_refused(user, site):
    user.add(site)
    id = user.submit("--wait", status=1, command="true", schedule={"every": "2s"})
    assert "sbatch is not available on compute nodes" in user.run("why", id).stdout

    assert "may not submit" in user.run("doctor", "--run").stdout
    [problem] = user.json("check", user.spec(command="true", schedule={"every": "2s"}), status=2)["problems"]
    assert (problem["field"], "may not" in problem["message"]) == ("schedule.every", True)
    too_many = user.spec(command="true", sweep={"n": "1..1000"}, resources={"time": "1d"})
    assert "1,000 tasks of up to 1d may need" in user.run("check", too_many, status=2).stderr


@at("whole-nodes")
def test_packing_leaves_room_for_the_jobs_that_are_queued_already(user, site):
    user.add(site)
    user.submit(command="true", sweep={"n": "1..15"}, schedule=NEVER)
    said = user.run("submit", user.spec(command="true", sweep={"n": "1..10"}), "--wait").stderr
    assert "allows 20 queued jobs, and you have 15, so the 10 tasks are packed into 4 workers" in said


@at("whole-nodes")
def test_a_failed_step_stops_the_run_where_nodes_may_not_submit(user, site):
    user.add(site)
    steps = [{"name": "long", "command": "sleep 600"}, {"name": "vital", "command": "exit 3", "on_failure": "stop"}]
    assert user.outcome(user.submit(steps=steps)) == ["cancelled", "failed"]


@at("routed")
def test_a_profile_from_before_gets_modules_and_the_umask_of_a_login(user):
    user.write_profile(defaults={"placement": {"account": "users"}, "resources": {"time": "5m"}})
    ranks = {"resources": {"nodes": 2}, "mpi": {"launcher": "srun"}}
    id = user.submit("--wait", setup="module load solver", command="solver; umask", **ranks)
    assert sorted(user.log(id).splitlines()) == ["0027", "0027", "solver 1.0", "solver 1.0"]


@at("routed")
def test_a_card_is_never_a_slice_and_a_size_is_asked_for_by_feature(user, site):
    user.add(site)
    shown = "scontrol show job $SLURM_JOB_ID | grep -E 'TresPerNode|Features'"
    card = user.submit(command=shown, resources={"gpus": {"models": "H100 80GB"}})
    large = user.submit(command=shown, resources={"gpus": {"models": "A100", "memory": "80G"}})
    assert [user.outcome(card), user.outcome(large)] == [["completed"]] * 2
    assert "gpu:h100:1" in user.log(card)
    assert "gpu:a100:1" in user.log(large)


@at("by-feature")
def test_helpers_obey_the_site_with_only_the_spec_to_go_by(user):
    user.write_profile()
    needs = {"native": {"slurm": {"constraint": "gpu"}}, "placement": {"qos": "regular"}}
    resources = {"memory": "200M", "gpus": 1}
    fields = {"name": "again", "command": OUT_OF_MEMORY_ONCE, "retry": {"memory_multiplier": 2}, "workdir": "/tmp"}
    user.cluster.root("rm -f /tmp/tried.*")
    id = user.submit("--wait", resources=resources, **fields, **needs)
    assert user.json("tasks", id)[0]["attempts"] == 2


@at("by-feature")
def test_a_qos_that_is_not_listed_is_left_to_the_dry_run(user, site):
    user.add(site)
    for qos, status in (("debug", 0), ("none", 2)):
        spec = user.spec(command="true", placement={"qos": qos})
        assert [note["level"] for note in user.json("check", spec)["notes"]] == ["warning"]
        said = user.run("check", "--live", spec, status=status).stderr
    assert "The request matches no policy: use QoS debug or regular." in said


@at("scratch-only")
def test_a_trial_that_waits_completes_the_profile_later(user, site):
    patch = "from jobtui.services.sites import trial; trial.PATIENCE = 1; from jobtui.cli import main; main()"
    where = ["testcluster", "--ssh-config", user.cluster.ssh_config, "--name", "site", "--scheduler", "slurm"]
    user.cluster.run("sbatch -J ahead -p standard -N2 --exclusive -t 60 -D /tmp -o /dev/null --wrap 'sleep 600'")
    said = subprocess.run(
        [sys.executable, "-c", patch, "profile", "add", *where, "--yes"], capture_output=True, text=True
    )
    assert "still waits in the queue" in said.stderr
    assert user.json("check", user.spec(command="true"))["ok"]

    user.cluster.root("scancel --name ahead")
    eventually(lambda: not user.json("queue"))
    assert user.log(user.submit("--wait", command="pwd")) == "/scratch/alice\n"
    assert "trial" not in yaml.safe_load(user.profile.read_text())["compute"]
    assert "# a rule for each size of node" in user.profile.read_text()
    assert user.cluster.root("ls -A /scratch/alice /home/alice | grep jobtui-trial || true") == ""
    assert "cannot see your home" in user.run("submit", user.spec(command="true", workdir="~"), status=2).stderr


@at("scratch-only")
def test_without_consent_nothing_is_submitted_and_why_explains_a_log_that_cannot_be_opened(user, site):
    before = user.cluster.root("sacct -anX -S now-1hour -o JobID")
    assert "No trial job was submitted" in user.add(site)
    assert user.cluster.root("sacct -anX -S now-1hour -o JobID") == before
    id = user.submit("--wait", status=1, command="true")
    assert "log" in user.json("why", id)["headline"]


@at("locked-down")
@pytest.mark.parametrize("client", ["paramiko", "openssh"])
def test_commands_take_turns_in_the_one_session_and_polls_start_no_login_shell(user, client):
    user.write_profile(ssh={"client": client})
    user.cluster.root("echo 'echo >>/tmp/logins' >/etc/profile.d/count.sh; install -m 666 /dev/null /tmp/logins")
    cluster = Cluster.named("site")
    try:
        cluster.scheduler.queue()
        payloads = [bytes([n]) * 300_000 for n in range(8)]
        with ThreadPoolExecutor(8) as pool:
            echoes = pool.map(lambda payload: cluster.transport.run("cat", iter([payload])).stdout, payloads)
            assert list(echoes) == payloads
            assert [listing.warnings for listing in pool.map(lambda _: cluster.scheduler.queue(), range(8))] == [()] * 8
    finally:
        cluster.close()
    user.run("queue")
    assert user.cluster.root("cat /tmp/logins") == "\n"


@at("locked-down")
def test_a_program_that_never_rests_lets_another_use_the_kept_login(user):
    user.write_profile()
    code = "import jobtui; print(jobtui.connect('site').cluster.transport.run('echo $SSH_CONNECTION').text, end='')"
    user.run("login", "--for", "5m")
    cluster = Cluster.named("site")
    try:
        ours = cluster.transport.run("echo $SSH_CONNECTION").text
        with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as other:
            while other.poll() is None:
                cluster.transport.run("sleep 0.1")
            assert other.stdout.read() == ours
    finally:
        cluster.close()
        user.run("logout")

    try:
        assert look_up(Listing("modules"), cluster) == ["slurm", "solver"]
    finally:
        cluster.close()


@at("own-time-limit")
def test_a_removal_for_time_is_a_failure_that_a_rerun_mends(user, site):
    user.add(site)
    id = user.submit("--wait", status=1, command="sleep 20")
    assert user.states(id) == ["failed"]
    assert "wall time exceeded allowed max" in user.run("why", id).stdout
    user.run("rerun", id, "--failed", "--set", "resources.time=1m", "--wait")


@at("own-time-limit")
def test_a_submit_requirement_means_not_submitted(user, site):
    user.add(site)
    said = user.run("submit", user.spec(command="true", workdir="/scratch/alice"), status=1).stderr
    assert "not submitted" in said
    assert "Jobs cannot be submitted from /scratch. Use your home folder." in said
    assert "may have been" not in said


@at("grid-pool")
def test_a_project_that_nobody_gave_is_asked_for_by_name(user, site):
    user.cluster.root(": >/var/spool/condor/history")
    said = user.add(site, "--yes")
    assert "--set placement.account=NAME" in said
    assert 'Name your project in the submit file: +ProjectName = "name".' in said
    user.add(site, "--force", "--set", "native.htcondor.+ProjectName=lab")
    id = user.submit("--wait", command="echo $CUDA_VISIBLE_DEVICES", resources={"gpus": {"memory": "40G"}})
    assert user.log(id).endswith("1000002\n")  # the end of that card's id


@at("grid-pool")
def test_a_series_a_notice_and_packed_tasks_need_no_shared_files(user, site):
    user.add(site, "--set", "placement.account=lab")
    series = user.submit(command="true", schedule={"every": "2s"})
    told = user.cluster.scratch() / "told"
    notify = {"command": f'echo "$JOBTUI_MESSAGE" >{told}'}
    fields = {"command": "echo {n} | tee kept.{n}; [ {n} != 3 ]", "files": {"outputs": "kept.{n}"}}
    packed = user.submit("--wait", status=1, sweep={"n": "0..5"}, workers=2, notify=notify, **fields)
    assert user.states(packed) == ["completed"] * 3 + ["failed"] + ["completed"] * 2
    assert user.log(packed, "--task", 5) == "5\n"
    assert "outputs/4/kept.4" in user.json("fetch", packed)["files"]
    assert eventually(lambda: told.exists() and told.read_text()) == "5 completed, 1 failed, 0 cancelled\n"
    eventually(lambda: (user.json("tasks", series)[0]["attempts"] or 0) > 1)


@at("two-clusters")
@pytest.mark.parametrize("by", ["profile", "spec"])
def test_a_job_is_followed_to_the_cluster_that_took_it(user, by):
    setup = "export SLURM_MPI_TYPE=none" + " SLURM_CLUSTERS=b" * (by == "profile")
    user.write_profile(tools={"setup": setup})
    native = {"slurm": {"clusters": "b"}} if by == "spec" else {}
    steps = [
        {"name": "a", "command": "echo $SLURM_CLUSTER_NAME $SLURM_MPI_TYPE", "on_failure": "stop"},
        {"name": "b", "after": "a", "command": "sleep 600"},
    ]
    id = user.submit(steps=steps, native=native)
    eventually(lambda: user.states(id) == ["completed", "running"])
    assert user.log(id, "--step", "a") == "b none\n"
    assert id in [job["run"] for job in user.json("queue")]
    user.run("cancel", "--yes", id)
    assert user.outcome(id) == ["completed", "cancelled"]
    assert user.cluster.root("squeue -M b -h -o %i | grep -v CLUSTER || true") == ""


@at("two-clusters")
def test_a_preempted_job_is_asked_to_save_and_goes_on(user):
    user.write_profile()
    resources = {"time": "1h", "cpus": 48}
    id = user.submit(command=SAVES_WHEN_ASKED, checkpoint=True, resources=resources)
    eventually(lambda: user.run("logs", id).stdout == "ready\n")
    user.cluster.run("sbatch -p urgent -N2 -c48 -o /dev/null --wrap true")
    assert user.outcome(id) == ["completed"]
    assert (user.log(id), user.json("tasks", id)[0]["part"]) == ("ready\nsaved\n", 2)


@at("paired-rules")
def test_a_least_time_and_rules_that_hold_only_together_are_learnt(user, site):
    assert "On a compute node" in user.add_with_trial(site)
    assert "gpu" in user.log(user.submit("--wait", command="echo $SLURMD_NODENAME", resources={"gpus": 1}))
