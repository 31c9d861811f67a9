from collections import Counter
from statistics import fmean, pstdev

import pytest
from msgspec.structs import replace

from jobtui.model.errors import InputError
from jobtui.model.workload import MAX_JOBS, Model, Sizes, Spread, Times, Users, fit, generate
from tests.records import ended_job, ended_run

STEADY = Users("", ("ann",), Times(2), Times(10), Sizes(512), Spread(1))


def drawn(duration=4000, seed=1, **changes):
    return generate(Model("", duration, (replace(STEADY, **changes),)), seed)


def test_the_first_job_comes_after_a_gap_and_the_last_before_the_end():
    assert [job.at for job in drawn(8)] == [2, 4, 6]
    assert [job.at for job in drawn(1, gap=Times(0.29))] == [0.29, 0.58, 0.87]


def test_a_seed_decides_the_schedule_and_each_user_is_a_stream_of_its_own():
    gap = Times(3, 1, 1, 120)
    alone, both = drawn(60, gap=gap), drawn(60, gap=gap, names=("bob", "ann"))
    assert alone == drawn(60, gap=gap) == [job for job in both if job.user == "ann"]
    assert alone != drawn(60, seed=2, gap=gap)
    assert [job.at for job in both] == sorted(job.at for job in both)


def test_a_draw_is_normal_then_cut_then_clamped():
    jobs = drawn(memory=Sizes(512, 50), cpus=Spread(2, 1, 1, 4))
    memory, cpus = [job.memory for job in jobs], Counter(job.cpus for job in jobs)
    assert (fmean(memory), pstdev(memory)) == pytest.approx((511.5, 50), abs=4)
    shares = {count: jobs_with / len(jobs) for count, jobs_with in cpus.items()}
    assert shares == pytest.approx({1: 0.5, 2: 0.341, 3: 0.136, 4: 0.023}, abs=0.035)
    assert {job.priority for job in jobs} == set(range(101))
    assert {len(set(job.name)) for job in jobs} == {10}


def test_picked_jobs_fill_groups_in_order():
    jobs = drawn(group_tendency=0.25, group_size=Spread(3))
    groups = [job.group for job in jobs if job.group]
    assert groups == [f"group-{n // 3}" for n in range(len(groups))]
    assert len(groups) / len(jobs) == pytest.approx(0.25, abs=0.03)


def test_jobs_without_a_gap_meet_the_limit():
    with pytest.raises(InputError, match=f"limit of {MAX_JOBS:,} jobs"):
        drawn(gap=Times(0))


def test_a_fitted_model_gives_the_load_of_a_bursty_history():
    runs = [
        ended_run("a", *[ended_job(n * 3000, ran=60 + n % 7 * 100, cpus=1 + n % 4, memory=4096)] * (1 + n % 2 * 8))
        for n in range(200)
    ]
    real = [job for run in runs for job in run.steps["job"]]
    model = fit(runs, "ann")
    jobs = generate(model, 1)
    assert len(jobs) == pytest.approx(len(real), rel=0.1)
    assert fmean(job.duration for job in jobs) == pytest.approx(fmean(j.ended - j.started for j in real), rel=0.1)
    assert fmean(job.cpus for job in jobs) == pytest.approx(fmean(job.cpus for job in real), rel=0.1)
    assert {job.memory for job in jobs} == {4096}
    assert (model.users[0].group_tendency, model.users[0].group_size) == (0.9, Spread(9))


def test_one_run_is_too_little_to_fit():
    with pytest.raises(InputError, match="too little history"):
        fit([ended_run("a", ended_job(), ended_job())], "ann")
