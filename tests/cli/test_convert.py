import json
import subprocess
import sys
from pathlib import Path

from jobtui.formats import yamlfile
from jobtui.formats.importing import import_file
from jobtui.model.spec import Spec
from tests.formats.imported import SAMPLES


def jobtui(*words):
    return subprocess.run([sys.executable, "-m", "jobtui", *map(str, words)], capture_output=True, text=True)


def test_import_prints_the_spec_and_says_what_was_left():
    for options in ([], ["--json"]):
        done = jobtui("import", SAMPLES / "cook.json", *options)
        assert yamlfile.parse(done.stdout).read(Spec) == import_file(SAMPLES / "cook.json").spec
        assert "cook.json:10: ports: left out" in done.stderr
    assert json.loads(done.stdout)["name"] == "fit"


def test_import_takes_a_job_order():
    assert "-j 1,2" in jobtui("import", SAMPLES / "tool.cwl", "--inputs", SAMPLES / "tool-inputs.yaml").stdout


def test_export_converts_between_the_schedulers():
    assert jobtui("export", SAMPLES / "array.sbatch", "--to", "htcondor", "--out", "a").returncode == 0
    assert {"request_cpus = 4", "request_gpus = 2", "queue 5"} <= set(Path("a/job.sub").read_text().splitlines())
    assert {"#SBATCH --cpus-per-task=4", "#SBATCH --array=0-4%3"} <= set(
        jobtui("export", "a/job.sub", "--to", "slurm").stdout.splitlines()
    )


def test_bad_input_is_one_message():
    for words in (["import", "absent"], ["export", SAMPLES / "cook.json", "--to", "slurm", "-p", "htcondor"]):
        done = jobtui(*words)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
