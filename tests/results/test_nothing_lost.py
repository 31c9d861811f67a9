"""What a task wrote is kept whole, or the task has failed; and `clean` takes nothing that is still needed."""

import os
import signal

import pytest

import jobtui
from tests.cluster.access import eventually
from tests.routes import NEVER, SCHEDULERS, everywhere, on, until_file
from tests.services.projects import write


@pytest.fixture
def small_disk(route, cluster):
    folder = route.folder / "small"
    cluster.root(f"mkdir {folder} && mount -t tmpfs -o size=2m,mode=1777 none {folder}")
    yield folder
    cluster.root(f"umount -l {folder}")


@on("slurm", "htcondor")
@pytest.mark.parametrize("packing", [{}, {"workers": 1}], ids=["alone", "packed"])
def test_an_output_that_does_not_fit_fails_the_task_and_cleanup_spares_it(route, small_disk, packing):
    route.configure(runs=str(small_disk))
    fields = {"files": {"outputs": "big.{n}"}, "cleanup": "rm big.{n}", "sweep": {"n": [1]}} | packing
    id = route.submit("--wait", status=1, command="head -c 3000000 /dev/zero >big.{n}", **fields)
    assert [(task["state"], task["exit_code"]) for task in route.tasks(id)] == [("failed", 0)]
    assert "could not be kept whole" in route.json("why", id)["headline"]
    assert (route.outputs(id), (route.folder / "big.1").stat().st_size) == ({}, 3_000_000)


@on("local")
def test_outputs_with_one_last_name_are_all_kept(route):
    write(route.folder, {"x/train/m.csv": "1", "x/test/m.csv": "2", "x/alone": "3", "x/both": "4", "both": "5"})
    named = [f"{route.folder}/x/{path}" for path in ("train/m.csv", "test/m.csv", "alone", "al*", "both")]
    id = route.submit("--wait", command="true", files={"outputs": [*named, "both"]})
    whole = str(route.folder / "x").lstrip("/")
    assert route.outputs(id) == {
        f"{whole}/train/m.csv": "1", f"{whole}/test/m.csv": "2", "alone": "3", f"{whole}/both": "4", "both": "5"
    }  # fmt: skip


@on("local")
def test_a_link_that_leads_nowhere_loses_nothing_and_a_crash_keeps_no_earlier_runs_file(route):
    id = route.submit("--wait", command="mkdir out; echo 1 >out/a; ln -s gone out/latest", files={"outputs": "out"})
    assert route.outputs(id) == {"out/a": "1\n"}
    always = [{"path": path, "when": "always"} for path in ("out", "log")]
    id = route.submit("--wait", status=1, command="echo 2 >log; false", files={"outputs": always})
    assert route.outputs(id) == {"log": "2\n"}


@on("local")
def test_the_files_of_a_task_that_was_killed_outright_are_fetched_and_a_rerun_goes_on(route):
    write(route.folder, {"code/conf": "x"})
    command = f"""[ ! -e sub/saved ] || exit 0
        mkdir sub; echo 1 >sub/saved; echo loss=1 >m; echo $$ >{route.folder}/pid; sleep 600"""
    id = route.submit(command=command, files={"upload": "code"}, metrics={"files": "m"})
    os.killpg(
        int(eventually(lambda: (route.folder / "pid").exists() and (route.folder / "pid").read_text())), signal.SIGKILL
    )
    route.wait_for(id, ["failed"])
    assert route.outputs(id) == {"sub/saved": "1\n", "m": "loss=1\n"}
    assert route.json("results", id)[0]["metrics"] == {"loss": 1}
    route.run("rerun", id, "--failed", "--wait")


@on("local")
def test_fetch_asks_before_a_huge_download(route, monkeypatch):
    write(route.folder, {"code/conf": "x"})
    id = route.submit("--wait", command="truncate -s 5G huge", files={"upload": "code"})
    said = route.run("fetch", id, "--out", "here", status=2).stderr
    assert ("This downloads 5G" in said, "--yes" in said, (route.folder / "here").exists()) == (True, True, False)

    monkeypatch.setattr("jobtui.services.results.fetch.HUGE", 1000)
    with jobtui.connect("local") as connection:
        run = connection.submit({"command": "seq 1000 >numbers", "files": {"upload": route.folder / "code"}})
        run.wait()
        with pytest.raises(jobtui.InputError, match="This downloads"):
            run.fetch()
        assert "outputs/numbers" in run.fetch(yes=True).written


@on(*SCHEDULERS)
def test_the_final_metrics_outlive_clean(route):
    command = "seq -f 'loss=%g' 500 -1 {n}; echo '{\"acc\": 0.{n}, \"gap\": NaN}' >{n}.json; [ {n} != 1 ]"
    id = route.submit("--wait", status=1, command=command, sweep={"n": "1..2"}, metrics={"files": "{n}.json"})
    before = route.run("results", id)
    assert route.json("results", id)[1]["metrics"] == {"loss": 2, "acc": 0.2, "gap": None}
    route.run("clean", id, "--yes")
    (route.folder / "2.json").write_text('{"acc": 1}')
    after = route.run("results", id)
    assert (after.stdout, after.stderr) == (before.stdout, before.stderr)
    assert not (route.run_folder(id) / "logs").exists()


@on("local")
@pytest.mark.parametrize("names_it_in", ["inputs", "sweep"])
def test_clean_spares_what_another_run_needs_and_says_what_was_never_fetched(route, names_it_in):
    first = route.submit("--wait", command="echo 1 >model", files={"outputs": "model"})
    other = route.submit("--wait", command="true")
    path = str(route.run_folder(first) / "jobtui-outputs/model")
    write(route.folder, {"code/conf": "", "table.csv": f"model\n{path}\n"})
    fields = {
        "inputs": {
            "files": {"upload": "code", "inputs": [path]},
            "command": f"{until_file(route.folder / 'go')}; cat model",
        },
        "sweep": {"sweep": {"rows": {"table": "table.csv"}}, "command": f"{until_file('go')}; cat {{model}}"},
    }
    second = route.submit(**fields[names_it_in])
    route.submit(command="true", schedule=NEVER)
    refused = route.run("clean", first, "--yes", status=2).stderr
    assert f"{second} is under way and uses files of {first}" in refused
    assert route.json("clean", "--all", "--yes")["cleaned"] == [other]

    (route.folder / "go").touch()
    route.run("wait", second)
    assert f"{first} was never fetched" in route.run("clean", first, status=2).stderr
    route.outputs(first)
    assert "fetch" not in route.run("clean", first, status=2).stderr


@everywhere
def test_an_uploaded_file_is_no_output_and_a_slip_in_a_name_loses_nothing(route, site):
    route.configure(**site)
    write(route.folder, {"code/model.pt": "old\n", "code/out/old": "old\n"})
    commands = ["echo new | tee model.pt out/new >scratch", "echo new >model.pth; ln -s model.pth best"]
    files = {"upload": "code", "outputs": ["model.pt", "out"]}
    id = route.submit("--wait", command="eval {run}", sweep={"run": commands}, files=files)
    assert route.outputs(id) == dict.fromkeys(["0/model.pt", "0/out/new", "1/model.pth", "1/best"], "new\n")


@on("local")
def test_a_reruns_files_replace_only_those_of_the_tasks_that_had_failed(route):
    write(route.folder, {"code/conf": "x"})
    command = "echo $JOBTUI_JOB >>model; [ $(wc -l <model) -gt {n} ]"
    first = route.submit("--wait", status=1, command=command, sweep={"n": "0..1"}, files={"upload": "code"})
    route.run("fetch", first, "--out", "results")
    second = route.json("rerun", first, "--failed", "--wait")["id"]
    route.run("fetch", second, "--out", "results")
    assert (route.folder / "results/outputs/1/model").read_text().split() == [first, second]
    third = route.json("rerun", second, "--wait", status=1)["id"]
    assert "exists and differs" in route.run("fetch", third, "--out", "results", status=2).stderr
