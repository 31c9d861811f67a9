"""Every way to reach a scheduler, behind the command line, so that one test body serves them all."""

import json
import posixpath
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from jobtui.services.cluster import connection as services
from jobtui.services.plan import compose
from jobtui.services.verbs import submit
from tests.cluster.access import HAS_JOBTUI, RIG, Cluster, eventually
from tests.services.projects import contents


def _ssh(user, client):
    return {"host": f"{user}@testcluster", "config": str(Cluster.ssh_config), "client": client}


NO_ACCOUNTING = {"setup": "export SLURM_CONF=/etc/slurm/no-accounting.conf"}
# carol logs in to tcsh, which prints a banner. Without `ssh`, jobtui itself runs on the login node, as alice.
ROUTES = {
    "local": {"scheduler": "local", "poll": "1s"},
    "slurm": {"scheduler": "slurm"},
    "slurm-no-accounting": {"scheduler": "slurm", "tools": NO_ACCOUNTING},
    "slurm-paramiko": {"scheduler": "slurm", "ssh": _ssh("carol", "paramiko")},
    "slurm-openssh": {"scheduler": "slurm", "ssh": _ssh("alice", "openssh")},
    "htcondor": {"scheduler": "htcondor", "htcondor": {"client": "tools"}},
    "htcondor-bindings": {"scheduler": "htcondor", "htcondor": {"client": "bindings"}},
    "htcondor-paramiko": {"scheduler": "htcondor", "ssh": _ssh("alice", "paramiko")},
    "htcondor-openssh": {"scheduler": "htcondor", "ssh": _ssh("carol", "openssh")},
}
if not HAS_JOBTUI:
    for name in ("slurm", "slurm-no-accounting", "htcondor"):
        ROUTES[name]["ssh"] = _ssh("alice", "openssh")
SCHEDULERS = ["local", "slurm", "htcondor"]
CLUSTERS = ["slurm", "htcondor"]
# HTCondor 23.9's schedd can crash when a parallel job starts while another waits.
MULTI_NODE = ["slurm", pytest.param("htcondor", marks=pytest.mark.disruptive)]
# The nodes' cores are not real, and they share one machine's addresses, among which Open MPI 6's TCP finds no route.
_BY_UCX = "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any"
_BY_TCP = "--mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo"
OPEN_MPI_OPTIONS = f"--bind-to none --oversubscribe {_BY_UCX if RIG == 'newest' else _BY_TCP}"
NEVER = {"not_before": "2037-01-01"}  # a schedule that keeps a job waiting
SANDBOX = {"htcondor": {"shared_filesystem": False}}
OUT_OF_MEMORY = "{ echo MemoryError >&2; exit 137; }"
HOG = """python3 -c 'import time; data = b"x" * 200 * 2**20; time.sleep(100)'"""


def on(*routes):
    return pytest.mark.parametrize("route", routes, indirect=True)


def everywhere(test):
    """On each scheduler, and without shared files. The test takes `site`, the fields for `route.configure`."""
    cases = [*(pytest.param(name, {}, id=name) for name in SCHEDULERS), pytest.param("htcondor", SANDBOX, id="sandbox")]
    return pytest.mark.parametrize(("route", "site"), cases, indirect=["route"])(test)


def until_file(name):
    """Shell text that waits for the test to make a file. On NFS, it is seen only once its folder has been opened."""
    return f"until [ -e {name} ]; do sleep 0.2; true <{posixpath.dirname(str(name)) or '.'}; done"


def own_profile(name, **fields):
    path = Path.home() / f".config/jobtui/profiles/{name}.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(fields))


class Route:
    """`folder` has the same path for the test, for jobtui and for the job; commands start in it."""

    def __init__(self, name, folder, cluster=None):
        self.name, self.folder, self.cluster = name, folder, cluster
        self.scheduler = ROUTES[name]["scheduler"]
        self.is_inside = name != "local" and "ssh" not in ROUTES[name]
        self.user = ROUTES[name].get("ssh", {}).get("host", "alice").partition("@")[0]
        self.profile = folder / "profile.yaml"
        self.submit_tool = "sbatch" if self.scheduler == "slurm" else "condor_submit"
        self.submitted, self.prepared = [], []
        self.variables = {}  # of the shell that starts jobtui
        self.configure()

    def configure(self, **fields):
        self.fields = fields
        plain = {"name": self.name, "runs": str(self.folder / "runs")} | ROUTES[self.name] | fields
        self.profile.write_text(yaml.safe_dump(plain))
        self._own_profile.parent.mkdir(parents=True, exist_ok=True)
        self._own_profile.write_text(self.profile.read_text())

    @property
    def _own_profile(self):
        """One of the user's own profiles may name commands without being trusted first."""
        config = self.folder / "config" if self.is_inside else Path.home() / ".config"
        return config / f"jobtui/profiles/{self.name}.yaml"

    def open(self):
        """The route as the services see it, for one that does not start on the login node."""
        return services.Cluster.named(self.name)

    def argv(self, *arguments):
        words = ["-p", self.name, *map(str, arguments)]
        exports = ""
        if self.variables:  # by a file, since a test may look for them on the command lines
            file = self.folder / "variables.sh"
            file.write_text("".join(f"export {name}={shlex.quote(value)}\n" for name, value in self.variables.items()))
            exports = f". {file} && "
        if not self.is_inside:
            program = [sys.executable, "-m", "jobtui", *words]
            return ["sh", "-c", f'{exports}exec "$@"', "sh", *program] if exports else program
        own = f"XDG_CONFIG_HOME={self.folder}/config XDG_STATE_HOME={self.folder}/state"
        return self.cluster.argv(f"cd {self.folder} && {exports}{own} exec jobtui {shlex.join(words)}")

    def run(self, *arguments, status=0):
        """`status` is the exit status to expect, or None for any."""
        done = subprocess.run(self.argv(*arguments), cwd=self.folder, capture_output=True, stdin=subprocess.DEVNULL)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in done.stderr, done.stderr
        assert status in (None, done.returncode), f"exit status {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def json(self, *arguments, status=0):
        return json.loads(self.run(*arguments, "--json", status=status).stdout)

    def spec(self, **fields):
        """Write a spec that runs in `folder` unless it uploads its own."""
        path = self.folder / f"spec-{len(list(self.folder.glob('spec-*')))}.yaml"
        workdir = {} if "upload" in fields.get("files", {}) else {"workdir": str(self.folder)}
        path.write_text(yaml.safe_dump(workdir | fields, sort_keys=False))
        return path

    def submit(self, *options, status=0, **fields):
        self.submitted.append(self.json("submit", self.spec(**fields), *options, status=status)["id"])
        return self.submitted[-1]

    def prepare(self, cluster, **fields):
        """A submission on a cluster from `open`, not yet sent."""
        source = compose.open_source(str(self.spec(**fields)), cluster)
        submission = submit.prepare(cluster, source).submission
        self.prepared.append(submission.run.id)
        return submission

    def stand_in(self, tool, script):
        """A `tools.commands` entry that runs sh text in place of a tool; "$tool" is the real one."""
        path = self.folder / f"{tool}-stand-in"
        path.write_text(f"#!/bin/sh\ntool={tool}\n{script}\n")
        path.chmod(0o755)
        return {tool: str(path)}

    def tasks(self, id):
        return self.json("tasks", id)

    def log(self, id, *options):
        return self.run("logs", id, *options).stdout

    def run_folder(self, id):
        return self.folder / "runs" / self.scheduler / id

    def outputs(self, id):
        """The text of each file that a fetch brings."""
        self.run("fetch", id, "--out", self.folder / f"fetched-{id}")
        return contents(self.folder / f"fetched-{id}/outputs")

    def shell(self, script):
        """Run sh text on the login node as this route's user, in `folder`, and return its stdout."""
        path = self.folder / f"shell-{len(list(self.folder.glob('shell-*')))}.sh"
        path.write_text(f"cd {self.folder}\necho OUTPUT\n{script}\n")
        return self.cluster.run(f"sh -e {path}", self.user).partition("OUTPUT\n")[2]

    def queued(self, id):
        """What the queue lists as unfinished for a run, with the jobs that only steer it."""
        return [job for job in self.json("queue") if job["run"] == id]

    def states(self, id):
        return [task["state"] for task in self.tasks(id)]

    def wait_for(self, id, states, timeout=90):
        seen = []
        try:
            eventually(lambda: seen.append(self.states(id)) or seen[-1] == states, timeout, pause=0.7)
        except AssertionError as error:
            raise AssertionError(f"{error}: wanted {states}, last saw {seen[-1:]}") from None

    def clean_up(self):
        if self.prepared:
            self.submitted += {job["run"] for job in self.json("queue")} & set(self.prepared)
        if self.submitted:
            self.run("cancel", "--yes", *self.submitted, status=None)
        self.submitted, self.prepared = [], []
