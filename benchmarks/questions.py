"""Answering a template from far away: by a command, from Python, and in the small form."""

import shutil
import time

from benchmarks.laptop import Laptop
from benchmarks.table import in_turns, report
from tests.cluster.access import Cluster
from tests.terminal import Terminal

TURNS = 3
BODY = """\
command: echo {genome} {reads} {sample} {reference}
workers: 2
schedule: {not_before: 2037-01-01}
"""
TEMPLATE = """\
description: Align a sample sheet
ask:
  sheet: {type: table, columns: [sample, reads]}
  genome: {choices: [hg38, mm39], default: hg38}
  reference: {type: file, default: /etc/hosts}
"""
PLAIN = "sweep: {sheet: {table: samples.csv}, genome: [hg38], reference: [/etc/hosts]}\n"
PROGRAM = """python -c 'import jobtui; jobtui.connect("far").submit("align", answers={"sheet": "samples.csv"})'"""


def measure() -> None:
    for rows in 40, 20_000:
        folder = Cluster().scratch()
        try:
            with Laptop() as laptop:
                laptop.add_profile("far", "slurm", more=f"runs: {folder}/runs\n")
                _measure(laptop, rows)
                laptop.run(f"{laptop.ssh} testcluster scancel --name=align")
        finally:
            shutil.rmtree(folder)


def _measure(laptop: Laptop, rows: int) -> None:
    (laptop.home / "samples.csv").write_text("sample,reads\n" + "".join(f"S{n},S{n}.fq\n" for n in range(rows)))
    (laptop.home / "align.yaml").write_text(TEMPLATE + BODY)
    (laptop.home / "plain.yaml").write_text(f"name: align\n{PLAIN}{BODY}")
    laptop.run("jobtui -p far template save align align.yaml")
    check_and_submit = "'test -f /etc/hosts && sbatch -J align --hold -o /dev/null --wrap true'"
    answered, from_python, plain, by_hand = in_turns(
        TURNS,
        laptop.timer("jobtui -p far submit align sheet=samples.csv"),
        laptop.timer(PROGRAM),
        laptop.timer("jobtui -p far submit plain.yaml"),
        laptop.timer(f"{laptop.ssh} testcluster {check_and_submit}"),
    )
    report(f"`submit` with three answers, a sheet of {rows:,} rows", answered, "the same job as a spec", plain)
    report("The same", answered, "`ssh host sbatch` of one job", by_hand)
    report("The same from Python", from_python, "`ssh host sbatch` of one job", by_hand)
    report("In the small form, from a sheet's last letter to its cost", _form(laptop), "the target", 0.2)


def _form(laptop: Laptop) -> float:
    with Terminal(["jobtui", "-p", "far", "align.yaml"], (80, 24), laptop.home, laptop.environment) as screen:
        screen.wait_for("Still to answer")
        screen.type("samples.cs")
        time.sleep(3)  # until it has logged in
        started = time.perf_counter()
        screen.type("v")
        while "✓" not in screen.screen:
            assert time.perf_counter() < started + 60, screen.screen
        return time.perf_counter() - started
