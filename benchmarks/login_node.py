"""Running the measures of on_node.py on the test cluster's login node, as alice."""

from __future__ import annotations

import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.table import add_row
from tests.cluster.access import Cluster

PEERS = ["turm==0.17.0", "lazyslurm-py==0.3.0"]


class LoginNode:
    """`folder` has the same path here and there. It holds a copy of the benchmarks, and all of jobtui's files."""

    def __init__(self) -> None:
        self.cluster = Cluster()
        self.cluster.install()
        self.folder, self._peers = self.cluster.scratch(), self.cluster.shared / "peers"
        shutil.copytree(Path(__file__).parent, self.folder / "benchmarks")
        for name in ("id_ed25519", "known_hosts"):
            shutil.copy(self.cluster.folder / name, self.folder)
        config = self.cluster.ssh_config.read_text().replace(str(self.cluster.folder), str(self.folder))
        (self.folder / "ssh_config").write_text(config)
        (profiles := self.folder / "config/jobtui/profiles").mkdir(parents=True)
        for name in ("slurm", "htcondor"):  # so that no benchmark lists the runs of another
            (profiles / f"{name}.yaml").write_text(f"scheduler: {name}\nruns: {self.folder}/runs\n")
        self.hand_over()

    def hand_over(self) -> None:
        """What has been written to the folder becomes alice's."""
        self.cluster.root(f"chown -R alice {self.folder}")

    def install_peers(self) -> None:
        peers = self._peers
        if (peers / "turm").exists():
            return
        pip = [sys.executable, "-m", "pip", "install", "-q", "--python-version=3.13", "--only-binary=:all:"]
        subprocess.run([*pip, "--no-compile", f"--target={peers}/lib", *PEERS], check=True)
        launcher = (peers / "lib/bin/lazyslurm").read_text().partition("\n")[2]
        (peers / "lazyslurm").write_text(f"#!/usr/bin/python3\nimport sys\nsys.path[0] = '{peers}/lib'\n{launcher}")
        (peers / "lazyslurm").chmod(0o755)
        shutil.copy(peers / "lib/bin/turm", peers)
        self.cluster.root(f"python3 -m compileall -q {peers}/lib || true")

    def argv(self, command: str) -> list[str]:
        settings = f"PATH={self._peers}:$PATH XDG_STATE_HOME={self.folder}/state XDG_CONFIG_HOME={self.folder}/config"
        return list(self.cluster.argv(f"cd {self.folder} && {settings} {command}"))

    def measure(self, name: str) -> None:
        argv = self.argv(f"python3 -m benchmarks.on_node {name}")
        with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as child:
            for row in child.stdout or ():
                add_row(row.rstrip())
        if child.returncode:
            raise SystemExit(f"the benchmark {name} failed")

    def __enter__(self) -> LoginNode:
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.folder)
