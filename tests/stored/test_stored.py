"""Files as each format version wrote them. Every later release must open them whole: add samples, never edit these."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

from jobtui.formats import yamlfile
from jobtui.model.fields import to_plain
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster
from jobtui.services.derive.recorded import recorded_spec
from jobtui.services.plan.draft import Draft, Drafts
from jobtui.services.sites import sharing
from jobtui.services.status.finding import find_alone
from jobtui.services.status.tracking import open_runs
from jobtui.store import profiles, settings, templates
from tests.stored.files import from_its_files

V1 = Path(__file__).with_name("v1")


@pytest.fixture(autouse=True)
def stored(home):
    shutil.copytree(V1 / "config", home / ".config/jobtui")
    shutil.copytree(V1 / "state", home / ".local/state/jobtui")


def as_written(path):
    return yamlfile.load(V1 / path).body()


def test_a_spec_with_every_field():
    spec = yamlfile.load(V1 / "spec.yaml").read(Spec)
    assert to_plain(spec) == as_written("spec.yaml")
    assert (spec.resources.memory, spec.resources.time) == (32768, 129600)


def test_a_profile_and_its_template():
    assert to_plain(profiles.read(profiles.find("lab"))) == as_written("config/profiles/lab.yaml")
    template = templates.load(templates.find(profiles.load("lab"), "train"))
    assert to_plain(template.example) == as_written("config/templates/lab/train.yaml")


def test_a_shared_profile():
    bundle = sharing.read_bundle(V1 / "lab.jobtui.yaml")
    specs = {name: template.example for name, template in bundle.templates.items()}
    assert to_plain({"profile": bundle.profile, "templates": specs}) == as_written("lab.jobtui.yaml")
    sharing.install_bundle(bundle)
    assert templates.load(templates.find(profiles.load("shared"), "train")).example.resources.time == 14400


def test_settings_and_the_draft():
    assert (settings.recall("profile"), settings.recall("theme")) == ("lab", "jobtui-light")
    assert [entry.draft for entry in Drafts().shelf()] == [Draft({"name": "earlier"})]
    assert Drafts().kept == Draft({"name": "half typed", "resources": {"memory": "32"}}, "/data/project", "train")


def test_the_record_of_a_run():
    cluster, folder = Cluster.named("local"), V1 / "state/runs/local/squares-k3m9qa"
    group = find_alone(cluster, folder.name).group
    assert msgspec.json.decode(msgspec.json.encode(group.run)) == json.loads((folder / "run.json").read_text())
    table = cluster.runs.tasks(group)["job"]
    outcomes = [(table.params(task.position)["n"], task.job.state, task.job.exit_code) for task in group.tasks()]
    assert outcomes == [("1", "completed", 0), ("2", "failed", 1), ("3", "completed", 0)]
    assert recorded_spec(cluster, group).command == "test {n} != 2"


@pytest.mark.parametrize("scheduler", ["slurm", "htcondor"])
def test_the_record_of_a_workflow_that_the_scheduler_has_forgotten(scheduler):
    cluster, [folder] = Cluster.named(scheduler), (V1 / "state/runs" / scheduler).iterdir()
    group = from_its_files(cluster, folder.name)
    assert msgspec.json.decode(msgspec.json.encode(group.run)) == json.loads((folder / "run.json").read_text())
    assert cluster.runs.tasks(group)["fan"].rows == [("1",), ("2",), ("3",)]
    assert [(task.step, task.job.state, task.job.exit_code) for task in group.tasks()] == [
        ("fan", "completed", 0),
        ("fan", "failed", 1),
        ("fan", "completed", 0),
        ("merge", "cancelled", None),
    ]


@pytest.mark.parametrize(
    ("scheduler", "native", "state", "cause"),
    [
        ("slurm", {"state": "failed", "native_state": "TIMEOUT"}, "failed", "timeout"),
        ("htcondor", {"state": "failed", "native_state": "Removed", "hold_code": 34}, "failed", "out-of-memory"),
        (
            "htcondor",
            {"state": "cancelled", "native_state": "Removed", "reason": "Too long"},
            "failed",
            "removed-by-site",
        ),
    ],
)
def test_a_verdict_that_was_kept_in_the_schedulers_own_terms_has_a_cause(home, scheduler, native, state, cause):
    [folder] = (home / ".local/state/jobtui/runs" / scheduler).iterdir()
    line = {"id": "999", "group": "999", "step": "merge"} | native
    (folder / "journal/seen.other.jsonl").write_text(json.dumps(line) + "\n")
    [job] = from_its_files(Cluster.named(scheduler), folder.name).steps["merge"]
    assert (job.state, job.cause) == (state, cause)


def test_a_run_is_followed_to_the_place_that_took_it(home):
    [folder] = (home / ".local/state/jobtui/runs/htcondor").iterdir()
    (folder / "place").write_text("second\n")
    cluster = Cluster.named("htcondor")
    assert [open_runs(cluster, [folder.name])[1] for _ in range(2)] == [True, False]
    job = from_its_files(cluster, folder.name).lead
    assert (job.id, job.schedd) == ("238.0@second", "second")
