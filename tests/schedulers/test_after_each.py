"""Steps whose tasks each wait only for their own row, on the real schedulers."""

import pytest

from tests.cluster.access import eventually
from tests.routes import OUT_OF_MEMORY, SANDBOX, everywhere, on, until_file

SAMPLES = ["a", "b", "c"]
LETTERS = {"completed": "C", "failed": "F", "running": "R", "pending": "P", "cancelled": "x"}


def pipeline(route, before_trimming, /, **own):
    """Each task writes down the files that it was given. `own` has more fields for the steps that it names."""
    (route.folder / "project").mkdir(exist_ok=True)
    (route.folder / "project/given.sh").write_text("echo $(ls | grep -v -e given.sh -e seen)\n")
    (route.folder / "sheet.csv").write_text("sample\n" + "\n".join(SAMPLES) + "\n")
    trimming = f"{before_trimming}\ntouch {{sample}}.trimmed"
    steps = [
        {"name": "trim", "sweep": {"sheet": {"table": "sheet.csv"}}, "command": trimming},
        {"name": "align", "after_each": "trim", "command": "sh given.sh >seen; touch {sample}.aligned"},
        {"name": "count", "after_each": "align", "command": "sh given.sh >seen; touch {sample}.counted"},
        {"name": "merge", "after": "count", "command": "sh given.sh >seen"},
    ]
    return {"files": {"upload": "project"}, "steps": [step | own.get(step["name"], {}) for step in steps]}


def grid(route, id):
    """A word for each step and a letter for each task, where - is one that was blocked."""
    words = {}
    for task in route.tasks(id):
        letter = "-" if task["cause"] == "dependency-failed" else LETTERS.get(task["state"], "?")
        assert letter != "-" or task["state"] == "cancelled"
        words[task["step"]] = words.get(task["step"], "") + letter
    return " ".join(words.values())


def wait_for(route, id, wanted):
    seen = []
    try:
        eventually(lambda: seen.append(grid(route, id)) or seen[-1] == wanted, 90, pause=0.7)
    except AssertionError as error:
        raise AssertionError(f"wanted {wanted}, last saw {seen[-1:]}") from error


def seen_by(route, id):
    outputs = route.outputs(id)
    return {path.removesuffix("/seen"): text.split() for path, text in outputs.items() if path.endswith("/seen")}


def all_that_is_given():
    given = {"merge": sorted(f"{name}.{end}" for name in SAMPLES for end in ("trimmed", "aligned", "counted"))}
    for number, name in enumerate(SAMPLES):
        given[f"align/{number}"] = [f"{name}.trimmed"]
        given[f"count/{number}"] = [f"{name}.aligned", f"{name}.trimmed"]
    return given


def failing_until_mended(route, sample):
    return f"[ {{sample}} != {sample} ] || [ -e {route.folder}/mended ]"


@everywhere
@pytest.mark.also_on("slurm-20.11")
def test_one_sample_fails_while_one_is_slow_and_the_third_goes_through(route, site):
    route.configure(**site, max_batch=2)
    trim = f"{failing_until_mended(route, 'b')}\n[ {{sample}} != a ] || {until_file(route.folder / 'go')}"
    id = route.submit(**pipeline(route, trim))
    wait_for(route, id, "RFC P-C P-C P")
    (route.folder / "go").touch()
    route.run("wait", id, status=1)
    assert (grid(route, id), route.queued(id)) == ("CFC C-C C-C -", [])

    if route.scheduler == "htcondor" and not site:  # it is slow, and the rerun without shared files asks more of it
        assert seen_by(route, id) == {key: each for key, each in all_that_is_given().items() if key[-1] in "02"}
        return
    (route.folder / "mended").touch()
    rerun = route.json("rerun", id, "--failed", "--wait")
    assert rerun["tasks"] == 4
    assert seen_by(route, rerun["id"]) == all_that_is_given()


@on("local", "slurm")
def test_packed_steps_keep_their_rows_apart(route):
    spec = pipeline(route, failing_until_mended(route, "a"), trim={"workers": 2}, count={"workers": 1})
    id = route.submit("--wait", status=1, **spec)
    assert (grid(route, id), route.queued(id)) == ("FCC -CC -CC -", [])
    assert seen_by(route, id) == {key: each for key, each in all_that_is_given().items() if key[-1] in "12"}


@on("htcondor")
@pytest.mark.also_on("newest")
def test_without_shared_files_a_worker_is_sent_the_rows_of_its_tasks(route):
    route.configure(**SANDBOX)
    spec = pipeline(route, failing_until_mended(route, "a"), trim={"workers": 2}, align={"workers": 1})
    id = route.submit("--wait", status=1, **spec | {"steps": spec["steps"][:2]})
    assert grid(route, id) == "FCC -CC"
    assert seen_by(route, id) == {"align/1": ["b.trimmed"], "align/2": ["c.trimmed"]}


@on("slurm")
def test_a_follower_waits_out_its_parents_memory_retry_and_the_others_do_not(route):
    second_try = f"[ $SLURM_MEM_PER_NODE -gt 128 ] || {OUT_OF_MEMORY}\n{until_file(route.folder / 'go')}"
    grows = {"resources": {"memory": "128M"}, "retry": {"memory_multiplier": 2}}
    id = route.submit(**pipeline(route, f"if [ {{sample}} = b ]; then {second_try}; fi", trim=grows))
    wait_for(route, id, "CRC CPC CPC P")
    (route.folder / "go").touch()
    route.run("wait", id)
    assert seen_by(route, id) == all_that_is_given()


@on("slurm")
def test_where_nodes_may_not_touch_other_jobs_a_blocked_task_still_does_not_run(route):
    refusing = route.stand_in("scancel", "exit 1") | route.stand_in("scontrol", '[ "$1" != update ] && "$tool" "$@"')
    route.configure(tools={"commands": refusing})
    spec = pipeline(route, failing_until_mended(route, "a"))
    spec["steps"], told = spec["steps"][:2], route.folder / "told"
    id = route.submit("--wait", status=1, notify={"command": f'echo "$JOBTUI_MESSAGE" >{told}'}, **spec)
    assert grid(route, id) == "FCC -CC"
    eventually(lambda: told.exists() and told.read_text() == "4 completed, 1 failed, 1 cancelled\n")


@on("local")
def test_reruns_match_tasks_by_number_and_take_completed_parents_from_the_runs_before(route):
    align = {"setup": f"[ {{sample}} != c ] || [ -e {route.folder}/mended-too ]"}
    id = route.submit("--wait", status=1, **pipeline(route, failing_until_mended(route, "b"), align=align))
    assert grid(route, id) == "CFC C-F C-- -"
    (route.folder / "mended").touch()
    id = route.json("rerun", id, "--failed", "--wait", status=1)["id"]
    assert grid(route, id) == "C CF C- -"
    (route.folder / "mended-too").touch()
    id = route.json("rerun", id, "--failed", "--wait")["id"]
    assert seen_by(route, id) == all_that_is_given()


@on("local")
def test_a_step_that_may_fail_lets_a_row_go_on_only_if_it_had_its_turn(route):
    align = {"setup": "[ {sample} != b ]", "on_failure": "continue"}
    id = route.submit("--wait", status=1, **pipeline(route, failing_until_mended(route, "a"), align=align))
    assert grid(route, id) == "FCC -FC -CC -"


@on("local")
def test_cancelling_a_task_ends_its_row_alone(route):
    id = route.submit(**pipeline(route, "[ {sample} != a ] || sleep 600"))
    wait_for(route, id, "RCC PCC PCC P")
    route.run("cancel", "--yes", route.tasks(id)[0]["id"])
    wait_for(route, id, "xCC -CC -CC -")
