"""Prints the tables of docs/performance.md: python -m benchmarks.run [--keep] [--write] [NAME...]

It restarts the test cluster, so that the queues are empty, unless --keep is given. It needs root and an otherwise idle
machine.
"""

import argparse
import subprocess
import sys
import time
from importlib import import_module

from benchmarks.login_node import LoginNode
from benchmarks.table import HEADER, ROWS, write_table
from tests.cluster.access import SCRIPT

# Each table's benchmarks. One that is not in ON_NODE is the `measure()` of the module of its name, and runs here.
TABLES = {
    "From a laptop 100 ms away": ["commands", "transfers", "results", "inside", "when"],
    "Reruns and extensions": ["tries"],
    "Templates, libraries and helping": ["questions", "libraries", "helping"],
    "Software, data and the edit loop": ["edit_loop", "prepared"],
    "With many runs on record": ["records"],
    "Packed tasks": ["packing"],
    "A task's own folder": ["folders"],
    "Sampling usage": ["usage"],
    "On the login node": ["logs", "submit", "htcondor", "slurm"],
    "A very long queue": ["huge"],
}
ON_NODE = {"slurm", "htcondor", "submit", "logs", "packing", "huge"}  # functions of on_node.py


def main() -> None:
    known = [name for names in TABLES.values() for name in names]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(known)}")
    parser.add_argument("--keep", action="store_true", help="use the test cluster as it is")
    parser.add_argument("--write", action="store_true", help="put each table that is measured whole in the docs")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"there is no benchmark {unknown.pop()}; choose from {', '.join(known)}")
    for step in () if arguments.keep else ("down", "up"):
        subprocess.run([SCRIPT, step], check=True, stdout=sys.stderr)
    took = {}
    for title, names in TABLES.items():
        if chosen := [name for name in names if name in (arguments.names or known)]:
            print(f"\n## {title}\n\n{HEADER}", flush=True)
        ROWS.clear()
        for name in chosen:
            started = time.monotonic()
            if name in ON_NODE:
                measure_on_node(name)
            else:
                import_module(f"benchmarks.{name}").measure()
            took[name] = round(time.monotonic() - started)
        if arguments.write and chosen == names:
            write_table(title)
    print(f"\nSeconds taken: {took}", file=sys.stderr)


def measure_on_node(name: str) -> None:
    with LoginNode() as node:
        if name == "slurm":
            node.install_peers()
        node.measure(name)


if __name__ == "__main__":
    main()
