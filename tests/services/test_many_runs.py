"""Many runs on record, and large ones: what a poll and a start read of them."""

import json
import os
import time

import pytest

from jobtui.policy.summary import summary_of
from jobtui.services.cluster.connection import Cluster
from jobtui.services.feed.summarising import SummarisingMonitor
from jobtui.services.status.finding import find
from jobtui.services.status.monitor import Monitor
from jobtui.services.status.polling import Snapshot
from jobtui.store import last_rows, runs
from jobtui.store.recent import RecentRuns
from tests.records import ended_job, ended_run, record


@pytest.fixture
def root(home):
    return home / ".local/state/jobtui/runs/local"


@pytest.fixture
def sweep(home, monkeypatch):
    """Too large to be read at a start."""
    monkeypatch.setattr(runs, "OPTIONAL_BYTES", 2000)
    jobs = [ended_job(at=n, state="failed" if n % 10 == 3 else "completed") for n in range(100)]
    record(home, group := ended_run("sweep", *jobs, spec={"env": {"TOKEN": "hush"}}), ended_run("small", ended_job()))
    return group


def started():
    monitor = SummarisingMonitor(Cluster.named("local"))
    monitor.poll()
    return monitor


def overview(monitor):
    return monitor.overview(Snapshot(monitor.rows, time.time()))


def row_of(monitor, id):
    return next(row for row in overview(monitor).rows if row.id == id)


def leave(monitor):
    monitor.remember(overview(monitor))


def test_the_folder_of_runs_is_searched_again_only_when_one_comes_or_is_submitted(home, root):
    first, late, new, old = (ended_run(name, ended_job()) for name in ("first", "late", "new", "old"))
    record(home, first, late, old)
    for path in (root / old.id / "submitted", root / old.id):
        os.utime(path, (0, 0))
    (root / late.id / "submitted").rename(root / late.id / "claimed")
    recent = RecentRuns(limit=50, days=7)

    def ids(**options):
        return set(recent.ids(Cluster.named("local").runs, **options))

    assert ids() == {first.id}
    (root / old.id / "submitted").touch()
    (root / old.id).touch()
    assert ids() == {first.id}, "an idle poll does not look into the runs"
    assert ids(fresh=True) == {first.id, old.id}
    (root / late.id / "claimed").rename(root / late.id / "submitted")
    assert late.id in ids()
    record(home, new)
    assert new.id in ids()


def test_a_run_and_its_journal_come_in_one_command(sweep, monkeypatch):
    cluster, scripts = Cluster.named("local"), []
    listing, run = cluster.scheduler.queue(), cluster.transport.run
    monkeypatch.setattr(cluster.transport, "run", lambda *arguments: scripts.append(arguments) or run(*arguments))
    assert find(Monitor(cluster, recent_runs=0), sweep.id, listing).group.counts == sweep.counts
    assert len(scripts) == 1


def test_a_large_run_is_read_once_and_then_shown_by_its_summary(sweep):
    first = started()
    assert [(row.name, row.state) for row in overview(first).rows] == [("small", "completed"), ("sweep", "unknown")]
    assert first.unread == [sweep.id]
    first.read_whole(sweep.id, keeps=False)
    leave(first)

    second = started()
    assert sweep.id not in overview(second).groups and not second.unread and sweep.id not in second.tracked
    row = row_of(second, sweep.id)
    assert (row.state, row.counts, row.stopped) == ("failed", sweep.counts, sweep.ended)
    whole = second.read_whole(sweep.id)
    assert len(list(whole.tasks())) == 100 and summary_of(whole) == row
    assert overview(second).groups[sweep.id] is whole


def test_a_summary_is_not_believed_once_the_journal_has_grown(sweep, root):
    first = started()
    first.read_whole(sweep.id)
    leave(first)
    with (root / sweep.id / "journal/local.jsonl").open("a") as journal:
        journal.write("\n")
    assert started().unread == [sweep.id]


def test_the_rows_of_last_time_cannot_be_acted_on_and_hold_no_spec(sweep, home):
    first = started()
    first.read_whole(sweep.id)
    leave(first)
    last = SummarisingMonitor(first.cluster).last_time()
    assert {row.name for row in last.rows} == {"sweep", "small"}
    assert last.remembered and not last.asked
    [file] = (home / ".local/state/jobtui/rows").iterdir()
    assert "hush" not in file.read_text()
    file.write_text(file.read_text()[:200])
    assert last_rows.recall(first.cluster.profile) == last_rows.LastRows()


def test_rows_that_an_earlier_release_kept_are_passed_over_and_then_replaced(sweep, home):
    leave(started())
    [file] = (home / ".local/state/jobtui/rows").iterdir()
    source = "1" + json.loads(file.read_text())["source"][1:]
    group = {"id": sweep.id, "state": "completed", "step_counts": {"job": {"completed": 100}}, "samples": {"job": []}}
    file.write_text(json.dumps({"asked": 1.0, "groups": [group], "jobs": [{"id": "7"}], "source": source}))
    monitor = started()
    assert (monitor.last_time().rows, monitor.unread) == ([], [sweep.id])
    leave(monitor)
    assert {row.name for row in started().last_time().rows} == {"sweep", "small"}


def test_a_summary_keeps_the_first_start_and_the_last_end():
    group = ended_run("sweep", ended_job(at=5), ended_job(at=0), ended_job(at=6, ran=900), ended_job(at=7))
    summary = summary_of(group)
    assert (summary.ran_for(time.time()), summary.count, summary.is_done) == (906, 4, True)
