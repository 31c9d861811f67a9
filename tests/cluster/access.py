"""How tests and scripts reach the test cluster."""

import os
import subprocess
import sys
import time
import uuid
from pathlib import Path

SCRIPT = Path(__file__).with_name("cluster")
ENVIRONMENT = dict(os.environ)  # from before any test moves HOME

RIG = os.environ.get("CLUSTER_RIG", "current")  # one of rigs/
HAS_HTCONDOR = not RIG.startswith("slurm-")
HAS_JOBTUI = RIG not in ("slurm-20.11", "guest")  # else every route comes over SSH
PATIENCE = 6 if RIG == "guest" else 1  # times as long as on the others


class Cluster:
    folder = Path(os.environ.get("CLUSTER_DIR") or f"/var/tmp/jobtui-cluster-{RIG}".removesuffix("-current"))
    ssh_config = folder / "ssh_config"
    shared = folder / "shared"  # the same path inside and outside

    def is_up(self):
        return subprocess.run([SCRIPT, "status"], capture_output=True).returncode == 0

    def install(self, what="install"):
        """This checkout, or "jupyter"."""
        subprocess.run([SCRIPT, what], check=True, env=ENVIRONMENT | {"PYTHON": sys.executable})

    def restart(self, site=None):
        """With empty queues, and the rules of one of sites/ if it is named."""
        for words in [["site", site]] if site else [["down"], ["up"]]:
            done = subprocess.run([SCRIPT, *words], capture_output=True, text=True, env=ENVIRONMENT, cwd="/")
            assert done.returncode == 0, done.stdout + done.stderr

    def argv(self, command, user="alice"):
        return [str(SCRIPT), "as", user, command]

    def run(self, command, user="alice"):
        """Run shell text on the login node and return its stdout."""
        return _output(self.argv(command, user))

    def root(self, command):
        return _output([SCRIPT, "root", "sh", "-c", command])

    def scratch(self):
        """A new folder that every user can write to, inside and outside."""
        folder = self.shared / f"test-{uuid.uuid4().hex[:8]}"
        folder.mkdir()
        folder.chmod(0o777)
        return folder


def _output(argv):
    done = subprocess.run(argv, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL, cwd="/")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def eventually(probe, timeout=60, pause=0.3):
    """The first true value that `probe` gives."""
    deadline = time.monotonic() + timeout * PATIENCE
    while not (value := probe()):
        assert time.monotonic() < deadline, f"still {value!r} after {timeout * PATIENCE} s"
        time.sleep(pause)
    return value
