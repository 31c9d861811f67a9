import json
import random

from jobtui.formats.importing import import_file
from jobtui.model.fields import to_plain
from tests.formats.imported import SAMPLES, imported, noted


def test_a_request():
    result = import_file(SAMPLES / "cook.json")
    gpus = {"count": "1", "models": ["nvidia-tesla-v100"]}
    assert to_plain(result.spec) == {
        "name": "fit",
        "command": "python fit.py",
        "env": {"SEED": "007"},
        "resources": {"cpus": "3", "memory": "2G", "disk": "512M", "time": "1m31s", "gpus": gpus},
        "retry": {"attempts": "2"},
        "container": {"image": "python:3.12", "mounts": ["/data:/in:ro"]},
        "labels": {"team": "vision"},
    }
    assert noted(result) == [(2, "uuid"), (4, "cpus"), (10, "ports")]


def test_the_jobs_of_a_trace_are_steps():
    job = (
        '{"job/command": "sleep %d", "job/resource": [{"resource/type": "resource.type/mem", "resource/amount": %d.0}]}'
    )
    steps = imported(f"[{job % (1, 100)}, {job % (2, 200)}]").spec.resolved_steps()
    assert [(step.command, step.resources.memory) for step in steps] == [("sleep 1", 100), ("sleep 2", 200)]


def test_json_escapes():
    command = "echo \U0001f600 é \\ud83d\\ude00"
    assert imported(json.dumps({"jobs": [{"command": command}]}, indent="\t")).spec.command == command


def test_any_mix_of_backslashes_and_surrogate_pairs_reads_as_json_reads_it():
    chance = random.Random(0)
    for _ in range(100):
        command = "echo " + "".join(chance.choices(["\\", "\U0001f600", "\U0010fffd", "ud83d", "ude00", '"'], k=8))
        assert imported(json.dumps({"jobs": [{"command": command}]})).spec.command == command
