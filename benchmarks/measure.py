"""Runs on the login node, as a user with empty queues. Prints the table of docs/performance.md."""

from __future__ import annotations

import json
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import queues
from benchmarks.probe import ROW, Probe

LAUNCHES, PRESSES, IDLE_SECONDS = 21, 40, 90
DOWN, UP, REFRESH = b"\x1b[B", b"\x1b[A", b"\x12"
TURM, LAZYSLURM = "turm --me", "lazyslurm --no-live"  # or it would ssh to the nodes
SWEEP = "command: echo {a} {b}\nsweep: {a: 1..100, b: 1..100}\nschedule: {not_before: 2037-01-01}\n"
BARE = f"{sys.executable} {Path(__file__).with_name('bare_app.py')}"


class Use(NamedTuple):
    key: float
    cpu: float
    memory: float
    commands: float


def report(measure: str, ours: float, against: str, theirs: float, unit: str, most: float) -> None:
    scale = {"ms": 1000, "%": 100}.get(unit, 1)
    figures = [f"{value * scale:,.{0 if value * scale >= 20 else 1}f} {unit}" for value in (ours, theirs)]
    verdict = "met" if ours / theirs <= most else "**missed**"
    print(
        f"| {measure} | {figures[0]} | {against} {figures[1]} | {ours / theirs:.2f} | {most:g}, {verdict} |", flush=True
    )


def launch(command: str) -> float:
    with Probe(command) as probe:
        return probe.seconds_until(ROW, probe.started)


def first_rows(scheduler: str, jobs: str, with_lazyslurm: bool = False) -> None:
    """Taken in turns, so that a change in the machine's load touches all alike."""
    commands = [f"jobtui -p {scheduler}", BARE, *[LAZYSLURM] * with_lazyslurm]
    turns = [[queues.seconds_of(queues.RAW_QUERY[scheduler]), *map(launch, commands)] for _ in range(LAUNCHES)]
    query, ours, bare, *peer = map(median, zip(*turns, strict=True))
    report(f"First rows, {jobs}", ours, "floor", bare + query, "ms", 1.3)
    if peer:
        report(f"First rows, {jobs}", ours, "lazyslurm", peer[0], "ms", 0.5)


def key_seconds(probe: Probe, during_poll: bool = False) -> float:
    times, pauses = [], random.Random(0)
    for press in range(PRESSES):
        probe.rest(pauses.uniform(0.3, 0.5))
        if during_poll:
            probe.press(REFRESH)
            probe.rest(pauses.uniform(0.02, 0.2))
        times.append(probe.seconds_until(ROW, probe.press(UP if press % 2 else DOWN)))
    return median(times)


def use(command: str, idle: float = 0, unfold: bool = False, during_poll: bool = False) -> Use:
    with tempfile.TemporaryDirectory() as shims:
        calls = Path(shims, "calls")
        calls.touch()
        for tool in ("squeue", "sacct", "scontrol", "sinfo", "sstat", "sprio"):
            Path(shims, tool).write_text(f'#!/bin/sh\necho >>{calls}\nexec {shutil.which(tool)} "$@"\n')
            Path(shims, tool).chmod(0o755)
        with Probe(command, shims) as probe:
            probe.seconds_until(ROW, probe.started)
            probe.rest(8)
            if unfold:
                probe.press(b"\r")
                probe.rest(3)
            key = key_seconds(probe, during_poll)
            probe.rest(2)
            cpu, called = probe.cpu_seconds, calls.stat().st_size
            probe.rest(idle)
            busy, called = probe.cpu_seconds - cpu, calls.stat().st_size - called
            return Use(key, busy / (idle or 1), probe.peak_memory, called * 60 / (idle or 1))


def within(measure: str, profile: str) -> dict[str, float]:
    return dict(json.loads(queues.run(f"{sys.executable} -m benchmarks.within {measure} {profile}")))


def submitting(scheduler: str, native_submit: str) -> None:
    Path("sweep.yaml").write_text(SWEEP)
    queues.run(f"jobtui -p {scheduler} render sweep.yaml --out .")
    turns = []
    for _ in range(11):
        for command in (f"jobtui -p {scheduler} submit sweep.yaml", native_submit):
            turns.append(queues.seconds_of(command))
            queues.empty(scheduler)
    tool = native_submit.split()[0]
    report("Submitting 10,000 tasks", median(turns[::2]), f"{tool} + 500 ms =", median(turns[1::2]) + 0.5, "ms", 1)


def slurm() -> None:
    queues.add_slurm_jobs(10)
    first_rows("slurm", "10 Slurm jobs")
    queues.add_slurm_jobs(10, "--array=0-9998")
    first_rows("slurm", "100,000 Slurm jobs in arrays")
    queues.run("scancel --me")
    queues.add_slurm_jobs(10_000)
    first_rows("slurm", "10,000 separate Slurm jobs", with_lazyslurm=True)
    ours, turm, lazyslurm = use("jobtui -p slurm", IDLE_SECONDS), use(TURM, IDLE_SECONDS), use(LAZYSLURM)
    report("Key to screen, 10,000 jobs", ours.key, "turm", turm.key, "ms", 1)
    report("The same during a poll", use("jobtui -p slurm", during_poll=True).key, "turm", turm.key, "ms", 1)
    report("Idle CPU, 10,000 jobs", ours.cpu, "turm", turm.cpu, "%", 0.2)
    report("Idle scheduler commands", ours.commands, "limit", 4, "a minute", 1)
    report("Peak memory, 10,000 jobs", ours.memory, "lazyslurm", lazyslurm.memory, "MiB", 1)
    sizes = within("polls", "slurm")
    report("Memory in the last 100 of 1,000 polls", sizes["late"], "the first 100", sizes["early"], "MiB", 1.05)
    queues.empty("slurm")


def htcondor() -> None:
    queues.add_condor_cluster(10)
    first_rows("htcondor", "10 HTCondor jobs")
    few = use("jobtui -p htcondor", unfold=True)
    for size in (10_000, 100_000):
        queues.empty("htcondor")
        queues.add_condor_cluster(size)
        first_rows("htcondor", f"{size:,} HTCondor jobs")
    many = use("jobtui -p htcondor", 40, unfold=True)
    report("Key to screen, 100,000 rows", many.key, "10 rows", few.key, "ms", 1.5)
    report("Peak memory, 100,000 rows", many.memory, "limit", 200, "MiB", 1)
    report("Longest frame, sorting and filtering them", within("frames", "htcondor")["longest"], "limit", 0.1, "ms", 1)
    query = median(queues.seconds_of(queues.RAW_QUERY["htcondor"]) for _ in range(5))
    report(
        "A poll when none of them changed", within("quiet_poll", "htcondor")["quiet"], "full query", query, "ms", 0.2
    )
    queues.empty("htcondor")


def overhead() -> None:
    """jobtui's own share of a submit: the whole of it, less the time inside condor_submit."""
    Path("sweep.yaml").write_text(SWEEP)
    timer = Path("condor_submit").absolute()
    stamp = f"date +%s.%N >>{timer}.times"
    timer.write_text(f'#!/bin/sh\n{stamp}\n{shutil.which("condor_submit")} "$@" && {stamp}\n')
    timer.chmod(0o755)
    shares = []
    for _ in range(3):
        whole = queues.seconds_of(f"env PATH={timer.parent}:{os.environ['PATH']} jobtui -p htcondor submit sweep.yaml")
        start, end = map(float, Path(f"{timer}.times").read_text().split()[-2:])
        shares.append(whole - (end - start))
        queues.empty("htcondor")
    timer.unlink()
    report("Submitting 10,000 tasks, outside condor_submit", median(shares), "limit", 0.5, "ms", 1)


def logs() -> None:
    """The large log is a sparse file. The SSH route comes back to this node, with a key that run.py has put here."""
    ids = [queues.run("jobtui -p slurm submit hello --wait").strip() for _ in range(2)]
    [large] = Path.home().glob(f".local/state/jobtui/runs/slurm/{ids[0]}/logs/*.out")
    with large.open("r+b") as log:
        log.seek(5 * 2**30)
        log.write(b"epoch 1 loss 0.91\n" * 10_000)
    Path("ssh.yaml").write_text(f"scheduler: slurm\nssh: {{host: testcluster, config: {Path.cwd()}/ssh_config}}\n")
    for profile, where in (("slurm", ""), ("ssh.yaml", " over SSH")):
        turns = [[queues.seconds_of(f"jobtui -p {profile} logs {id} --tail") for id in ids] for _ in range(LAUNCHES)]
        ours, small = map(median, zip(*turns, strict=True))
        report(f"Opening a 5 GB log{where}", ours, "one line", small, "ms", 1.2)
    large.unlink()


def submit() -> None:
    submitting("slurm", "sbatch job.sbatch")
    submitting("htcondor", "condor_submit job.sub")


if __name__ == "__main__":
    print("| Measure | jobtui | Against | Ratio | Target |\n|---|---|---|---|---|")
    parts = {part.__name__: part for part in (slurm, htcondor, submit, overhead, logs)}
    for name in sys.argv[1:] or parts:
        parts[name]()
