"""`jobtui shell` and `jobtui exec`: an edit runs in an allocation that is kept."""

import os
import random
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import jobtui
from jobtui.services.inside import shells
from tests.cluster.access import eventually
from tests.routes import SANDBOX, on

MAIN = "import sys, value\nprint(value.NUMBER)\nprint('aside', file=sys.stderr)\nsys.exit(value.NUMBER)\n"
PATIENT = "trap 'echo interrupted; exit 7' INT; echo waiting; while :; do sleep 0.1; done"


def project_of(route, **files):
    project = route.folder / "project"
    project.mkdir()
    for name, text in ({"main.py": MAIN, "value.py": "NUMBER = 0\n"} | files).items():
        (project / name).write_text(text)
    return project


def start_shell(route, *options, **fields):
    fields.setdefault("files", {"upload": "project"})
    route.submitted.append(route.run("shell", route.spec(**fields), "--detach", *options).stdout.strip())
    return route.submitted[-1]


def started(route, *arguments, stdin=subprocess.DEVNULL):
    def heed_interrupts():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    argv = route.argv(*arguments)
    return subprocess.Popen(argv, cwd=route.folder, stdin=stdin, stdout=subprocess.PIPE, preexec_fn=heed_interrupts)


@pytest.mark.parametrize(
    ("route", "site"), [("slurm", {}), ("htcondor-paramiko", SANDBOX)], ids=["slurm", "sandbox"], indirect=["route"]
)
def test_a_shell_has_the_specs_code_setup_and_inputs_and_exec_runs_each_edit(route, site):
    route.configure(**site)
    project = project_of(route, **{"old.txt": "old"})
    (route.folder / "input-7.txt").write_text("an input\n")
    files = {"upload": "project", "inputs": [f"{route.folder}/input-{{seed}}.txt"], "outputs": ["model.pt"]}
    id = start_shell(
        route, command="exit 9", setup="export SET=up", env={"A": "b"}, sweep={"seed": [7, 8]}, files=files
    )
    first = route.run("exec", "--", "echo $SET $A; cat input-7.txt; python3 main.py; printf kept | tee written")
    assert (first.stdout, first.stderr) == ("up b\nan input\n0\nkept", "aside\n")

    times = os.stat(project / "value.py")
    (project / "value.py").write_text("NUMBER = 3\n")
    os.utime(project / "value.py", ns=(times.st_atime_ns, times.st_mtime_ns))
    (project / "old.txt").unlink()
    (project / "new").mkdir()
    (project / "new/file").write_text("new")
    second = route.run("exec", id, "--", "sh", "-c", "ls -d old.txt new/* written 2>&-; python3 main.py", status=3)
    assert (second.stdout, second.stderr) == ("new/file\nwritten\n3\n", "aside\n")
    assert [job["run"] for job in route.queued(id)] == [id] and len(
        list(route.run_folder(id).parent.glob("[!.]*"))
    ) == 1

    route.run("cancel", "--yes", id)
    eventually(lambda: not route.queued(id), pause=0.5)
    assert route.outputs(id) == {"0/written": "kept"}


@on("local", "slurm-openssh")
def test_input_and_interrupts_reach_the_command(route):
    project_of(route)
    start_shell(route)
    for size in (300, 300_000):
        data = (bytes(range(256)) * size)[:size]
        with started(route, "exec", "--", "cat", stdin=subprocess.PIPE) as command:
            assert command.communicate(data, 60)[0] == data
    with open("/dev/zero") as endless:
        for stdin in (subprocess.DEVNULL, endless):
            with started(route, "exec", "--", PATIENT, stdin=stdin) as command:
                assert command.stdout.readline() == b"waiting\n"
                command.send_signal(signal.SIGINT)
                assert (command.communicate(timeout=60)[0], command.returncode) == (b"interrupted\n", 7)
    with started(
        route, "exec", "--", f"trap 'touch {route.folder}/hung-up; exit' HUP; exec 2>&-; {PATIENT}"
    ) as command:
        command.stdout.readline()
        command.kill()
    eventually((route.folder / "hung-up").exists)


@on("local")
def test_what_a_command_wrote_gives_way_to_an_edit_and_is_kept(route):
    project = project_of(route, **{"notes.txt": "mine\n", "log.txt": "one\n"})
    with (
        jobtui.connect("local", say=lambda _: None) as local,
        local.shell(route.spec(files={"upload": "project"})) as shell,
    ):
        route.submitted.append(shell.id)
        shell.exec("echo theirs | tee notes.txt >made.txt; echo two >>log.txt")
        (project / "notes.txt").unlink()
        (project / "made.txt").write_text("mine\n")
        done = shell.exec(["cat", "made.txt", "log.txt", "notes.txt"])
        assert (done.returncode, done.stdout) == (1, "mine\none\ntwo\n")
        assert "notes.txt was written in the shell" in done.stderr
    route.wait_for(shell.id, ["completed"])
    kept = {Path(name).name: text for name, text in route.outputs(shell.id).items()}
    assert kept == {"notes.txt": "theirs\n", "made.txt": "theirs\n", "log.txt": "one\ntwo\n"}


@on("local")
def test_it_ends_when_idle_but_not_while_a_command_runs(route):
    project_of(route)
    id = start_shell(route, "--idle", "5s")
    assert route.run("exec", "--", "sleep 7; echo done >result").returncode == 0
    assert route.states(id) == ["running"]
    route.wait_for(id, ["completed"])
    assert route.outputs(id) == {"result": "done\n"}
    assert f"{id} has ended" in route.run("exec", "--", "true", status=1).stderr
    assert "this project has no shell" in route.run("exec", "--", "true", status=2).stderr


@on("local")
def test_exec_says_plainly_why_it_runs_nothing(route):
    project_of(route)
    assert "comes after --" in route.run("exec", "python3", "main.py", status=2).stderr
    failed = route.run("shell", route.spec(setup="echo no such module >&2; false"), "--detach", status=1)
    assert "gave no shell" in failed.stderr and "no such module" in failed.stderr
    assert "is not a `jobtui shell`" in route.run("exec", route.submit(command="true"), "--", "true", status=2).stderr
    first, second = start_shell(route), start_shell(route)
    several = route.run("exec", "--", "true", status=2).stderr
    assert "several shells" in several and first in several and second in several
    with started(route, "exec", first, "--", PATIENT) as command:
        command.stdout.readline()
        route.run("cancel", "--yes", first)
        assert command.wait(20) == 128 + signal.SIGHUP
    route.wait_for(first, ["cancelled"])
    spec = max(route.folder.glob("spec-*"))
    spec.write_text(spec.read_text() + "command: another\n")
    assert route.run("exec", "--", "true").stderr == ""
    spec.write_text(spec.read_text() + "setup: module load more\n")
    assert "only a new `jobtui shell` takes that in" in route.run("exec", "--", "true").stderr


@on("local")
def test_a_site_that_takes_only_an_interactive_job_gets_one(route):
    route.configure(qos=[{"name": "debug", "interactive": True}])
    spec = route.spec(env={"GREETING": "hello"})
    assert "--bare asks for" in route.run("shell", spec, "--detach", status=2).stderr
    done = subprocess.run(route.argv("shell", spec), input="echo $GREETING", capture_output=True, text=True)
    assert done.stdout == "hello\n" and "without code, setup or `exec`" in done.stderr


@on("local")
def test_submit_and_rerun_follow_the_output(route):
    spec = route.spec(command="echo task {n}; [ {n} = 1 ] || [ -e mended ]", sweep={"n": [1, 2]})
    assert route.run("submit", spec, "-f", status=1).stdout == "task 1\ntask 2\n"
    (route.folder / "mended").touch()
    assert route.run("rerun", "last", "--failed", "-f").stdout == "task 2\n"
    assert "cannot go with --json" in route.run("submit", spec, "-f", "--json", status=2).stderr


@on("local")
def test_it_has_the_software_data_and_secrets_and_runs_nothing_once_they_are_outdated(route, monkeypatch):
    project = project_of(route, **{"requirements.txt": "-r more.txt\n", "more.txt": "# nothing yet\n"})
    (project / "data").mkdir()
    (project / "data/rows").write_text("one\n")
    monkeypatch.setenv("LAB_TOKEN", "made-up")
    files = {"upload": "project", "data": ["project/data"]}
    start_shell(route, software="requirements.txt", secrets=["LAB_TOKEN"], files=files)
    monkeypatch.delenv("LAB_TOKEN")
    is_in_venv = "python3 -c 'import sys; print(sys.prefix != sys.base_prefix and \"prepared\" in sys.prefix)'"
    assert route.run("exec", "--", f"echo $LAB_TOKEN; cat data/rows; {is_in_venv}").stdout == "made-up\none\nTrue\n"
    for name, shown in (("more.txt", "more.txt"), ("data/rows", "project/data")):
        before = (project / name).read_text()
        (project / name).write_text("two\n")
        refused = route.run("exec", "--", "echo ran", status=2)
        assert (
            f"{shown} has changed" in refused.stderr and "new `jobtui shell`" in refused.stderr and not refused.stdout
        )
        (project / name).write_text(before)
    assert route.run("exec", "--", "echo ran").stdout == "ran\n"


NAMES = ["a", "-b", "c d", "it's", "new\nline", "back\\slash", "*", "é", os.fsdecode(b"\xff")]


def tree(top):
    def described(path):
        if path.is_symlink():
            return os.readlink(path)
        return None if path.is_dir() else (path.read_bytes(), path.stat().st_mode & 0o100)

    return {path.relative_to(top): described(path) for path in top.rglob("*")}


def edit_at_random(project, chance):
    folders = [project, *(path for path in sorted(project.rglob("*")) if path.is_dir() and not path.is_symlink())]
    path = chance.choice(folders) / chance.choice(NAMES)
    shutil.rmtree(path) if path in folders else path.unlink(missing_ok=True)
    match chance.choice(["file", "file", "folder", "link", "nothing"]):
        case "file":
            path.write_bytes(chance.randbytes(chance.choice([0, 3, 3, 100_000])))
            path.chmod(chance.choice([0o644, 0o755, 0o444]))
        case "folder":
            path.mkdir()
        case "link":
            path.symlink_to(chance.choice(NAMES))


@on("local")
def test_the_shells_copy_follows_any_edits_also_where_this_machines_note_is_behind(route):
    project, chance = project_of(route), random.Random(23)
    with jobtui.connect("local", say=lambda _: None) as local:
        with local.shell(route.spec(files={"upload": "project"})) as shell:
            route.submitted.append(shell.id)
            copy, notes = Path(shell.exec("pwd").stdout.strip()), []
            for _ in range(25):
                notes.append(shells.recall(shell.id))
                shells.remember(chance.choice(notes) if chance.random() < 0.3 else notes[-1])
                for _ in range(6):
                    edit_at_random(project, chance)
                done = shell.exec("true")
                assert (done.returncode, done.stderr) == (0, "")
                assert tree(copy) == tree(project)
        local.run(shell.id).wait()
    assert route.outputs(shell.id) == {}


@on("local")
def test_a_spec_that_gains_a_secret_is_not_sent(route):
    project = project_of(route, **{"job.yaml": "command: 'true'\n"})
    start_shell(route)
    for ending in ("}\n", "\n"):  # the second is no valid YAML
        (project / "job.yaml").write_text(f"command: 'true'\nenv: {{HF_TOKEN: made-up{ending}")
        done = route.run("exec", "--", "ls")
        assert done.stdout == "main.py\nvalue.py\n" and "job.yaml holds a secret" in done.stderr
    (project / "job.yaml").write_text("command: 'true'\nenv: {TARGET_KEY: label}\n")
    assert "label" in route.run("exec", "--", "cat job.yaml").stdout


@on("local")
@pytest.mark.parametrize("has_own_cache", [False, True])
def test_an_edit_shows_through_links(route, has_own_cache):
    project = project_of(route)
    (project / "real").mkdir()
    (project / "real/inner.py").write_text("NUMBER = 0\n")
    for link, target in {"alias.py": "between", "between": "real/inner.py", "linked": "real"}.items():
        (project / link).symlink_to(target)
    cache = str(route.folder / "cache") if has_own_cache else ""
    start_shell(route, env={"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""})
    in_one_second = "touch -d 2020-01-01 real/inner.py"
    program = "import alias, linked.inner; print(alias.NUMBER, linked.inner.NUMBER)"
    for number in range(2):
        (project / "real/inner.py").write_text(f"NUMBER = {number}\n")
        assert route.run("exec", "--", f"{in_one_second}; python3 -c '{program}'").stdout == f"{number} {number}\n"


@on("local", "slurm-openssh", "htcondor-paramiko")
def test_what_a_command_leaves_running_ends_with_it(route):
    project_of(route)
    start_shell(route)
    left = route.run("exec", "--", "nohup sleep 600 >/dev/null 2>&1 & echo $!").stdout.strip()
    assert route.run("exec", "--", f"grep -sc sleep /proc/{left}/cmdline", status=None).stdout in ("", "0\n")
