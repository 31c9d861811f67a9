import re
import sys

import pytest

from jobtui.formats.importing import import_file
from jobtui.model.sweep import expand
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose, convert
from tests.formats.imported import SAMPLES, imported, noted, plain, printed


def script(options):
    return f"#!/bin/bash\n#SBATCH {options}\ntrue\n"


def test_a_whole_script():
    result = import_file(SAMPLES / "array.sbatch")
    spec = result.spec
    assert (spec.name, spec.resources.cpus, spec.placement.partition, spec.throttle) == ("scan", 4, "gpu", 3)
    assert (spec.resources.nodes, spec.resources.exclusive, spec.resources.memory) == (None, None, 2000)
    assert spec.native.slurm["comment"] == "a # is kept in quotes"
    assert spec.command.startswith('echo "task $SLURM_ARRAY_TASK_ID"')
    assert {(9, "##SBATCH --exclusive"), (11, "#SBATCH --nodes=2")} <= set(noted(result))


@pytest.mark.parametrize(
    ("typed", "time"),
    [
        ("90", "1h30m"),
        ("1:30", "1m30s"),
        ("100:00:00", "4d4h"),
        ("2-3", "2d3h"),
        ("2-3:04", "2d3h4m"),
        ("01-0:0:5", "1d5s"),
    ],
)
def test_time(typed, time):
    assert plain(script(f"-t {typed}"))["resources"] == {"time": time}


@pytest.mark.parametrize(
    ("options", "resources", "native"),
    [
        ("--mem 4000 --tmp=1t", {"memory": "4000M", "disk": "1T"}, {}),
        (
            "--mem=0 --time=UNLIMITED -N2-4 --exclusive=user",
            {},
            {"mem": "0", "time": "UNLIMITED", "nodes": "2-4", "exclusive": "user"},
        ),
        ("--mem-per-gpu=2GB --gres=gpu:3", {"memory": "6G", "gpus": {"count": "3"}}, {}),
        ("-c 4 --mem-per-cpu=2G", {"cpus": "4", "memory": "8G"}, {}),
        ("-N 1 -n 4 --mem-per-cpu=1G", {"nodes": "1", "memory": "4G"}, {"ntasks": "4"}),
        ("-n 4 --mem-per-cpu=1G", {"memory": "1G"}, {"ntasks": "4", "mem-per-cpu": "1G"}),
        ("--exclusive --mem-per-cpu=1G", {"memory": "1G", "exclusive": "true"}, {"mem-per-cpu": "1G"}),
        ("--gres=gpu", {"gpus": {"count": "1"}}, {}),
        ("--gres=gpu:1g.5gb", {"gpus": {"count": "1", "models": ["1g.5gb"]}}, {}),
        ("--gpus-per-node=v100:2", {"gpus": {"count": "2", "models": ["v100"]}}, {}),
        ("-G2", {"gpus": {"count": "2"}}, {}),
        ("-G 8 -N 2", {"nodes": "2", "gpus": {"count": "4"}}, {"gpus": "8"}),
        (
            "--gpus-per-task=2 --tasks-per-node=3",
            {"tasks_per_node": "3", "gpus": {"count": "6"}},
            {"gpus-per-task": "2"},
        ),
        ("--gres=gpu:1,disk:5", {"gpus": {"count": "1"}}, {"gres": "gpu:1,disk:5"}),
        ("--nice", {}, {"nice": ""}),
        (
            "-HO --requeue --out a\\ b --site-flag",
            {},
            {"hold": "", "overcommit": "", "requeue": "", "output": "a b", "site-flag": ""},
        ),
        ("--mail-user=me@example.org", {}, {"mail-user": "me@example.org"}),
        ("-c 2 -c 3", {"cpus": "3"}, {}),
    ],
)
def test_options_become_fields_or_stay_native(options, resources, native):
    spec = plain(script(options))
    assert (spec.get("resources", {}), spec.get("native", {}).get("slurm", {})) == (resources, native)


@pytest.mark.parametrize(
    ("typed", "ids"), [("0-2", "0 1 2"), ("7", "7"), ("1-10:4%2", "1 5 9"), ("9,1-2,5-7:2", "1 2 5 7 9")]
)
def test_each_array_task_sees_its_id(typed, ids):
    spec = imported(script(f"--array={typed}")).spec
    assert spec.env == {"SLURM_ARRAY_TASK_ID": "{task_id}"}
    assert [value for (value,) in expand(spec.sweep).rows] == ids.split()


def test_another_interpreter_still_runs_the_body():
    assert printed(imported(f"#!{sys.executable}\n#SBATCH -c 1\nprint('$HOME', 6 * 7)\n").spec) == ["$HOME 42\n"]


def test_a_literal_index_placeholder_is_noted():
    assert noted(imported("#!/bin/sh\necho ${index}\necho {index}\n")) == [(2, "{index}")]


def test_a_script_for_another_interpreter_can_read_itself_and_leaves_no_file(tmp_path):
    spec = imported(f"#!{sys.executable}\n#SBATCH -c 1\nprint(open(__file__).read(5))\n", "fit.py").spec
    (folder := tmp_path / "temporary").mkdir()
    assert (spec.name, printed(spec, TMPDIR=str(folder)), list(folder.iterdir())) == ("fit.py", ["print\n"], [])


def test_the_shell_keeps_its_named_options():
    spec = imported("#!/usr/bin/env -S bash -uo pipefail\n#SBATCH -c 1\nfalse | true || echo failed\n").spec
    assert printed(spec) == ["failed\n"]


def test_grid_engine_lines_are_pointed_out():
    assert noted(imported("#!/bin/sh\n#$ -pe smp 4\ntrue\n")) == [(2, "#$ -pe smp 4")]


def test_a_script_without_a_name_is_named_after_its_file():
    assert imported("#!/bin/sh\n#SBATCH -o %x.out\nmodule load a\n", "fit.sbatch").spec.name == "fit.sbatch"


def test_setting_memory_overrules_an_imported_amount_for_each_cpu():
    imported(script("-c 4 --mem-per-cpu=2G"), "job.sbatch")
    cluster = Cluster.named("slurm")
    source = compose.open_source("job.sbatch", cluster, {"resources.memory": "32G"})
    assert re.findall(r"#SBATCH --mem.*", convert.render(source, cluster).files["job.sbatch"]) == ["#SBATCH --mem=32G"]


@pytest.mark.parametrize("body", ["srun -n 1 a &\nsrun -n 1 b &\nwait", "echo $SLURM_MEM_PER_CPU"])
def test_memory_stays_for_each_cpu_where_the_script_counts_on_that(body):
    spec = imported(f"#!/bin/sh\n#SBATCH --ntasks-per-node=2 --mem-per-cpu=1G\n{body}\n").spec
    assert spec.native.slurm == {"mem-per-cpu": "1G"}
