"""What the test cluster cannot be made to say; tests/services/test_why.py has the rest."""

from typing import get_args

import pytest

from jobtui.model.analysis import Analysis, Clause, Shape
from jobtui.model.cause import Cause
from jobtui.model.gpus import GpuModel
from jobtui.model.job import Job
from jobtui.model.units import Size
from jobtui.policy.diagnose import Evidence, diagnose
from jobtui.policy.reasons import FAILURES, HOLDS, WAITS
from jobtui.schedulers.htcondor import causes as htcondor
from jobtui.schedulers.htcondor.matching import as_constraint
from jobtui.schedulers.slurm import causes as slurm


def parsed(**fields):
    """With the cause that its scheduler's parser would give it."""
    scheduler = htcondor if "hold_code" in fields or fields.get("native_state") == "Removed" else slurm
    return scheduler.with_cause(Job("1", **fields))


@pytest.mark.parametrize(
    ("reason", "words", "waiting_helps"),
    [
        ("Priority", "higher priority", True),
        ("Resources,JobArrayTaskLimit", "next in line", True),
        ("Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions", "down", True),
        ("ReqNodeNotAvail, Reserved for maintenance", "maintenance", True),
        ("ReqNodeNotAvail, May be reserved for other job", "another job", None),
        ("ReqNodeNotAvail, UnavailableNodes:gpu[1,2]", "down or drained", None),
        ("DependencyNeverSatisfied", "never start", False),
        ("QOSMaxWallDurationPerJobLimit", "more time", False),
        ("QOSMaxGRESPerJob", "larger than", False),
        ("QOSMaxGRESPerUser", "as much at once", True),
        ("AssocGrpCPURunMinutesLimit", "as much at once", True),
        ("AssocGrpBillingMinutes", "allocation", False),
        ("Job's QOS not permitted to use this partition (gpu allows a,b not c)", "not valid", False),
        ("Job's_QOS_not_permitted_to_use_this_partition_(gpu_denies_c_including_c)", "not valid", False),
        ("QOSMinGRES", "less than", False),
        ("SomethingNew\x1b[2J", "reason is: SomethingNew", None),
    ],
)
def test_slurm_reasons(reason, words, waiting_helps):
    found = diagnose(parsed(state="pending", reason=reason, expected_start=2**31), Evidence())
    assert words in found.headline
    assert "\x1b" not in found.headline
    assert found.waiting_helps is waiting_helps
    assert any("Expected" in line for line in found.details) == (waiting_helps is not False)


@pytest.mark.parametrize(
    ("fields", "words", "remedy"),
    [
        ({"reason": "JobHeldAdmin"}, "administrator", ""),
        ({"reason": "launch failed requeued held"}, "holds it", "release"),
        ({"reason": "launch failure limit exceeded requeued held"}, "too often", "release"),
        ({"reason": "user env retrieval failed requeued held"}, "login environment", "release"),
        ({"reason": "some new trouble requeued held"}, "scheduler holds it", "release"),
        ({"reason": "job requeued in held state"}, "by request", "release"),
        ({"hold_code": 34, "reason": "Job has gone over cgroup memory limit of 2048 megabytes"}, "memory", "edit"),
        ({"hold_code": 26, "reason": "disk usage exceeded request_disk"}, "site's policy", ""),
        ({"hold_code": 6, "reason": "Failed to execute: Cannot allocate memory"}, "could not be started", "release"),
    ],
)
def test_holds(fields, words, remedy):
    found = diagnose(parsed(state="held", memory=2048, memory_used=5000, **fields), Evidence())
    assert (words in found.headline, found.remedy, found.waiting_helps) == (True, remedy, False)
    assert found.fix == ({"resources.memory": "7G"} if remedy == "edit" else {})


@pytest.mark.parametrize(
    ("fields", "log", "words", "fix"),
    [
        ({"native_state": "TIMEOUT", "signal": 9}, "", "time limit of 1h", {"resources.time": "2h"}),
        ({"native_state": "OUT_OF_MEMORY"}, "CUDA out of memory", "was killed", {"resources.memory": "2G"}),
        ({"exit_code": 1}, "RESOURCE_EXHAUSTED: OOM when allocating", "GPU memory", {}),
        ({"exit_code": 134}, "CUBLAS_STATUS_ALLOC_FAILED", "GPU memory", {}),
        ({"exit_code": 134}, "using cuda:0\nwhat(): std::bad_alloc", "host memory", {"resources.memory": "2G"}),
        ({"exit_code": 137, "memory_used": 19}, "", "SIGKILL", {}),
        ({"exit_code": 137, "memory_used": 1000}, "", "nearly full", {"resources.memory": "2G"}),
        ({"signal": 4}, "", "newer CPU", {}),
        ({"exit_code": 200}, "", "exit code 200", {}),
        ({"reason": "BadConstraints", "signal": 1}, "", "never started. No node", {}),
        ({"native_state": "FAILED", "signal": 53, "started": 1}, "", "log file could not be opened", {}),
        ({"native_state": "NODE_FAIL"}, "", "node failed", {}),
    ],
)
def test_failures(fields, log, words, fix):
    found = diagnose(parsed(state="failed", memory=1024, time_limit=3600, **fields), Evidence(stderr=log))
    assert (words in found.headline, found.fix) == (True, fix)
    assert not log or sum(log.splitlines()[-1] in line for line in found.details) == 1


@pytest.mark.parametrize(
    ("fields", "fix"),
    [
        ({"started": 100}, {"resources.time": "1h"}),
        ({"started": 100, "time_limit": 1200}, {"resources.time": "40m"}),
        ({"started": 100, "time_limit": 7200}, {}),
        ({"started": 100, "memory": 1024, "memory_used": 1500}, {"resources.memory": "2G"}),
        ({}, {}),
    ],
)
def test_the_fix_for_a_sites_removal_goes_by_what_the_job_used(fields, fix):
    job = parsed(state="cancelled", native_state="Removed", reason="Regel 7", ended=1300, **fields)
    found = diagnose(job, Evidence())
    assert (job.state, found.remedy, found.fix) == ("failed", "rerun", fix)
    assert "The scheduler says: Regel 7" in found.details


def test_every_cause_that_a_parser_can_give_has_words():
    told_otherwise = {"", "held-by-user", "held-by-scheduler", "timeout", "out-of-memory", "removed-by-site"}
    told_otherwise |= {"out-of-parts", "not-found", "lost", "other-reason", "building", "build-failed"}
    assert set(get_args(Cause)) - {*WAITS, *HOLDS, *FAILURES} == told_otherwise


def test_running_out_of_gpu_memory_names_larger_gpus():
    gpus = (GpuModel("v100", memory=Size(16384)), GpuModel("a100", memory=Size(81920)))
    found = diagnose(Job("1", state="failed", gpu_model="v100"), Evidence(stdout="CUDA out of memory", gpus=gpus))
    assert "GPUs with more: a100 (80G)" in found.details


@pytest.mark.parametrize(("pattern", "words"), [("heap is full", "host memory"), ("(", "exit code 1")])
def test_the_users_own_memory_pattern(pattern, words):
    evidence = Evidence(stderr="Heap is full", memory_pattern=pattern)
    assert words in diagnose(Job("1", state="failed", exit_code=1), evidence).headline


def test_a_job_that_fits_no_machine_as_a_whole_gets_the_nearest_size():
    clauses = (Clause("Cpus >= 64", 1), Clause("Memory >= 512000", 1))
    analysis = Analysis(machines=2, clauses=clauses, shapes=(Shape(128, 65536, 0), Shape(48, 2**20, 0)))
    found = diagnose(Job("1.0", state="pending", cpus=64, memory=512000), Evidence(analysis))
    assert (found.headline, found.fix) == (
        "No machine meets all of its requirements together.",
        {"resources.cpus": "48"},
    )


def test_a_requirement_is_rewritten_for_the_machine_to_judge():
    ad = {"domain": '"Cpus"', "want": "Want + Base", "base": "2", "size": "9"}
    clause = 'TARGET.Domain == MY.Domain && Cpus >= want && size("MY.x") > MY.Absent'
    assert (
        as_constraint(clause, ad, {"cpus": "All"})
        == 'Domain == ("Cpus") && All >= (Want + (2)) && size("MY.x") > undefined'
    )


def test_a_missing_command_points_to_software_and_setup_and_not_to_data():
    evidence = Evidence(stderr="env: python: No such file or directory", follows_gitignore=True)
    advice = diagnose(Job("1", state="failed", exit_code=127), evidence).advice
    assert [key in advice for key in ("`software`", "`setup`", "`files.data`")] == [True, True, False]
