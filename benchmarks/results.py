"""The metrics of a real sweep of 1,000 tasks, each of which has printed 10,000 lines."""

from __future__ import annotations

import asyncio
import json
import os
import sys
import time
from pathlib import Path
from unittest.mock import patch

from benchmarks.laptop import ROUND_TRIP, Laptop
from benchmarks.probe import LIVE, Probe
from benchmarks.table import in_turns, report
from jobtui.services.results.metrics.reader import MetricReader
from tests.cluster.access import Cluster

TASKS, LINES = 1000, 10_000
SPEC = f"""
name: benchsweep
command: cat lines; echo step {LINES} loss=0.{{index}}1 val_loss=1.{{index}}1 acc=0.9
sweep: {{seed: 1..{TASKS}}}
workers: 8
resources: {{memory: 100M, time: 10m}}
"""
PAGE_DOWN = b"\x1b[6~"


def measure() -> None:
    cluster = Cluster()
    folder = cluster.scratch()
    lines = (f"step {n} loss={2 / n**0.3:.5f} val_loss={3 / n**0.2:.5f} acc={1 - 1 / n:.4f}\n" for n in range(1, LINES))
    (folder / "lines").write_text("".join(lines))
    try:
        with Laptop() as laptop:
            laptop.add_profile("slurm", "slurm", more=f"runs: {folder}/runs\n")
            (laptop.home / "sweep.yaml").write_text(f"{SPEC}workdir: {folder}\n")
            laptop.link.round_trip = 0
            id = laptop.run("jobtui -p slurm submit sweep.yaml --wait").strip()
            laptop.link.round_trip = ROUND_TRIP
            tails = laptop.timer(f"{laptop.ssh} testcluster 'tail -n 20 {folder}/runs/slurm/{id}/logs/*.out'")
            _command(laptop, id, tails)
            _screen(laptop, tails())
            _refresh(laptop, id)
    finally:
        cluster.root(f"rm -rf {folder}")


def _command(laptop: Laptop, id: str, tails) -> None:
    command = f"jobtui -p slurm results {id} --json"
    losses = [row["metrics"]["val_loss"] for row in json.loads(laptop.run(command))]
    assert losses == [float(f"1.{index}1") for index in range(TASKS)]
    ours, theirs = in_turns(2, laptop.timer(command), tails)
    report("`results` of 1,000 tasks of 10,000 lines", ours, "`ssh tail` of their logs", theirs)


def _screen(laptop: Laptop, tails: float) -> None:
    """Enter is pressed as soon as the run's row is there, so nothing has been read ahead."""
    pauses = laptop.home / "pauses"
    variables = " ".join(f"{name}={value}" for name, value in laptop.environment.items() if name != "PATH")
    with Probe(f"env {variables} {sys.executable} -m {__name__} {pauses}") as probe:
        probe.seconds_until(b"benchsweep")
        probe.seconds_until(LIVE)
        pauses.write_text("")
        probe.press(b"\r")
        seconds = probe.seconds_until("val_loss ↓".encode())
        for key in (b"s", b"m", *[PAGE_DOWN] * 6):
            probe.press(key)
            probe.rest(1)
        memory = probe.peak_memory
    report("Their table, with every task's metrics", seconds, "`ssh tail` of their logs", tails)
    longest, busiest = (max(map(float, pauses.read_text().split()[column::2])) for column in (0, 1))
    report("Longest frame while it loads, sorts, plots and scrolls", longest, "the target", 0.1)
    report("The most CPU time in one frame, which a busy machine does not stretch", busiest, "the target", 0.1)
    report("Peak memory meanwhile", memory, "the logs", TASKS * LINES * 51 / 2**20, "MiB")


def _refresh(laptop: Laptop, id: str) -> None:
    """As if every task were still running, so that all of the logs are looked at."""
    import jobtui

    still_watched = patch("jobtui.services.results.metrics.run.LATE_WRITES", 3600)
    with patch.dict(os.environ, laptop.environment), still_watched, jobtui.connect("slurm", say=str) as connection:
        run = connection.run(id)
        group, cluster = run.selection().group, connection.cluster
        run.results()
        with patch.object(cluster.transport, "run", wraps=cluster.transport.run) as commands:
            started = time.perf_counter()
            cluster.shared(MetricReader).read(group)
            seconds = time.perf_counter() - started
    report("A refresh when nothing is new", commands.call_count, "the target", 1, "command")
    report("Its time", seconds, "a round trip", ROUND_TRIP)


def _timed_app(file: Path) -> None:
    """The TUI, noting each time that its event loop could not draw or take a key."""
    from jobtui.tui.app import JobTui
    from jobtui.tui.start import start_tui

    async def note_pauses() -> None:
        with file.open("a", buffering=1) as pauses:
            while True:
                before, cpu = time.perf_counter(), time.thread_time()
                await asyncio.sleep(0.005)
                print(time.perf_counter() - before - 0.005, time.thread_time() - cpu, file=pauses)

    JobTui.on_ready = lambda app: app.run_worker(note_pauses())
    start_tui("slurm")


if __name__ == "__main__":
    _timed_app(Path(sys.argv[1]))
