"""What `diff` says of a run's data, inputs, software and images."""

import os
import shutil

import pytest

from jobtui.services.data.fingerprints import Prints
from jobtui.services.explain.comparing import compare
from jobtui.services.status.monitor import Monitor
from jobtui.services.submit.sending import send
from tests.routes import NEVER, on
from tests.services.projects import write

LARGE = 17 * 2**20


def queued(route, **fields):
    submission = route.prepare(route.open(), command="true", schedule=NEVER, **fields)
    send(submission)
    return submission.run.id


def told(route, *ids):
    """The lines about all but the code and the spec."""
    cluster = route.open()
    monitor = Monitor(cluster)
    monitor.poll(fresh=True)
    found = compare(cluster, *(monitor.runs[id] for id in ids))._replace(files=None, spec=None, notes=[])
    lines = found.lines()
    return [" ".join(line.split()).replace(f"{route.folder}/", "") for line in lines[lines.index("") + 1 :]]


@on("slurm", "htcondor-paramiko")
def test_diff_names_an_input_that_changed_before_a_rerun(route):
    write(route.folder, {"project/run": "", "in/1.csv": "1\n", "in/2.csv": "2\n"})
    files = {"upload": "project", "inputs": [f"{route.folder}/in/{{n}}.csv"]}
    first = route.submit("--wait", command="cat {n}.csv", sweep={"n": [1, 2]}, files=files)
    write(route.folder, {"in/2.csv": "3\n"})
    route.submitted.append(second := route.json("rerun", first)["id"])

    changed = {"what": "input", "name": f"{route.folder}/in/2.csv", "kind": "changed", "remark": ""}
    assert [each for each in route.json("diff", first, second)["others"] if each["kind"] != "same"] == [changed]
    assert f"\nchanged input {route.folder}/in/2.csv\n" in route.run("diff", first).stdout


@on("local")
def test_patterns_folders_and_links_are_compared_by_their_contents(route):
    write(route.folder, {"in/a.csv": "a", "in/b c.csv": "b", "set/deep/x": "x", "set/y": "y", "real": "r"})
    (route.folder / "link").symlink_to("real")
    files = {"inputs": ["in/*.csv", f"{route.folder}/set/", "link"]}
    first = queued(route, files=files)
    os.utime(route.folder / "in/a.csv", (0, 0))
    assert told(route, first) == told(route, first, queued(route, files=files)) == ["The inputs are the same."]

    write(route.folder, {"in/b c.csv": "B", "in/new.csv": "", "set/deep/x": "X", "real": "R"})
    (route.folder / "set/y").unlink()
    assert told(route, first) == [
        "changed input in/b c.csv",
        "added input in/new.csv",
        "changed input set/deep/x",
        "removed input set/y",
        "changed input link",
    ]


@on("local")
def test_what_is_not_known_is_never_called_the_same(route):
    large = route.folder / "large"
    with large.open("w") as file:
        file.truncate(LARGE)
    first = queued(route, files={"inputs": ["large"]})
    assert told(route, first) == ["The inputs are the same."]
    status = large.stat()
    with large.open("r+") as file:
        file.write("x")
    os.utime(large, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert told(route, first) == ["unsure input large (it was written to or touched, and is too large to compare)"]
    (route.run_folder(first) / "inputs.json").unlink()
    assert told(route, first) == [f"unsure input files ({first} has no record of them)"]

    write(route.folder, {f"many/{number}": "" for number in range(5001)} | {"odd/new\nline": ""})
    for source, remark in {
        "many": "not all of its files are recorded",
        "odd": "not all of its files are recorded",
        "absent": "it was not there at the submit",
        "http://127.0.0.1:9/x?token=abc": "what an address held is not recorded",
    }.items():
        name = source.partition("?")[0]
        assert told(route, queued(route, files={"inputs": [source]})) == [f"unsure input {name} ({remark})"]


@on("local")
def test_an_input_that_changes_while_a_run_waits_is_not_the_same(route):
    write(route.folder, {"in": "1"})
    ids = [queued(route, files={"inputs": ["in"]}) for _ in range(2)]
    write(route.folder, {"in": "2"})
    assert told(route, *ids) == ["unsure input in (it changed while a run was under way)"]


@pytest.mark.parametrize(("changed", "is_trusted"), [("99.000000000", False), ("90.000000000", True), ("99.5", True)])
def test_a_time_in_whole_seconds_proves_nothing_just_before_the_submit(changed, is_trusted):
    prints = Prints.read(f"time 100\nfile 0 /x\nall 1\nstat 5 7 1.0 {changed} /x\n".encode(), ["/x"])
    assert bool(prints.by_pattern["/x"].files["/x"].status) == is_trusted


@on("local")
def test_data_software_and_images_are_compared_also_after_clean(route):
    def run(software, image):
        id = route.submit("--wait", command="true", files={"upload": "project", "data": "data"})
        for name, about in (f"software-{software * 16}", "requirements.txt"), (f"image-{image * 16}", "docker://a"):
            write(item := route.folder / "runs/prepared" / name, {"about": about})
            (route.run_folder(id) / f"prepared/{name[:-16]}00000000").symlink_to(item)
        return id

    write(route.folder, {"project/run": "", "data/a": "1", "data/b": "1"})
    first = run("a", "a")
    assert told(route, first) == ["The data is the same."]
    write(route.folder, {"data/a": "2"})
    assert told(route, first) == ["changed data data (data/a)"]
    second = run("b", "b")
    assert told(route, first, second) == [
        "changed data data (data/a)",
        "changed software requirements.txt",
        "unsure image docker://a (its registry did not say which version that was)",
    ]
    route.run("clean", "--all", "--yes")
    shutil.rmtree(route.folder / "data")
    others = route.json("diff", first, second)["others"]
    assert [(each["what"], each["kind"]) for each in others] == [
        ("data", "changed"),
        ("software", "changed"),
        ("image", "unsure"),
    ]
    assert route.json("diff", first)["others"][0]["kind"] == "unsure"
