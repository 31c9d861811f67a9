"""sshd, the schedd or slurmctld hangs or restarts. No other test can run meanwhile."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from jobtui.services.status.monitor import Monitor
from jobtui.services.status.polling import Watcher
from jobtui.services.submit.sending import send
from tests.cluster.access import eventually
from tests.routes import NEVER, on

pytestmark = pytest.mark.disruptive

DAEMONS = {
    "sshd": "cat /run/sshd.pid",
    "slurmctld": "cat /var/spool/slurm/slurmctld.pid",
    "schedd": "pgrep -xf condor_schedd",
}
EACH_DAEMON = pytest.mark.parametrize(
    ("route", "daemon"),
    [("slurm-paramiko", "sshd"), ("slurm-openssh", "slurmctld"), ("htcondor-paramiko", "schedd")],
    indirect=["route"],
)


def pid_of(cluster, daemon):
    return int(cluster.root(DAEMONS[daemon]))


@contextlib.contextmanager
def frozen(cluster, daemon):
    pid = pid_of(cluster, daemon)
    try:
        cluster.root(f"kill -STOP {pid}")
        yield
    finally:
        cluster.root(f"kill -CONT {pid}")


@contextlib.contextmanager
def stopped(cluster, daemon):
    pid = pid_of(cluster, daemon)
    stop, start = {
        "sshd": (f"kill {pid}", "/usr/sbin/sshd"),
        "slurmctld": (f"kill {pid}", "slurmctld"),
        "schedd": ("condor_off -fast -subsystem schedd", "condor_on -subsystem schedd"),
    }[daemon]
    try:
        cluster.root(stop)
        eventually(lambda: cluster.root(f"ps -o state= -p {pid} || true").strip() in ("", "Z"), 20, pause=0.1)
        yield
    finally:
        cluster.root(start)


@pytest.mark.parametrize("outage", [frozen, stopped])
@EACH_DAEMON
def test_rows_go_stale_and_come_back_without_a_restart(route, daemon, outage, opened, impatient):
    id = route.submit(command="true", schedule=NEVER)
    cluster = impatient(opened(route))
    watcher = Watcher(Monitor(cluster))
    snapshots = watcher.snapshots()
    before = next(snapshot for snapshot in snapshots if not snapshot.error)
    with outage(route.cluster, daemon):
        if daemon == "sshd":  # a connection that is open does not need the listener
            cluster.close()
        watcher.hurry()
        stale = next(snapshots)
    assert stale.error
    assert stale.rows == before.rows
    after = next(snapshot for snapshot in snapshots if not snapshot.error)
    assert [row.state for row in after.rows if row.id == id] == ["pending"]


@on("slurm-openssh", "htcondor-paramiko")
def test_a_submit_to_a_hung_scheduler_is_not_doubled(route, opened):
    submission = route.prepare(opened(route), command="true", schedule=NEVER)
    claim = route.folder / "runs" / route.scheduler / submission.run.id / "claim"
    with ThreadPoolExecutor() as pool:
        with frozen(route.cluster, "slurmctld" if route.scheduler == "slurm" else "schedd"):
            sending = pool.submit(send, submission)
            eventually(claim.exists, 5)
            submission.cluster.close()  # so that it is sent again
        sending.result()
    assert len(route.queued(submission.run.id)) == 1
