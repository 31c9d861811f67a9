"""`run`, `submit -`, `wait`, and what may stand for an id."""

import json
import subprocess

import pytest

from jobtui.cli.run import _repository_fields
from jobtui.model.profile import Profile, Ssh
from tests.routes import NEVER, on, own_profile, until_file


@on("local", "slurm-openssh", "htcondor-paramiko")
def test_a_command_runs_with_its_repository_and_is_followed(route):
    repository = route.folder / "project"
    (repository / "tools").mkdir(parents=True)
    (repository / ".gitignore").write_text(".env\n")
    (repository / ".env").write_text("TOKEN=1\n")
    (repository / "tools/train.sh").write_text('echo "lr $1, $2"; echo careful >&2; ls -A .. >&2\n')
    subprocess.run(["git", "init", "-q"], cwd=repository, check=True)

    argv = route.argv(
        "run", "--cpus", "1", "--sweep", "lr=0.1,0.01", "-f", "--", "sh", "train.sh", "{lr}", "$HOME; a b"
    )
    done = subprocess.run(argv, cwd=repository / "tools", capture_output=True, text=True, stdin=subprocess.DEVNULL)

    assert (done.returncode, done.stdout) == (0, "lr 0.1, $HOME; a b\nlr 0.01, $HOME; a b\n"), done.stderr
    assert "careful" in done.stderr
    assert ".gitignore\n" in done.stderr
    assert (".env\n" in done.stderr) == (route.name == "local")  # which runs in the folder itself


@pytest.mark.parametrize(
    ("command", "is_sent"),
    [
        ("python 'mon modèle.py'", True),
        ("python -m pkg.train", True),
        ("sh -c 'python -m pkg'", True),
        ("train --data=big.csv # it's here", True),
        ("python -m pip list", False),
        ("cat ../outside.txt", False),
    ],
)
def test_the_files_that_a_command_names_decide_what_is_sent(tmp_path, monkeypatch, command, is_sent):
    (tmp_path / "project/pkg").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    (tmp_path / "project/.git").mkdir()
    for name in ("mon modèle.py", "pkg/train.py", "pkg/__main__.py", "big.csv", "../outside.txt"):
        (tmp_path / "project" / name).touch()
    assert bool(_repository_fields(command, Profile("far", scheduler="slurm", ssh=Ssh(host="far")))) == is_sent
    monkeypatch.setenv("HOME", str(tmp_path / "project"))  # where git keeps dot files, it is no project
    assert not _repository_fields(command, Profile("far", scheduler="slurm", ssh=Ssh(host="far")))


@on("local")
def test_a_profiles_own_upload_leaves_out_what_git_ignores_and_says_if_it_is_named(route):
    (route.folder / "project").mkdir()
    for name in (".gitignore", ".env"):
        (route.folder / "project" / name).write_text(".env\n")
    own_profile("sends", scheduler="local", defaults={"files": {"upload": str(route.folder / "project")}})
    argv = route.argv("run", "-p", "sends", "-f", "--", "ls -A # .gitignore .env")
    done = subprocess.run(argv, cwd=route.folder / "project", capture_output=True, text=True, check=True)
    assert done.stdout == ".gitignore\n"
    assert ".env was not sent" in done.stderr and ".gitignore was not sent" not in done.stderr


@on("local")
def test_a_number_is_never_the_start_of_a_name(route):
    run = route.submit(name="2024 fit", command="true", schedule=NEVER)
    route.run("cancel", "--yes", "20", status=2)
    assert route.states(run) == ["pending"]


@on("local")
def test_one_quoted_word_is_shell_text_and_a_failure_is_the_exit_status(route):
    done = route.run("run", "-f", "--", "echo a b | tr ' ' -; exit 4", status=1)
    assert done.stdout == "a-b\n"
    assert route.tasks("last")[0]["exit_code"] == 4


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--memory", "lots"], "--memory"),
        (["--sweep", "lr"], "expected NAME=VALUES"),
        (["--sweep", "a=1", "--sweep", "a=2"], "given twice"),
        (["--upload", "nowhere"], "nowhere"),
        (["-f", "--json"], "cannot go with --json"),
    ],
)
@on("local")
def test_a_bad_option_is_named_and_nothing_is_submitted(route, options, words):
    assert words in route.run("run", *options, "--", "true", status=2).stderr
    assert not list(route.folder.glob("runs/**/run.json"))


@on("local")
def test_a_spec_comes_from_standard_input(route):
    argv = route.argv("submit", "-", "--wait", "--json")
    done = subprocess.run(argv, input="command: echo piped\n", capture_output=True, text=True, check=True)
    assert route.log(json.loads(done.stdout)["id"]) == "piped\n"


@on("local")
def test_wait_tells_of_every_run(route):
    good = route.submit(command=until_file("go"))
    bad = route.submit(command="exit 1")
    assert "it goes on" in route.run("wait", good, "--timeout", "1s", status=124).stderr
    (route.folder / "go").touch()
    assert route.json("wait", good, bad, status=1) == [
        {"id": good, "state": "completed"},
        {"id": bad, "state": "failed"},
    ]
    route.run("wait", good)


@on("slurm-openssh", "htcondor-paramiko")
def test_wait_takes_the_id_of_another_tools_job(route):
    if route.scheduler == "slurm":
        id = route.shell("sbatch --parsable -o /dev/null --wrap 'exit 3'").strip()
    else:
        id = route.shell("condor_submit -terse executable=/bin/false -queue 1 </dev/null").split()[0]
    assert [run["state"] for run in route.json("wait", id, status=1)] == ["failed"]


@on("local", "slurm-openssh")
def test_a_name_a_prefix_and_last_stand_for_an_id_but_cancel_never_guesses(route):
    older, newer = (route.submit(name="my fit", command=f"echo {n}", schedule=NEVER) for n in (1, 2))
    other = route.submit(name="other", command="true", schedule=NEVER)

    def job_of(words):
        return route.tasks(words)[0]["id"]

    assert job_of("last") == job_of("oth") == job_of(other)
    assert job_of("my fit") == job_of(newer)
    assert "2 runs are named my fit" in route.run("tasks", "my fit").stderr
    for words in ("my fit", "my-f"):
        refusal = route.run("cancel", "--yes", words, status=2).stderr
        assert older in refusal
        assert newer in refusal
    assert route.states(older) == route.states(newer) == ["pending"]

    route.run("cancel", "--yes", "other")
    route.wait_for(other, ["cancelled"])


@pytest.mark.parametrize("options", [("--sweep", "lr=0.1,", "0.01"), ("--name", "my", "run")])
@on("local")
def test_a_stray_word_before_the_dashes_submits_nothing(route, options):
    refused = route.run("run", *options, "--wait", "--", "true", status=2)
    assert f"'{options[-1]}' stands before --" in refused.stderr
    assert not list(route.folder.glob("runs/*/*"))


@on("local")
def test_the_command_may_have_dashes_of_its_own(route):
    assert route.run("run", "-f", "--", "echo", "a", "--", "b").stdout == "a -- b\n"
