"""What became of a run, for each thing that its witnesses may say."""

import pytest

from jobtui.model.job import Job
from jobtui.model.profile import Profile
from jobtui.model.run import HELPER, Run, StepRecord
from jobtui.policy.diagnose import Evidence, diagnose_helper
from jobtui.services.feed.notices import Notifier
from jobtui.services.status.assemble import Witnesses, assemble
from jobtui.services.status.foreign import with_accounts

ONE_TASK = Run(1, "r-abc234", "r", 100, steps=(StepRecord("job", 1),))


def word(state, started, ended=None, **fields):
    return Job("7", "7", state=state, started=started, ended=ended, **fields)


def said(state, started=None, ended=None, submitted=100, **fields):
    """By the scheduler."""
    return word(state, started, ended, native_state=state.upper(), submitted=submitted, **fields)


def view(run=ONE_TASK, batches={"7": ("job", 0)}, **witnesses):  # noqa: B006
    return assemble(Witnesses(run, "", batches, **witnesses))


CASES = {
    "a later attempt overrules a kept verdict": (
        {"records": [said("completed", 100, 101), word("failed", 300, 301)]},
        "failed",
    ),
    "whichever file is read first": ({"records": [word("completed", 300, 301), said("failed", 100, 101)]}, "completed"),
    "restarts count before clocks": (
        {"records": [word("completed", 90, 91, restart=1), said("failed", 100, 101, restart=0)]},
        "completed",
    ),
    "attempts one second apart": (
        {"records": [word("completed", 100, 100), said("completed", 100, 100), word("failed", 101, 101)]},
        "failed",
    ),
    "of one attempt the scheduler knows best": (
        {"records": [word("failed", 101, 150)], "history": [said("cancelled", 100, 150)]},
        "cancelled",
    ),
    "a requeued job waits again": (
        {"queue": [said("pending", submitted=200)], "records": [said("completed", 100, 101)]},
        "pending",
    ),
    "even if its earlier line is read late": (
        {"queue": [said("pending", submitted=200)], "records": [word("failed", 100, 101)], "news": {"7"}},
        "pending",
    ),
    "a start since the listing": (
        {"queue": [said("pending")], "records": [word("running", 100)], "news": {"7"}},
        "running",
    ),
    "an end since the listing": ({"queue": [said("running", 100)], "records": [word("failed", 100, 110)]}, "failed"),
    "a job that saves its work and goes back": (
        {"queue": [said("running", 100, restart=0)], "records": [word("pending", 100, restart=0)], "news": {"7"}},
        "pending",
    ),
    "a lost node is not a running job": ({"records": [word("running", 100)]}, "unknown"),
    "the event log speaks for a schedd that is down": (
        {"records": [said("running", 100)], "is_queue_whole": False},
        "running",
    ),
    "a cancelled run": ({"records": [word("unknown", 100, 110)], "marks": {"cancelled"}}, "cancelled"),
    "unless its queue did not answer": ({"marks": {"cancelled"}, "is_queue_whole": False}, "unknown"),
    "a note of a cancel": ({"records": [word("running", 100), word("cancelled", None)]}, "cancelled"),
    "that came too late": ({"records": [word("completed", 100, 101), word("cancelled", None)]}, "completed"),
}


@pytest.mark.parametrize(("witnesses", "state"), CASES.values(), ids=CASES)
def test_a_tasks_state(witnesses, state):
    assert view(**witnesses).state == state


@pytest.mark.parametrize("records", [[], [word("running", 100)]])
def test_a_job_that_is_not_found_has_not_ended_until_every_witness_has_answered(records):
    early, late = (view(records=records, is_settled=is_settled) for is_settled in (False, True))
    assert (early.state, early.lead.cause, early.is_done) == ("unknown", "not-found", False)
    assert (late.state, late.lead.cause, late.is_done) == ("unknown", "lost", True)


def toast(group):
    notifier = Notifier(Profile())
    notifier.expect(group.id)
    [notice] = notifier.news([group])
    return notice.message


def test_a_timeout_is_called_that_in_a_toast():
    group = view(records=[word("unknown", 100, 160, exit_code=143), said("failed", 100, 160, cause="timeout")])
    assert (group.lead.failure, toast(group)) == ("timeout", "failed: timeout")


def test_a_sweep_that_was_cancelled_in_part_is_partial():
    run = Run(1, "r-abc234", "r", 100, steps=(StepRecord("job", 12),))
    done = [Job(f"7_{n}", "7", n, state="completed", started=100) for n in range(8)]
    rest = Job("7_[8-11]", "7", state="cancelled", native_state="CANCELLED", waiting=((8, 12, 1),))
    assert (view(run, records=[*done, rest]).outcome, view(run, records=[rest], marks={"cancelled"}).outcome) == (
        "partial",
        "cancelled",
    )


@pytest.mark.parametrize(
    ("spec", "task", "exit_code", "state", "is_blamed"),
    [
        ({"schedule": {"every": "1h"}}, "completed", 70, "failed", True),
        ({"schedule": {"every": "1h"}}, "completed", 1, "failed", True),
        ({}, "failed", 70, "failed", True),
        ({}, "failed", 1, "failed", False),
        ({}, "completed", 70, "completed", False),
    ],
)
def test_a_helper_that_could_not_do_its_work_fails_the_run(spec, task, exit_code, state, is_blamed):
    run = Run(1, "r-abc234", "r", 100, spec=spec, steps=ONE_TASK.steps)
    helper = Job("8", "8", state="failed", native_state="FAILED", exit_code=exit_code)
    group = view(run, {"7": ("job", 0), "8": (HELPER, 0)}, records=[said(task, 100, 101), helper])
    assert (group.state, bool(group.failed_helper), "helper" in toast(group)) == (state, is_blamed, is_blamed)


def test_the_errors_are_picked_from_a_helpers_long_log():
    log = "Logging: D_ERROR\n" * 20 + "Failed to submit job b_0: give a project\n" + "busy\n" * 20
    found = diagnose_helper(Job("8", state="failed", exit_code=1), Evidence(stderr=log))
    assert found.details[1:] == ("Its log says: Failed to submit job b_0: give a project",)


def test_another_tools_array_is_not_mixed_with_an_older_one_of_its_id():
    def task(index, state, submitted):
        return Job(f"7_{index}", "7", index, state=state, native_state=state, submitted=submitted, ended=submitted + 1)

    accounts = [task(0, "completed", 100), task(1, "completed", 100), task(0, "failed", 900)]
    assert with_accounts([], accounts) == accounts[2:]
