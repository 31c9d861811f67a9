"""Many runs on record, and large ones: what a poll and a start read of them."""

import os
import time

import pytest

from jobtui.model.outline import Outline, sketch_of
from jobtui.services.cluster.connection import Cluster
from jobtui.services.feed.outlining import OutliningMonitor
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
    monitor = OutliningMonitor(Cluster.named("local"))
    monitor.poll()
    return monitor


def row_of(monitor, id):
    return next(row for row in monitor.rows if row.id == id)


def leave(monitor):
    monitor.remember(Snapshot(monitor.rows, time.time()))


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


def test_a_large_run_is_read_once_and_then_shown_by_its_outline(sweep):
    first = started()
    assert [(row.name, row.state) for row in first.rows] == [("small", "completed"), ("sweep", "unknown")]
    assert first.unread == [sweep.id]
    first.read_whole(sweep.id, keeps=False)
    leave(first)

    second = started()
    row = row_of(second, sweep.id)
    assert isinstance(row, Outline) and not second.unread and sweep.id not in second.tracked
    assert (row.state, row.counts, row.ended, row.run) == ("failed", sweep.counts, sweep.ended, sweep.run)
    assert len(list(second.read_whole(sweep.id).tasks())) == 100
    assert not isinstance(row_of(second, sweep.id), Outline)


def test_an_outline_is_not_believed_once_the_journal_has_grown(sweep, root):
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
    snapshot = OutliningMonitor(first.cluster).last_time()
    assert {row.name for row in snapshot.rows} == {"sweep", "small"}
    assert snapshot.remembered and not snapshot.asked
    [file] = (home / ".local/state/jobtui/rows").iterdir()
    assert "hush" not in file.read_text()
    file.write_text(file.read_text()[:200])
    assert last_rows.recall(first.cluster.profile) == last_rows.LastRows()


def test_an_outline_keeps_the_first_start_and_the_last_end():
    group = ended_run("sweep", ended_job(at=5), ended_job(at=0), ended_job(at=6, ran=900), ended_job(at=7))
    outline = Outline(sketch_of(group))
    assert min(job.started for job in outline.jobs()) == min(job.started for job in group.jobs())
    assert (outline.ended, outline.count, outline.is_done) == (group.ended, 4, True)
