"""What the Jobs table says, and how wide it is."""

import random
import re
import time
from collections import defaultdict
from typing import get_args

import pytest
from textual.binding import Binding

from jobtui.cli.job_text import reason_text
from jobtui.model.cause import Cause
from jobtui.model.group import Group
from jobtui.model.job import Job
from jobtui.model.run import HELPER, Run
from jobtui.policy.brief import BRIEFLY, reason_in_words, remark
from jobtui.policy.summary import scheduler_id
from jobtui.schedulers.base import Listing
from jobtui.schedulers.slurm.causes import with_cause
from jobtui.tui import after_first_frame, bars
from jobtui.tui.jobs import features, keys
from jobtui.tui.jobs.page import ROOMY_DETAIL
from jobtui_widgets.table import GAP, Column, fit_measured
from tests.tui.scripted import session


def test_every_cause_has_words():
    assert set(BRIEFLY) == set(get_args(Cause)) - {"", "other-reason"}


@pytest.mark.parametrize(
    ("reason", "words"),
    [
        ("BeginTime", "set to start later"),
        ("QOSMaxJobsPerUserLimit", "at your usage limit"),
        ("BurstBufferStageIn", "burst buffer stage in"),
        ("FrontEndDown", "front end down"),
        ("a site's own sentence", "a site's own sentence"),
    ],
)
def test_reasons_are_in_words(reason, words):
    assert reason_in_words(with_cause(Job("1", state="pending", reason=reason))) == words


@pytest.mark.parametrize(
    ("state", "reason", "words"),
    [
        ("held", "JobHeldUser", "held by you"),
        ("cancelled", "JobHeldUser", ""),
        ("cancelled", "DependencyNeverSatisfied", "blocked by a failure"),
        ("failed", "JobLaunchFailure", "job launch failure"),
    ],
)
def test_commands_and_tables_give_the_same_words(state, reason, words):
    job = with_cause(Job("1", state=state, reason=reason))
    assert reason_text(job) == remark(job) == words


def test_on_htcondor_the_run_tells_a_later_start_from_a_wait():
    idle = Job("1.0", state="pending", cause="matchmaking")
    said = [
        reason_in_words(idle, Run(1, "a", "a", 0, spec={"schedule": {"not_before": f"{year}-01-01"}}))
        for year in (2001, 2099)
    ]
    assert said == ["waits to be matched", "set to start later"]


@pytest.mark.parametrize(
    ("jobs", "id"),
    [
        ([Job("8.0", "8")], "8.0"),
        ([Job("8_0", "8"), Job("8_1", "8")], "8"),
        ([Job("10", "10"), Job("9", "9")], "9+"),
        ([Job("8.0", "8", dag="7"), Job("9.0", "9", dag="7")], "7"),
        ([Job("r.job_0", "r.job", worker="8_0"), Job("r.job_1", "r.job", worker="8_1")], "8"),
        ([Job(""), Job("")], ""),
    ],
)
def test_the_job_id_is_the_schedulers(jobs, id):
    assert scheduler_id(Group.of("run", jobs)) == id


def test_a_packed_run_shows_the_id_of_its_workers_and_not_of_its_helper():
    tasks = [Job(f"r.job_{n}", "r.job", n, state="pending", worker="") for n in range(2)]
    queued = [Job("7_0", "7", 0, state="pending"), Job("8", "8", state="pending", step=HELPER)]
    assert scheduler_id(Group("r", {"job": tasks}, queued)) == "7"


def test_an_extended_sweep_on_this_machine_keeps_its_own_id():
    jobs = [Job(f"{run}_0", run, 0) for run in ("sweep-zzzzzz", "sweep-aaaaaa")]
    assert scheduler_id(Group.of("sweep-zzzzzz", jobs)) == "sweep-zzzzzz+"


def test_measured_columns_fit_and_none_is_wider_than_its_contents():
    draw = random.Random(1)
    columns = [Column("a", 8, stretch=1), Column("b", 6), Column("c", 10, stretch=1), Column("d", 5, drop=1)]
    for _ in range(500):
        needs, room = (
            {column.title: draw.randint(0, 9 + 50 * column.stretch) for column in columns},
            draw.randint(20, 150),
        )
        widths = fit_measured(columns, needs, room)
        assert sum(width + GAP for width in widths if width) - GAP <= room
        assert all(width <= need for width, need in zip(widths, needs.values(), strict=True))
        if sum(need + GAP for need in needs.values()) <= room:
            assert widths == list(needs.values())


async def test_active_runs_come_first_and_the_log_gets_what_the_table_does_not_need(scheduler):
    now = int(time.time())
    waiting = Job("41", "41", name="older", state="pending", reason="BeginTime", cause="start-time", submitted=now)
    ended = Job("42", "42", name="newer", state="completed", submitted=now + 1, started=now + 1, ended=now + 91)
    scheduler.answers["queue"] = Listing([ended, waiting])
    async with session(size=(160, 48)) as tui:
        await tui.wait_for("Submitted  Ran for  Job ID")
        assert re.search(r"older +pending +set to start later +.*\d\d:\d\d +41 .*\n.*newer .* 1m30s +42 ", tui.screen)
        page = tui.app.jobs_page
        await tui.until(lambda: page.detail.outer_size.width >= 85)
        scheduler.answers["queue"] = Listing([ended, waiting, Job("43", "43", name="x" * 150, submitted=now)])
        await tui.press("f5")
        await tui.until(lambda: page.detail.outer_size.width == ROOMY_DETAIL)
        await tui.wait_for("Submitted  Ran for  Job ID")


def test_a_key_means_one_thing_on_every_screen():
    alike = {"use": "edit", "share": "export", "delete": "clean", "give": "zoom"}
    meanings = defaultdict(set)
    for page in (page for page in after_first_frame.PAGES.values() if not page.is_form):
        for binding in Binding.make_bindings(page.BINDINGS):
            if binding.tooltip and len(binding.key) == 1:
                verb = re.match(r"\w+", binding.description or binding.tooltip)[0].lower()
                meanings[binding.key].add(alike.get(verb, verb))
    assert {"s", "e", "x", "y"} <= meanings.keys()
    assert {key: verbs for key, verbs in meanings.items() if len(verbs) > 1} == {}


def test_every_key_that_is_bound_at_the_start_has_its_page_tab_or_action():
    assert tuple(after_first_frame.PAGES) == bars.PAGES
    assert features.TABS.keys() == keys.TAB_KEYS.keys()
    assert features.ACTIONS.keys() == keys.ACTION_KEYS.keys()
