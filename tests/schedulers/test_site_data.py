"""What a profile says of its site reaches the submit file."""

import pytest

from jobtui.formats import yamlfile
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose
from tests.policy.sites import profile_of, shipped
from tests.schedulers.rendering import rendered


def test_memory_is_shared_out_where_the_site_takes_it_by_cpu():
    profile = profile_of("scheduler: slurm\ndirectives: {mem: mem-per-cpu}")
    assert "#SBATCH --mem-per-cpu=2G\n" in rendered(profile, "resources: {cpus: 8, memory: 16G}")


def test_a_container_uses_the_sites_program_and_kind_of_gpu():
    spec = "container: {image: a.sif}\nresources: {gpus: 1, time: 1h}\nplacement: {account: project_1}"
    script = rendered(shipped("lumi"), spec)
    assert ("singularity" in script, "--rocm" in script, "--nv" in script) == (True, True, False)


@pytest.mark.parametrize(
    ("site", "fields", "lines"),
    [
        ("cern", "resources: {time: 3h}", ["+MaxRuntime = 10800"]),
        ("ospool", "placement: {account: Lab}", ['+ProjectName = "Lab"']),
        ("nersc", "resources: {time: 1h}\nplacement: {account: m1}", ["#SBATCH --constraint=cpu"]),
        ("nersc", "resources: {time: 1h, gpus: 4}\nplacement: {account: m1}", ["#SBATCH --constraint=gpu"]),
        ("chtc", "resources: {time: 2d, gpus: 1}", ['+GPUJobLength = "long"']),
        ("chtc", "resources: {gpus: 1}\nnative: {htcondor: {+GPUJobLength: '\"short\"'}}", ['+GPUJobLength = "short"']),
    ],
)
def test_a_shipped_site_gets_what_it_requires_once(site, fields, lines):
    written = rendered(shipped(site), fields).splitlines()
    key = lines[0].partition("=")[0]
    assert [line for line in written if line.startswith(key)] == lines


@pytest.mark.parametrize(
    ("scheduler", "native"), [("slurm", "{mem-per-cpu: 2G}"), ("htcondor", "{Request_Memory: 8G}")]
)
def test_a_field_that_native_overrules_is_a_problem_at_that_field(scheduler, native):
    text = f"command: 'true'\nresources: {{cpus: 4, memory: 32G}}\nnative: {{{scheduler}: {native}}}"
    _, verdict = compose.checked_plan(compose.Source(yamlfile.parse(text).read(Spec)), Cluster.named(scheduler))
    [problem] = [problem for problem in verdict.problems if problem.field == "resources.memory"]
    assert (problem.level, f"native.{scheduler}" in problem.message) == ("warning", True)


@pytest.mark.parametrize(
    ("site", "line"),
    [("archer2", "singularity exec --bind"), ("nersc", "shifter --image=docker:python:3.12 --volume=/a:/b")],
)
def test_a_container_runs_with_the_sites_own_program(site, line):
    spec = "container: {image: 'python:3.12', mounts: ['/a:/b']}\nplacement: {account: m1}"
    assert f"  {line}" in rendered(shipped(site), spec)
