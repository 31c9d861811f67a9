"""Runs on the login node, as a user with empty queues. Prints rows of the tables in docs/performance.md."""

from __future__ import annotations

import json
import os
import random
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import queues
from benchmarks.folders import write_project
from benchmarks.probe import LIVE, ROW, Probe
from benchmarks.table import in_turns, report

LAUNCHES, PRESSES, IDLE_SECONDS, RUNNING = 3, 20, 33, 10
DOWN, UP, REFRESH = b"\x1b[B", b"\x1b[A", b"\x12"
TURM, LAZYSLURM = "turm --me", "lazyslurm --no-live"  # or it would ssh to the nodes
SWEEP = "command: echo {a} {b}\nsweep: {a: 1..100, b: 1..%d}\nschedule: {not_before: 2037-01-01}\n"
BARE = f"{sys.executable} {Path(__file__).with_name('bare_app.py')}"
LAST_ROWS = Path(os.environ["XDG_STATE_HOME"], "jobtui/rows")


def launch(command: str, *texts: bytes) -> float:
    """Until it has shown them all."""
    with Probe(command) as probe:
        return max(map(probe.seconds_until, texts))


def launch_afresh(command: str, *texts: bytes) -> float:
    shutil.rmtree(LAST_ROWS, ignore_errors=True)
    return launch(command, *texts)


def complete_list(scheduler: str, held: int, jobs: str, peers: dict[str, str]) -> None:
    """The list is complete when the header says "live" and the table's title counts every job."""
    jobtui = f"jobtui -p {scheduler}"
    against = {f"`{queues.RAW_QUERY[scheduler].split()[0]}`": partial(queues.seconds_of, queues.RAW_QUERY[scheduler])}
    against |= {name: partial(launch, command, ROW) for name, command in peers.items()}
    timers = [partial(launch_afresh, jobtui, ROW, LIVE, f"{held:,} held".encode()), *against.values()]
    complete, *others = in_turns(LAUNCHES, *timers)
    for name, theirs in zip(against, others, strict=True):
        report(f"The complete, usable list, {jobs}", complete, name, theirs)


def key_seconds(probe: Probe, during_poll: bool = False) -> float:
    times, pauses = [], random.Random(0)
    for press in range(PRESSES):
        probe.rest(pauses.uniform(0.1, 0.2))
        if during_poll:
            probe.press(REFRESH)
            probe.rest(pauses.uniform(0.02, 0.2))
        probe.press(UP if press % 2 else DOWN)
        times.append(probe.seconds_until(ROW))
    return median(times)


@contextmanager
def settled(command: str, *texts: bytes) -> Iterator[tuple[Probe, Path]]:
    """A program that has shown its list, and a file that grows by a byte for each Slurm command that it runs."""
    with tempfile.TemporaryDirectory() as shims:
        calls = Path(shims, "calls")
        calls.touch()
        for tool in ("squeue", "sacct", "scontrol", "sinfo", "sstat", "sprio"):
            Path(shims, tool).write_text(f'#!/bin/sh\necho >>{calls}\nexec {shutil.which(tool)} "$@"\n')
            Path(shims, tool).chmod(0o755)
        with Probe(command, shims) as probe:
            for text in (ROW, *texts):
                probe.seconds_until(text)
            probe.rest(2)
            yield probe, calls


def idle_use(probe: Probe, calls: Path) -> tuple[float, float]:
    """Its share of a core, and its scheduler commands a minute."""
    cpu, called = probe.cpu_seconds, calls.stat().st_size
    probe.rest(IDLE_SECONDS)
    return (probe.cpu_seconds - cpu) / IDLE_SECONDS, (calls.stat().st_size - called) * 60 / IDLE_SECONDS


def within(measure: str, profile: str) -> dict[str, float]:
    return dict(json.loads(queues.run(f"{sys.executable} -m benchmarks.within {measure} {profile}")))


def submitting(scheduler: str, title: str, native_submit: str, tasks: int) -> None:
    Path("sweep.yaml").write_text(SWEEP % (tasks // 100))
    queues.run(f"jobtui -p {scheduler} render sweep.yaml --out {scheduler}")

    def seconds_of(command: str) -> float:
        seconds = queues.seconds_of(command)
        queues.empty(scheduler)
        return seconds

    commands = f"jobtui -p {scheduler} submit sweep.yaml", f"env -C {scheduler} {native_submit}"
    ours, theirs = in_turns(LAUNCHES, *(partial(seconds_of, command) for command in commands))
    report(f"Submitting {tasks:,} tasks, {title}", ours, f"`{native_submit.split()[0]}`", theirs)


def slurm() -> None:
    queues.add_running_jobs("slurm", RUNNING)
    queues.add_slurm_jobs(10)
    complete_list("slurm", 10, "20 Slurm jobs", {"a bare Textual app": BARE})
    queues.add_slurm_jobs(4_990 - RUNNING)
    complete_list("slurm", 5_000 - RUNNING, "5,000 separate Slurm jobs", {"turm": TURM, "lazyslurm": LAZYSLURM})
    with settled(LAZYSLURM) as (lazyslurm, _):
        lazyslurm_memory = lazyslurm.peak_memory
    with settled("jobtui -p slurm", LIVE) as ours, settled(TURM) as turm, ThreadPoolExecutor() as pool:
        idle = [pool.submit(idle_use, *program) for program in (ours, turm)]
        (cpu, commands), (turm_cpu, turm_commands) = (each.result() for each in idle)
        report("Idle CPU, those jobs", cpu, "turm", turm_cpu, "%")
        report("Idle scheduler commands", commands, "turm", turm_commands, "a minute")
        turm_key = key_seconds(turm[0])
        report("Key to screen, those jobs", key_seconds(ours[0]), "turm", turm_key)
        report("The same during a poll", key_seconds(ours[0], during_poll=True), "turm", turm_key)
        report("Peak memory, those jobs", ours[0].peak_memory, "lazyslurm", lazyslurm_memory, "MiB")
    queues.empty("slurm")


def htcondor() -> None:
    queues.add_running_jobs("htcondor", RUNNING)
    queues.add_condor_cluster(5_000 - RUNNING)
    complete_list("htcondor", 5_000 - RUNNING, "5,000 HTCondor jobs", {})
    quiet_poll()
    queues.empty("htcondor")


def quiet_poll() -> None:
    query = median(queues.seconds_of(queues.RAW_QUERY["htcondor"]) for _ in range(LAUNCHES))
    report("A poll when none of them changed", within("quiet_poll", "htcondor")["quiet"], "`condor_q`", query)


def huge() -> None:
    def unfolded() -> tuple[float, float]:
        with settled("jobtui -p htcondor", LIVE) as (probe, _):
            probe.press(b"\r")
            probe.rest(3)
            return key_seconds(probe), probe.peak_memory

    queues.add_running_jobs("htcondor", RUNNING)
    few_key, few_memory = unfolded()
    sizes = within("polls", "htcondor")
    report("Memory in the last 100 of 1,000 polls", sizes["late"], "the first 100", sizes["early"], "MiB")
    queues.add_condor_cluster(100_000)
    complete_list("htcondor", 100_000, "100,000 HTCondor jobs", {})
    quiet_poll()
    key, memory = unfolded()
    report("Key to screen, 100,000 rows", key, "10 rows", few_key)
    report("Peak memory, 100,000 rows", memory, "10 rows", few_memory, "MiB")
    report("Longest frame, sorting and filtering them", within("frames", "htcondor")["longest"], "a key", key)
    queues.empty("htcondor")


def many_sweeps() -> None:
    """records.py has written the two profiles."""
    sweeps, none = "jobtui -p ./sweeps.yaml", "jobtui -p ./none.yaml"
    with Probe(sweeps) as probe:
        started = time.perf_counter()
        first_rows = max(map(probe.seconds_until, (ROW, LIVE)))
        while not (LAST_ROWS / "sweeps.json").exists():  # it is written once every run has been read
            probe.rest(0.05)
        first_sight, first_memory = time.perf_counter() - started, probe.peak_memory
    ours, theirs = in_turns(7, partial(launch, sweeps, ROW, LIVE), partial(launch, none, LIVE))
    report("Start with 50 finished sweeps of 10,000 tasks", ours, "none", theirs)
    with settled(sweeps, LIVE) as (full, _), Probe(none) as empty:
        empty.seconds_until(LIVE)
        empty.rest(2)
        report("Peak memory of that start", full.peak_memory, "none", least := empty.peak_memory, "MiB")
    report("On a machine that has never seen them: the list", first_rows, "none", theirs)
    report("The same, until every row has its counts", first_sight, "none", theirs)
    report("Peak memory of that start", first_memory, "none", least, "MiB")


def logs() -> None:
    """The large log is a sparse file. The SSH route comes back to this node, with the key that is in this folder."""
    ids = [queues.run("jobtui -p slurm submit hello --wait").strip() for _ in range(2)]
    [large] = Path.cwd().glob(f"runs/slurm/{ids[0]}/logs/*.out")
    with large.open("r+b") as log:
        log.seek(5 * 2**30)
        log.write(b"epoch 1 loss 0.91\n" * 10_000)
    Path("ssh.yaml").write_text(f"extends: slurm\nssh: {{host: testcluster, config: {Path.cwd()}/ssh_config}}\n")
    timers = [partial(queues.seconds_of, f"jobtui -p ./ssh.yaml logs {id} --tail") for id in ids]
    ours, small = in_turns(LAUNCHES, *timers)
    report("Opening a 5 GB log over SSH", ours, "a log of one line", small)
    large.unlink()


def packing() -> None:
    """Each sweep is timed from the submit until jobtui has seen its last task complete."""
    cores = os.cpu_count() or 1

    def seconds_of_sweep(profile: str, tasks: int, limit: str, more: str = "") -> float:
        Path("empty.yaml").write_text(f"command: /bin/true\nsweep: {{n: 1..{tasks}}}\n{limit}: {cores}\n{more}")
        return queues.seconds_of(f"jobtui -p {profile} submit empty.yaml --wait")

    write_project(Path("project"))
    Path("numbers").write_text("".join(f"{n}\n" for n in range(10_000)))
    xargs = median(queues.seconds_of(f"xargs -a numbers -n 1 -P {cores} /bin/true") for _ in range(LAUNCHES))
    for profile, title in (("slurm", "Slurm"), ("htcondor", "HTCondor")):
        small, large = (seconds_of_sweep(profile, tasks, "workers") for tasks in (1_000, 10_000))
        separate = seconds_of_sweep(profile, 10, "throttle")
        report(f"10,000 empty tasks packed, {title}", large, "`xargs`", xargs)
        uploaded = seconds_of_sweep(profile, 10_000, "workers", "files: {upload: project}\n")
        report(f"The same in an upload of 200 files, {title}", uploaded, "`xargs`", xargs)
        report(f"One of those tasks, {title}", large / 10_000, "one of 1,000", small / 1_000)
        report(f"One of those tasks, {title}", large / 10_000, "a job of its own", separate / 10)


def submit() -> None:
    submitting("slurm", "Slurm", "sbatch job.sbatch", 10_000)
    submitting("htcondor", "HTCondor", "condor_submit job.sub", 1_000)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (slurm, htcondor, submit, logs, packing, huge, many_sweeps)}
    parts[sys.argv[1]]()
