from pathlib import Path

import pytest

from jobtui.model.spec import Placement
from tests.policy.sites import errors, models, placed, profile_of, shipped

LAB = """
scheduler: slurm
gpus: [rtx8000, a100, v100, mi50]
partitions:
  - {name: cpu, default: true, max_time: 7d, max_cpus: 48, max_memory: 180G, max_nodes: 2}
  - {name: gpu, max_time: 7d, max_cpus: 48, gpu_counts: {a100: 2, v100: 2}}
  - {name: gpu, max_time: 7d, max_cpus: 32, gpu_counts: {rtx8000: 4, mi50: 2}}
qos:
  - {name: normal, default: true}
  - {name: urgent, only_when_named: true, max_time: 1h}
"""
POOL = """
scheduler: htcondor
gpus: [NVIDIA A40, Quadro RTX 6000, Tesla K40m]
partitions:
  - {max_cpus: 48, max_memory: 180G, gpu_counts: {NVIDIA A40: 2, Quadro RTX 6000: 1, Tesla K40m: 1}}
  - {max_cpus: 128, max_memory: 500G}
"""


def test_a_partition_is_emitted_only_where_the_default_will_not_do():
    lab = profile_of(LAB)
    assert (placed(lab).qos, placed(lab).partitions, placed(lab).placement) == ("normal", ("cpu",), Placement())
    assert placed(lab, "gpus: 1", "account: lab").placement == Placement(partition="gpu", account="lab")


def test_a_refused_job_still_shows_its_gpu_model():
    placing = placed(profile_of(LAB), "time: 9d, gpus: {models: [v100]}")
    assert (len(errors(placing)), models(placing)) == (1, ["v100"])


def test_a_qos_is_emitted_unless_it_is_the_default():
    site = profile_of("{scheduler: slurm, qos: [{name: short, default: true, max_time: 1d}, long]}")
    assert [placed(site, f"time: {time}").placement.qos for time in ("1d", "2d")] == ["", "long"]


def test_naming_a_qos_is_offered_as_a_fix():
    rules = "[{name: short, default: true, max_time: 1d}, {name: long, only_when_named: true}]"
    [problem] = errors(placed(profile_of(f"{{scheduler: slurm, qos: {rules}}}"), "time: 2d"))
    assert problem.message == "QoS short allows at most 1d, not 2d; QoS long fits"
    assert problem.fix == {"placement.qos": "long"}


@pytest.mark.parametrize(
    ("site", "resources", "placement", "says", "fix"),
    [
        (LAB, "time: 9d", "", "partition cpu allows at most 7d, not 9d", {"resources.time": "7d"}),
        (LAB, "cpus: 64", "", "at most 48 CPUs on a node, not 64", {"resources.cpus": "48"}),
        (LAB, "cpus: 16, tasks_per_node: 4", "", "not 64", {"resources.cpus": "12"}),
        (LAB, "tasks_per_node: 64", "", "not 64", {"resources.tasks_per_node": "48"}),
        (LAB, "memory: 200G", "partition: cpu", "at most 180G of memory", {"resources.memory": "180G"}),
        (LAB, "gpus: 7", "", "at most 6 GPUs on a node", {"resources.gpus.count": "6"}),
        (LAB, "gpus: {count: 3, models: [a100]}", "", "at most 2 a100 GPUs", {"resources.gpus.count": "2"}),
        (LAB, "gpus: {models: [rtx8000]}, cpus: 40", "", "at most 32 CPUs", {"resources.cpus": "32"}),
        (LAB, "gpus: {models: [rtx800]}", "", "did you mean rtx8000?", {"resources.gpus.models": "rtx8000"}),
        (
            LAB,
            "gpus: {models: [TPU]}",
            "",
            "it has rtx8000, a100",
            {"resources.gpus.models": "", "resources.gpus.count": "1"},
        ),
        (LAB, "gpus: {memory: 50G}", "", "rtx8000 has 48G", {"resources.gpus.memory": "48G"}),
        (LAB, "gpus: {capability: [9.0, 8.9]}", "", "capability 9.0 or 8.9", {"resources.gpus.capability": "8.0"}),
        (LAB, "gpus: {models: [a100], exclude: [a100]}", "", "leaves no GPU", {"resources.gpus.exclude": ""}),
        (LAB, "gpus: 1", "partition: cpu", "partition cpu has no GPUs", {"placement.partition": ""}),
        (LAB, "", "partition: gpus", "did you mean gpu?", {"placement.partition": "gpu"}),
        (LAB, "", "qos: urgnt", "did you mean urgent?", {"placement.qos": "urgent"}),
        (POOL, "cpus: 200", "", "at most 128 CPUs", {"resources.cpus": "128"}),
        (POOL, "cpus: 64, gpus: 1", "", "at most 48 CPUs", {"resources.cpus": "48"}),
        (POOL, "gpus: {count: 4, exclude: [K40m]}", "", "at most 3 GPUs", {"resources.gpus.count": "3"}),
        (POOL, "gpus: {models: [A4000]}", "", "no A4000", {"resources.gpus.models": "NVIDIA A40"}),
    ],
    ids=lambda value: "site" if value in (LAB, POOL) else None,
)
def test_what_would_never_run_is_refused(site, resources, placement, says, fix):
    [problem] = errors(placed(profile_of(site), resources, placement))
    assert says in problem.message
    assert (problem.field, problem.fix) == (next(iter(fix)), fix)


def test_a_gpu_job_on_a_cluster_without_gpus_is_refused():
    [problem] = errors(placed(profile_of("{scheduler: slurm, partitions: [{name: all, jobs: cpu}]}"), "gpus: 1"))
    assert (problem.field, problem.message) == ("resources.gpus.count", "partition all has no GPUs")


def test_clearing_a_field_is_no_fix_where_the_profile_would_fill_it_again():
    site = profile_of(LAB + "defaults: {placement: {partition: cpu}}")
    assert errors(placed(site, "gpus: 1", "partition: cpu"))[0].fix == {"placement.partition": "gpu"}


def test_one_fitting_partition_of_several_is_enough_for_slurm():
    placing = placed(profile_of(LAB), "gpus: 1", "partition: 'cpu, gpu'")
    assert (placing.partitions, placing.placement.partition) == (("gpu",), "cpu,gpu")
    assert [problem.level for problem in placing.problems] == ["warning"]


def test_a_user_list_admits_its_users():
    site = profile_of("{scheduler: slurm, qos: [{name: plus, users: [bob]}, {name: normal, default: true}]}")
    assert [placed(site, user=user).qos for user in ("alice", "bob")] == ["normal", "plus"]


def test_gres_takes_the_first_model_that_fits_and_says_so():
    lab = profile_of(LAB)
    placing = placed(lab, "gpus: {models: [V100, RTX 8000]}")
    assert models(placing) == ["v100", "rtx8000"]
    assert "asks for v100; rtx8000 would also fit" in placing.problems[0].message
    only = placed(lab, "gpus: {count: 3, models: [V100, RTX 8000]}")
    assert (models(only), only.problems) == (["rtx8000"], ())


def test_a_request_stays_untyped_when_any_model_will_do():
    placing = placed(profile_of(LAB), "gpus: {memory: 16G}")
    assert (models(placing), placing.problems) == ([], ())


def test_cuda_rules_out_amd_and_owns_up_to_the_rest():
    placing = placed(profile_of(LAB), "gpus: {cuda: 12.0}")
    assert models(placing) == ["rtx8000", "a100", "v100"]
    assert "Slurm cannot ask for cuda 12.0" in placing.problems[0].message


def test_versions_compare_as_pairs():
    site = profile_of("{scheduler: slurm, gpus: [{name: a100, cuda: 12.10}, {name: v100, cuda: 12.8}]}")
    assert models(placed(site, "gpus: {cuda: 12.9}")) == ["a100"]


def test_a_constraint_takes_several_models():
    placing = placed(profile_of(LAB + "gpu_request: constraint"), "gpus: {capability: [7.0, 8.0]}")
    assert (models(placing), placing.problems) == (["a100", "v100"], ())


def test_models_are_asked_for_by_partition():
    site = profile_of("{scheduler: slurm, gpu_request: partition, gpus: [{name: a100, request: big}, v100, t4]}")
    assert placed(site, "gpus: {exclude: [t4]}").placement.partition == "big,v100"
    assert placed(site, "gpus: 1").placement.partition == "big"
    assert placed(site).placement.partition == ""
    assert "partition t4 has no a100" in errors(placed(site, "gpus: {models: [a100]}", "partition: t4"))[0].message


def test_a_mixed_partition_cannot_select_a_model():
    [problem] = errors(placed(profile_of(LAB + "gpu_request: partition"), "gpus: {models: [a100]}"))
    assert "also has rtx8000, v100, mi50" in problem.message


def test_without_a_list_slurm_says_what_it_cannot_express_and_htcondor_needs_none():
    gpus = "gpus: {models: [a100, v100], exclude: [t4], memory: 20G, capability: 7.5}"
    problems = placed(shipped("slurm"), gpus).problems
    assert [problem.field.split(".")[-1] for problem in problems] == ["models", "exclude", "memory", "capability"]
    assert all(problem.level == "warning" and "jobtui profile add" in problem.message for problem in problems)
    assert placed(shipped("slurm"), "gpus: {models: [a100]}").problems == ()
    assert placed(shipped("htcondor"), gpus).problems == ()


def test_a_model_that_the_pool_lacks_is_only_a_warning_beside_one_that_it_has():
    placing = placed(profile_of(POOL), "gpus: {models: [A40, H100]}", "partition: other")
    assert (models(placing), placing.partitions) == (["NVIDIA A40"], ())
    assert [problem.level for problem in placing.problems] == ["warning"]


def test_the_example_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "profiles.md").read_text()
    site = profile_of(manual.split("```yaml")[1].partition("```")[0])
    assert (placed(site).placement, placed(site, "gpus: 1").placement) == (Placement(), Placement(partition="gpu"))
    assert errors(placed(site, "gpus: {models: [v100]}, cpus: 24"))[0].fix == {"resources.cpus": "20"}
    assert errors(placed(site, "time: 4d"))[0].fix == {"placement.qos": "long"}


def test_a_job_without_gpus_is_told_the_limit_of_a_partition_without_them():
    rules = "[{name: gpu, max_time: 1d, gpus: [a100]}, {name: standard, max_time: 1d}]"
    [problem] = errors(placed(profile_of(f"{{scheduler: slurm, gpus: [a100], partitions: {rules}}}"), "time: 3d"))
    assert problem.message == "partition standard allows at most 1d, not 3d"
