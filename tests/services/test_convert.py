import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from jobtui.formats.importing import import_file
from jobtui.model.errors import InputError
from jobtui.model.fields import read
from jobtui.model.gpus import name_pattern
from jobtui.model.spec import Spec
from jobtui.model.sweep import expand
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose, convert

CWLTOOL = Path(sys.executable).with_name("cwltool")


def exported(spec, target, folder):
    files = convert.export(compose.Source(spec), target, Cluster.named(convert.plain_profile(target))).files
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder / next(iter(files))


def some(**fields):
    return st.fixed_dictionaries({}, optional=fields)


TEXT = st.text("ab '\"\\$#;,=é\n", max_size=5)
SHARED = {
    "cpus": st.integers(1, 64),
    "memory": st.integers(1, 10**6).map("{}M".format),
    "disk": st.integers(1, 999).map("{}G".format),
    "time": st.integers(1, 10**6).map("{}s".format),
}
SPECS = st.fixed_dictionaries(
    {
        "name": st.sampled_from(["a", "two words", "it's #1 $x"]),
        "command": st.sampled_from(
            [
                'printf "<%s>" {x} "$A" {index}',
                'printf \'<%s>\' \'a {x} b\' "\\"{x}\\"" "$A$B"',
                'cat <<E\n"{x}" $A\nE\n\necho ${A:-none}',
            ]
        ),
    },
    optional={
        "setup": st.just("B={x}"),
        "cleanup": st.just("echo done {index}"),
        "env": some(A=TEXT | st.just("v {x}")),
        "sweep": st.fixed_dictionaries({"x": st.lists(TEXT, min_size=2, max_size=3)}, optional={"y": st.just("1..2")}),
        "retry": some(attempts=st.integers(1, 5)),
        "placement": some(account=st.just("lab"), priority=st.integers(-99, -1)),
        "notify": st.sampled_from([["fail"], ["end", "fail"], ["begin", "end", "fail"]]).map(
            lambda events: {"email": "me@example.org", "events": events}
        ),
        "resources": some(
            **SHARED, gpus=st.fixed_dictionaries({"count": st.integers(1, 8)}, optional={"models": st.just(["a100"])})
        ),
    },
).map(lambda plain: read(Spec, plain))


def outputs(main, count):
    script = main.with_suffix(".sh") if main.suffix == ".sub" else main
    texts = []
    for index in range(count):
        arguments = [str(index), "0", "1"] if main.suffix == ".sub" else []
        env = {"PATH": os.defpath, "SLURM_ARRAY_TASK_ID": str(index), "SLURM_SUBMIT_DIR": str(main.parent)}
        texts.append(subprocess.run(["bash", script, *arguments], env=env, capture_output=True, check=True).stdout)
    return texts


def without_spelling(spec):
    gpus = replace(spec.resources.gpus, models=tuple(map(name_pattern, spec.resources.gpus.models)))
    return replace(spec, command="", setup="", cleanup="", sweep={}, resources=replace(spec.resources, gpus=gpus))


@pytest.mark.parametrize("target", ["htcondor", "slurm"])
@settings(max_examples=40)
@given(spec=SPECS)
@pytest.mark.slow
def test_a_native_file_imports_as_the_spec_that_it_came_from(target, spec):
    with tempfile.TemporaryDirectory() as folder:
        first = exported(spec, target, Path(folder, "first"))
        back = import_file(first).spec
        assert without_spelling(back) == without_spelling(spec)
        assert expand(back.sweep) == expand(spec.sweep)
        assert "jobtui" not in (back.command + back.setup + back.cleanup).lower()
        count = len(expand(spec.sweep).rows)
        assert outputs(exported(back, target, Path(folder, "second")), count) == outputs(first, count)


@pytest.mark.parametrize(
    ("target", "fields"),
    [
        (
            "slurm",
            {
                "workdir": "~/a b/{x}",
                "files": {"inputs": ["d/{x}.csv", "*.txt"], "outputs": ["o", {"path": "e", "when": "failure"}]},
            },
        ),
        ("slurm", {"workdir": "/w", "throttle": 2, "native": {"slurm": {"comment": 'a "b" #c', "requeue": ""}}}),
        ("slurm", {"container": {"image": "docker://a", "mounts": ["/a:/b"], "options": "-e"}, "env": {"A": "b"}}),
        (
            "slurm",
            {
                "resources": {"nodes": 2, "tasks_per_node": 4},
                "mpi": {"launcher": "openmpi", "options": "-v", "node_setup": "id"},
            },
        ),
        ("slurm", {"sweep": {"x": [f"{n}{'-' * 80}" for n in range(900)]}}),
        ("htcondor", {"workdir": "w/{x}", "files": {"inputs": ["d/{x}.{index}"]}, "throttle": 2}),
        ("htcondor", {"sweep": {"x": ["a b,c", "", "$d"]}, "native": {"htcondor": {"output": "{x}.out"}}}),
        ("htcondor", {"container": "docker://a", "native": {"htcondor": {"+A": '"{x}"', "output": "o.$(Cluster)"}}}),
        (
            "htcondor",
            {
                "resources": {
                    "gpus": {
                        "count": 1,
                        "models": ["A40", "RTX 6000"],
                        "exclude": ["K80"],
                        "memory": "8G",
                        "cuda": "12.1",
                        "capability": "7.5",
                    }
                }
            },
        ),
    ],
)
def test_the_other_fields_come_back_too(target, fields, home):
    spec = read(Spec, {"name": "a", "command": "echo {x}", "sweep": {"x": ["p", "q"]}, **fields})
    assert import_file(exported(spec, target, home)).spec == spec


@pytest.mark.slow
def test_cwltool_validates_and_runs_an_exported_tool(home):
    Path("given.txt").write_text("given\n")
    spec = {
        "command": 'echo {x} "$A" "$B" $C $(cat given.txt) > out-{index}.txt',
        "setup": "C=3",
        "cleanup": "echo cleaned >> out-0.txt",
        "env": {"A": "1e3", "B": "$(x) \\ {x}"},
        "sweep": {"x": ["it's $HOME", "b"]},
        "resources": {"cpus": 1, "memory": "100M", "time": "5m", "preemptible": "true"},
        "retry": {"memory_multiplier": 2},
        "labels": {"project": "$(p)"},
        "files": {"inputs": ["given.txt"], "outputs": ["out-{index}.txt"]},
    }
    tool = exported(read(Spec, spec), "cwl", home)
    subprocess.run([CWLTOOL, "--quiet", "--validate", tool], check=True)
    subprocess.run([CWLTOOL, "--quiet", tool], check=True)
    assert Path("out-0.txt").read_text() == "it's $HOME 1e3 $(x) \\ it's $HOME 3 given\ncleaned\n"


def test_the_hints_are_valid_and_come_back(home):
    fields = {
        "resources": {"cpus": 2, "memory": "1G", "disk": "2G", "time": "1h", "preemptible": "false",
                      "gpus": {"count": 2, "cuda": "12.0", "capability": ["7.5", "8.0"]}},
        "retry": {"memory_multiplier": 1.5, "memory_pattern": "full"},
        "container": "python:3",
        "placement": {"partition": "a,b"},
        "labels": {"project": "007"},
        "env": {"A": "b c"},
    }  # fmt: skip
    spec = read(Spec, {"name": "job", "command": "true", **fields})
    tool = exported(spec, "cwl", home)
    subprocess.run([CWLTOOL, "--quiet", "--enable-ext", "--validate", tool], check=True)
    assert import_file(tool).spec == replace(spec, command="sh -c true")


def test_cwl_says_what_it_has_no_place_for():
    source = compose.Source(read(Spec, {"command": "a", "workdir": "w", "sweep": {"x": "1..2"}}))
    assert [note.field for note in convert.export(source, "cwl", Cluster.named("local")).notes] == ["workdir", "sweep"]
    with pytest.raises(InputError, match="one command"):
        convert.export(compose.Source(Spec(steps=(Spec(name="a", command="a"),))), "cwl", Cluster.named("local"))
