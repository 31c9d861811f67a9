"""Steps whose tasks each wait only for their own row, on the real schedulers."""

import pytest

from tests.cluster.access import eventually
from tests.routes import everywhere, until_file

SAMPLES = ["a", "b", "c"]
LETTERS = {"completed": "C", "failed": "F", "running": "R", "pending": "P", "cancelled": "x"}


def pipeline(route, trim="true", *, workers=None, **own):
    """Each task writes down the files that it was given. `own` has more fields for the steps that it names."""
    (route.folder / "project").mkdir(exist_ok=True)
    (route.folder / "project/given.sh").write_text("echo $(ls | grep -v -e given.sh -e seen)\n")
    (route.folder / "sheet.csv").write_text("sample\n" + "\n".join(SAMPLES) + "\n")
    steps = [
        {"name": "trim", "sweep": {"sheet": {"table": "sheet.csv"}}, "command": f"{trim}\ntouch {{sample}}.trimmed"},
        {"name": "align", "after_each": "trim", "command": "sh given.sh >seen; touch {sample}.aligned"},
        {"name": "count", "after_each": "align", "command": "sh given.sh >seen; touch {sample}.counted"},
        {"name": "merge", "after": "count", "command": "sh given.sh >seen"},
    ]
    packing = {"workers": workers} if workers else {}
    return {"files": {"upload": "project"}, "steps": [step | own.get(step["name"], {}) for step in steps]} | packing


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


def all_that_is_given(samples=SAMPLES):
    given = {"merge": sorted(f"{name}.{end}" for name in samples for end in ("trimmed", "aligned", "counted"))}
    for number, name in enumerate(samples):
        given[f"align/{number}"] = [f"{name}.trimmed"]
        given[f"count/{number}"] = [f"{name}.aligned", f"{name}.trimmed"]
    return given


def failing_until_mended(route, sample):
    return f"[ {{sample}} != {sample} ] || [ -e {route.folder}/mended ]"


@everywhere
@pytest.mark.also_on("slurm-20.11", "newest")
def test_one_sample_fails_while_one_is_slow_and_the_third_goes_through(route, site):
    route.configure(**site, max_batch=2)
    trim = f"{failing_until_mended(route, 'b')}\n[ {{sample}} != a ] || {until_file(route.folder / 'go')}"
    id = route.submit(**pipeline(route, trim))
    wait_for(route, id, "RFC P-C P-C P")
    (route.folder / "go").touch()
    route.run("wait", id, status=1)
    assert (grid(route, id), route.queued(id)) == ("CFC C-C C-C -", [])

    (route.folder / "mended").touch()
    rerun = route.json("rerun", id, "--failed", "--wait")
    assert rerun["tasks"] == 4
    assert seen_by(route, rerun["id"]) == all_that_is_given()


@everywhere
def test_packed_steps_keep_their_rows_apart(route, site):
    route.configure(**site)
    spec = pipeline(route, failing_until_mended(route, "a"), trim_workers=None)
    spec["steps"][0]["workers"], spec["steps"][2]["workers"] = 2, 1
    id = route.submit("--wait", status=1, **spec)
    assert (grid(route, id), route.queued(id)) == ("FCC -CC -CC -", [])
    assert seen_by(route, id) == {key: each for key, each in all_that_is_given().items() if key[-1] in "12"}
