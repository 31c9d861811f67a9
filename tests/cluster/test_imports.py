"""Imported files on the real schedulers."""

import shutil

import pytest
from msgspec.structs import replace

from jobtui.model.spec import Gpus
from tests.cluster import compare_imports
from tests.cluster.access import eventually
from tests.formats.imported import SAMPLES
from tests.routes import CLUSTERS, on

COMPARED = ["array.sbatch", "gpu-job.sub", "parts.sbatch", "rows.sub", "statements.sub", "step.node"]


def verdicts(cluster, folder):
    return {outcome.file: outcome for outcome in compare_imports.compare_folder(cluster, folder)}


def test_the_real_tools_see_the_same_jobs(cluster, home):
    shutil.copytree(SAMPLES, home / "files", ignore=lambda _, names: set(names) - set(COMPARED))
    (home / "files/bad.sbatch").write_text("#!/bin/sh\n#SBATCH --time=soon\ntrue\n")
    outcomes = verdicts(cluster, home / "files")
    assert outcomes.pop("bad.sbatch").verdict == "refused"
    assert {name: (o.verdict, o.detail) for name, o in outcomes.items()} == dict.fromkeys(COMPARED, ("same", ""))


def test_the_comparison_notices_a_wrong_import(cluster, home, monkeypatch):
    def wrongly(path, import_file=compare_imports.import_file):
        result = import_file(path)
        resources = replace(result.spec.resources, gpus=Gpus(count=1, models=("A40",)))
        if path.suffix == ".sub":
            return result._replace(spec=replace(result.spec, resources=resources))
        return result._replace(spec=replace(result.spec, name="other", resources=type(resources)()))

    monkeypatch.setattr(compare_imports, "import_file", wrongly)
    for name in ("gpu-job.sub", "array.sbatch"):
        shutil.copy(SAMPLES / name, home)
    (home / "unnamed.sbatch").write_text("#!/bin/sh\n#SBATCH --mem-per-cpu=100M\ntrue\n")
    outcomes = verdicts(cluster, home)
    assert "JobName: unnamed.sbatch became other" in outcomes["unnamed.sbatch"].detail
    assert "mem=100M" in outcomes["unnamed.sbatch"].detail
    assert outcomes["gpu-job.sub"].detail.startswith("gpus: ")
    assert "NumCPUs: 4 became 1" in outcomes["array.sbatch"].detail


def run_imported(route, name, *beside, samples=SAMPLES):
    for file in (name, *beside):
        (route.folder / file).write_text((samples / file).read_text())
    (route.folder / "imported.yaml").write_text(route.run("import", name).stdout)
    route.submitted.append(route.json("submit", "imported.yaml")["id"])
    return route.submitted[-1]


@on(*CLUSTERS)
def test_a_gpu_submit_file_runs_on_both(route):
    if route.scheduler == "slurm":  # the test cluster's nearest card stands in for the two models
        route.configure(
            gpus=[{"name": "rtx8000", "aliases": ["Quadro RTX 6000"]}],
            partitions=[{"name": "gpu", "gpus": ["rtx8000"]}],
        )
    route.shell(f"cat > report.sh <<'END'\n{(SAMPLES / 'report.sh').read_text()}END")
    id = run_imported(route, "gpu-job.sub")
    route.wait_for(id, ["completed"], timeout=240)
    words = route.log(id).split()
    assert (words[0], words[1].isdigit(), words[2:4], len(words)) == ("job", True, ["on", "GPU"], 5)


@on(*CLUSTERS)
def test_a_dag_runs_on_both(route):
    route.wait_for(run_imported(route, "chain.dag", "step.node"), ["completed"] * 2, timeout=240)
    assert (route.folder / "order.txt").read_text() == 'say "first"\nsay "last"\n'


@on(*CLUSTERS)
@pytest.mark.parametrize("name", ["array.pbs", "array.lsf"])
def test_a_script_of_another_scheduler_runs_on_both(route, name):
    route.wait_for(run_imported(route, name), ["completed"] * 2, timeout=240)
    for index in (3, 5):
        assert (route.folder / f"out.{index}").read_text() == "scan hello 2 2\n"


@on(*CLUSTERS)
def test_a_dags_scripts_run_around_its_job(route):
    (route.folder / "job.node").write_text("executable = /bin/false\nrequest_memory = 64\nqueue\n")
    dag = "JOB a job.node\nSCRIPT PRE a /bin/mkdir $JOB\nSCRIPT POST a /bin/mv $JOB judged\n"
    (route.folder / "flow.dag").write_text(dag)
    route.wait_for(
        run_imported(route, "flow.dag", samples=route.folder), ["completed", "failed", "completed"], timeout=240
    )
    assert (route.folder / "judged").is_dir()


ARRAY = '#!/bin/sh\n#SBATCH -a 3,5 -t 5 --mem 64\necho "a $SLURM_ARRAY_TASK_ID" >> done\n'
ROWS = """executable = /bin/sh
arguments = "-c 'echo $(word) $(n) >> done'"
request_memory = 64
queue word, n from (
  a 3
  a 5
)
"""


@pytest.mark.parametrize(
    ("route", "text", "submit"),
    [("htcondor", ARRAY, "condor_submit job.sub"), ("slurm", ROWS, "sbatch job.sbatch")],
    indirect=["route"],
    ids=["htcondor", "slurm"],
)
def test_a_file_exported_for_the_other_scheduler_runs_without_jobtui(route, text, submit):
    (route.folder / "theirs").write_text(text)
    route.run("export", "theirs", "--to", route.scheduler, "--out", ".")
    route.shell(submit)
    done = route.folder / "done"
    eventually(lambda: done.exists() and sorted(done.read_text().splitlines()) == ["a 3", "a 5"], 240)


@on("htcondor", "htcondor-bindings")
def test_a_value_in_a_native_command_arrives_whole(route):
    values = ["a b,c", "", " $(d)\t"]
    native = {"htcondor": {"output": "<{x}>{index}.out"}}
    id = route.submit(command="echo {index}", sweep={"x": values}, native=native, throttle=2)
    route.wait_for(id, ["completed"] * 3, timeout=240)
    assert [(route.folder / f"<{x}>{n}.out").read_text() for n, x in enumerate(values)] == ["0\n", "1\n", "2\n"]
