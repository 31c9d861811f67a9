"""Comparing runs, rerunning after the code has changed, and cleaning up."""

import json
import os
import pty
import shutil
import subprocess

import pytest

from tests.cluster.access import eventually
from tests.routes import NEVER, on, until_file
from tests.services.projects import commit, contents, git, write

SANDBOX = {"htcondor": {"shared_filesystem": False}}


def rerun(route, *arguments, status=0):
    done = route.run("rerun", *arguments, "--wait", status=status)
    route.submitted.append(done.stdout.strip())
    return route.submitted[-1], done.stderr


def changes(diff):
    return {
        file["path"]: (file["kind"], file["remark"] or file["patch"].partition("@@\n")[2]) for file in diff["files"]
    }


@on("local")
def test_diff_of_uploads_shows_code_and_spec(route):
    project = route.folder / "project"
    head = commit(project, {"train.py": "lr = 1\n", "old.py": "old\n", "run.sh": "", ".env": "A=1\n", "blob": "\0a"})
    spec = route.spec(command="echo spoilt >train.py", files={"upload": "project"})
    first = route.json("submit", spec, "--wait")["id"]
    assert route.run("diff", first).stdout.endswith("The code is the same.\nThe spec is the same.\n")

    write(project, {"train.py": "lr = 2\n", "new.py": "new", ".env": "A=2\n", "blob": "\0b"})
    (project / "old.py").unlink()
    (project / "run.sh").chmod(0o755)
    spec.write_text(spec.read_text() + "resources: {cpus: 2}\n")
    second = route.json("submit", spec, "--wait")["id"]
    for diff in route.json("diff", first), route.json("diff", first, "last"):
        assert changes(diff) == {
            ".env": ("changed", "it may hold a secret"),
            "blob": ("changed", "binary"),
            "new.py": ("added", "+new\n\\ No newline at end of file\n"),
            "old.py": ("removed", "-old\n"),
            "run.sh": ("changed", "mode 644 to 755"),
            "train.py": ("changed", "-lr = 1\n+lr = 2\n"),
        }
        assert "+  cpus: 2\n" in diff["spec"]
        assert [(diff[side]["commit"], diff[side]["uncommitted"]) for side in ("from", "to")] == [(head, 0), (head, 6)]

    shutil.rmtree(project)
    assert "is not on this machine" in route.json("diff", second)["notes"][0]


@on("local")
def test_a_run_in_a_repository_itself_records_it_and_cannot_have_its_old_code_back(route):
    project = route.folder / "project"
    head = commit(project, {"run.sh": "echo one\n"})
    write(project, {"run.sh": "echo two\n", "extra.py": "extra\n"})
    first = route.submit("--wait", command="sh run.sh | tee result", workdir=str(project))
    assert "warning" not in rerun(route, first)[1]

    (project / "result").unlink()
    write(project, {"run.sh": "echo three\n"})
    diff = route.json("diff", first)
    assert (diff["from"]["commit"], diff["from"]["branch"], diff["from"]["uncommitted"]) == (head, "main", 2)
    assert changes(diff) == {"run.sh": ("changed", "-echo two\n+echo three\n")}
    assert "only a run with files.upload" in route.run("rerun", first, "--code", "same", status=2).stderr
    second, said = rerun(route, first)
    assert "run.sh. This runs the current code" in said
    assert changes(route.json("diff", first, second)) == changes(diff)


@pytest.mark.parametrize(("route", "site"), [("slurm-paramiko", {}), ("htcondor-openssh", SANDBOX)], indirect=["route"])
def test_a_rerun_runs_the_same_code_or_the_current_and_keeps_checkpoints(route, site):
    route.configure(**site)
    saves = 'mkdir -p saved; echo "$1" >>saved/$2; cat saved/$2 "$JOBTUI_OUTPUTS/first/seed"; ls *.py; exit $3\n'
    write(route.folder, {"project/save.sh": saves, "project/run.sh": "sh save.sh old $1 $1\n", "project/gone.py": ""})
    steps = [
        {"name": "first", "command": "echo seed >seed", "files": {"outputs": "seed"}},
        {"name": "train", "after": "first", "command": "sh run.sh {n}", "sweep": {"n": "0..1"}},
    ]
    steps[1] |= {"checkpoint": {"signal": "USR1"}, "resources": {"time": "10m"}}
    first = route.submit("--wait", status=1, steps=steps, files={"upload": "project"})
    (route.folder / "project/gone.py").rename(route.folder / "project/new.py")
    write(route.folder, {"project/run.sh": "sh save.sh new $1 0\n"})

    same, said = rerun(route, first, "--failed", status=1)
    assert f"the code has changed since {first}: gone.py, new.py, run.sh. This runs the same code" in said
    assert route.log(same).split() == ["old", "old", "seed", "gone.py"]
    current, said = rerun(route, same, "--failed", "--code", "current")
    assert "warning" not in said
    assert route.log(current).split() == ["old", "old", "new", "seed", "new.py"]
    assert "old" in (route.folder / "runs" / route.scheduler / first / "code/project/run.sh").read_text()
    assert route.json("diff", current)["files"] == []


@on("local")
def test_a_person_is_asked_which_code_to_run(route):
    write(route.folder, {"project/run.sh": "echo old\n"})
    first = route.submit("--wait", command="sh run.sh", files={"upload": "project"})
    assert "warning" not in rerun(route, first)[1]
    write(route.folder, {"project/run.sh": "echo new\n"})
    ours, theirs = pty.openpty()
    os.write(ours, b"current\n")
    argv = route.argv("rerun", first, "--wait")
    done = subprocess.run(argv, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, text=True, check=True)
    assert b"Run the same code, or the current?" in os.read(ours, 2**16)
    os.close(ours)
    os.close(theirs)
    assert route.log(done.stdout.strip()) == "new\n"


@on("local")
def test_the_queue_lists_a_rerun_under_its_first_run(route):
    command = f"[ {{n}} = 0 ] || [ -e mended ] || exit 1; {until_file('never')}"
    first = route.submit(name="first", command=command, sweep={"n": [1, 0]})
    eventually(lambda: route.states(first)[0] == "failed")
    other = route.submit(name="other", command="true", schedule=NEVER)
    (route.folder / "mended").touch()
    route.submitted.append(again := route.json("rerun", first, "--failed")["id"])
    listed = [(job["run"], job["first_run"]) for job in route.json("queue")]
    assert [each for each in listed if each[0] != other] == [(first, None), (again, first)]
    assert listed.index((again, first)) == listed.index((first, None)) + 1
    assert f"↳ first, rerun of {first}" in route.run("queue").stdout


@on("slurm-openssh")
def test_clean_deletes_the_files_of_ended_runs_and_leaves_their_lines_in_history(route):
    runs = route.folder / "runs" / route.scheduler
    write(route.folder, {"project/data": "x" * 2**20, "precious/file": "stays"})
    command = f"ln -s {route.folder}/precious link; mkdir -p shut/in; chmod a-w shut; cp data out"
    ended = route.submit("--wait", command=command, files={"upload": "project", "outputs": "out"})
    waiting = route.submit(command="true", files={"upload": "project"}, schedule=NEVER)
    space = route.json("clean")
    assert [(run["id"], run["size"] // 2**20) for run in space["runs"]] == [(ended, 1), (waiting, 0)]
    assert (space["uploads"] // 2**20, space["cleaned"]) == (2, [])

    assert "has not ended" in route.run("clean", ended, waiting, "--yes", status=2).stderr
    assert "nothing was done" in route.run("clean", ended, status=2).stderr
    assert route.json("clean", "--before", "1d", "--yes")["cleaned"] == []
    assert (runs / ended / "jobtui-outputs/out").exists()

    assert route.json("clean", "--all", "--yes")["cleaned"] == [ended]
    assert sum(path.stat().st_size for path in (runs / ended).rglob("*") if path.is_file()) < 20_000
    assert contents(route.folder / "precious") == {"file": "stays"}
    assert (runs / waiting / "code/project/data").stat().st_size == 2**20
    assert [run["state"] for run in route.json("history", "--name", ended)] == ["completed"]
    for command in ("fetch", "rerun"):
        assert "was cleaned" in route.run(command, ended, status=2).stderr


@on("local")
def test_a_working_copy_stays_for_as_long_as_a_rerun_has_it(route):
    git(route.folder, "init", "--quiet", "project")
    write(route.folder, {"project/run.sh": "echo ran\n"})
    first = route.submit("--wait", command="sh run.sh", files={"upload": "project"})
    second, _ = rerun(route, first)
    route.run("clean", first, "--yes")
    third, _ = rerun(route, second)
    assert route.log(third) == "ran\n"
    route.run("clean", second, third, "--yes")
    assert not list(route.folder.glob("runs/local/*/project"))


@on("local")
def test_a_run_whose_record_names_no_folder_can_be_given_the_current_code(route):
    project = route.folder / "project"
    write(project, {"train.sh": "exit 1\n"})
    first = route.json("submit", route.spec(command="sh train.sh", files={"upload": "project"}), "--wait", status=1)
    with open(f"{first['folder']}/run.json", "r+") as file:  # as the first release wrote it
        old = {key: value for key, value in json.load(file).items() if key not in ("origin", "origin_host", "code")}
        file.truncate(file.seek(0))
        json.dump(old, file)
    write(project, {"train.sh": "exit 0\n"})
    assert "--set files.upload=" in route.run("rerun", "last", "--failed", "--code", "current", status=2).stderr
    rerun(route, "last", "--failed", "--set", f"files.upload={project}")


@on("local")
def test_each_sweep_that_is_fetched_into_one_folder_has_its_table(route):
    out = route.folder / "results"
    for lr in 1, 2:
        id = route.json("submit", route.spec(command="true", sweep={"lr": [lr]}), "--wait")["id"]
        route.run("fetch", id, "--out", out)
    assert [(out / name).read_text().split()[1][:4] for name in ("tasks.csv", f"{id}.tasks.csv")] == ["0,1,", "0,2,"]


@on("local")
def test_a_link_that_a_job_made_leads_into_the_reruns_own_copy(route):
    links = 'mkdir saved; echo old >saved/state; ln -s "$PWD/saved" "the latest"; ln -s "$PWD-not" other; exit 1\n'
    write(route.folder, {"project/run.sh": links})
    first = route.submit("--wait", status=1, command="sh run.sh", files={"upload": "project"})
    write(route.folder, {"project/run.sh": 'echo new >>"the latest/state"; cat saved/state; readlink other\n'})
    second, _ = rerun(route, first, "--failed", "--code", "current")
    earlier = route.folder / "runs/local" / first / "tasks/job/0/project"
    assert route.log(second) == f"old\nnew\n{earlier}-not\n"
    assert (route.run_folder(first) / "jobtui-outputs/saved/state").read_text() == "old\n"


@on("local")
def test_diff_names_a_later_try_of_some_tasks_that_had_other_code(route):
    write(route.folder, {"project/run.sh": "exit $1\n"})
    id = route.submit("--wait", status=1, command="sh run.sh {n}", sweep={"n": "0..1"}, files={"upload": "project"})
    rerun(route, id, "--failed", status=1)
    assert route.json("diff", id)["notes"] == []
    write(route.folder, {"project/run.sh": "exit 0\n"})
    later, _ = rerun(route, id, "--failed", "--code", "current")
    found = route.json("diff", id)
    assert (found["from"]["id"], list(changes(found))) == (id, ["run.sh"])
    assert found["notes"] == [f"1 task of {id} last ran with other code; see `jobtui diff {later}`"]
    assert route.json("diff", later)["files"] == []


@on("local")
def test_diff_tells_of_an_input_that_a_wholly_rerun_run_lacks(route):
    write(route.folder, {"table": "1"})
    id = route.submit("--wait", status=1, command="false")
    later, _ = rerun(route, id, "--failed", status=1)
    other = route.submit("--wait", command="true", files={"inputs": str(route.folder / "table")})
    found = route.json("diff", id, other)
    assert (found["from"]["id"], [(each["what"], each["kind"]) for each in found["others"]]) == (
        later,
        [("input", "added")],
    )


@on("local")
def test_diff_names_cleaned_software_and_images_by_what_the_spec_said(route):
    ids = [route.submit("--wait", command="true") for _ in range(2)]
    for id, digit in zip(ids, "ab", strict=True):
        folder = route.run_folder(id)
        record = json.loads((folder / "run.json").read_text())
        record["spec"] |= {"software": "uv.lock", "container": "docker://a"}
        write(folder, {"run.json": json.dumps(record), "prepared/image-00000000.digest": digit})
        for kind in ("software", "image"):
            (folder / f"prepared/{kind}-00000000").symlink_to(route.folder / f"runs/prepared/{kind}-{digit * 16}")
    assert "changed software uv.lock\nchanged image docker://a\n" in route.run("diff", *ids).stdout
