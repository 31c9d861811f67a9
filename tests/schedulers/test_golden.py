"""The scripts that `render` writes. With JOBTUI_TESTS_RENEW=1 the tests write the golden files afresh."""

import os
from pathlib import Path

import pytest

from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose, convert

GOLDEN = Path(__file__).with_name("golden")
SCREENFUL = 40


@pytest.mark.parametrize("scheduler", ["slurm", "htcondor"])
@pytest.mark.parametrize("name", ["plain", "sweep", "packed", "checkpoint"])
def test_the_generated_files_are_as_they_were_and_each_fits_a_screen(name, scheduler):
    cluster = Cluster.named(scheduler)
    files = convert.render(compose.open_source(str(GOLDEN / f"{name}.yaml"), cluster), cluster).files
    generated = {file: text for file, text in files.items() if file in ("job.sbatch", "job.sub", "job.sh")}
    shown = "".join(f"==> {file} <==\n{text}\n" for file, text in generated.items())
    golden = GOLDEN / f"{name}.{scheduler}.txt"
    if os.environ.get("JOBTUI_TESTS_RENEW"):
        golden.write_text(shown)
    assert shown == golden.read_text()
    assert max(len(text.splitlines()) for text in generated.values()) <= SCREENFUL
