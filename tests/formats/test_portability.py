import pytest

from jobtui.formats.portability import portability_problems
from jobtui.model.spec import Spec


def needs(scheduler, **fields):
    return [(problem.field, problem.message.split()[0]) for problem in portability_problems(Spec(**fields), scheduler)]


@pytest.mark.parametrize(
    ("command", "word", "own"),
    [
        ("srun python a.py", "srun", "slurm"),
        ("make && A=1 time /usr/bin/srun -n 2 a", "srun", "slurm"),
        ("for n in 1 2; do srun a; done", "srun", "slurm"),
        ("host=$(scontrol show hostnames)", "scontrol", "slurm"),
        ('cd "$SLURM_SUBMIT_DIR"', "$SLURM_SUBMIT_DIR", "slurm"),
        ("echo $((SLURM_NTASKS * 2))", "$SLURM_NTASKS", "slurm"),
        ("cd ${_CONDOR_SCRATCH_DIR}", "$_CONDOR_SCRATCH_DIR", "htcondor"),
        ("cd $PBS_O_WORKDIR", "$PBS_O_WORKDIR", None),
        ("echo $LSB_JOBINDEX", "$LSB_JOBINDEX", None),
    ],
)
@pytest.mark.parametrize("scheduler", ["slurm", "htcondor", "local"])
def test_another_schedulers_word_gets_a_warning(scheduler, command, word, own):
    assert needs(scheduler, command=command) == ([] if scheduler == own else [("command", word)])


@pytest.mark.parametrize(
    "fields",
    [
        {"command": "echo srun; ./srun.sh  # srun $SLURM_JOB_ID"},
        {"command": "echo ${SLURM_CPUS_PER_TASK:-1} ${_CONDOR_PROCNO:-$SLURM_PROCID}"},
        {"command": "echo $SLURM_ARRAY_TASK_ID", "env": {"SLURM_ARRAY_TASK_ID": "{n}"}},
        {"command": "cd $PBS_O_WORKDIR", "setup": 'export PBS_O_WORKDIR="$PWD"'},
    ],
)
def test_what_works_anywhere_gets_none(fields):
    assert needs("local", **fields) == []


def test_the_warning_is_at_the_field_that_holds_the_word():
    found = needs("htcondor", setup="cd $SLURM_SUBMIT_DIR", command="a", cleanup="srun b")
    assert found == [("setup", "$SLURM_SUBMIT_DIR"), ("cleanup", "srun")]
