"""Looking at a colleague's jobs, and writing a report, from far away."""

from __future__ import annotations

import json
import shlex
import shutil

from benchmarks.laptop import Laptop
from benchmarks.table import in_turns, report
from tests.cluster.access import Cluster

TURNS = 5
TITLES = {"slurm": "Slurm", "htcondor": "HTCondor"}
# bob gets 200 ended jobs and 200 that wait.
_HELD = "printf '%s\\n' executable=/bin/true hold=true batch_name={} 'queue 200' | condor_submit"
_REMOVE = """condor_rm -constraint 'JobBatchName == "{}"'"""
FILL = {
    "slurm": "for name in gone waits; do sbatch -H -J $name -o /dev/null -a 1-200 --wrap true; done; scancel -n gone",
    "htcondor": f"{_HELD.format('gone')}; {_REMOVE.format('gone')}; {_HELD.format('waits')}",
}
EMPTY = {"slurm": "scancel -n waits", "htcondor": _REMOVE.format("waits")}
QUEUE = {"slurm": "squeue -u bob", "htcondor": "condor_q -nobatch bob"}
HISTORY = {"slurm": "sacct -u bob -S now-30days -o JobID,State,CPUTimeRAW,AllocTRES", "htcondor": "condor_history bob"}
REPORT = {
    "slurm": "sinfo -V; sacct -lj {job}; cat {folder}/job.sbatch; tail -n 40 {folder}/logs/*",
    "htcondor": "condor_version; condor_history -limit 1 -l {job}; cat {folder}/job.s*; tail -n 40 {folder}/logs/*",
}


def measure() -> None:
    cluster = Cluster()
    for scheduler in TITLES:
        folder = cluster.scratch()
        cluster.run(FILL[scheduler], "bob")
        try:
            with Laptop() as laptop:
                laptop.add_profile("far", scheduler, more=f"runs: {folder}\n")
                _measure(laptop, scheduler, f"{folder}/{scheduler}")
        finally:
            cluster.run(EMPTY[scheduler], "bob")
            shutil.rmtree(folder)


def _measure(laptop: Laptop, scheduler: str, runs: str) -> None:
    (laptop.home / "job.yaml").write_text("command: seq 1000; exit 3\n")
    run = laptop.run("jobtui -p far submit job.yaml --wait", statuses=(1,)).strip()
    job = json.loads(laptop.run(f"jobtui -p far tasks {run} --json"))[0]["id"]
    commands = {
        "queue --user": ("bob", QUEUE[scheduler]),
        "history --user": ("bob", HISTORY[scheduler]),
        "report": (run, REPORT[scheduler].format(job=job, folder=f"{runs}/{run}")),
    }
    for command, (argument, by_hand) in commands.items():
        ours = laptop.timer(f"jobtui -p far {command} {argument}")
        taken = in_turns(TURNS, ours, laptop.timer(f"{laptop.ssh} testcluster {shlex.quote(by_hand)}"))
        report(f"`{command}`, {TITLES[scheduler]}", taken[0], "one `ssh` with the scheduler's tools", taken[1])
