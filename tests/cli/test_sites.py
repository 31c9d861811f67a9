"""The profile, template, nodes and doctor commands."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose
from jobtui.store import templates
from tests.routes import on


def jobtui(*words, status=0, **environment):
    argv = [sys.executable, "-m", "jobtui", *map(str, words)]
    done = subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL, env=os.environ | environment)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stdout + done.stderr
    return done


def data(*words, status=0):
    return json.loads(jobtui(*words, "--json", status=status).stdout)


def own_templates(*options):
    return [each["name"] for each in data("template", "list", *options) if each["origin"] == "user"]


def test_a_template_is_saved_renamed_run_and_deleted():
    jobtui("template", "save", "first", "hello", "--set", "command=echo mine")
    assert "--force" in jobtui("template", "save", "first", "hello", status=2).stderr
    assert "named hello exists" in jobtui("template", "rename", "first", "hello", status=2).stderr  # a built-in one
    jobtui("template", "rename", "first", "second")
    assert data("template", "show", "second")["command"] == "echo mine"
    assert jobtui("logs", data("submit", "second", "--wait")["id"]).stdout == "mine\n"
    assert own_templates("-p", "slurm", "--all") == ["local/second"]
    assert "This machine on local, Slurm on slurm" in jobtui("-p", "slurm", "template", "show", "local/second").stderr
    jobtui("template", "delete", "second", status=2)
    jobtui("template", "delete", "hello", "--yes", status=2)
    jobtui("template", "delete", "second", "--yes")
    assert own_templates() == []


@pytest.mark.parametrize("profile", ["local", "slurm", "htcondor", "nyu-greene", "chtc", "uiuc-vision"])
def test_the_starter_templates_fit_the_profiles_that_ship(profile):
    cluster = Cluster.named(profile)
    files = templates.available(cluster.profile)
    errors = {f.name: compose.check(compose.Source(templates.load(f).example), cluster).errors for f in files}
    assert len(errors) >= 6
    assert not any(errors.values()), errors


def test_a_file_that_does_not_travel_with_a_spec_is_named():
    Path("t.csv").write_text("a,b\n1,2\n")
    Path("job.yaml").write_text("command: echo\nsweep: {rows: {table: t.csv}}\nfiles: {upload: t.csv}")
    assert "look for t.csv" in jobtui("template", "save", "mine", "job.yaml").stderr
    assert "# Left out: in templates.mine, the sweep table t.csv" in jobtui("profile", "export").stdout
    assert "do not hold t.csv" in jobtui("-p", "slurm", "render", "job.yaml").stderr


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("retry.memory_pattern=heap (", ["retry.memory_pattern"]),
        (r"retry.memory_pattern=heap \(|[(]|(a|b)", []),
        ("files.inputs=d/{lr}/in.txt", ["files.inputs"]),
        ("files.inputs=d/{lr}.txt", []),
    ],
)
def test_check_finds_what_would_fail_only_on_the_node(setting, said):
    Path("job.yaml").write_text(
        "{command: echo, sweep: {lr: 1..2}, resources: {memory: 1G}, retry: {memory_multiplier: 2}}"
    )
    found = data("-p", "slurm", "check", "job.yaml", "--set", setting, status=2 * ("retry.memory_pattern" in said))
    assert [problem["field"] for problem in found["problems"] + found["notes"]] == said


def test_a_lab_folder_in_the_home_of_an_unknown_user_is_passed_over():
    assert "chtc" in jobtui("profile", "list", JOBTUI_PATH="~nosuchuser/lab").stdout


def test_a_profile_is_exported_imported_used_and_removed():
    jobtui("template", "save", "mine", "hello", "-p", "chtc")
    jobtui("profile", "export", "chtc", "--out", "shared.yaml")
    jobtui("profile", "export", "chtc", "--out", "shared.yaml", status=2)
    assert data("profile", "export", "chtc")["profile"]["scheduler"] == "htcondor"
    assert "command: echo" in jobtui("profile", "import", "shared.yaml", "--name", "copy", status=2).stderr
    assert data("profile", "import", "shared.yaml", "--name", "copy", "--yes")["templates"] == ["mine"]
    assert data("profile", "show", "copy") == data("profile", "show", "chtc") | {"name": "copy"}
    jobtui("profile", "use", "slurm")
    assert [each["name"] for each in data("profile", "list") if each["current"]] == ["slurm"]
    jobtui("profile", "remove", "chtc", "--yes", status=2)
    jobtui("profile", "remove", "copy", "--yes")
    assert "no profile is named copy" in jobtui("profile", "show", "copy", status=2).stderr


def test_a_folder_with_a_profile_in_it_runs_nothing_until_it_is_trusted():
    Path(".jobtui").mkdir()
    Path(".jobtui/local.yaml").write_text("scheduler: local\njob_setup: touch ran\ntools: {setup: touch ran}")
    for words in ("queue", "nodes", "doctor", "submit hello --yes", "profile export", "profile trust local"):
        jobtui(*words.split(), status=2)
    for words in ("profile list", "profile show", "template list"):
        jobtui(*words.split())
    assert not Path("ran").exists()
    assert "job_setup: touch ran" in jobtui("profile", "trust", "local", "--yes").stderr
    jobtui("submit", "hello", "--wait")
    assert Path("ran").exists()


def test_a_broken_profile_does_not_hide_the_others():
    Path(".jobtui").mkdir()
    Path(".jobtui/bad.yaml").write_text("schedular: slurm")
    problems = {each["name"]: each["problem"] for each in data("profile", "list")}
    assert problems["bad"].endswith("did you mean scheduler?")
    assert problems["slurm"] is None


@pytest.mark.parametrize(
    ("line", "offered"),
    [("swe", "sweep"), ("profile ex", "export"), ("queue -p nyu", "nyu-greene"), ("profile use ch", "chtc"),
     ("template show hel", "hello"), ("submit grid", "grid-search"), ("why --fi", "--fix")],
)  # fmt: skip
def test_bash_completes(line, offered):
    script = f"""eval "$(jobtui completion bash)"; COMP_WORDS=(jobtui {line}); COMP_CWORD={len(line.split())}
_jobtui_completion jobtui; echo "${{COMPREPLY[@]}}" """
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], text=True, env=os.environ | path) == f"{offered}\n"


@pytest.mark.parametrize(("scheduler", "model"), [("slurm", "a100"), ("htcondor", "NVIDIA A40")])
def test_a_cluster_is_added_from_its_host_name(cluster, scheduler, model):
    words = ("profile", "add", "testcluster", "--ssh-config", cluster.ssh_config, "--scheduler", scheduler)
    assert data(*words)["name"] == "testcluster"
    assert "--force" in jobtui(*words, status=2).stderr
    assert {row["name"]: row["total"] for row in data("nodes")["gpus"]}[model] == 2
    assert model in jobtui("nodes").stdout
    assert {check["status"] for check in data("doctor")["checks"]} == {"ok"}


def test_a_host_with_two_schedulers_says_how_to_use_the_other(cluster):
    added = jobtui("profile", "add", "testcluster", "--ssh-config", cluster.ssh_config)
    assert "HTCondor is there too" in added.stderr
    assert "there too" not in jobtui("profile", "list").stdout


def amiss(route, status):
    return {c["check"]: c for c in route.json("doctor", status=status)["checks"] if c["status"] != "ok"}


@on("local", "htcondor-bindings", "slurm-openssh")
def test_the_doctor_finds_a_good_profile_well(route):
    assert amiss(route, 0) == {}


@on("slurm-paramiko")
def test_the_doctor_names_what_to_fix(route):
    assert "carol@127.0.0.1" in route.run("doctor").stdout
    route.configure(tools={"commands": {"squeue": "absent"}})
    assert "tools.folder" in amiss(route, 1)["scheduler"]["advice"]
    route.configure(runs="/etc/runs")
    assert "Permission denied" in amiss(route, 1)["records"]["message"]
    route.configure(slurm={"accounting": False}, partitions=["gone"])
    assert set(amiss(route, 0)) == {"history", "hardware", "dry run"}


def test_one_template_is_shared_alone_and_without_secrets(home, tmp_path):
    secrets = ["--set", "env.HF_TOKEN=hunter2", "--set", "notify.email=me@example.org"]
    jobtui("template", "save", "train", "hello", "--set", "command=fit --api-key abc123", *secrets)
    jobtui("template", "export", "train", "--out", "train.template.yaml")
    text = (home / "train.template.yaml").read_text()
    assert "# Left out: env.HF_TOKEN" in text
    assert not [secret for secret in ("hunter2", "me@example.org", "abc123") if secret in text]

    other = {"HOME": str(tmp_path / "other")}
    assert "jobtui template import" in jobtui("profile", "import", "train.template.yaml", status=2, **other).stderr
    unasked = jobtui("template", "import", "train.template.yaml", status=2, **other).stderr
    assert "For you to fill in: command" in unasked
    assert not (tmp_path / "other/.config").exists()
    jobtui("template", "import", "train.template.yaml", "--yes", **other)
    assert "fit --api-key REMOVED" in jobtui("template", "show", "train", **other).stdout
    assert "--name gives another" in jobtui("template", "import", "train.template.yaml", "-y", status=2).stderr
