import pytest

from jobtui.model import measures, replay
from jobtui.model.job import Job
from jobtui.model.replay import Outcome, Replay
from jobtui.model.workload import Arrival
from tests.records import LONG_AGO, ended_job, ended_run


def outcome(name, job, nominal=10, **planned):
    return Outcome(Arrival(name=name, **{"user": "ann"} | planned), job, nominal)


def test_the_worked_figure_of_cooks_manual():
    turnarounds = {5: 31.2, 26: 70.066, 19: 58.5, 16: 49.5}
    found = replay.summary([outcome("", Job("1", state="completed", submitted=0, started=1, ended=end), nominal)
                            for nominal, end in turnarounds.items()])  # fmt: skip
    assert found["turnaround"] == pytest.approx(52.3165)
    assert found["overhead"] == pytest.approx(35.8165)


def test_a_sweep_is_measured_from_its_earliest_submission():
    found = measures.measure(
        [
            ended_job(0, 10, 3600, cpus=4, gpus=1, cpu_seconds=7200, memory=1000, memory_used=300),
            ended_job(5, 45, 1800, "failed", cpus=4, gpus=1, cpu_seconds=3600, memory=1000, memory_used=700),
            Job("3", state="cancelled", submitted=LONG_AGO, ended=LONG_AGO + 9000),
        ]
    )
    assert (found.wait, found.run_time, found.turnaround) == (27.5, 2700, 3610)
    assert (found.wait_first, found.wait_last, found.span) == (10, 50, 3600)
    assert (found.attempts, found.unscheduled, found.unfinished) == (2, 1, 1)
    assert (found.cpu_hours, found.gpu_hours, found.cpu_use, found.memory_used) == (6, 1.5, 0.5, 700)


def test_a_peak_is_set_against_the_request_of_the_job_that_reached_it():
    tight = ended_job(0, 10, 590, time_limit=600, memory=1000, memory_used=950)
    roomy = ended_job(0, 10, 60, time_limit=86400, memory=64000, memory_used=100)
    found = measures.measure([tight, roomy])
    assert (found.longest, found.time_limit, found.memory_used, found.memory) == (590, 600, 950, 1000)


def test_a_preempted_job_waited_until_its_first_attempt_and_paid_for_all():
    job = ended_job(0, 5000, 1800, first_started=LONG_AGO + 7, attempts=2, preemptions=1, lost_seconds=1800)
    found = measures.measure([job])
    assert (found.wait, found.turnaround, found.attempts, found.preemptions, found.cpu_hours) == (7, 6800, 2, 1, 1)


def test_only_a_runs_first_task_tells_of_the_wait():
    sweep = ended_run("a", *(ended_job(waited=wait, gpu_model="A40", partition="gpu") for wait in (900, 60)))
    planned = ended_run("b", ended_job(waited=86400), spec={"schedule": {"not_before": "2030-01-01"}})
    assert measures.first_waits([sweep, planned]) == {("A40", "gpu"): [60]}


def test_a_time_reads_in_neighbouring_units():
    assert list(map(measures.as_time, (59.6, 3650, 3700, 86460))) == ["1m", "1h", "1h1m", "1d"]


def test_a_report_by_user_and_group():
    found = replay.report(
        [
            outcome("a", ended_job(0, 4, 10, preemptions=2), group="g"),
            outcome("b", ended_job(2, 10, 10), user="bob", group="g"),
            outcome("c", ended_job(0, 1, 1, "failed"), user="bob"),
            outcome("d", Job(""), group="never"),
        ]
    )
    wanted = {"jobs": 4, "wait": 5, "turnaround": 17, "overhead": 7, "unscheduled": 1, "unfinished": 1}
    assert wanted.items() <= found["overall"].items()
    assert {user: row["overhead"] for user, row in found["users"].items()} == {"ann": 4, "bob": 10}
    assert found["group_means"] == {"wait_first": 4 / 2, "wait_last": 12 / 2, "span": 18 / 2}
    assert found["jobs_by_preemptions"] == {"0": 3, "2": 1}
    assert [job["standing"] for job in found["jobs"]] == ["finished", "finished", "unfinished", "unscheduled"]


def test_replays_are_compared_by_name_with_cooks_ratios():
    never = Job("")
    waits = {"faster": (30, 10), "instant": (0, 0), "gained": (None, 5), "lost": (5, None), "neither": (None, None)}
    old, new = (
        [outcome(name, never if pair[side] is None else ended_job(waited=pair[side])) for name, pair in waits.items()]
        for side in (0, 1)
    )
    found = replay.comparison(old, [*reversed(new), outcome("extra", never)])
    assert [job["wait"]["ratio"] for job in found["jobs"]] == [3, 1, 100, 0.01, 1]
    assert (found["unmatched"], found["ratios"]["wait"]["no_worse"]) == (1, 0.8)
    assert found["ratios"]["wait"]["quantiles"]["0.5"] == 1


def test_the_load_and_the_jobs_follow_the_time_scale():
    jobs = [
        Arrival(0, "ann", "a", 90, 7200, 1024, 2, "g"),
        Arrival(3600, "bob", "b", 40, 7200, 1, 0.5, exit_code=3),
        Arrival(7200, "bob", "c", 90, 7200, 2048, 4),
    ]
    half = Replay(1, "half", 0.5, jobs)
    assert half.load() == (
        "3 jobs of 2 users, submitted over 1h: 7.00 CPU-hours.\n"
        "If none waits, they take 2h and hold up to 5 CPUs and 2.1G of memory at once."
    )
    first, second, _ = half.specs()
    assert first.labels == {"workload": "half", "user": "ann", "group": "g"}
    assert (second.command, second.placement.priority) == ("sleep 3600.000; exit 3", -50)
    assert (second.resources.cpus, second.resources.memory) == (1, replay.LEAST_MEMORY)
