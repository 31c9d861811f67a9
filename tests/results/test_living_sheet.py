"""A run's table or pattern of files is read again, and its corrected and new rows run."""

import random

import pytest

import jobtui
from tests.cluster.access import eventually
from tests.routes import NEVER, SANDBOX, SCHEDULERS, everywhere, on
from tests.services.projects import contents, write

SHEET = {"sheet": {"table": "samples.csv"}}


def sheet(route, *rows, header="sample,fastq"):
    write(route.folder, {"samples.csv": "\n".join([header, *rows]) + "\n"})


def rows_of(route, id):
    return [(task["key"], task["params"]["fastq"], task["state"], task["try_number"]) for task in route.tasks(id)]


@on("local")
def test_corrected_new_and_gone_rows_in_any_order(route):
    sheet(route, "S1,a", "S2,typo", "S3,c", "S4,d")
    id = route.submit("--wait", status=1, command="[ {fastq} != typo ]; echo {sample} {fastq}", sweep=SHEET)
    assert "This is task S2" in route.run("why", id).stdout
    assert "has no new or corrected row" in route.run("extend", id, status=2).stderr
    sheet(route, "e,S5,x", "c2,S3,x", "b,S2,x", "a,S1,x", header="FASTQ,Sample,note")
    asked = route.run("extend", id, status=2).stderr
    assert "2 corrected, 1 new, 1 gone. Run these 3?" in asked and "corrected S2: fastq typo → b" in asked
    assert route.json("extend", id, "--yes", "--wait") == {"id": id, "tasks": 3, "indices": [1, 2, 4]}
    wanted = [("S1", "a", 1), ("S2", "b", 2), ("S3", "c2", 2), ("S4", "d", 1), ("S5", "e", 1)]
    assert rows_of(route, id) == [(key, fastq, "completed", tries) for key, fastq, tries in wanted]
    assert route.log(id, "--task", "S3") == "S3 c2\n"
    assert "did you mean S3?" in route.run("logs", id, "--task", "s3", status=2).stderr
    assert "has no new or corrected row" in route.run("extend", id, "--yes", status=2).stderr
    sheet(route, "s1,a", "S2,b", "S3,c2", "S5,e")
    assert "corrected S1: sample S1 → s1\n" in route.run("extend", id, status=2).stderr
    sheet(route, "S1,a", "S2,b", "S2,other")
    assert "2 rows of samples.csv have the sample S2" in route.run("extend", id, "--yes", status=2).stderr


@on("local")
def test_a_rerun_offers_the_corrections(route):
    sheet(route, "S1,a", "S2,typo", "S3,typo")
    id = route.submit("--wait", status=1, command="[ {fastq} != typo ]", sweep=SHEET)
    sheet(route, "S1,a", "S2,b", "S3,c", "S4,new")
    assert "S2, S3 changed in samples.csv" in route.run("rerun", id, "--failed", "--wait", status=1).stderr
    route.run("rerun", id, "--task", "S3", "--yes", "--wait")
    assert rows_of(route, id) == [("S1", "a", "completed", 1), ("S2", "typo", "failed", 2), ("S3", "c", "completed", 3)]


@on("local")
def test_the_columns_of_a_table_are_never_crossed(route):
    sheet(route, "S1,a", "S2,b")
    id = route.submit("--wait", command="true", sweep=SHEET | {"seed": "0..1"})
    assert "belong together" in route.run("extend", id, "--set", "sweep.sample=S3,S4", status=2).stderr
    added = route.json("extend", id, "--set", "sweep.sample=S3,S4", "--set", "sweep.fastq=c,d", "--wait")
    route.run("extend", id, "--set", "sweep.seed=2", "--wait")
    points = sorted(tuple(task["params"].values()) for task in route.tasks(id))
    assert added["tasks"] == 4
    assert points == [(f"S{n}", fastq, seed) for n, fastq in enumerate("abcd", 1) for seed in "012"]
    assert route.json("rerun", id, "--task", "S3")["tasks"] == 3
    sheet(route, "S1,a", "S5,e")
    assert route.json("extend", id, "--yes")["tasks"] == 3
    assert route.json("extend", id, "--set", "sweep.seed=3")["tasks"] == 2  # no new point for a row that is gone


@on("local")
def test_a_named_key_and_a_first_column_that_is_not_unique(route):
    rows, header = ["S1,1,a", "S1,2,b"], "sample,lane,fastq"
    sheet(route, *rows, header=header)
    plain = route.submit(command="true", sweep=SHEET)
    keyed = route.submit("--wait", command="true", sweep={"sheet": SHEET["sheet"] | {"key": ["sample", "lane"]}})
    sheet(route, rows[0], "S1,2,c", header=header)
    assert "1 corrected. Run this 1?" in route.run("extend", keyed, status=2).stderr
    said = route.run("extend", plain, status=2).stderr
    assert "sample is not unique" in said and "1 new, 1 gone" in said
    sheet(route, *rows, "S1,2,c", header=header)
    assert "2 rows of samples.csv have the key 'S1 2'" in route.run("extend", keyed, status=2).stderr
    sheet(route, "S1,a")
    assert "has no column lane any more" in route.run("extend", plain, status=2).stderr


@on("slurm-openssh")
def test_a_pattern_of_files_is_read_again(route):
    write(route.folder, {"data/b.fq": "b\n"})
    id = route.submit("--wait", command="cat {reads}", sweep={"reads": {"files": "data/*.fq"}})
    write(route.folder, {"data/a.fq": "a\n"})
    assert route.json("extend", id, "--yes", "--wait")["indices"] == [1]
    assert [(task["key"], route.log(id, "--task", task["key"])) for task in route.tasks(id)] == [
        ("b", "b\n"),
        ("a", "a\n"),
    ]


@pytest.mark.parametrize("more", [{}, {"throttle": 1}], ids=["plain", "throttled"])
@on(*SCHEDULERS)
def test_new_tasks_wait_as_their_run_does(route, more):
    id = route.submit(command="true", sweep={"n": "0..1"}, schedule=NEVER, **more)
    route.run("extend", id, "--set", "sweep.n=2")
    assert "2037" in route.run("why", id, "--task", 2).stdout
    route.run("hold", id, "--yes")
    eventually(lambda: route.json("wait", id, "--timeout", "1s", status=None)[0]["state"] == "held")
    at_once = ["--set", "schedule.not_before=2020-01-01"]
    assert "is held, so these wait too" in route.run("extend", id, "--set", "sweep.n=3,4", *at_once).stderr
    held = route.tasks(id)[-1]["run"]
    assert {job["state"] for job in route.queued(held)} == {"held"}
    route.run("release", id, "--yes")
    route.wait_for(held, ["completed"] * 2)


@everywhere
def test_a_workflow_takes_corrected_and_new_rows_through_all_its_steps(route, site):
    route.configure(**site)
    write(route.folder, {"code/x": ""})
    steps = [
        {"name": "index", "command": "echo ref >ref"},
        {"name": "trim", "after": "index", "sweep": SHEET, "command": "echo $(cat ref) {fastq} >{fastq}.trimmed"},
        {"name": "align", "after_each": "trim", "command": "[ {fastq} != typo ]; cat *.trimmed >{sample}.bam"},
        {"name": "merge", "after": "align", "command": "cat *.bam"},
    ]
    sheet(route, "S1,a", "S2,typo", "S3,c")
    id = route.submit("--wait", status=1, steps=steps, files={"upload": "code"})
    sheet(route, "S1,a", "S2,b", "S3,c2", "S4,d")
    assert route.json("extend", id, "--yes", "--wait")["tasks"] == 7
    assert route.log(id, "--step", "merge") == "ref a\nref b\nref c2\nref d\n"
    trimmed = {f"trim/{n}/{name}.trimmed" for n, name in enumerate(["a", "b", "c2", "d"])}
    assert set(route.outputs(id)) == {"index/ref", *trimmed, *(f"align/{n}/S{n + 1}.bam" for n in range(4))}


@pytest.mark.parametrize(("route", "site"), [("local", {}), ("htcondor", SANDBOX)], indirect=["route"])
def test_a_row_that_is_gone_neither_blocks_a_later_step_nor_reaches_it(route, site):
    route.configure(**site)
    steps = [
        {
            "name": "align",
            "sweep": {"sheet": {"table": "code/samples.csv"}},
            "command": "[ {ok} = y ]; echo {id} >{id}.bam",
        },
        {"name": "merge", "after": "align", "command": "cat *.bam; wc -l <samples.csv"},
    ]
    write(route.folder, {"code/samples.csv": "id,ok\nA,y\nB,n\nC,y\n"})
    id = route.submit("--wait", status=1, steps=steps, files={"upload": "code"})
    for rows, command, merged in [
        ("A,y\nC,y\n", ["rerun", "--failed"], "A C 3"),
        ("C,y\n", ["extend"], "C 2"),
        ("A,y\nC,y\n", ["extend"], "A C 3"),
    ]:
        write(route.folder, {"code/samples.csv": f"id,ok\n{rows}"})
        assert "warning" not in route.run(*command, id, "--yes").stderr
        route.run("wait", id, status=1)
        assert route.log(id, "--step", "merge").split() == merged.split()
    assert [task["try_number"] for task in route.tasks(id)] == [2, 1, 1, 4]
    assert "runs again only by --task" in route.run("rerun", id, "--failed", status=2).stderr


@on("local")
def test_a_follower_that_was_left_out_of_a_correction_gets_it_later(route):
    steps = [
        {"name": "index", "command": "[ -e mended ]"},
        {"name": "trim", "sweep": SHEET, "command": "true"},
        {"name": "align", "after": "index", "after_each": "trim", "command": "echo {fastq}"},
    ]
    sheet(route, "S1,old", "S2,b")
    id = route.submit("--wait", status=1, steps=steps)
    sheet(route, "S1,new", "S2,b")
    assert "align S1 is left out" in route.run("extend", id, "--yes", "--wait", status=1).stderr
    (route.folder / "mended").touch()
    route.run("rerun", id, "--failed", "--wait")
    assert route.log(id, "--step", "align", "--task", "S1") == "new\n"
    part = route.json("rerun", id, "--task", "S2", "--wait")["id"]
    assert f"only a part of a workflow; extend {id}" in route.run("extend", part, "--yes", status=2).stderr


@on("local")
def test_a_correction_that_reached_only_some_tasks_of_a_row_is_offered_for_the_rest(route):
    sheet(route, "S1,old", "S2,b")
    id = route.submit("--wait", status=1, command="[ {fastq}{seed} != old0 ]", sweep=SHEET | {"seed": "0..1"})
    sheet(route, "S1,new", "S2,b")
    route.run("rerun", id, "--task", 0, "--yes", "--wait")
    assert route.json("extend", id, "--yes", "--wait")["indices"] == [1]
    assert [task["params"]["fastq"] for task in route.tasks(id)] == ["new", "new", "b", "b"]


@on("local")
def test_a_fetch_never_leaves_an_earlier_trys_files_under_a_later_ones_name(route):
    write(route.folder, {"code/x": ""})
    command = "if [ {fastq} = folder ]; then mkdir res; echo in >res/a; else echo {fastq} >res; fi"
    sheet(route, "S1,file")
    id = route.submit("--wait", command=command, sweep=SHEET, files={"upload": "code"})
    assert route.outputs(id) == {"0/res": "file\n"}
    for fastq, wanted in [("folder", {"0/res/a": "in\n"}), ("again", {"0/res": "again\n"})]:
        sheet(route, f"S1,{fastq}")
        route.run("extend", id, "--yes", "--wait")
        assert route.outputs(id) == wanted
    sheet(route, "S1,last")
    route.run("extend", id, "--yes", "--wait")
    route.run("clean", id, "--yes")
    assert "are of earlier tries" in route.run("fetch", id, "--out", f"fetched-{id}", status=2).stderr
    assert "S1,again" in (route.folder / f"fetched-{id}/tasks.csv").read_text()


@on("local")
@pytest.mark.parametrize("seed", range(3))
def test_whatever_is_done_to_a_sheet_each_task_ends_with_its_rows_result(route, seed):
    chance, rows = random.Random(seed), {f"S{n}": "0" for n in range(3)}
    known = dict(rows)
    write(route.folder, {"code/x": ""})
    sheet(route, *map(",".join, rows.items()))
    spec = route.spec(
        command="echo score={fastq} | tee {sample}.{fastq}; [ {fastq} -lt 7 ]", sweep=SHEET, files={"upload": "code"}
    )
    with jobtui.connect("local") as connection:
        run = connection.submit(spec)
        for turn in range(3):
            run.wait()
            run.fetch(route.folder / "back")
            rows |= {f"S{chance.randrange(6)}": str(chance.randrange(10)) for _ in range(2)} | {f"T{turn}": "1"}
            del rows[chance.choice([key for key in rows if key[0] == "S"])]
            sheet(route, *chance.sample(list(map(",".join, rows.items())), len(rows)))
            known |= rows
            run.extend()
        run.wait()
        results = {each.params["sample"]: each for each in run.results()}
        assert {key: (each.metrics["score"], each.state) for key, each in results.items()} == {
            key: (int(value), "completed" if int(value) < 7 else "failed") for key, value in known.items()
        }
        kept = {name for name in run.fetch(route.folder / "back").files if name.startswith("outputs/")}
        assert kept == {f"outputs/{results[key].index}/{key}.{value}" for key, value in known.items()}
        assert kept == {f"outputs/{path}" for path in contents(route.folder / "back/outputs")}
