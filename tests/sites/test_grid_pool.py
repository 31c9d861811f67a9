"""At a pool whose nodes share no files, nothing that a task wrote is lost."""

import pytest

from tests.cluster.access import eventually
from tests.generated import MORE_SEEDS, check_seeds
from tests.services.projects import contents
from tests.sites.user import at

WRITES = "mkdir -p deep/er; echo start >>deep/er/starts; echo loss=0.5; echo careful >&2"


@pytest.fixture
def pool(user):
    user.write_profile(
        "htcondor",
        poll="2s",
        htcondor={"shared_filesystem": False, "project_attribute": "ProjectName"},
        defaults={"placement": {"account": "lab"}},
    )
    return user


def by_hand(cluster, tool, id):
    cluster.run(f"""{tool} -constraint 'regexp("^{id}/", JobtuiTasks)'""")


@at("grid-pool")
@pytest.mark.timeout(600 + 60 * MORE_SEEDS)
def test_the_model_predicts_the_results(pool, home):
    check_seeds(pool, home, range(7, 13))


def outputs(pool, id, home):
    pool.run("fetch", id, "--out", home / id, "--force")
    return contents(home / id / "outputs")


def await_log(pool, id, *options):
    eventually(lambda: "careful" in pool.run("logs", id, "--stderr", *options, status=None).stdout, 90, pause=1)


def await_states(pool, id, states):
    eventually(lambda: pool.states(id) == states, 90, pause=1)


@at("grid-pool")
def test_a_subfolder_comes_back_unnamed(pool, home):
    for packing in ({}, {"workers": 1}):
        id = pool.submit("--wait", command=WRITES, sweep={"n": "0..1"}, **packing)
        assert outputs(pool, id, home) == {"0/deep/er/starts": "start\n", "1/deep/er/starts": "start\n"}


@at("grid-pool")
def test_the_time_limit_keeps_the_log_and_the_files(pool, home):
    fields = {"command": f"{WRITES}; [ $(wc -l <deep/er/starts) = 2 ] || sleep 100", "resources": {"time": "6s"}}
    named = pool.submit(files={"outputs": [{"path": "deep", "when": "always"}]}, **fields)
    unnamed = pool.submit(**fields)
    for id in (named, unnamed):
        await_states(pool, id, ["held"])
        assert "time limit" in pool.json("why", id)["headline"]
        assert (pool.log(id), outputs(pool, id, home)) == ("loss=0.5\n", {"deep/er/starts": "start\n"})
    pool.run("why", unnamed, "--fix", "--yes")
    await_states(pool, unnamed, ["completed"])
    assert (pool.log(unnamed), outputs(pool, unnamed, home)) == ("loss=0.5\n" * 2, {"deep/er/starts": "start\n" * 2})


@at("grid-pool")
def test_a_cancel_keeps_them_and_a_rerun_goes_on(pool, home):
    id = pool.submit(command=f"{WRITES}; [ $(wc -l <deep/er/starts) = 2 ] || sleep 300", sweep={"n": "0..1"})
    for task in (0, 1):
        await_log(pool, id, "--task", task)
    assert "lost" not in pool.run("cancel", pool.json("tasks", id)[1]["id"], "--yes").stderr
    await_states(pool, id, ["running", "cancelled"])
    pool.run("cancel", id, "--yes")
    pool.run("wait", id, status=1)
    assert outputs(pool, id, home) == {"0/deep/er/starts": "start\n", "1/deep/er/starts": "start\n"}
    assert [row["metrics"] for row in pool.json("results", id)] == [{"loss": 0.5}] * 2
    again = pool.json("rerun", id, "--unfinished", "--wait")["id"]
    assert outputs(pool, again, home) == {"0/deep/er/starts": "start\n" * 2, "1/deep/er/starts": "start\n" * 2}


def packed_run(pool):
    """Three tasks have completed on the worker's node, and the fourth waits at its first start."""
    command = f"{WRITES}; date +%s%N; [ {{n}} != 3 ] || [ $(wc -l <deep/er/starts) = 2 ] || sleep 300"
    id = pool.submit(command=command, sweep={"n": "0..3"}, workers=1)
    await_states(pool, id, ["completed"] * 3 + ["running"])
    await_log(pool, id, "--task", 3)
    return id


@at("grid-pool")
def test_a_held_worker_that_is_cancelled_brings_its_results(pool, home):
    id = packed_run(pool)
    pool.run("hold", id, "--yes")
    assert pool.states(id) == ["completed"] * 3 + ["held"]
    pool.run("cancel", id, "--yes")
    pool.run("wait", id, status=1)
    assert pool.states(id) == ["completed"] * 3 + ["cancelled"]
    assert outputs(pool, id, home) == {f"{n}/deep/er/starts": "start\n" for n in range(4)}
    assert pool.log(id, "--task", 2).startswith("loss=0.5\n")


@at("grid-pool")
@pytest.mark.parametrize("is_evicted", [False, True])
def test_a_stopped_worker_does_not_run_its_tasks_again(pool, home, cluster, is_evicted):
    id = packed_run(pool)
    first_log = pool.log(id, "--task", 0)
    if is_evicted:
        by_hand(cluster, "condor_vacate_job", id)
    else:
        pool.run("hold", id, "--yes")
        pool.run("release", id, "--yes")
    pool.run("wait", id)
    assert outputs(pool, id, home) == {f"{n}/deep/er/starts": "start\n" * (1 + (n == 3)) for n in range(4)}
    assert pool.log(id, "--task", 0) == first_log


@at("grid-pool")
def test_results_that_never_came_home_are_not_completed(pool, home, cluster):
    id = packed_run(pool)
    by_hand(cluster, "condor_rm", id)
    pool.run("wait", id, status=1)
    assert pool.states(id) == ["failed"] * 3 + ["cancelled"]
    assert "before the results had left the node" in pool.json("why", id)["headline"]
    again = pool.json("rerun", id, "--failed", "--wait")["id"]
    assert outputs(pool, again, home) == {f"{n}/deep/er/starts": "start\n" for n in range(3)}


@at("grid-pool")
def test_an_eviction_keeps_the_log_and_the_folder(pool, home, cluster):
    id = pool.submit(command=f"{WRITES}; [ $(wc -l <deep/er/starts) = 2 ] || sleep 300")
    await_log(pool, id)
    by_hand(cluster, "condor_vacate_job", id)
    pool.run("wait", id)
    assert (pool.log(id), outputs(pool, id, home)) == ("loss=0.5\n" * 2, {"deep/er/starts": "start\n" * 2})
