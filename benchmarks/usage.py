"""What the sampler costs a task. It runs rendered job scripts here, with stand-ins for the GPU tool."""

from __future__ import annotations

import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.table import in_turns, report
from jobtui.formats.yamlfile import Document
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose

SECONDS = 60
# The stand-in computes for about a tenth of a second, so that the tool is not free.
NVIDIA_SMI = "#!/bin/sh\nawk 'BEGIN { while (n < 2000000) n++ }'\necho '0, GPU-aa11, 90, 1000, 40960'\n"
TASKS = {
    "one process": {"command": f"sleep {SECONDS + 5}"},
    "100 processes and a GPU": {
        "command": f"for n in $(seq 100); do sleep {SECONDS + 5} & done; wait",
        "resources": {"gpus": "1"},
    },
}


def _rendered(folder: Path, is_sampled: bool, **fields: object) -> Path:
    cluster = Cluster(Document({"scheduler": "local"}).read(Profile))
    plan, _ = compose.checked_plan(compose.Source(Document(fields | {"cleanup": ":"}).read(Spec)), cluster)
    (folder / "usage").mkdir(parents=True)
    files = cluster.scheduler.render(plan) | {"nvidia-smi": NVIDIA_SMI}
    settings = f"jobtui_is_sampled=1 jobtui_gpus={'1' * ('resources' in fields)}\n" * is_sampled
    for name, text in files.items():
        (folder / name).write_text(text.replace('jobtui_main "$@"', f'{settings}jobtui_main "$@"'))
        (folder / name).chmod(0o755)
    return folder


def _start(folder: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen([folder / "job.sh", "0", "run"], env=os.environ | {"PATH": f"{folder}:{os.defpath}"})


def _seconds_of(folder: Path) -> float:
    started = time.monotonic()
    _start(folder).wait()
    return time.monotonic() - started


def _sampler_seconds(job: subprocess.Popen[bytes]) -> float:
    """Its CPU time with that of the programs that it ran. It is the script's second child, after the task."""
    sampler = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()[1]
    ticks = Path(f"/proc/{sampler}/stat").read_text().rpartition(") ")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def measure() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        pair = [_rendered(root / str(is_sampled), is_sampled, command="true") for is_sampled in (True, False)]
        ours, bare = in_turns(101, *(partial(_seconds_of, folder) for folder in pair))
        report("A job that runs `true`, sampled", ours, "not sampled", bare)
        jobs = {name: _start(_rendered(root / name, True, **fields)) for name, fields in TASKS.items()}
        time.sleep(SECONDS)  # a task's first minute is the most densely sampled
        for name, job in jobs.items():
            report(f"Sampler's CPU in the first minute, {name}", _sampler_seconds(job) / SECONDS, "limit", 0.01, "%")
        for job in jobs.values():
            job.wait()
