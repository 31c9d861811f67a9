"""A site's wrapper may stand in the place of sbatch or condor_submit, and speak as it likes."""

import pytest

from tests.routes import CLUSTERS, NEVER, on

TWO_STEPS = [{"name": "a", "command": "true"}, {"name": "b", "after": "a", "command": "true"}]


def wrap(route, script, **fields):
    route.configure(tools={"commands": route.stand_in(route.submit_tool, script)}, **fields)


@on("slurm")
@pytest.mark.parametrize("words", ["Submitted batch job $id", "Your job id is $id.", "$id\n20269999", "20269999\n$id"])
def test_an_id_is_read_from_a_sentence(route, words):
    wrap(route, f'id=$("$tool" "$@") || exit; echo "Balance: 5000 hours"; echo "{words}"')
    assert route.states(route.submit("--wait", steps=TWO_STEPS)) == ["completed"] * 2


@on(*CLUSTERS)
@pytest.mark.parametrize("status", [0, 1])
def test_words_on_stdout_with_no_id_are_a_refusal(route, status):
    wrap(route, f'echo "Project 4711 has no hours left."; exit {status}')
    said = route.run("submit", route.spec(command="true"), status=1).stderr
    assert "not submitted" in said
    assert "Project 4711 has no hours left." in said
    assert "disk" not in said


@on("slurm")
def test_a_refused_second_step_takes_back_the_first(route):
    wrap(route, 'case "$*" in *--dependency*) echo "No dependencies here."; exit 1 ;; esac; exec "$tool" "$@"')
    said = route.run("submit", route.spec(name="halfway", steps=TWO_STEPS, schedule=NEVER), status=1).stderr
    assert "No dependencies here." in said
    assert [job for job in route.json("queue") if job["name"].startswith("halfway")] == []


@on("htcondor")
def test_a_job_is_followed_to_the_schedd_that_the_wrapper_chose(route):
    wrap(route, 'exec "$tool" -name second@localhost "$@"')
    id = route.submit(command="true", schedule=NEVER)
    [task] = route.tasks(id)
    assert (task["state"], task["id"].partition("@")[2]) == ("pending", "second@localhost")
    route.run("cancel", "--yes", id)
    route.wait_for(id, ["cancelled"])


@on("slurm")
def test_a_line_for_another_scheduler_in_a_command_stays_text(route):
    id = route.submit("--wait", command="echo one\n#PBS -h\n#BSUB -q none\n#PBS -t 1-3\necho two\n#PBS -N x")
    assert (route.states(id), route.log(id)) == (["completed"], "one\ntwo\n")
