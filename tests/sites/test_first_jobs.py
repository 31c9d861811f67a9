"""At each strict site, `profile add --yes` with no edit by hand is followed by jobs that complete."""

import re

import yaml

from tests.sites.user import POOLS, at

SEVEN = ("whole-nodes", "routed", "by-feature", "scratch-only", "locked-down", "own-time-limit", "grid-pool")
WITH_MODULES = ("routed", "locked-down")
LEARNT = {
    "whole-nodes": {"directives.mem": "", "defaults.resources.nodes": 1, "compute.submit": False},
    "routed": {"site_picks": ["partition"], "defaults.placement.account": "users", "compute.modules": True},
    "by-feature": {"cpu_jobs.native.slurm.constraint": "cpu", "gpu_jobs.native.slurm.constraint": "gpu"},
    "scratch-only": {"work_folder": "/scratch/$USER", "compute.home": "absent", "compute.submit": True},
    "locked-down": {"tools.login": True, "gpu_jobs.placement.partition": "gpu"},
    "own-time-limit": {"htcondor.time_attributes.MaxRuntime": "1s", "assumed.time": "10s"},
    "grid-pool": {"htcondor.project_attribute": "ProjectName", "htcondor.shared_filesystem": False},
    "other-words": {"directives.mem": "mem-per-cpu", "gpu_request": "typed_gres", "cpu_jobs.placement.qos": "plain"},
}


def value_at(plain, field):
    for key in field.split("."):
        plain = plain[key]
    return plain


@at(*SEVEN, "other-words")
def test_a_new_profile_gets_every_kind_of_job_through(user, site):
    said = user.add_with_trial(site)
    assert "On a compute node" in said, said
    assert len(re.findall(r"(?m)^  (accepted|refused) ", said)) <= 36
    text = user.profile.read_text()
    assert {field: value_at(yaml.safe_load(text), field) for field in LEARNT[site]} == LEARNT[site], text
    assert "# found by the trial job" in text

    # Longer than the shortest class of job at by-feature, and than own-time-limit's default.
    plain = user.submit(command="sleep 14; echo plain", resources={"memory": "2G", "time": "45m", "cpus": 2})
    gpu = user.submit(command='echo "$CUDA_VISIBLE_DEVICES$SLURMD_NODENAME"', resources={"gpus": 1})
    steps = [
        {"name": "first", "command": "echo data >made", "on_failure": "stop", "files": {"outputs": "made"}},
        {"name": "second", "after": "first", "command": 'cat "$JOBTUI_OUTPUTS/first/made"'},
    ]
    workflow = user.submit(steps=steps)
    modules = site in WITH_MODULES and user.submit(setup="module load solver", command="solver; umask")
    sweep = user.submit(command="echo task {n}", sweep={"n": "0..69"}, resources={"time": "5m"})

    assert user.outcome(sweep) == ["completed"] * 70
    assert user.log(sweep, "--task", 69) == "task 69\n"
    assert (user.outcome(plain), user.log(plain)) == (["completed"], "plain\n")
    assert user.outcome(gpu) == ["completed"]
    assert re.search(r"\d{7}" if site in POOLS else "gpu", user.log(gpu))  # a card's id, or a GPU node's name
    assert (user.outcome(workflow), user.log(workflow, "--step", "second")) == (["completed"] * 2, "data\n")
    if modules:
        assert (user.outcome(modules), user.log(modules)) == (["completed"], "solver 1.0\n0027\n")
    assert user.json("doctor")["ok"]
    if site != "whole-nodes":  # whose nodes may not submit new workers
        killed = user.cluster.scratch() / "killed"
        kills_once = f"if [ {{n}} = 1 ] && mkdir {killed}; then kill -s KILL $$; sleep 600; fi"
        packed = user.submit(command=kills_once, sweep={"n": "0..2"}, workers=1, resources={"time": "5m"})
        assert (user.outcome(packed), killed.exists()) == (["completed"] * 3, True)
