"""Uploads, inputs, outputs and fetch."""

import functools
import json
import os
import pty
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from jobtui.services.results.fetch import fetch_run
from jobtui.services.status.finding import find_alone
from tests.cluster.access import eventually
from tests.routes import on, until_file
from tests.services.projects import contents, write


@pytest.fixture
def website(tmp_path):
    write(tmp_path / "site", {"web.txt": "web\n"})
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("route", "site"),
    [
        ("local", {}),
        ("slurm-paramiko", {}),
        ("htcondor-openssh", {}),
        ("htcondor-paramiko", {"htcondor": {"shared_filesystem": False}}),
    ],
    indirect=["route"],
)
def test_a_project_goes_up_and_its_results_come_back(route, site, website):
    route.configure(**site)
    script = "mkdir -p out; cat in$1.txt web.txt lib/part >out/$1.txt; ls >debug$1; echo always >note$1; exit $1"
    write(route.folder, {"project/run.sh": script, "project/lib/part": "part\n", "project/big.ckpt": ""})
    write(route.folder, {"in0.txt": "zero\n", "in1.txt": "one\n"})
    files = {
        "upload": "project",
        "exclude": ["*.ckpt"],
        "inputs": [f"{route.folder}/in{{n}}.txt", f"{website}/web.txt"],
        "outputs": ["out/{n}.*", {"path": "debug{n}", "when": "failure"}, {"path": "note{n}", "when": "always"}],
    }
    command = f"{until_file(route.folder / 'go')}; sh run.sh {{n}}"
    id = route.submit(command=command, sweep={"n": "0..1"}, files=files, labels={"project": "meta"})
    write(route.folder, {"project/lib/part": "changed after submitting\n", "go": ""})
    route.wait_for(id, ["completed", "failed"])

    route.run("fetch", id, "--out", "back")
    outputs = contents(route.folder / "back/outputs")
    assert json.loads(outputs.pop("labels.json")) == {"project": "meta"}
    listed = outputs.pop("1/debug1").split()
    assert "run.sh" in listed
    assert "big.ckpt" not in listed
    assert outputs == {"0/out/0.txt": "zero\nweb\npart\n", "0/note0": "always\n", "1/note1": "always\n"}
    assert len(contents(route.folder / "back/logs")) == 4


@on("local")
def test_an_upload_shows_its_progress_on_a_terminal(route):
    write(route.folder, {"data": "x" * 10**6})
    ours, theirs = pty.openpty()
    argv = route.argv("submit", route.spec(command="true", files={"upload": "data"}))
    subprocess.run(argv, stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=True)
    assert b"1.0/1.0 MB" in os.read(ours, 2**16)
    os.close(ours)
    os.close(theirs)


@on("htcondor")
def test_steps_pass_on_their_outputs_without_a_shared_file_system(route):
    route.configure(htcondor={"shared_filesystem": False})
    steps = [
        {"name": "fan", "command": "echo {n} >part", "sweep": {"n": "1..2"}, "files": {"outputs": "part"}},
        {
            "name": "merge",
            "after": "fan",
            "command": 'cat "$JOBTUI_OUTPUTS"/fan/*/part >all',
            "files": {"outputs": "all"},
        },
    ]
    route.run("fetch", route.submit("--wait", steps=steps), "--out", "back")
    assert contents(route.folder / "back/outputs") == {"fan/0/part": "1\n", "fan/1/part": "2\n", "merge/all": "1\n2\n"}
    assert not (route.folder / "part").exists()


@on("local")
def test_fetch_overwrites_nothing_unasked_and_stays_in_its_folder(route):
    id = route.submit("--wait", command="echo new >a; echo new >b", files={"outputs": ["a", "b"]})
    back, outside = route.folder / "back", route.folder / "outside"
    write(route.folder, {"back/outputs/b": "mine", "outside/a": "precious"})
    assert "--force" in route.run("fetch", id, "--out", back, status=2).stderr
    assert contents(back) == {"outputs/b": "mine"}

    (back / "outputs/a").symlink_to(outside / "a")
    route.run("fetch", id, "--out", back, "--force")
    route.run("fetch", id, "--out", back)
    assert contents(back / "outputs") == {"a": "new\n", "b": "new\n"}

    (route.folder / "linked").mkdir()
    (route.folder / "linked/outputs").symlink_to(outside)
    assert "leads out of" in route.run("fetch", id, "--out", "linked", "--force", status=2).stderr
    assert contents(outside) == {"a": "precious"}


@on("local")
def test_fetch_brings_files_of_any_size_and_name(route):
    sizes = {"empty": 0, "edge": 512, "line\nbreak \udcff": 5, "large": 9 * 2**20 + 1}
    made = {name: os.urandom(size) for name, size in sizes.items()}
    (route.folder / "out").mkdir()
    for name, data in made.items():
        (route.folder / "out" / name).write_bytes(data)
    (route.folder / "out/edge").chmod(0o755)
    route.run("fetch", route.submit("--wait", command="true", files={"outputs": "out"}), "--out", "back", "--json")
    back = route.folder / "back/outputs/out"
    assert {path.name: path.read_bytes() for path in back.iterdir()} == made
    assert [path.name for path in back.iterdir() if os.access(path, os.X_OK)] == ["edge"]


@on("local", "slurm-paramiko", "htcondor-openssh")
def test_fetch_brings_only_what_changed_and_that_is_not_uploaded_again(route):
    write(route.folder, {"project/run.sh": "mkdir -p out$1; for n in $(seq 120); do echo $n >out$1/$n; done"})
    files = {"upload": "project", "outputs": "out{shift}"}
    id = route.submit("--wait", command="sh run.sh {shift}", sweep={"shift": ["-1", "=2"]}, files=files)
    back, cluster = route.folder / "project/results", route.open()
    kept = route.folder / "runs" / route.scheduler / id / "jobtui-outputs/0/out-1"
    group = find_alone(cluster, id).group

    def fetch(force=False):
        sizes = [0]
        brought = fetch_run(cluster, group, back, force, lambda done, total: sizes.append(total))
        return brought.written, sizes[-1]

    assert len(fetch()[0]) == 240 + 4 + 1
    jobs = [task["id"] for task in route.tasks(id)]
    assert (back / "tasks.csv").read_text() == f"index,shift,job\n0,-1,{jobs[0]}\n1,'=2,{jobs[1]}\n"
    eventually(lambda: fetch() == ([], 1536))  # once they have come to rest, only the run's notes travel

    write(kept, {"1": "changed there\n"})
    write(back, {"outputs/0/out-1/2": "my edit\n", "notes.txt": "mine\n"})
    (back / "outputs/0/out-1/3").unlink()
    assert fetch() == (["outputs/0/out-1/1", "outputs/0/out-1/3"], 1536 + 2 * 1024)
    assert (back / "outputs/0/out-1/2").read_text() == "my edit\n"
    assert fetch(force=True)[0] == ["outputs/0/out-1/2"]
    uploads = route.prepare(cluster, command="true", files=files).upload.snapshot.copies.files
    assert sorted(uploads) == ["project/results", "project/results/notes.txt", "project/run.sh"]
    cluster.close()
