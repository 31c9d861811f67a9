"""What a schedd's configuration asks of a job, in spellings other than the strict sites' own."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.schedulers.htcondor.rules import SUBJECTS, demands_of, parse_config


def demands(text):
    return demands_of(parse_config(text))


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("JobStatus == 2 && time() - EnteredCurrentStatus > WallLimit", ("WallLimit", 1, None)),
        ("(time() - JobCurrentStartDate) > (MY.Minutes ?: 30) * 60", ("Minutes", 60, 1800)),
        ("RemoteWallClockTime > 60 * 60 * Hours", ("Hours", 3600, None)),
        ("(CurrentTime - ShadowBday) / 3600 > Budget", ("Budget", 3600, None)),
    ],
)
def test_the_attribute_that_carries_time_is_found_with_its_unit_and_default(rule, expected):
    assert demands(f"SYSTEM_PERIODIC_REMOVE = {rule}").times == [expected]


def test_a_rule_about_something_else_names_no_time():
    rule = '(JobStatus == 5 && time() - EnteredCurrentStatus > 86400) || MemoryUsage > Allowance || Kind == "x"'
    assert demands(f"SYSTEM_PERIODIC_REMOVE = {rule}").times == []


def test_a_transform_is_traced_to_what_the_job_sets():
    text = """JOB_TRANSFORM_NAMES = Limit
JOB_TRANSFORM_Limit @=end
  EVALSET Seconds WantedMinutes * 60
@end
SYSTEM_PERIODIC_HOLD = time() - EnteredCurrentStatus > Seconds"""
    assert demands(text).times == [("WantedMinutes", 60, None)]


@pytest.mark.parametrize(
    ("rule", "required"),
    [
        ("Experiment =!= undefined", {"Experiment": "Say which."}),
        ('stringListMember(Experiment, "a,b")', {"Experiment": "Say which."}),
        ('isUndefined(Experiment) || Experiment == "a"', {}),
        ("RequestMemory < 100000", {}),
    ],
)
def test_a_submit_requirement_names_what_a_job_must_set(rule, required):
    text = (
        f'SUBMIT_REQUIREMENT_NAMES = One\nSUBMIT_REQUIREMENT_One = {rule}\nSUBMIT_REQUIREMENT_One_REASON = "Say which."'
    )
    assert demands(text).required == required


PIECES = [
    *SUBJECTS,
    "_NAMES",
    "_REMOVE",
    "_A",
    " = ",
    "A",
    "\n",
    "time()",
    " > ",
    "Wall",
    "*",
    "0",
    "60",
    "?:",
    '"',
    "(",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_configuration_gives_usable_units(text):
    assert all(time.unit >= 1 for time in demands(f"SYSTEM_PERIODIC_REMOVE = {text}").times)
