import pytest

from jobtui.model.spec import Resources
from jobtui.model.units import Duration, Size
from jobtui.policy.insights import Insights
from jobtui.schedulers.htcondor.causes import hold_cause
from tests.records import ended_job, ended_run

GENEROUS = Resources(memory=Size.parse("32G"), time=Duration.parse("12h"))


def runs(count, name="train", template="", **job):
    fields = {"memory": 32768, "memory_used": 3174, "ran": 3000} | job
    return [ended_run(name, ended_job(**fields), template=template) for _ in range(count)]


def test_it_says_what_was_used_and_on_how_many_runs():
    note = Insights(runs(12)).suggest("train", "", GENEROUS)
    assert note.message == "the last 12 runs peaked at 3.1G of 32G and took at most 50m of 12h"
    assert note.fix == {"resources.memory": "4G", "resources.time": "1h30m"}


def test_once_applied_it_has_nothing_to_add():
    assert Insights(runs(12)).suggest("train", "", Resources(memory=Size(4096), time=Duration(5400))) is None


@pytest.mark.parametrize("history", [[], runs(3, "other"), runs(3, state="failed", exit_code=1)])
def test_without_a_run_that_succeeded_there_is_no_figure(history):
    assert Insights(history).suggest("train", "", GENEROUS) is None


def test_a_sweep_whose_long_tasks_still_run_suggests_no_less():
    sweep = ended_run("train", ended_job(ran=3, memory_used=10), ended_job(state="running"))
    assert Insights([sweep]).suggest("train", "", GENEROUS) is None


def test_runs_whose_memory_is_unknown_are_not_counted_for_it():
    note = Insights(runs(2) + runs(3, memory_used=None)).suggest("train", "", GENEROUS)
    assert note.message.startswith("2 of the last 5 runs peaked at 3.1G of 32G; the last 5 runs took")


def test_the_template_counts_before_the_name():
    insights = Insights(runs(1, "renamed", "big", memory_used=9000) + runs(4))
    assert insights.suggest("train", "big", GENEROUS).fix["resources.memory"] == "11G"


def test_running_out_outweighs_smaller_peaks():
    insights = Insights(runs(1, state="failed", cause="out-of-memory") + runs(5))
    note = insights.suggest("train", "", GENEROUS)
    assert "1 of the last 6 runs ran out of memory at 32G" in note.message
    assert note.fix["resources.memory"] == "64G"


@pytest.mark.parametrize(("subcode", "is_memory"), [(102, True), (0, True), (104, False)])
def test_a_hold_for_disk_is_no_reason_for_more_memory(subcode, is_memory):
    note = Insights(runs(1, state="cancelled", cause=hold_cause(34, subcode, ""))).suggest("train", "", GENEROUS)
    assert (note and note.fix) == ({"resources.memory": "64G"} if is_memory else None)


def test_the_typical_wait_is_the_median_for_that_model():
    insights = Insights([run for wait in (30, 600, 90000) for run in runs(1, waited=wait, gpu_model="NVIDIA A40")])
    assert insights.typical_wait("a40") == (600, 3)
    assert insights.typical_wait("A100") is None
