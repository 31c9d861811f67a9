import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.model.errors import InputError
from jobtui.model.fields import to_plain
from jobtui.model.sweep import expand
from tests.formats.imported import imported, noted

MPI = "mpirun ./a"


def read(directive, body="cd /tmp"):
    return imported(f"{directive}\n{body}\n")


def warned(result):
    return [note.field for note in result.notes if note.level == "warning"]


@pytest.mark.parametrize("start", ["", "#!/bin/bash\n"])
@pytest.mark.parametrize(("directive", "kind"), [("#PBS -l nodes=1:ppn=16", "pbs"), ("#BSUB -n 16", "lsf")])
def test_a_script_is_known_by_its_directives(start, directive, kind):
    result = read(start + directive)
    spec = result.spec
    assert (result.format, spec.resources.cpus, spec.name, spec.command) == (kind, 16, "job.txt", "cd /tmp")


def test_sbatch_lines_win_and_the_others_are_reported():
    result = read("#PBS -l ncpus=2\n#SBATCH -c 4")
    assert (result.format, result.spec.resources.cpus, noted(result)) == ("sbatch", 4, [(1, "#PBS -l ncpus=2")])


@pytest.mark.parametrize(
    ("directive", "body", "resources"),
    [
        ("#PBS -l walltime=36:00:00,file=2gb", "a", {"disk": "2G", "time": "1d12h"}),
        ("#PBS -lwalltime=90", "a", {"time": "1m30s"}),
        ("#PBS -l walltime=1:02:03:04", "a", {"time": "1d2h3m4s"}),
        ("#PBS -l nodes=1:ppn=4:gpus=2 -l pmem=2GB", "a", {"cpus": "4", "memory": "8G", "gpus": {"count": "2"}}),
        ("#PBS -l nodes=1:ppn=4", MPI, {"nodes": "1", "tasks_per_node": "4"}),
        (
            "#PBS -l nodes=2:ppn=8,mem=64gb -n",
            MPI,
            {"nodes": "2", "tasks_per_node": "8", "memory": "32G", "exclusive": "true"},
        ),
        ("#PBS -l ncpus=8,ngpus=1,mem=1073741824", "a", {"cpus": "8", "memory": "1G", "gpus": {"count": "1"}}),
        ("#PBS -l select=1:ncpus=8:mem=16gb:ngpus=1", "a", {"cpus": "8", "memory": "16G", "gpus": {"count": "1"}}),
        (
            "#PBS -l select=2:ncpus=8:mpiprocs=4:mem=1gw",
            MPI,
            {"nodes": "2", "tasks_per_node": "4", "cpus": "2", "memory": "8G"},
        ),
        (
            "#PBS -l select=3:ncpus=2:mem=1gb -l place=pack:excl",
            "a",
            {"cpus": "6", "memory": "3G", "exclusive": "true"},
        ),
        ("#BSUB -W 90 -x", "a", {"time": "1h30m", "exclusive": "true"}),
        ("#BSUB -W1:30 -n4 -R span[hosts=1]", "a", {"time": "1h30m", "cpus": "4"}),
        (
            '#BSUB -n 8 -R "span[ptile=4]" -R "rusage[mem=2GB/task]"',
            MPI,
            {"nodes": "2", "tasks_per_node": "4", "memory": "8G"},
        ),
        ('#BSUB -R "affinity[core(4)] rusage[mem=4G:tmp=1G]"', "a", {"cpus": "4", "memory": "4G", "disk": "1G"}),
        ("#BSUB -M 8GB -gpu -", "a", {"memory": "8G", "gpus": {"count": "1"}}),
        ('#BSUB -gpu "num=2:gmodel=V100:gmem=16G"', "a", {"gpus": {"count": "2", "models": ["V100"], "memory": "16G"}}),
        ("#BSUB -n 2 -gpu num=2/task", "a", {"cpus": "2", "gpus": {"count": "4"}}),
        ("#BSUB -R rusage[ngpus_physical=2]", "a", {"gpus": {"count": "2"}}),
    ],
)
def test_resources(directive, body, resources):
    result = read(directive, body)
    assert (to_plain(result.spec.resources), warned(result)) == (resources, [])


@pytest.mark.parametrize(
    "directives",
    [
        "#PBS -N fit -q long -A lab -d /work\n#PBS -m bea -M me@example.org -v \"A='1,2',B=x\"",
        "#BSUB -J fit -q long -P lab -cwd /work\n#BSUB -B -N -u me@example.org -env \"A='1,2', B=x\"",
    ],
)
def test_names_mail_and_variables(directives):
    result = read(directives)
    assert (result.notes, to_plain(result.spec)) == (
        (),
        {
            "name": "fit",
            "command": "cd /tmp",
            "workdir": "/work",
            "env": {"A": "1,2", "B": "x"},
            "placement": {"partition": "long", "account": "lab"},
            "notify": {"email": "me@example.org", "events": ["begin", "end", "fail"]},
        },
    )


@pytest.mark.parametrize(
    ("directive", "variable", "indices", "throttle"),
    [
        ("#PBS -t 1,4-5%2", "PBS_ARRAYID", "1 4 5", 2),
        ("#PBS -J 2-7:2 -W max_run_subjobs=3", "PBS_ARRAY_INDEX", "2 4 6", 3),
        ('#BSUB -J "a[1-5:2, 9]%4"', "LSB_JOBINDEX", "1 3 5 9", 4),
    ],
)
def test_an_array_is_a_sweep_that_sets_its_variable(directive, variable, indices, throttle):
    spec = read(directive).spec
    assert (spec.env, spec.throttle) == ({variable: "{task_id}"}, throttle)
    assert [index for (index,) in expand(spec.sweep).rows] == indices.split()


@pytest.mark.parametrize(
    ("directive", "subjects"),
    [
        ("#PBS -o log -V -W depend=afterok:7 -l cput=1:00", ["-o log", "-V", "-W depend afterok:7", "-l cput 1:00"]),
        ("#PBS -l select=1:ncpus=2:model=ivy+4:ncpus=8", ["-l select +4:ncpus=8", "model ivy"]),
        ("#PBS -l nodes=big7:ppn=many -l mem=lots", ["ppn many", "big7", "-l mem lots"]),
        ("#PBS -t soon -v HOME -N a -N b", ["-v HOME", "-N a", "-t soon"]),
        ('#BSUB -R "select[avx] rusage[licence=1]" -w done(a)', ["-R select[avx]", "rusage licence 1", "-w done(a)"]),
        ("#BSUB -gpu num=1:mps=yes -J a[x] -u me", ["-J a[x]", "-u me", "-gpu mps yes"]),
        ("#BSUB -M 4000", ["-M"]),
        ("#BSUB -n 4 -R rusage[mem=4G]", ["rusage mem"]),
    ],
)
def test_what_is_lost_or_in_doubt_gets_a_warning(directive, subjects):
    assert warned(read(directive)) == subjects


def test_only_bsub_reads_directives_after_the_first_command():
    late_pbs, late_lsf = read("#PBS -N a", "cd\n#PBS -l ncpus=2"), read("#BSUB -J a", "cd\n#BSUB -n 2")
    assert (late_pbs.spec.resources.cpus, noted(late_pbs)) == (None, [(3, "#PBS -l ncpus=2")])
    assert late_lsf.spec.resources.cpus == 2


def test_what_the_script_still_needs_of_its_scheduler_is_reported():
    result = read("#PBS -N a", "cd $PBS_O_WORKDIR; pbsdsh echo $PBS_JOBID $PBS_VNODENUM")
    assert [note.message.split()[0] for note in result.notes] == ["pbsdsh", "$PBS_VNODENUM"]


def test_the_shell_that_pbs_is_told_of_runs_the_body():
    assert read("#PBS -S /bin/tcsh", "setenv A 1").spec.command.endswith('/bin/tcsh "$script" "$@"')


@given(st.text("ab $;#=*{}é", min_size=1, max_size=8).filter(lambda text: text == text.strip()))
def test_a_quoted_variable_keeps_its_value(value):
    assert read(f"#PBS -v {shlex.quote(f'A={value}')}").spec.env == {"A": value}


OPTIONS = "-l -t -J -v -m -M -N -S -W -n -R -gpu -env -q -p -E -cwd -nnodes"
PIECES = """select= nodes= mem= walltime= ppn= ncpus= place= rusage[mem= span[ptile= num=
] [ 0 2 999999999 gb /task : , + % - " {"""


@given(
    st.sampled_from(["#PBS", "#BSUB"]),
    st.lists(
        st.tuples(st.sampled_from(OPTIONS.split()), st.lists(st.sampled_from(PIECES.split()), max_size=5)),
        min_size=1,
        max_size=4,
    ),
)
def test_any_directives_are_refused_or_give_a_sound_spec(prefix, options):
    try:
        result = read("\n".join(f"{prefix} {name} {''.join(pieces)}" for name, pieces in options))
    except InputError as error:
        assert "limit" in str(error)
    else:
        assert "cd /tmp" in result.spec.command
