"""Whole folders of runs that release 0.2.0 wrote, with one working copy for all tasks. Never edit the samples."""

import json
import subprocess
from pathlib import Path

import pytest

from jobtui.services.cluster.connection import Cluster
from jobtui.services.results.fetch import fetch_run
from jobtui.services.results.metrics.reader import MetricReader
from tests.routes import on
from tests.stored.files import from_its_files

SAMPLES = Path(__file__).with_name("v1") / "runs-of-0.2.0.tar.gz"
WRITTEN_AT = "/home/alice/.local/state/jobtui/runs"


def unpack(folder):
    """A record names its own folder, so it is told where that is now."""
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-xzf", SAMPLES, "--no-same-owner", "-C", folder], check=True)
    for record in folder.glob("runs/*/*/run.json"):
        record.write_text(record.read_text().replace(WRITTEN_AT, str(folder / "runs")))


def workflow_and_rerun(folder):
    records = [json.loads(path.read_text()) for path in folder.glob("flow-*/run.json")]
    return [record["id"] for record in sorted(records, key=lambda record: "rerun_of" in record)]


@pytest.mark.parametrize("scheduler", ["local", "slurm", "htcondor"])
def test_their_outcomes_metrics_and_outputs(home, scheduler):
    unpack(home / ".local/state/jobtui")
    cluster, runs = Cluster.named(scheduler), home / ".local/state/jobtui/runs" / scheduler
    flow = from_its_files(cluster, workflow_and_rerun(runs)[0])
    assert [task.job.state for task in flow.tasks()] == ["completed", "completed", "failed", "cancelled"]
    assert cluster.shared(MetricReader).read(flow).value(("train", 0), "loss") == 0.1
    fetch_run(cluster, flow, home / "here", force=False)
    assert (home / "here/outputs/train/0/out/1.json").read_text() == '{"loss": 0.1}\n'

    packed = from_its_files(cluster, next(runs.glob("packed-*")).name)
    assert [task.job.state for task in packed.tasks()] == ["completed", "failed", "completed"]
    assert cluster.shared(MetricReader).read(packed).value(("job", 2), "loss") == 0.3


@on("local")
def test_a_rerun_goes_on_from_the_working_copy_that_they_shared(route):
    unpack(route.folder)
    _, rerun = workflow_and_rerun(route.folder / "runs/local")
    again = route.json("rerun", rerun, "--failed", "--code", "same", "--wait")["id"]
    assert route.log(again, "--step", "train") == "tries=3 seed=7\n"
    assert route.log(again, "--step", "merge") == '{"loss": 0.1}\n{"loss": 0.2}\n'
