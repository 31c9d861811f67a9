"""The SSH connection drops or goes silent during a poll, an upload, a submit and a fetch."""

import os
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from jobtui.model.errors import ClusterError
from jobtui.services.results.fetch import fetch_run
from jobtui.services.status.finding import find, find_alone
from jobtui.services.status.monitor import Monitor
from jobtui.services.status.polling import Watcher
from jobtui.services.submit.errors import Uncertain
from jobtui.services.submit.sending import send
from tests.cluster.access import eventually
from tests.routes import NEVER, on, until_file

OVER_SSH = ["slurm-paramiko", "slurm-openssh", "htcondor-paramiko", "htcondor-openssh"]
ONE_OF_EACH = ["slurm-openssh", "htcondor-paramiko"]
outages = pytest.mark.parametrize("outage", ["cut", "go_silent"])


def states(snapshot, id):
    return [row.state for row in snapshot.rows if row.id == id]


@outages
@on(*ONE_OF_EACH)
def test_a_failed_poll_keeps_the_rows_and_the_next_one_recovers(route, link, outage, opened, impatient):
    id = route.submit(command="true", schedule=NEVER)
    watcher = Watcher(Monitor(impatient(opened(route))))
    snapshots = watcher.snapshots()
    before = next(snapshot for snapshot in snapshots if not snapshot.error)
    assert states(before, id) == ["pending"]

    getattr(link, outage)()
    watcher.hurry()
    stale = next(snapshots)
    assert stale.error
    assert (stale.rows, stale.asked) == (before.rows, before.asked)

    link.heal()
    after = next(snapshot for snapshot in snapshots if not snapshot.error)
    assert after.asked > before.asked
    assert states(after, id) == ["pending"]


@outages
@on(*ONE_OF_EACH)
def test_a_broken_upload_submits_nothing_and_can_be_sent_again(route, link, outage, opened, impatient, between_tries):
    data = os.urandom(8 * 2**20)
    (route.folder / "data").write_bytes(data)
    cluster = impatient(opened(route))
    submission = route.prepare(cluster, command="true", files={"upload": "data"}, schedule=NEVER)
    between_tries(link.cut)
    with pytest.raises(ClusterError, match="not submitted"):
        send(submission, lambda done, total: done > total / 4 and getattr(link, outage)())
    link.heal()
    eventually(lambda: not list(route.folder.glob("runs/*/*")))  # not even the part that arrived

    send(submission)
    assert len(route.queued(submission.run.id)) == 1
    assert [path.read_bytes() for path in route.folder.glob("runs/*/*/code/project/data")] == [data]


@on(*ONE_OF_EACH)
def test_a_broken_fetch_leaves_nothing_and_can_be_done_again(route, link, opened):
    cluster, data, back = opened(route), os.urandom(12 * 2**20), route.folder / "back"
    submission = route.prepare(cluster, command="true", schedule=NEVER)
    send(submission)
    Path(submission.plan.folder, "jobtui-outputs/data").write_bytes(data)
    group = find_alone(cluster, submission.run.id).group
    link.cut_after(received=2**20)
    with pytest.raises(ClusterError, match="nothing was fetched"):
        fetch_run(cluster, group, back, force=False)
    assert not back.exists()
    link.heal()
    fetch_run(cluster, group, back, force=False)
    assert (back / "outputs/data").read_bytes() == data


@outages
@on(*ONE_OF_EACH)
def test_a_job_that_was_accepted_unheard_is_not_submitted_again(route, link, outage, opened, impatient, between_tries):
    slow = f'"$tool" "$@"; echo >>{route.folder}/accepted; {until_file(route.folder / "go")}'
    route.configure(**route.fields, tools={"commands": route.stand_in(route.submit_tool, slow)})
    cluster = impatient(opened(route))
    submission = route.prepare(cluster, command="true", schedule=NEVER)
    between_tries(link.cut)
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(send, submission)
        eventually((route.folder / "accepted").exists)
        getattr(link, outage)()
        with pytest.raises(Uncertain, match=f"jobtui tasks {submission.run.id}"):
            sending.result()
    link.heal()
    assert route.states(submission.run.id) == ["pending"]

    (route.folder / "go").touch()
    send(submission)
    assert (route.folder / "accepted").read_text() == "\n"
    assert len(route.queued(submission.run.id)) == 1


@on(*OVER_SSH)
def test_submits_cut_at_random_points_are_submitted_once_or_not_at_all(route, link, opened, between_tries):
    """25 on each of four routes. Half of the outages outlast jobtui's own tries."""

    def end_outage():
        link.heal()
        between_tries(link.heal)  # a cut just after the answer is first noticed by the next call

    chance, cluster = random.Random(route.name), opened(route)
    sent, unsent, cuts = [], [], 0
    while cuts < 25:
        submission = route.prepare(cluster, command="true", schedule=NEVER)
        between_tries(chance.choice([link.heal, link.cut]))
        link.cut_after(**chance.choice([{"sent": chance.randrange(4000)}, {"received": chance.randrange(1200)}]))
        connections = link.connections
        try:
            send(submission)
        except Uncertain:
            end_outage()
            monitor, id = Monitor(cluster, recent_runs=0), submission.run.id
            eventually(lambda: "not finished" not in find(monitor, id).group.lead.reason)  # noqa: B023
            (unsent if monitor.runs[id].lead.reason == "never reached the queue" else sent).append(id)
        except ClusterError as error:
            assert str(error).startswith("not submitted")
            unsent.append(submission.run.id)
        else:
            sent.append(submission.run.id)
        cuts += link.connections != connections or not link.open_connections
        end_outage()
    queued = Counter(job["run"] for job in route.json("queue") if job["run"] in sent + unsent)
    assert queued == Counter(sent)
    assert sent and unsent
