"""Answering a template from the command line and from Python, on each scheduler."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import jobtui
from tests.routes import CLUSTERS, OPEN_MPI_OPTIONS, on
from tests.templates.examples import ALIGN, SHEET


def command(*arguments, env=None):
    argv = [sys.executable, "-m", "jobtui", *arguments]
    return subprocess.run(argv, capture_output=True, text=True, env=os.environ | (env or {}), stdin=subprocess.DEVNULL)


@pytest.fixture
def align():
    Path("align.yaml").write_text(ALIGN)
    assert command("-p", "local", "template", "save", "align", "align.yaml").returncode == 0


@on("slurm", "htcondor", "slurm-paramiko", "htcondor-openssh")
def test_a_run_records_its_answers_and_is_extended_only_by_good_ones(route):
    (route.folder / "align.yaml").write_text(ALIGN + f"workdir: {route.folder}\n")
    (route.folder / "s.csv").write_text(SHEET.title())
    id = route.json("submit", "align.yaml", "sheet=s.csv", "genome=mm39")["id"]
    route.submitted.append(id)
    route.run("wait", id)
    assert route.log(id, "--task", "S2") == "align --threads 1 mm39 B.Fq --out S2.bam\n"
    record = json.loads(route.shell(f"cat {route.run_folder(id)}/run.json"))
    assert record["answers"] == {"sheet": f"{route.folder}/s.csv", "genome": "mm39", "threads": "1"}
    assert len(record["template_revision"]) == 12
    assert "choose from hg38, mm39" in route.run("extend", id, "--set", "sweep.genome=hg83", status=2).stderr
    assert "other fields to suit mm39" in route.run("extend", id, "--set", "sweep.genome=hg38", status=2).stderr
    (route.folder / "s.csv").write_text("Notes;READS;sample\n;A.Fq;S1\n;B.Fq;S2\nnew;c.fq;S3\n")
    route.run("extend", id, "--yes", "--wait")
    assert route.log(id, "--task", "S3") == "align --threads 1 mm39 c.fq --out S3.bam\n"


@on("slurm-openssh", "htcondor")
def test_a_path_that_the_cluster_lacks_queues_nothing(route):
    spec = route.spec(ask={"data": "file"}, command="cat {data}")
    for verb in (["submit"], ["check", "--live"]):
        assert f"there is no file {route.folder}/in put" in route.run(*verb, spec, "data=in put", status=2).stderr
    assert not (route.folder / "runs").exists()
    (route.folder / "in put").write_text("here\n")
    id = route.json("submit", spec, "data=in put", "--wait")["id"]
    assert route.log(id) == "here\n"


@on(*CLUSTERS)
def test_the_new_starters_run_as_they_are(route):
    options = {"sample-sheet": [], "r-script": [], "mpi-program": ["--set", f"mpi.options={OPEN_MPI_OPTIONS}"]}
    ids = [route.json("submit", name, *more)["id"] for name, more in options.items()]
    route.submitted += ids
    route.run("wait", *ids)
    assert route.log(ids[0], "--task", "S02") == "S02 reads/S02.fastq.gz\n"
    assert "Rscript" in route.log(ids[1]) and len(route.log(ids[2]).split()) == 2


@pytest.mark.parametrize("verb", ["submit", "check", "render", "sweep"])
def test_a_wrong_answer_is_status_2_with_the_choices(align, verb):
    done = command("-p", "local", verb, "align", "sheet=s.csv", "genome=hg83")
    assert done.returncode == 2 and "choose from hg38, mm39" in done.stderr


def test_a_name_that_is_given_twice_makes_a_sweep(align):
    done = command("-p", "local", "sweep", "align", "sheet=s.csv", "threads=1", "--json", "threads=2")
    assert [task["threads"] for task in json.loads(done.stdout)] == ["1", "2", "1", "2"]


def test_show_prints_the_file_with_its_comments_and_says_how_to_answer(align):
    done = command("-p", "local", "template", "show", "align")
    assert done.stdout.replace("version: 1\n", "") == ALIGN
    assert "jobtui submit align sheet=…" in done.stderr and "one of hg38, mm39; default hg38" in done.stderr
    shown = json.loads(command("-p", "local", "template", "show", "align", "--json").stdout)
    assert list(shown["ask"]) == ["sheet", "genome", "threads"] and shown["resources"]["cpus"] == "{threads}"


def test_an_export_can_be_read_by_colleagues(align):
    before = os.umask(0o022)
    try:
        assert command("-p", "local", "template", "export", "align", "--out", "lab.yaml").returncode == 0
    finally:
        os.umask(before)
    assert Path("lab.yaml").stat().st_mode & 0o777 == 0o644


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("g", ["genome=", "genome=…"]),
        ("genome=", ["genome=hg38", "genome=mm39"]),
        ("genome=hg38,", ["genome=hg38,mm39"]),
        ("sheet=s.", ["sheet=s.csv"]),
        ("genome =", ["hg38", "mm39"]),  # as bash cuts the words
        ("genome = m", ["mm39"]),
    ],
)
def test_the_shell_completes_questions_and_answers(align, typed, offered):
    env = {
        "_JOBTUI_COMPLETE": "bash_complete",
        "COMP_WORDS": f"jobtui -p local submit align {typed}",
        "COMP_CWORD": str(4 + len(typed.split())),
    }
    assert [line.partition(",")[2] for line in command(env=env).stdout.split()] == offered


def test_python_answers_with_its_own_values(align):
    with jobtui.connect("local") as cluster:
        run = cluster.submit("align", answers={"sheet": Path("s.csv"), "genome": ["hg38", "mm39"], "threads": 1})
        assert run.wait(60) == "completed" and len(run.tasks()) == 4
        with pytest.raises(jobtui.InputError, match="choose from hg38, mm39"):
            cluster.submit("align", answers={"sheet": "s.csv", "genome": "hg83"})
        with pytest.raises(jobtui.InputError, match="asks none"):
            cluster.submit({"command": "true"}, answers={"genome": "hg38"})
