"""Room on nodes, the order of places, and a waiting job's standing."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from jobtui.model.gpus import GpuModel
from jobtui.model.group import Group
from jobtui.model.inventory import GpuStock, Node
from jobtui.model.job import Job
from jobtui.model.load import Closure, Holder, Load, Share, Waiter
from jobtui.model.outlook import Place
from jobtui.model.run import Run
from jobtui.model.units import Size, Version
from jobtui.policy import depth, ranking, room
from jobtui.policy.outlook_words import standing_lines
from jobtui.policy.ranking import PastWait
from jobtui.policy.room import Need

NOW, HOUR = 2_000_000_000, 3600
MIXED = Node(("gpu",), 8, 16, 1000, 2000, {"v100": 2}, {"a100": 2, "v100": 2}, "gpu1")
A100, V100 = (Need(("gpu",), (model,), gpus=1, seconds=4 * HOUR) for model in ("a100", "v100"))


@pytest.mark.parametrize(
    ("need", "is_free"),
    [
        (V100, True),
        (A100, False),
        (V100._replace(gpus=3), False),
        (V100._replace(models=None, gpus=2), True),
        (V100._replace(cpus=9), False),
        (V100._replace(memory=1001), False),
        (V100._replace(nodes=2), False),
        (V100._replace(is_whole=True), False),
        (V100._replace(partitions=("cpu",)), False),
    ],
)
def test_free_means_that_all_of_the_request_fits(need, is_free):
    assert room.is_free(need, [MIXED], [], NOW) == is_free
    assert not room.is_free(need, [replace(MIXED, is_up=False)], [], NOW)


@pytest.mark.parametrize(
    ("start", "end", "seconds"), [(HOUR, 2 * HOUR, HOUR), (-HOUR, HOUR, 0), (-2 * HOUR, -HOUR, math.inf)]
)
def test_a_node_is_free_until_it_is_promised_to_others(start, end, seconds):
    assert room.free_for(V100, [MIXED], [Closure(("gpu1",), NOW + start, NOW + end)], NOW) == seconds


def test_only_reservations_and_the_plans_for_jobs_ahead_keep_a_waiting_job_out():
    closures = tuple(Closure(("gpu1",), NOW, group=group) for group in ("", "1", "2", "3"))
    load = Load(waiting=tuple(Waiter("bob", group) for group in "123"), closures=closures)
    assert [closure.group for closure in room.closures_before("2", load)] == ["", "1"]
    assert room.closures_before("", load) == list(closures)


def test_those_ahead_are_the_earlier_jobs_that_want_the_same():
    waiting = (
        Waiter("bob", "1", 3, ("gpu",), 1, ("a100",)),
        Waiter("bob", "2", 5, ("gpu",), 1, ("v100",)),
        Waiter("bob", "3", 7, ("gpu",)),
        Waiter("bob", "4", 11, ("other",), 1),
        Waiter("alice", "5", 1, ("gpu",), 1),
        Waiter("alice", "6", 1, ("gpu",), 1, ("a100",)),
        Waiter("bob", "7", 13, ("gpu",), 1, ("a100",)),
    )
    holders = (Holder("bob", "8", "gpu1", {"a100": 2}), Holder("carol", "9", "gpu1", {"v100": 1}, NOW))
    load = Load(holders, waiting, shares=(Share("lab", factor=0.25),))
    assert standing_lines(room.standing(A100._replace(group="6"), [MIXED], load, "alice")) == [
        "Ahead of it: 4 jobs, 1 of them yours.",
        "bob holds 2 a100 on gpu1 with no known end.",
        "Your fair share: 0.25 of 1 in account lab (higher goes first).",
    ]
    assert depth.by_partition(waiting) == {"gpu": 30, "other": 11}
    assert [each.group for each in depth.for_model(waiting, GpuStock("v100", 2, 2, ("gpu",)))] == ["2", "5"]


def test_where_jobs_are_hidden_nobody_is_told_that_none_is_ahead():
    load = Load(waiting=(Waiter("alice", "6", gpus=1),), hidden=("jobs",))
    [line] = standing_lines(room.standing(A100._replace(group="6"), [], load, "alice"))
    assert "hides other users' jobs" in line


def place(wait, basis, cost=0):
    return Place("lab", "gpu", "a100", None if wait is None else NOW + wait, basis, cost=cost)


def test_the_soonest_leads_and_of_those_alike_what_is_free_and_least_changed():
    order = [
        place(1, "free now", 2),
        place(0, "free now", 4),
        place(0, "dry run"),
        place(HOUR, "past waits"),
        place(2 * HOUR, "dry run"),
        place(None, "unknown"),
    ]
    assert ranking.ranked(reversed(order)) == order


@given(st.lists(st.builds(place, st.none() | st.integers(0, 2000), st.sampled_from(["free now", "dry run"]))))
def test_ranking_loses_no_place(places):
    assert sorted(map(repr, ranking.ranked(places))) == sorted(map(repr, places))


@pytest.mark.parametrize(
    ("other", "present", "is_sooner"),
    [
        (place(0, "free now"), place(None, "unknown"), True),
        (place(0, "free now"), place(HOUR, "dry run"), True),
        (place(0, "free now"), place(60, "dry run"), False),
        (place(0, "free now"), place(0, "free now"), False),
        (place(HOUR, "dry run"), place(2 * HOUR, "dry run"), True),
        (place(60, "past waits"), place(2 * HOUR, "dry run"), False),
        (place(None, "unknown"), place(None, "unknown"), False),
    ],
)
def test_sooner_needs_a_clear_gain_on_a_like_basis(other, present, is_sooner):
    assert ranking.is_sooner(other, present) == is_sooner


def test_past_waits_are_those_of_like_jobs_that_had_to_wait():
    waits = [PastWait("gpu", "a100", seconds) for seconds in (1, 2, 3, 600, 1200)]
    waits += [PastWait("gpu", "v100", 9000), PastWait("gpu", "", 9000), PastWait("other", "a100", 9000)]
    assert ranking.usual_wait(waits, A100, is_full=True) == (900, 2)
    assert ranking.usual_wait(waits, A100, is_full=False) == (3, 5)
    assert ranking.usual_wait(waits[:3], A100, is_full=True) is None


def test_a_past_run_counts_once_and_by_the_model_that_it_asked_for_if_the_scheduler_forgot():
    def run(**spec):
        jobs = [Job(f"1_{n}", "1", n, gpus=1, submitted=NOW, started=NOW + 90 * (n + 1)) for n in (1, 0)]
        return Group("a", {"job": jobs}, [], Run(1, "a", "a", NOW, spec=spec))

    groups = [run(resources={"gpus": {"models": ["a100"]}}), run(schedule={"not_before": "2037-01-01"})]
    assert ranking.past_waits(groups) == [PastWait("", "a100", 90)]


def test_less_gpu_memory_and_another_maker_are_named_and_cost_more():
    a100, larger, smaller = (
        GpuModel(str(gb), memory=Size(gb * 1024), capability=Version("8.0")) for gb in (40, 48, 16)
    )
    amd = GpuModel("mi50", memory=Size(64 * 1024))
    costs, cautions = zip(*(ranking.model_change([a100], other) for other in (larger, smaller, amd)), strict=True)
    assert list(costs) == sorted(set(costs))
    assert cautions == ((), ("16G of GPU memory, not 40G",), ("does not run CUDA",))
    assert ranking.model_change([amd], a100)[0] == ranking.OTHER_MAKER
