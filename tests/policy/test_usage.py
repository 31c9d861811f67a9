"""From lines of samples to figures, verdicts and suggestions."""

import random

import pytest
from msgspec.structs import astuple, replace

from jobtui.formats.yamlfile import Document
from jobtui.model.group import Group
from jobtui.model.job import Job
from jobtui.model.spec import Resources
from jobtui.model.usage import Sample, Use, read_samples
from jobtui.policy import usage, verdict
from jobtui.policy.insights import Insights
from jobtui.schedulers.htcondor.running import parse_use
from jobtui.schedulers.slurm.running import parse_sstat

START = 1_700_000_000
JOB = Job("7", "7", name="train", state="running", started=START, cpus=1, memory=1000)


def sampled(minutes, cpus=1, memory=100, gpus=(), writes=True, node="a", shift=0):
    """A sample each half minute. A figure may be a function of the minute."""
    samples, cpu_time, cpu_peak, peak, work, idle = [], 0, 0, 0, 0, [0] * len(gpus)
    for n in range(1, 2 * minutes + 1):
        busy, held, *percents = (each(n / 2) if callable(each) else each for each in (cpus, memory, *gpus))
        cpu_time, cpu_peak, peak = cpu_time + int(3000 * busy), max(cpu_peak, int(100 * busy)), max(peak, held)
        idle = [0 if percent else seconds + 30 for percent, seconds in zip(percents, idle, strict=True)]
        gpu = sum(percents) // len(gpus) if gpus else None
        work += 30 * (gpu or 0)
        at = START + shift + 30 * n
        of_gpus = (gpu, 5, 5, 10, work, 3000 * n, ",".join(map(str, idle))) if gpus else (*[None] * 4, 0, 0, None)
        wrote_at = at if writes else None
        samples.append(
            Sample("7", node, START + shift, at, 3000 * n, cpu_time, cpu_peak, held, peak, wrote_at, *of_gpus)
        )
    return samples


def warnings(samples, later=0, **asked):
    job, now = replace(JOB, **asked), samples[-1].at + later
    return [each.text for each in verdict.judge(job, usage.use_of(job, samples, now), now) if each.is_warning]


@pytest.mark.parametrize(
    ("samples", "asked", "said"),
    [
        (sampled(60, gpus=[lambda minute: 90 * (minute <= 35)]), {"gpus": 1}, ["GPU idle for 25m"]),
        (sampled(10, gpus=[95, 0, 0, 0]), {"gpus": 4}, ["3 of 4 GPUs idle for 10m"]),
        (sampled(10, gpus=[95, 0, 0, 0]), {"gpus": 1}, []),  # it has the whole node
        (sampled(1, cpus=0, gpus=[0]), {"gpus": 1, "cpus": 16}, []),  # it is still loading
        (sampled(20, gpus=[12]), {"gpus": 1}, ["GPU only 12% busy"]),
        (sampled(20, memory=lambda minute: int(47 * minute)), {}, ["memory at 94% and rising"]),
        (sampled(20, memory=940), {}, ["memory at 94%"]),
        (sampled(20, memory=lambda minute: 990 if minute < 5 else 100), {}, []),
        (sampled(20, cpus=lambda minute: 16 if minute < 10 else 1), {"cpus": 16}, ["using 1 of 16 CPUs"]),
        (sampled(20, gpus=[90]), {"cpus": 16, "gpus": 1}, []),
        (sampled(20), {"cpus": 2}, []),
        (sampled(125, writes=False), {}, ["no output for 2h"]),
        (sampled(5, cpus=8) + sampled(5, cpus=8, node="b", shift=17), {"cpus": 16}, []),
        (sampled(2, cpus=8, node="b") + sampled(20, cpus=8), {"cpus": 16}, ["using 8 of 16 CPUs"]),
        (sampled(20, memory=990), {"state": "completed"}, []),
    ],
)
def test_warnings(samples, asked, said):
    assert warnings(samples, **asked) == said


@pytest.mark.parametrize("state", ["running", "completed"])
def test_the_latest_samples_give_the_same_figures(state):
    samples = sampled(60, cpus=lambda minute: minute % 7, memory=lambda minute: 900 - int(minute), gpus=[40])
    job, few = replace(JOB, state=state), usage.latest(samples)
    assert len(few) < len(samples) and usage.use_of(job, few, 0) == usage.use_of(job, samples, 0)


def test_old_figures_are_not_judged():
    assert warnings(sampled(20, memory=990), later=720) == ["no sample for 12m"]


def test_nodes_that_are_sampled_at_different_moments_make_a_level_curve():
    curves = usage.curves_of(sampled(5, cpus=2) + sampled(5, cpus=3, memory=300, node="b", shift=17))
    assert {cpus for _, cpus in curves.cpus} == {5} and {size for _, size in curves.memory} == {300}
    assert not curves.gpu


def test_an_earlier_start_is_not_the_present_one():
    assert not usage.of_latest_start(sampled(5), replace(JOB, started=START + 400))


@pytest.mark.parametrize(
    ("request_", "peak", "kept"), [(147, 147, None), (1, None, None), (1, 140, None), (500, 147, 500)]
)
@pytest.mark.parametrize("state", ["running", "completed"])
def test_a_request_that_only_follows_the_use_is_none(request_, peak, kept, state):
    job = replace(JOB, state=state, memory=request_, memory_used=peak)
    assert verdict.with_request(job, Resources(), Use(memory=140)).memory == kept


def test_a_damaged_line_costs_only_itself():
    samples, chance = sampled(2, gpus=[50, 0]), random.Random(0)
    lines = [" ".join("-" if word is None else str(word) for word in astuple(sample)) for sample in samples]
    for _ in range(200):
        damaged = lines[1][: chance.randrange(20, len(lines[1]) - 8)] + chance.choice(["", "\0\0", lines[2]])
        assert list(read_samples("\n".join([lines[0], damaged, lines[3]]))) == [samples[0], samples[3]]


def suggestion(samples, state="completed", **resources):
    job = usage.with_samples(replace(JOB, state=state, ended=samples[-1].at), samples)
    asked = Document({"time": "30m"} | resources).read(Resources)
    return Insights([Group.of("7", [job])]).suggest("train", "", asked)


def test_suggestions_rest_on_the_peaks_in_the_samples():
    bursts = sampled(20, cpus=lambda minute: 4.05 if minute == 3 else 1, memory=lambda minute: 3000 // int(minute + 1))
    hint = suggestion(bursts, cpus="16", memory="32G")
    assert hint.fix == {"resources.memory": "4G", "resources.cpus": "4"} and "at most 4 of 16 CPUs" in hint.message
    assert not suggestion(bursts, cpus="6", memory="4G")
    assert not suggestion(bursts, cpus="16", memory="4G", tasks_per_node="2")
    assert not suggestion(bursts, "failed", cpus="16", memory="32G")
    hint = suggestion(sampled(20, gpus=[10]), memory="256M", gpus="1")
    assert (hint.message, hint.fix) == ("the last run kept the GPU at most 10% busy", {})


def test_sstat_adds_up_steps_and_divides_by_nodes():
    said = (
        "9.extern|2|1M|cpu=213503982334-14:25:51,mem=1M|gpu[1-2]\n"
        "9.batch|1|10M|cpu=00:00:00,mem=10M|gpu1\n"
        "9.0|4|900M|cpu=00:05:00,gres/gpumem=8000M,gres/gpuutil=150,mem=2000M|gpu[1-2]\n"
    )
    job = replace(JOB, id="7_1", own_id="9", gpus=2)
    assert parse_sstat(said, [job, JOB], START + 100) == {"7_1": Use(cpus=3, memory=1010, gpu=0.75, gpu_memory=4000)}


def test_a_job_ad_without_figures_gives_none():
    jobs = [replace(JOB, id=f"7.{n}", index=n, gpus=2) for n in range(2)]
    rows = [["7", "0", "150.0", "300", "204800", "1.5", "4000.0"], ["7", "1", "0.0", *["undefined"] * 4]]
    assert parse_use(rows, jobs) == {"7.0": Use(cpus=0.5, memory=200, gpu=0.75, gpu_memory=4000), "7.1": Use()}
