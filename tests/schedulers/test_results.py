"""Results and extending a sweep, on the real schedulers."""

import csv
import io
import json

import pytest

import jobtui
from jobtui.cli.common import print_table
from jobtui.services.verbs import extend
from tests.cluster.access import eventually
from tests.routes import CLUSTERS, NEVER, on, until_file

TRAIN = """\
echo "$(date) starting on $(uname -n) pid=$$"
echo "epoch 1 loss=9"
printf '\\r 2/2 [00:01<00:00, 9.5it/s, acc=0.{seed}]' >&2
echo "the gap is {seed}.5"
mkdir -p out/{index} && printf 'epoch;val_loss\\n1;9\\n2;%s' {lr} >out/{index}/log.csv
echo "epoch 2 loss={lr}"
echo {lr} {seed} >>ran"""
METRICS = {"goal": "min val_loss", "patterns": {"gap": r"gap is (\S+)"}, "files": ["out/{index}/*.csv"]}


def wanted(index, lr, seed):
    loss = None if lr == "nan" else float(lr)
    metrics = {"val_loss": loss, "loss": loss, "acc": seed / 10, "gap": seed + 0.5, "epoch": 2}
    return {"index": index, "params": {"lr": lr, "seed": str(seed)}, "state": "completed", "metrics": metrics}


@pytest.mark.parametrize(
    ("route", "pack"), [("slurm-paramiko", {"workers": 2}), ("htcondor-openssh", {})], indirect=["route"]
)
def test_a_sweep_is_compared_and_extended(route, pack):
    sweep = {"lr": ["0.5", "nan"], "seed": [1]}
    files = {"outputs": ["out/{index}"]}
    id = route.submit("--wait", name="fit", command=TRAIN, sweep=sweep, metrics=METRICS, files=files, **pack)
    first = [wanted(0, "0.5", 1), wanted(1, "nan", 1)]
    assert route.json("results", id) == first

    added = route.json("extend", "fit", "--set", "sweep.lr=[5e-1, 0.25]", "--set", "sweep.seed=1..2", "--wait")
    assert added == {"id": id, "tasks": 3, "indices": [2, 3, 4]}
    everything = [*first, wanted(2, "5e-1", 2), wanted(3, "0.25", 1), wanted(4, "0.25", 2)]
    assert route.json("results", "last") == everything
    assert [task["params"] for task in route.tasks("fit")] == [row["params"] for row in everything]
    assert len((route.folder / "ran").read_text().splitlines()) == 5
    assert "loss=0.25" in route.log(id, "--task", "4")
    route.run("fetch", id, "--out", "here")
    assert (route.folder / "here/outputs/4/out/4/log.csv").read_text().endswith("0.25")
    assert "4,0.25,2," in (route.folder / "here/tasks.csv").read_text()


@on("local")
def test_the_table_and_the_csv(route):
    id = route.submit("--wait", command="echo loss={x}; echo x={x}", sweep={"x": ["0.5", "0.25", "nan", "=1+1"]})
    table = [line.split() for line in route.run("results", id, "--sort", "goal").stdout.splitlines()]
    assert table == [
        ["TASK", "STATE", "X", "LOSS"],
        ["1", "completed", "0.25", "0.25", "best"],
        ["0", "completed", "0.5", "0.5"],
        ["2", "completed", "nan", "NaN", "NaN"],
        ["3", "completed", "=1+1", "-"],
    ]
    rows = list(csv.reader(io.StringIO(route.run("results", id, "--csv").stdout)))
    assert rows[:2] == [["index", "state", "x", "loss", "metric.x"], ["0", "completed", "0.5", "0.5", "0.5"]]
    assert (rows[3][3], rows[4][2]) == ("nan", "'=1+1")
    assert "there is no metric acc" in route.run("results", id, "--sort", "acc", status=2).stderr
    assert "at least one value" in route.run("extend", id, "--set", "sweep.x=[]", status=2).stderr


def test_headings_that_differ_only_in_case_keep_it(capsys):
    print_table(["task", "loss", "Loss"], [])
    assert capsys.readouterr().out.split() == ["TASK", "loss", "Loss"]


@on("local")
def test_a_program_extends_a_sweep_and_reads_its_results(route):
    with jobtui.connect("local") as connection:
        run = connection.submit({"command": "echo loss={a}{b}", "sweep": {"a": [1], "b": [1, 2]}})
        assert run.extend({"sweep.b": [2, 3]}) == [2]
        assert run.extend({"sweep.a": 2}) == [3, 4, 5]
        run.wait()
        assert [result.metrics["loss"] for result in run.results()] == [11, 12, 13, 21, 22, 23]
        for changes, cause in [
            ({"sweep.b": "3.0"}, "has all of those points already"),
            ({"sweep.c": 1}, "no parameter c"),
            ({"sweep.a": "1..1000000"}, "the limit is"),
            ({"sweep.a": 3, "command": "true"}, "command must stay"),
            ({}, "say which points"),
        ]:
            with pytest.raises(jobtui.InputError, match=cause):
                run.extend(changes)
        assert len(connection.run(run.id).tasks()) == 6


@on("local")
def test_more_draws_of_a_random_axis_and_two_extensions_at_once(route):
    id = route.submit(command="true", sweep={"x": {"random": "uniform(0, 1)", "count": 2}}, schedule=NEVER)
    one, other = (extend.prepare(route.open(), id, extend.Request({"sweep.x.count": count})) for count in ("5", "4"))
    extend.send(one)
    with pytest.raises(jobtui.InputError, match="extended meanwhile"):
        extend.send(other)
    tasks = route.tasks(id)
    assert [task["index"] for task in tasks] == [0, 1, 2, 3, 4] and len({task["params"]["x"] for task in tasks}) == 5
    assert [task["index"] for task in route.tasks(one.submission.run.id)] == [2, 3, 4]


@on(*CLUSTERS)
def test_cancelling_a_sweep_cancels_its_waiting_extension(route):
    id = route.submit(command=until_file("never"), sweep={"n": "1..2"}, schedule=NEVER, throttle=1)
    route.run("extend", id, "--set", "sweep.n=1..6")
    ids = [task["id"] for task in route.tasks(id)]
    assert len(ids) == 6 and (route.scheduler != "slurm" or [id.partition("_")[2] for id in ids] == [*"010123"])
    route.run("cancel", "--yes", id)
    route.wait_for(id, ["cancelled"] * 6)


@on(*CLUSTERS)
def test_another_tools_job_has_results_while_it_runs(route):
    (route.folder / "job.sh").write_text(f"#!/bin/sh\necho 'val_loss: 0.125'\n{until_file('go')}\n")
    (route.folder / "job.sub").write_text(
        "executable = /bin/sh\narguments = job.sh\noutput = o.$(Process)\nshould_transfer_files = YES\n"
        "transfer_input_files = job.sh\nqueue\n"
    )
    submit = "sbatch --parsable job.sh" if route.scheduler == "slurm" else "condor_submit -terse job.sub"
    route.submitted.append(id := route.shell(submit).split(".")[0].strip())
    eventually(lambda: json.loads(route.run("results", id, "--json").stdout)[0]["metrics"] == {"val_loss": 0.125})
