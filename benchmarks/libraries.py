"""Subscribing to a folder on the cluster from far away, against `rsync -a` keeping a copy of it."""

import shutil
from itertools import count

from benchmarks.laptop import Laptop
from benchmarks.table import in_turns, report
from tests.cluster.access import Cluster

TURNS, TEMPLATES = 5, 50
TEMPLATE = """\
description: Align a sample sheet, variant {}
ask:
  sheet: {{type: table, columns: [sample, reads], help: One row for each sample}}
  genome: {{choices: [hg38, mm39], default: hg38}}
command: align {{genome}} {{reads}} --out {{sample}}.bam
"""


def measure() -> None:
    folder, turns = Cluster().scratch(), count()
    (folder / "templates").mkdir()
    for number in range(TEMPLATES):
        (folder / f"templates/align{number}.yaml").write_text(TEMPLATE.format(number))
    try:
        with Laptop() as laptop:

            def rsync(copy: str) -> float:
                return laptop.seconds_of(f"rsync -a -e '{laptop.ssh}' testcluster:{folder}/ {copy}/")

            def add() -> float:
                laptop.run("jobtui library remove lab --yes", statuses=(0, 2))
                return laptop.seconds_of(f"jobtui -p slurm library add lab slurm:{folder} --yes")

            def update() -> float:
                (folder / "templates/align0.yaml").write_text(TEMPLATE.format(f"edit {next(turns)}"))
                return laptop.seconds_of("jobtui -p slurm library update lab --yes")

            ours, theirs = in_turns(TURNS, add, lambda: rsync(f"new{next(turns)}"))
            report(f"Add a library of {TEMPLATES} templates", ours, "`rsync -a`", theirs)
            rsync("kept")
            ours, theirs = in_turns(TURNS, update, lambda: rsync("kept"))
            report("Update it after one edit", ours, "`rsync -a`", theirs)
    finally:
        shutil.rmtree(folder)
