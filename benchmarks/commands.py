"""Commands and the TUI from far away, against the plainest thing that a user could do instead."""

from __future__ import annotations

import shutil
from collections.abc import Callable

from benchmarks.laptop import ROUND_TRIP, Laptop
from benchmarks.probe import LIVE, ROW, Probe
from benchmarks.table import in_turns, report

TURNS = 3
PLAIN = {"slurm": "squeue --me", "htcondor": "condor_q"}
FAILING = "name: failing\ncommand: echo {n}; exit {n}\nsweep: {n: 0..3}\n"
RUNNING = "name: benchjob\ncommand: sleep 600\nresources: {memory: 100M}\nsweep: {n: 1..4}\n"


def measure() -> None:
    with Laptop() as laptop:
        (laptop.home / "failing.yaml").write_text(FAILING)
        (laptop.home / "running.yaml").write_text(RUNNING)
        for scheduler in PLAIN:
            jobtui = f"jobtui -p {scheduler}"
            laptop.link.round_trip = 0
            running = laptop.run(f"{jobtui} submit running.yaml").strip()
            try:
                failed = laptop.run(f"{jobtui} submit failing.yaml --wait", statuses=(1,)).strip()
                laptop.link.round_trip = ROUND_TRIP
                _compare(laptop, scheduler, failed)
            finally:
                laptop.link.round_trip = 0
                laptop.run(f"{jobtui} logout")
                laptop.run(f"{jobtui} cancel --yes {running}")


def _compare(laptop: Laptop, scheduler: str, run: str) -> None:
    jobtui, baseline = f"jobtui -p {scheduler}", f"`ssh host {PLAIN[scheduler].split()[0]}`"
    plain = laptop.timer(f"{laptop.ssh} testcluster {PLAIN[scheduler]}")
    commands = {f"`{name}`": laptop.timer(f"{jobtui} {name} {run}") for name in ("tasks", "logs", "why")}
    live = {"TUI to the live, usable list": lambda: _launch(laptop, jobtui, [ROW, LIVE], forgets=True)}
    stale = {"TUI to the rows from last time": lambda: _launch(laptop, jobtui, [ROW], forgets=False)}

    def compare(timers: dict[str, Callable[[], float]], note: str) -> None:
        theirs, *times = in_turns(TURNS, plain, *timers.values())
        for name, ours in zip(timers, times, strict=True):
            report(f"{name}, {note}", ours, baseline, theirs)

    title = {"slurm": "Slurm", "htcondor": "HTCondor"}[scheduler]
    compare(commands | live | stale, title)
    if scheduler == "slurm":  # what a login saves is the same for both
        laptop.run(f"{jobtui} login")
        compare(commands | live, f"{title}, after `login`")


def _launch(laptop: Laptop, command: str, texts: list[bytes], forgets: bool) -> float:
    if forgets:
        shutil.rmtree(laptop.home / ".local/state/jobtui/rows", ignore_errors=True)
    with Probe(command, environment=laptop.environment) as probe:
        seconds = max(probe.seconds_until(text) for text in texts)
        probe.quit()
    return seconds
