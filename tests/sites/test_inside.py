"""Going into a job where a connection has one session, where nodes share no files, and where it is forbidden."""

import contextlib
from pathlib import Path

import pytest

from jobtui.model.errors import ClusterError
from jobtui.services.cluster.connection import Cluster
from jobtui.services.inside.forward import Forward
from jobtui.services.inside.urls import served_by
from jobtui.services.inside.visit import Visit, running_task
from jobtui.services.status.finding import find
from jobtui.services.status.monitor import Monitor
from tests.cluster.access import eventually
from tests.inside.visitor import SERVER, get
from tests.sites.user import at

NO_FORWARDING, NO_SSH_TO_JOB = "/etc/ssh/sshd_config.d/01-test.conf", "/etc/condor/config.d/99-test.config"


@contextlib.contextmanager
def visiting(id):
    """The visit, and what the job serves."""
    with contextlib.closing(Cluster.named("site")) as cluster:
        monitor = Monitor(cluster, recent_runs=0)
        eventually(lambda: find(monitor, id).state == "running", pause=1)
        found = find(monitor, id)
        visit = Visit(cluster, found.group, running_task(found))
        yield visit, eventually(lambda: served_by(cluster, visit.group, visit.job), pause=1)[0]


@contextlib.contextmanager
def setting(user, path, line, then=":"):
    user.cluster.root(f"echo '{line}' >{path}; {then}")
    try:
        yield
    finally:
        user.cluster.root(f"rm {path}; {then}")


@at("locked-down")
def test_a_port_leaves_the_queue_a_session_and_is_refused_where_forwarding_is_off(user):
    user.write_profile()
    id = user.submit(setup="module load solver; echo a page >page.txt", command=SERVER)
    for client in ("paramiko", "openssh"):
        user.write_profile(ssh={"client": client})
        with visiting(id) as (visit, served), contextlib.closing(Forward(visit, served)) as forward:
            assert visit.cluster.scheduler.queue().jobs
            assert get(forward.url) == b"a page\n"
    with setting(user, NO_FORWARDING, "AllowTcpForwarding no", then="kill -HUP $(cat /run/sshd.pid); sleep 1"):
        for client in ("paramiko", "openssh"):
            user.write_profile(ssh={"client": client})
            with visiting(id) as (visit, served), pytest.raises(ClusterError, match="site forbids forwarding ports"):
                Forward(visit, served)
        assert user.run("attach", id, "--", "solver; type -t module").stdout == "solver 1.0\nfunction\n"


@at("grid-pool")
def test_a_sandbox_is_entered_unless_the_pool_has_switched_that_off(user):
    user.write_profile(
        scheduler="htcondor",
        htcondor={"project_attribute": "ProjectName", "shared_filesystem": False},
        defaults={"placement": {"account": "lab"}},
    )
    id = user.submit(setup="echo a page >page.txt", command=SERVER)
    with visiting(id) as (visit, served), contextlib.closing(Forward(visit, served)) as forward:
        assert get(forward.url) == b"a page\n"
    assert user.run("attach", id, "--", "cat", "page.txt").stdout == "a page\n"
    with setting(user, NO_SSH_TO_JOB, "ENABLE_SSH_TO_JOB = false"):  # each starter reads it as it starts
        said = user.run("attach", "--wait", user.submit(command="sleep 100"), "--", "true", status=1).stderr
        refused = user.run("shell", user.spec(name="none"), "--detach", status=1)
    assert "the site has switched off condor_ssh_to_job" in said
    assert "switched off condor_ssh_to_job" in refused.stderr and user.outcome(refused.stdout.strip()) == ["cancelled"]


PROFILES = {
    "routed": {"defaults": {"placement": {"account": "users"}, "resources": {"time": "10m"}}},
    "scratch-only": {
        "runs": "/scratch/$USER/runs",
        "work_folder": "/scratch/$USER",
        "compute": {"home": "absent"},
        "defaults": {"placement": {"partition": "standard"}},
    },
    "locked-down": {},
    "grid-pool": {
        "scheduler": "htcondor",
        "htcondor": {"project_attribute": "ProjectName", "shared_filesystem": False},
        "defaults": {"placement": {"account": "lab"}},
    },
}


@at(*PROFILES)
def test_an_edit_runs_in_a_shell_and_what_it_wrote_is_kept(user, site):
    user.write_profile(**PROFILES[site])
    script = Path("project/main.sh")
    script.parent.mkdir()
    script.write_text("echo one")
    id = user.run("shell", user.spec(files={"upload": "project"}, setup="export SET=up"), "--detach").stdout.strip()
    user.submitted.append(id)
    script.write_text("echo two $SET | tee written; exit 3")
    assert user.run("exec", "--", "sh", "main.sh", status=3).stdout == "two up\n"
    user.run("cancel", "--yes", id)
    assert user.outcome(id) == ["cancelled"]
    user.run("fetch", id)
    assert [path.read_text() for path in Path(id, "outputs").iterdir()] == ["two up\n"]
