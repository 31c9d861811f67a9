"""What one step, or one shell, has does not leak into another's."""

from tests.routes import SCHEDULERS, on


@on(*SCHEDULERS)
def test_each_step_runs_the_files_that_it_uploaded(route):
    for name in "ab":
        (route.folder / name).mkdir()
        (route.folder / name / "run.sh").write_text(f"echo from {name}\n")
    steps = [{"name": name, "command": "sh run.sh", "files": {"upload": name}} for name in "ab"]
    id = route.submit("--wait", steps=steps, workdir="")
    assert [route.log(id, "--step", name) for name in "ab"] == ["from a\n", "from b\n"]


@on(*SCHEDULERS)
def test_a_step_does_without_what_it_would_inherit(route):
    steps = [{"name": "plain", "command": 'echo "${WHERE:-bare}"', "without": ["setup", "container"]}]
    id = route.submit("--wait", steps=steps, setup="WHERE=set-up", container={"image": "/no/such/image"})
    assert route.log(id) == "bare\n"


@on("local")
def test_a_local_job_is_seen_and_cancelled_from_a_shell_with_another_tmpdir(route, monkeypatch, tmp_path):
    id = route.submit(command="sleep 600")
    route.wait_for(id, ["running"])
    (tmp_path / "other").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "other"))
    assert route.states(id) == ["running"]
    route.run("cancel", "--yes", id)
    route.wait_for(id, ["cancelled"])
