"""What a script asks for, from the nodes that a site reports."""

import re

import pytest

from jobtui.model.profile import Profile
from jobtui.schedulers.slurm.inventory import gpu_models
from jobtui.store.catalogue import with_catalogue
from tests.policy.sites import errors, placed, profile_of, shipped
from tests.schedulers.rendering import rendered
from tests.schedulers.slurm.test_inventory import survey_of

SLICE = "nvidia_h100_80gb_hbm3_1g.10gb"


def site_of(*nodes, style="gres"):
    survey = survey_of(*(("gpu", gres, features) for gres, features in nodes))
    return with_catalogue(Profile(scheduler="slurm", gpu_request=style, gpus=gpu_models(survey)))


def asked(profile, gpus, constraint=""):
    native = f"native: {{slurm: {{constraint: '{constraint}'}}}}" if constraint else ""
    script = rendered(profile, f"resources: {{gpus: {gpus}}}\n{native}")
    return " ".join(re.findall(r"^#SBATCH --((?:gres|gpus|constraint).*)", script, re.MULTILINE))


@pytest.mark.parametrize(
    ("gpus", "directives"),
    [
        ("1", "gres=gpu:h100:1"),
        ("{models: [H100]}", "gres=gpu:h100:1"),
        ("{models: [H100 80GB]}", "gres=gpu:h100:1"),
        ("{models: [A100 80GB]}", "gres=gpu:a100:1"),
        ("{memory: 8G}", "gres=gpu:h100:1"),
        ("{capability: 9.0}", "gres=gpu:h100:1"),
        ("{exclude: [H100]}", "gres=gpu:a100:1"),
        ("{exclude: [MIG]}", "gres=gpu:h100:1"),
        ("{models: [1g.10gb]}", f"gres=gpu:{SLICE}:1"),
        ("{models: [H100 MIG]}", f"gres=gpu:{SLICE}:1"),
        (f"{{models: [{SLICE}]}}", f"gres=gpu:{SLICE}:1"),
    ],
)
def test_only_a_job_that_names_a_slice_gets_one(gpus, directives):
    assert asked(site_of((f"gpu:h100:4,gpu:{SLICE}:14", ""), ("gpu:a100:2", "gpu80")), gpus) == directives


def test_a_cluster_of_slices_alone_gives_none_for_a_card():
    site = site_of((f"gpu:{SLICE}:7", ""))
    assert asked(site, "1") == "gres=gpu:1"
    assert ["gets a slice" in problem.message for problem in placed(site, "gpus: 1").problems] == [True]
    assert not placed(site, "gpus: {models: [MIG]}").problems
    assert "has no H100" in errors(placed(site, "gpus: {models: [H100]}"))[0].message
    assert errors(placed(site, "gpus: {memory: 8G}"))[0].fix == {"resources.gpus.models": SLICE}


@pytest.mark.parametrize(
    ("gpus", "own", "directives"),
    [
        ("{memory: 80G}", "", "gres=gpu:a100:1 constraint=hbm80g"),
        ("{models: [A100 80GB]}", "gpu", "gres=gpu:a100:1 constraint=gpu&hbm80g"),
        ("{models: [A100 40GB]}", "", "gres=gpu:a100:1 constraint=hbm40g"),
        ("{memory: 80G}", "gpu&hbm80g", "gres=gpu:a100:1 constraint=gpu&hbm80g"),
        ("{memory: 80G}", "a|b", "gres=gpu:a100:1 constraint=(a&hbm80g)|(b&hbm80g)"),
        ("{memory: 80G}", "[a|b]", "gres=gpu:a100:1 constraint=[a|b]&hbm80g"),
        ("{memory: 40G}", "", "gres=gpu:a100:1"),
        ("{models: [a100]}", "", "gres=gpu:a100:1"),
        ("{exclude: [a100]}", "", "gres=gpu:t4:1"),
    ],
)
def test_a_feature_picks_the_size_of_a_type(gpus, own, directives):
    site = site_of(("gpu:a100:4", "gpu,hbm40g"), ("gpu:a100:4", "gpu,hbm80g"), ("gpu:t4:1", "gpu"))
    assert asked(site, gpus, own) == directives


def test_a_size_that_no_feature_marks_cannot_be_asked_for_alone():
    site = site_of(("gpu:a100:4", ""), ("gpu:a100:2", "gpu80"), ("gpu:t4:1", ""))
    assert asked(site, "{exclude: [a100]}") == "gres=gpu:t4:1"
    assert "may get a100-80gb" in placed(site, "gpus: {models: [A100 40GB]}").problems[0].message


def test_features_alone_give_card_and_size():
    site = site_of(
        ("gpu:4", "GPU_SKU:A100_SXM4,GPU_MEM:40GB"),
        ("gpu:4", "GPU_SKU:A100_SXM4,GPU_MEM:80GB"),
        ("gpu:2", "GPU_SKU:H100_SXM5,GPU_MEM:80GB"),
        style="constraint",
    )
    assert asked(site, "{memory: 80G}") == "gres=gpu:1 constraint=(GPU_SKU:A100_SXM4&GPU_MEM:80GB)|GPU_SKU:H100_SXM5"
    assert asked(site, "{models: [A100]}") == "gres=gpu:1 constraint=GPU_SKU:A100_SXM4"


def test_gpus_without_a_name_are_not_taken_for_the_named_ones():
    site = site_of(("gpu:4", "ib"), ("gpu:2", "ib,gpu80"), style="constraint")
    assert [asked(site, gpus) for gpus in ("{memory: 80G}", "1")] == ["gres=gpu:1 constraint=gpu80", "gres=gpu:1"]


def test_a_site_that_chooses_by_partition_may_take_no_gres():
    site = profile_of("{scheduler: slurm, gpu_request: partition, directives: {gres: ''}, gpus: [a100]}")
    script = rendered(site, "resources: {gpus: 1}\nnative: {slurm: {gres: 'tmp:1'}}")
    assert "--partition=a100\n" in script and re.findall("--gres.*", script) == ["--gres=tmp:1"]


def test_tacc_gets_neither_memory_nor_gres():
    script = rendered(shipped("tacc"), "resources: {gpus: 1, memory: 8G}")
    assert re.findall(r"--(partition|nodes|time|mem|gres)=(.*)", script) == [
        ("partition", "h100"),
        ("nodes", "1"),
        ("time", "0-01:00:00"),
    ]


def test_nersc_joins_the_size_to_its_gpu_feature():
    assert asked(shipped("nersc"), "{memory: 80G}", "gpu") == "gres=gpu:1 constraint=gpu&hbm80g"


def test_a_site_that_insists_on_a_type_gets_the_first_card_with_room():
    site = profile_of("""
        scheduler: slurm
        gpu_request: typed_gres
        gpus: [1g.10gb, h100, l40]
        partitions: [{name: gpu, gpu_counts: {1g.10gb: 7, h100: 1}}, {name: wide, gpus: [l40], max_gpus: 4}]
    """)
    requests = ("1", "2", "{memory: 8G}", "{models: [MIG]}")
    assert [asked(site, gpus) for gpus in requests] == [
        f"gres=gpu:{amount}" for amount in ("h100:1", "l40:2", "h100:1", "1g.10gb:1")
    ]
    assert asked(site_of(("gpu:a100:4", ""), style="typed_gres"), "1") == "gres=gpu:a100:1"


def test_two_sizes_of_one_type_are_not_two_types():
    site = site_of(("gpu:a100:4", ""), ("gpu:a100:2", "gpu80"), ("gpu:t4:1", ""))
    assert placed(site, "gpus: {models: [a100]}").problems == ()
