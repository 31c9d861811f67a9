"""No field of a spec is passed over in silence: on each scheduler it changes the files, or jobtui speaks of it."""

import copy
from pathlib import Path

import pytest
from msgspec.structs import replace

from jobtui.formats import yamlfile
from jobtui.model.errors import InputError
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose
from jobtui.services.submit.binding import bind
from tests.fields import paths_in

NOW = 1_800_000_000
SWEEP = {"sweep.n": "1..3"}
GPU = {"resources.gpus.count": "1"}
NODES = {"resources.nodes": "2"}
STEPS = {"command": "", "steps": [{"name": "a", "command": "true"}, {"name": "b", "command": "true"}]}
CHAIN = STEPS | {"steps.b.after": "a"}
CHECKPOINT = {"checkpoint.enabled": "true", "resources.time": "1h"}
MORE_MEMORY = {"resources.memory": "1G", "retry.memory_multiplier": "2"}
IMAGE = {"container.image": "/image.sif"}
MPI = NODES | {"mpi.launcher": "openmpi"}
UPLOAD = {"files.upload": "code"}

# For each field: a value, and the other fields that it needs to mean anything.
SAMPLES = {
    "name": ("other", {}),
    "command": ("false", {}),
    "setup": ("module load x", {}),
    "software": ("b.txt", UPLOAD),
    "secrets": ("HOME", {}),
    "files.data": ("code", {}),
    "cleanup": ("rm x", {}),
    "stop_on_error": ("false", {}),
    "workdir": ("/usr", {}),
    "env": ({"A": "b"}, {}),
    "resources.cpus": ("4", {}),
    "resources.memory": ("3G", {}),
    "resources.disk": ("3G", {}),
    "resources.time": ("3h", {}),
    "resources.nodes": ("2", {}),
    "resources.tasks_per_node": ("2", NODES),
    "resources.exclusive": ("true", {}),
    "resources.preemptible": ("true", {}),
    "resources.gpus.count": ("2", {}),
    "resources.gpus.models": ("A100", GPU),
    "resources.gpus.exclude": ("A100", GPU),
    "resources.gpus.memory": ("20G", GPU),
    "resources.gpus.cuda": ("12.0", GPU),
    "resources.gpus.capability": ("8.0", GPU),
    "placement.partition": ("long", {}),
    "placement.account": ("lab", {}),
    "placement.qos": ("high", {}),
    "placement.priority": ("-5", {}),
    "notify.email": ("me@example.org", {}),
    "notify.events": ("begin", {"notify.email": "me@example.org"}),
    "notify.url": ("https://example.org/hook", {}),
    "notify.command": ("touch told", {}),
    "sweep": ({"n": "1..3"}, {}),
    "throttle": ("2", SWEEP),
    "workers": ("2", SWEEP),
    "checkpoint.enabled": ("true", {"resources.time": "1h"}),
    "checkpoint.signal": ("USR2", CHECKPOINT),
    "checkpoint.before": ("9m", CHECKPOINT),
    "checkpoint.exit_code": ("42", CHECKPOINT),
    "checkpoint.times": ("3", CHECKPOINT),
    "retry.attempts": ("2", {}),
    "retry.memory_multiplier": ("3", {"resources.memory": "1G"}),
    "retry.memory_max": ("3G", MORE_MEMORY),
    "retry.memory_pattern": ("no room", MORE_MEMORY),
    "container.image": ("/image.sif", {}),
    "container.mounts": ("/data:/data", IMAGE),
    "container.options": ("--cleanenv", IMAGE),
    "mpi.launcher": ("openmpi", NODES),
    "mpi.options": ("--verbose", MPI),
    "mpi.node_setup": ("mkdir x", MPI),
    "files.upload": ("code", {}),
    "files.include": ("*.py", UPLOAD),
    "files.exclude": ("*.py", UPLOAD),
    "files.gitignore": ("true", UPLOAD),
    "files.inputs": ("/data/x", {}),
    "files.outputs": ("result", {}),
    "metrics.goal": ("min loss", {}),
    "metrics.patterns": ({"loss": "got (.+)"}, {}),
    "metrics.files": ("metrics.csv", {}),
    "schedule.not_before": ("2037-01-01", {}),
    "schedule.not_after": ("2037-01-01", {}),
    "schedule.every": ("1d", {}),
    "labels": ({"team": "x"}, {}),
    "native.slurm": ({"nice": "5"}, {}),
    "native.htcondor": ({"nice_user": "true"}, {}),
    "steps": (STEPS["steps"], {"command": "false"}),
    "steps.b.after": ("a", STEPS),
    "steps.b.after_each": ("a", STEPS | {"steps.a.sweep.n": "1..3"}),
    "steps.a.on_failure": ("continue", CHAIN),
    "steps.b.without": ("setup", STEPS | {"setup": "module load x"}),
}


def result_of(cluster, changes):
    """All that a submit would send, and the fields that jobtui speaks of."""
    spec = yamlfile.parse("name: job\ncommand: 'true'").read(Spec, copy.deepcopy(changes))
    source = compose.Source(spec, origin=Path.cwd())
    try:
        plan, verdict = compose.checked_plan(source, cluster)
    except InputError as error:
        return None, {problem.field for problem in error.problems}
    submission = bind(cluster, replace(plan, created=NOW, max_batch=1000), source)
    sent = repr(
        (
            submission.files,
            submission.upload and submission.upload.snapshot.copies.files,
            submission.run.labels,
            submission.run.name,
            submission.run.spec.get("metrics"),
        )
    )
    return sent.replace(submission.run.id, "ID"), {problem.field for problem in verdict.problems}


def test_every_field_has_a_sample():
    assert {field.removeprefix("steps.a.").removeprefix("steps.b.") for field in SAMPLES} == set(paths_in(Spec))


@pytest.mark.parametrize("scheduler", ["slurm", "htcondor", "local"])
def test_every_field_changes_the_output_or_yields_a_caveat(scheduler):
    Path("code").mkdir()
    Path("code/a.py").touch()
    Path("code/b.txt").touch()
    Path("code/.gitignore").write_text("*.txt")
    cluster = Cluster.named(scheduler)
    silent = []
    for field, (value, needs) in SAMPLES.items():
        sent_without, spoken_without = result_of(cluster, needs)
        sent, spoken = result_of(cluster, needs | {field: value})
        assert result_of(cluster, needs)[0] == sent_without, "it differs by itself, so a change proves nothing"
        has_caveat = spoken - spoken_without or any(field.startswith(other) for other in spoken)
        if sent == sent_without and not has_caveat:
            silent.append(field)
    assert not silent, " ".join(silent)
