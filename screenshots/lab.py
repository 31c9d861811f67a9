"""A new user of the test cluster, with a home of their own and the profile `mylab`."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from tests.cluster.access import Cluster
from tests.terminal import Terminal

JOBTUI = [sys.executable, "-m", "jobtui"]
PROGRAMS = Path(__file__).with_name("programs")


class Lab:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.variables = {"HOME": str(home), "XDG_CONFIG_HOME": "", "XDG_STATE_HOME": ""}

    def jobtui(self, *arguments: object) -> str:
        argv = [*JOBTUI, *map(str, arguments)]
        env = os.environ | self.variables
        return subprocess.check_output(argv, env=env, cwd=self.home, stdin=subprocess.DEVNULL, text=True).strip()

    def submit(self, spec: dict[str, object]) -> None:
        (self.home / "job.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
        self.jobtui("submit", "job.yaml")

    def open(self, size: tuple[int, int], folder: Path | None = None) -> Terminal:
        return Terminal(JOBTUI, size, folder or self.home, self.variables)


@contextmanager
def new_lab() -> Iterator[Lab]:
    """The cluster is restarted before and after, so that no other jobs are in the picture and none stay."""
    cluster = Cluster()
    cluster.restart()
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:  # a closing TUI still writes
            lab = Lab(Path(home))
            lab.jobtui(
                "profile", "add", "testcluster", "--name=mylab", "--scheduler=slurm", "--ssh-config", cluster.ssh_config
            )
            yield lab
    finally:
        cluster.restart()
