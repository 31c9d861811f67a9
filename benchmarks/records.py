"""What old runs cost: in an idle poll, and at a start. The records are written here, as ended Slurm runs leave them."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from benchmarks.login_node import LoginNode
from benchmarks.table import report

DAY = 86400
ARRAY = "900000"


def measure() -> None:
    with LoginNode() as node:
        for name, old in (("few", 50), ("many", 5000)):
            folder = _add_profile(node, name)
            for number in range(old + 5):
                _write_run(folder / f"benchjob-{number:06}", tasks=1, age=30 * DAY if number < old else 3600)
        _add_profile(node, "none")
        sweeps = _add_profile(node, "sweeps")
        for number in range(50):
            _write_run(sweeps / f"benchjob-{number:06}", tasks=10_000, age=3600, like=sweeps / "benchjob-000000")
        node.hand_over()
        few, many = (_calls_in_idle_poll(node, name) for name in ("few", "many"))
        report("File-system calls in an idle poll, 5,000 old runs", many, "50 old runs", few, "calls")
        node.measure("many_sweeps")


def _add_profile(node: LoginNode, name: str) -> Path:
    folder = node.folder / name
    (node.folder / f"{name}.yaml").write_text(f"scheduler: slurm\nruns: {folder}\n")
    (folder / "slurm").mkdir(parents=True)
    return folder / "slurm"


def _write_run(folder: Path, tasks: int, age: int, like: Path | None = None) -> None:
    """It shares the large files of the run that it is `like`, to spare the disk."""
    then = int(time.time()) - age
    for inner in ("journal", "params", "logs", "claim"):
        (folder / inner).mkdir(parents=True)
    step = {"name": "job", "count": tasks, "is_sweep": True}
    run = {"version": 1, "id": folder.name, "name": "benchjob", "created": then, "steps": [step]}
    (folder / "run.json").write_text(json.dumps(run))
    (folder / "ids").write_text(f"{ARRAY} job 0\n")
    if like and like != folder:
        for name in ("journal/cpu1.jsonl", "params/job.json"):
            os.link(like / name, folder / name)
    else:
        (folder / "journal/cpu1.jsonl").write_text("".join(_journal_lines(task, then) for task in range(tasks)))
        (folder / "params/job.json").write_text(json.dumps({"names": ["n"], "rows": [[str(n)] for n in range(tasks)]}))
    (folder / "submitted").touch()
    for path in (folder / "submitted", folder):
        os.utime(path, (then, then))


def _journal_lines(task: int, then: int) -> str:
    start = {"id": f"{ARRAY}_{task}", "state": "running", "started": then, "node": "cpu1"}
    end = start | {"state": "completed", "exit_code": 0, "ended": then + 60, "attempts": 1}
    return f"{json.dumps(start)}\n{json.dumps(end)}\n"


def _calls_in_idle_poll(node: LoginNode, profile: str) -> int:
    """Of jobtui and all that it starts. within.py looks for a file before and after the poll, to mark it."""
    if not shutil.which("strace"):
        raise SystemExit("this benchmark needs strace")
    log = node.folder / "calls"
    poll = node.argv(f"python3 -m benchmarks.within idle_poll ./{profile}.yaml")
    strace = ["strace", "-f", "-o", log, "-e", "trace=%file,getdents64"]
    subprocess.run([*strace, *poll], check=True, stdout=subprocess.DEVNULL)
    calls = [line for line in log.read_text().splitlines() if "(" in line and "resumed>" not in line]
    start, end = (number for number, line in enumerate(calls) if "/idle-poll" in line)
    return end - start - 1
