"""Someone with a laptop and an account at one of the strict sites."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.cluster.access import eventually

POOLS = ("own-time-limit", "grid-pool")
ONLY_THEY_KNOW = {"grid-pool": ("--set", "placement.account=lab")}


def at(*sites):
    """These tests restart the cluster."""

    def mark(test):
        return pytest.mark.disruptive(pytest.mark.parametrize("site", sites, indirect=True)(test))

    return mark


class User:
    def __init__(self, cluster):
        self.cluster, self.submitted = cluster, []
        self.profile = Path.home() / ".config/jobtui/profiles/site.yaml"

    def run(self, *words, status=0):
        argv = [sys.executable, "-m", "jobtui", *map(str, words)]
        done = subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        assert "Traceback" not in done.stderr, done.stderr
        assert status in (None, done.returncode), f"exit status {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def json(self, *words, status=0):
        return json.loads(self.run(*words, "--json", status=status).stdout)

    def add(self, site, *options):
        """Returns what it said."""
        where = ("testcluster", "--ssh-config", self.cluster.ssh_config, "--name", "site")
        scheduler = "htcondor" if site in POOLS else "slurm"
        return self.run("profile", "add", *where, "--scheduler", scheduler, *options).stderr

    def add_with_trial(self, site):
        return self.add(site, "--yes", *ONLY_THEY_KNOW.get(site, ()))

    def write_profile(self, scheduler="slurm", **fields):
        """By hand."""
        ssh = {"host": "testcluster", "config": str(self.cluster.ssh_config)} | fields.pop("ssh", {})
        self.profile.parent.mkdir(parents=True, exist_ok=True)
        self.profile.write_text(yaml.safe_dump({"scheduler": scheduler, "ssh": ssh} | fields))

    def spec(self, **fields):
        path = Path(f"spec-{len(list(Path().glob('spec-*')))}.yaml")
        path.write_text(yaml.safe_dump(fields, sort_keys=False))
        return path

    def submit(self, *options, status=0, **fields):
        self.submitted.append(self.json("submit", self.spec(**fields), *options, status=status)["id"])
        return self.submitted[-1]

    def states(self, id):
        return [task["state"] for task in self.json("tasks", id)]

    def outcome(self, id, timeout=150):
        """Each task's state, once nothing of the run is in the queue."""
        eventually(lambda: id not in [job["run"] for job in self.json("queue")], timeout, pause=1.5)
        return self.states(id)

    def log(self, id, *options):
        return self.run("logs", id, *options).stdout
