"""Measures jobtui beside turm, lazyslurm and the floor: run.py [slurm] [htcondor] [submit] [overhead] [logs]

It restarts the test cluster, so that the queues are empty. It needs root and an otherwise idle machine.
"""

import os
import shutil
import subprocess
import sys

from tests.cluster.access import SCRIPT, Cluster

PEERS = ["turm==0.17.0", "lazyslurm-py==0.3.0"]


def main() -> None:
    for step in ("down", "up"):
        subprocess.run([SCRIPT, step], check=True, stdout=sys.stderr)
    cluster = Cluster()
    cluster.install()
    peers, folder = cluster.shared / "peers", cluster.scratch()
    if not peers.exists():
        pip = [sys.executable, "-m", "pip", "install", "-q", "--python-version=3.13", "--only-binary=:all:"]
        subprocess.run([*pip, "--no-compile", f"--target={peers}/lib", *PEERS], check=True)
        launcher = (peers / "lib/bin/lazyslurm").read_text().partition("\n")[2]
        (peers / "lazyslurm").write_text(f"#!/usr/bin/python3\nimport sys\nsys.path[0] = '{peers}/lib'\n{launcher}")
        (peers / "lazyslurm").chmod(0o755)
        shutil.copy(peers / "lib/bin/turm", peers)
        cluster.root(f"python3 -m compileall -q {peers}/lib || true")
    shutil.copytree(os.path.dirname(__file__), folder / "benchmarks")
    for name in ("id_ed25519", "known_hosts"):
        shutil.copy(cluster.folder / name, folder)
    (folder / "ssh_config").write_text(cluster.ssh_config.read_text().replace(str(cluster.folder), str(folder)))
    cluster.root(f"chown -R alice {folder}")
    measure = f"cd {folder} && PATH={peers}:$PATH python3 -m benchmarks.measure {' '.join(sys.argv[1:])}"
    subprocess.run(cluster.argv(measure), check=True)


if __name__ == "__main__":
    main()
