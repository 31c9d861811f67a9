"""Looking for every task's inputs before anything is queued."""

import shlex
from contextlib import closing

from jobtui.services.plan.examples import examples_of
from jobtui.services.sites.inputs import missing_for
from tests.routes import on
from tests.services.projects import write


def problems(route, status, **fields):
    verdict = route.json("check", "--live", route.spec(**fields), status=status)
    return [
        (each["level"], each["message"])
        for each in verdict["problems"] + verdict["notes"]
        if "not on" in each["message"]
    ]


@on("slurm-openssh", "local")
def test_a_missing_input_is_a_problem_that_names_its_task(route):
    write(route.folder, {"s.csv": "sample,fastq\nS1,in/a b.fq\nS2,in/$(x)*.fq\nS3,in/c.fq\n", "ref.fa": ""})
    write(route.folder, {"in/a b.fq": "", "in/c.fq": "", "in/$(x)1.fq": ""})
    sweep, said = {"s": {"table": "s.csv"}}, f"is not on {route.name}: in/$(x)*.fq (S2)"
    files = {"inputs": ["{fastq}", "ref.*", "https://example.org/data"]}
    assert problems(route, 2, command="true", sweep=sweep, files=files) == [("error", f"1 path {said}")]
    assert problems(route, 0, command="cat {fastq}", sweep=sweep) == [("warning", f"1 path in fastq {said}")]
    write(route.folder, {"in/$(x)*.fq": ""})
    assert problems(route, 0, command="true", sweep=sweep, files=files) == []
    assert problems(route, 0, command="true >{out}", sweep={"out": ["new/a.txt", "new/b.txt"]}) == []
    assert problems(route, 2, command="true", files={"inputs": "/no/such"}) == [
        ("error", f"1 path is not on {route.name}: /no/such")
    ]


@on("local")
def test_what_an_earlier_step_or_the_upload_may_bring_stops_nothing(route):
    write(route.folder, {"code/conf": ""})
    steps = [
        {"name": "a", "command": "true"},
        {"name": "b", "after": "a", "command": "true", "files": {"inputs": "/made"}},
    ]
    assert [level for level, _ in problems(route, 0, steps=steps)] == ["warning"]
    assert problems(route, 0, command="true", files={"upload": "code", "inputs": "conf"}) == []


@on("local")
def test_all_tasks_are_looked_at_in_one_command_and_three_are_shown(route, monkeypatch):
    command = "set -x\nalign {word} \"to {n}\" '{index}' \\{n}"
    sweep = {"word": ["it's"], "n": "1..2000"}
    with closing(route.open()) as cluster:
        submission = route.prepare(cluster, command=command, sweep=sweep, files={"inputs": "in/{n}"})
        calls, run = [], cluster.transport.run
        monkeypatch.setattr(cluster.transport, "run", lambda *words, **more: calls.append(1) or run(*words, **more))
        [problem] = missing_for(submission)
    assert len(calls) == 1 and problem.message.startswith("2,000 paths are not on local: in/1 (task 0), ")
    shown = [shlex.split(example.command) for example in examples_of(submission.plan)]
    assert shown == [["align", "it's", f"to {n + 1}", str(n), "{n}"] for n in (0, 999, 1999)]
