import pytest

from jobtui.model.job import Job
from jobtui.policy.outcome import on_record

PREEMPTED = Job("7", "7", state="failed", native_state="PREEMPTED", cause="preempted", started=500, ended=560)


@pytest.mark.parametrize(
    ("word", "started", "state"),
    [
        ("completed", 500, "completed"),
        ("unknown", 500, "failed"),
        ("running", 500, "failed"),
        ("completed", 9, "failed"),
    ],
)
def test_a_job_that_finished_within_its_grace_time_has_completed(word, started, state):
    assert on_record([PREEMPTED, Job("7", "7", state=word, started=started)]).state == state


@pytest.mark.parametrize(("own", "accounted", "shown"), [(137, 9, 137), (128, None, 128), (9, 9, 9), (137, 3, 3)])
def test_an_exit_code_that_the_accounts_cut_is_shown_whole(own, accounted, shown):
    word = Job("1", "1", state="failed", started=10, ended=20, exit_code=own)
    account = Job("1", "1", state="failed", native_state="FAILED", started=10, ended=20, exit_code=accounted)
    assert on_record([word, account]).exit_code == shown
