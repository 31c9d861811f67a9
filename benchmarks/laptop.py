"""A user's machine, 100 ms from the test cluster.

with Laptop() as laptop:
    laptop.run("jobtui -p slurm submit hello --wait")
    ours, theirs = in_turns(5, laptop.timer("jobtui -p slurm queue"), laptop.timer(f"{laptop.ssh} testcluster squeue"))
"""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tests.cluster.link import FarLink

ROUND_TRIP = 0.1  # seconds


class Laptop:
    """It has an empty home, and the profiles `slurm` and `htcondor`, which log in as alice over a far link.

    `link.round_trip` and `link.rate` may be changed at any time, for one to prepare a measure without the delay.
    """

    def __init__(self, rate: float = float("inf"), client: str = "auto") -> None:
        self.home = Path(tempfile.mkdtemp(prefix="jobtui-laptop-"))
        self.link = FarLink(self.home, ROUND_TRIP, rate)
        self.ssh = f"ssh -F {self.link.ssh_config}"  # for a baseline; the host is `testcluster`
        inherited = {name: os.environ[name] for name in ("LANG", "CLUSTER_DIR") if name in os.environ}
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.environment = inherited | {"HOME": str(self.home), "XDG_RUNTIME_DIR": str(self.home), "PATH": path}
        for scheduler in ("slurm", "htcondor"):
            self.add_profile(scheduler, scheduler, client)

    def add_profile(self, name: str, scheduler: str, client: str = "auto", more: str = "") -> None:
        """`more` is further YAML."""
        file = self.home / f".config/jobtui/profiles/{name}.yaml"
        file.parent.mkdir(parents=True, exist_ok=True)
        ssh = f"{{host: testcluster, config: {self.link.ssh_config}, client: {client}}}"
        file.write_text(f"scheduler: {scheduler}\nssh: {ssh}\n{more}")

    def run(self, command: str, folder: Path | None = None, statuses: tuple[int, ...] = (0,)) -> str:
        """Its standard output. It is split into words as a shell would, and starts in `folder` or at home."""
        done = subprocess.run(
            shlex.split(command),
            cwd=folder or self.home,
            env=self.environment,
            input="",
            capture_output=True,
            text=True,
        )
        if done.returncode not in statuses:
            raise RuntimeError(f"{command} ended with {done.returncode}: {done.stderr}")
        return done.stdout

    def seconds_of(self, command: str, folder: Path | None = None) -> float:
        started = time.perf_counter()
        self.run(command, folder)
        return time.perf_counter() - started

    def timer(self, command: str, folder: Path | None = None) -> Callable[[], float]:
        return lambda: self.seconds_of(command, folder)

    def __enter__(self) -> Laptop:
        return self

    def __exit__(self, *_: object) -> None:
        self.link.__exit__()
        shutil.rmtree(self.home)
