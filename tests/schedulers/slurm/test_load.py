"""Node lists, reservations, shares and limits, as Slurm prints them."""

from hypothesis import given
from hypothesis import strategies as st

from jobtui.model.load import Closure, Limit, Share
from jobtui.schedulers.slurm import hostlist
from jobtui.schedulers.slurm.load import parse_limits, parse_reservations, parse_shares


def test_a_node_list_keeps_its_zeros_and_takes_several_ranges():
    assert hostlist.expand("gpu[08-10,7],cpu1,r[1-2]n[1-2]") == [
        *("gpu08", "gpu09", "gpu10", "gpu7", "cpu1"),
        *("r1n1", "r1n2", "r2n1", "r2n2"),
    ]


@given(st.lists(st.integers(0, 999), min_size=1))
def test_listed_numbers_come_back_as_names(numbers):
    assert hostlist.expand(f"n[{','.join(map(str, numbers))}]") == [f"n{number}" for number in numbers]


@given(st.text("ab1|=,:. \n[]-", max_size=12))
def test_no_text_breaks_a_parser(text):
    for parsed in (hostlist.expand(text), parse_reservations(text), parse_shares(text), parse_limits(text, text, "")):
        assert isinstance(parsed, list | tuple)


def test_reservations():
    text = "ReservationName=m StartTime=100 EndTime=200 Duration=01:00:00 Nodes=gpu[1-2] NodeCnt=2 Flags=MAINT\n"
    assert parse_reservations(text) == [Closure(("gpu1", "gpu2"), 100, 200)]
    assert parse_reservations("No reservations in the system\n") == []


def test_shares_are_by_account():
    assert parse_shares("lab|0.250000\n other|1.000000\nroot|\n") == (Share("lab", 0.25), Share("other", 1))


def test_limits_are_those_of_this_cluster_and_of_the_users_own_qos():
    associations = "test|lab|normal|4||gres/gpu=8,cpu=64||\nelsewhere|lab|big|1||||\n"
    assert parse_limits(associations, "normal||20|||2-00:00:00\nbig|1||||\n", "test") == (
        Limit("account lab", "running jobs", "4"),
        Limit("account lab", "GPUs at once", "8"),
        Limit("account lab", "CPUs at once", "64"),
        Limit("QoS normal", "queued jobs", "20"),
        Limit("QoS normal", "for a job", "2d"),
    )
