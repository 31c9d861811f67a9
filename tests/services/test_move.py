"""Moving a waiting run between Slurm and HTCondor: it never runs on both, and is never lost."""

import contextlib

import pytest

from jobtui.model.errors import ConnectionLost, InputError
from jobtui.services.control import actions
from jobtui.services.derive import handover
from jobtui.services.explain import why
from jobtui.services.submit import errors as submit
from jobtui.services.submit.errors import Uncertain
from jobtui.services.submit.sending import send
from jobtui.services.verbs import extend, move
from tests.routes import NEVER, Route, on, until_file

AT_ONCE = ("--set", "schedule.not_before=")


@pytest.fixture
def other(route):
    """The other scheduler, as a second cluster."""
    made = Route("htcondor-paramiko" if route.scheduler == "slurm" else "slurm-openssh", route.folder, route.cluster)
    yield made
    made.clean_up()


@on("htcondor-paramiko")
def test_a_workflow_moves_with_the_code_that_it_was_submitted_with(route, other):
    script = route.folder / "project/say.sh"
    script.parent.mkdir()
    script.write_text('echo "as submitted $1"')
    steps = [
        {"name": "a", "command": "sh say.sh {x}", "sweep": {"x": ["p", "q"]}},
        {"name": "b", "command": "true", "after": "a"},
    ]
    id = route.submit(steps=steps, files={"upload": "project"}, schedule=NEVER)
    script.write_text("echo edited since")
    assert "nothing was done" in route.run("move", id, "--to", other.name, status=2).stderr

    moved = route.json("move", id, "--to", other.name, "--yes", *AT_ONCE)
    other.submitted.append(moved["id"])
    other.wait_for(moved["id"], ["completed"] * 3)
    assert other.log(moved["id"], "--step", "a", "--task", 1) == "as submitted q\n"
    assert (set(route.states(id)), route.queued(id)) == ({"cancelled"}, [])
    assert moved["id"] in route.json("why", id)["headline"]
    assert route.json("move", id, "--to", other.name, "--yes") == moved
    assert moved["id"] in route.run("rerun", id, "--unfinished", status=2).stderr


@on("htcondor-paramiko")
def test_a_run_that_the_other_cluster_refuses_or_that_has_begun_stays(route, other):
    id = route.submit(command="true", sweep={"n": "1..2"}, schedule=NEVER)
    route.run("hold", route.tasks(id)[0]["id"], "--yes")
    refusal = route.run("move", id, "--to", other.name, "--yes", "--set", "placement.partition=none", status=1)
    assert "nvalid partition" in refusal.stderr
    assert route.states(id) == ["held", "pending"]

    begun = route.submit(command=until_file("never"))
    route.wait_for(begun, ["running"])
    assert "has not begun" in route.run("move", begun, "--to", other.name, "--yes", status=2).stderr
    assert route.states(begun) == ["running"]


@on("slurm-openssh")
def test_a_task_whose_rerun_was_moved_is_not_rerun_here_too(route, other):
    id = route.submit("--wait", status=1, command="false", sweep={"n": ["1"]})
    again = route.json("rerun", id, "--failed", "--set", f"schedule.not_before={NEVER['not_before']}")["id"]
    (printed,) = [line.split()[0] for line in route.run("queue").stdout.splitlines() if again in line]
    assert route.states(printed) == ["pending"]  # in whatever form Slurm gives an array's id
    other.submitted.append(route.json("move", again, "--to", other.name, "--yes")["id"])
    assert other.submitted[0] in route.run("rerun", id, "--unfinished", status=2).stderr


def drop(monkeypatch, clusters, at, after_it_ran):
    """From the first command that holds this text, no command gets through to any of these clusters."""
    is_down = []

    def failing(run):
        def call(script, *more, **options):
            if not is_down and at in script:
                is_down.append(after_it_ran and run(script, *more, **options))
            if is_down:
                raise ConnectionLost("the connection dropped")
            return run(script, *more, **options)

        return call

    monkeypatch.setattr(submit, "pause_for", lambda _: None)
    for cluster in clusters:
        monkeypatch.setattr(cluster.transport, "run", failing(cluster.transport.run))


@on("slurm-openssh")
@pytest.mark.parametrize(
    ("at", "after_it_ran", "arrives"),
    [("submit_run", False, False), ("submit_run", True, True), ("scancel", False, True)],
)
def test_a_move_that_is_cut_off_leaves_it_held_and_is_settled_later(route, other, tmp_path, at, after_it_ran, arrives):
    with contextlib.closing(route.open()) as source, contextlib.closing(other.open()) as target:
        first = route.prepare(source, command="true", sweep={"n": ["1"]}, schedule=NEVER)
        send(first)
        id = first.run.id
        planned = move.prepare(source, id, target, {}, tmp_path)
        submission = planned.proposal.submission
        other.prepared.append(submission.run.id)

        def copies_there():
            return sum(job.run == submission.run.id for job in target.scheduler.queue(fresh=True).jobs)

        with pytest.MonkeyPatch.context() as broken, pytest.raises(Uncertain, match=f"jobtui move {id} --to"):
            drop(broken, (source, target), at, after_it_ran)
            move.send(planned)
        held = handover.current(source, id)
        assert (held.state, copies_there()) == ("held", arrives)
        assert why.explain(source, held).remedy == ""
        with pytest.raises(InputError, match="may be running there"):
            actions.prepare(source, "release", [held])
        with pytest.raises(InputError, match="may be running there"):
            extend.prepare(source, id, extend.Request({"sweep.n": ["2"]}))

        assert bool(handover.settle(source, id)) == arrives
        assert handover.current(source, id).state == ("cancelled" if arrives else "pending")
        if not arrives:
            with pytest.raises(submit.Refused, match="taken back"):  # as would a submit that was still on its way
                send(submission)
        assert copies_there() == arrives


@on("htcondor-paramiko")
def test_another_gpu_model_reaches_only_the_steps_that_have_gpus(route, other):
    steps = [
        {"name": "a", "command": "true", "resources": {"gpus": {"models": ["A40"]}}},
        {"name": "b", "command": "true"},
    ]
    id = route.submit(steps=steps, schedule=NEVER)
    moved = route.json("move", id, "--to", other.name, "--yes", "--set", "resources.gpus.models=v100")
    other.submitted.append(moved["id"])
    assert sorted(job["gpus"] or 0 for job in other.queued(moved["id"])) == [0, 1]
