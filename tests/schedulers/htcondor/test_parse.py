from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.schedulers.htcondor import events, parse
from jobtui.schedulers.htcondor.client import FIELD, RECORD

EVENTS = """\
000 (012.003.000) 2027-01-02 03:04:05 Job submitted from host: <127.0.0.1:9618>
...
012 (012.003.000) 2027-01-02 03:04:06 Job was held.
\tover its memory limit
\tCode 34 Subcode 102
...
005 (012.003.000) 01/02 03:04:07 Job terminated.
\t(0) Abnormal termination (signal 9)
...
"""


def record(names=parse.ATTRIBUTES, **attributes):
    values = {"ClusterId": 12, "ProcId": 3, "JobStatus": 1} | attributes
    return FIELD.join(str(values.get(name, "undefined")) for name in names) + RECORD


@pytest.mark.parametrize(
    ("attributes", "state", "exit_code", "signal"),
    [
        ({"JobStatus": 4, "ExitCode": 0}, "completed", 0, None),
        ({"JobStatus": 4, "ExitCode": 1}, "failed", 1, None),
        ({"JobStatus": 4, "ExitSignal": 9}, "failed", None, 9),
        ({"JobStatus": 3}, "cancelled", None, None),
        ({"JobStatus": 3, "ExitCode": 0}, "cancelled", None, None),
        ({"JobStatus": 3, "ExitCode": 0, "TerminationPending": "true"}, "completed", 0, None),
        ({"JobStatus": 3, "ExitCode": 2, "TerminationPending": "true"}, "failed", 2, None),
        ({"JobStatus": 5, "HoldReasonCode": 34}, "held", None, None),
        ({"JobStatus": 5, "HoldReasonCode": 16}, "pending", None, None),
        ({"JobStatus": 5, "HoldReasonCode": 34, "PeriodicRelease": "true"}, "pending", None, None),
        ({"JobStatus": 6}, "running", None, None),
        ({"JobStatus": 7}, "pending", None, None),
    ],
)
def test_only_exit_code_0_is_success(attributes, state, exit_code, signal):
    [job] = parse.parse_jobs(record(**attributes)).jobs
    assert (job.state, job.exit_code, job.signal) == (state, exit_code, signal)


def test_a_hold_that_the_schedd_will_end_is_told_from_one_that_lasts():
    table = "".join(record(JobStatus=5, HoldReasonCode=47, PeriodicRemove=removes) for removes in ("true", "false"))
    assert [job.is_doomed for job in parse.parse_jobs(table).jobs] == [True, False]


def test_a_malformed_record_is_reported_and_the_rest_are_kept():
    listing = parse.parse_jobs(f"junk{RECORD}{record(Out='/dev/null')}")
    assert [(job.id, job.stdout, job.memory) for job in listing.jobs] == [("12.3", "", None)]
    assert listing.warnings == ("1 of HTCondor's records could not be read",)


def test_events_are_read_in_the_clusters_time_zone():
    submitted, held, ended = events.parse_events(EVENTS, timezone(timedelta(hours=1)))
    assert (submitted["id"], submitted["submitted"]) == ("12.3", 1798859045 - 3600)
    assert (held["state"], held["reason"], held["hold_code"]) == ("held", "over its memory limit", 34)
    assert (ended["state"], ended["signal"], ended["ended"]) == ("failed", 9, None)


def test_events_keep_their_times_across_the_end_of_summer_time():
    stamps = ["2026-07-01 12:00:00", "2026-11-01 01:50:00", "2026-11-01 01:10:00", "2026-11-01T08:00:00Z"]
    text = "".join(f"000 (001.000.000) {stamp} Job submitted\n...\n" for stamp in stamps)
    times = [update["submitted"] for update in events.parse_events(text, ZoneInfo("America/Chicago"))]
    assert [datetime.fromtimestamp(time, timezone.utc).strftime("%H:%M") for time in times] == [
        "17:00",
        "06:50",
        "07:10",
        "08:00",
    ]


def test_a_job_that_exits_to_run_again_is_pending():
    text = "004 (001.000.000) 2027-01-02 03:04:05 Job was evicted.\n\t(0) Job terminated and was requeued\n"
    [update] = events.parse_events(f"{text}\t(1) Normal termination (return value 85)\n...\n", timezone.utc)
    assert update["state"] == "pending"


OWN_POLICY = "The job attribute PeriodicRemove expression '{}' evaluated to TRUE"


@pytest.mark.parametrize(
    ("reason", "state", "cause"),
    [
        ("via condor_rm (by user alice)", "cancelled", ""),
        ("too slow (by user alice@lab)", "cancelled", ""),
        (
            "removed because <OtherJobRemoveRequirements = DAGManJobId =?= 5> fired when job (5.0) was removed",
            "cancelled",
            "",
        ),
        (OWN_POLICY.format("JobStatus == 1 && time() > 999"), "cancelled", ""),
        (
            OWN_POLICY.format("JobStatus == 1 && time() > 2000 || RemoteWallClockTime > 5"),
            "failed",
            "removed-by-own-policy",
        ),
        ("The system macro SYSTEM_PERIODIC_REMOVE expression 'true' evaluated to TRUE", "failed", "removed-by-site"),
        ("Zeit abgelaufen", "failed", "removed-by-site"),
    ],
)
def test_a_users_removal_is_told_from_a_policys(reason, state, cause):
    for names in (parse.ATTRIBUTES, parse.ENDED_ATTRIBUTES):
        [job] = parse.parse_jobs(record(names, JobStatus=3, RemoveReason=reason, EnteredCurrentStatus=1000)).jobs
        assert (job.state, job.cause) == (state, cause)


JUNK = st.text("0159.-e/ ²\n") | st.sampled_from(["inf", "nan", "error", "4"])


@given(st.dictionaries(st.sampled_from(parse.ENDED_ATTRIBUTES), JUNK, min_size=10))
def test_no_attribute_can_break_the_parser(attributes):
    listing = parse.parse_jobs(record(parse.ENDED_ATTRIBUTES, **attributes))
    assert len(listing.jobs) == 1 or listing.warnings


@given(st.integers(0, len(EVENTS)), st.integers(0, 9), JUNK)
def test_a_damaged_event_log_keeps_its_other_events(at, length, junk):
    damaged = EVENTS[:at] + junk + EVENTS[at + length :]
    assert events.parse_events(damaged + "\n...\n" + EVENTS, timezone.utc)[-1]["signal"] == 9
