import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.model.errors import ClusterError
from jobtui.model.gpus import GpuModel
from jobtui.model.inventory import GpuStock, PartitionStock, take_stock
from jobtui.model.profile import Tools
from jobtui.schedulers.commands import Commands
from jobtui.schedulers.slurm.inventory import gpu_models, inventory, models_by_partition, parse_gpus, parse_nodes
from tests.cluster.access import eventually

SINFO = """\
c1|main*|2-00:00:00|mixed|8/24/0/32|64000|16000|(null)|gpu:0|intel|
c2|main*|2-00:00:00|idle~|0/16/0/16|32000|0|(null)|(null)|intel|
g1|gpu|infinite|mixed-|4/60/0/64|500000|100000|gpu:a100:4(S:0,1),mps:400|gpu:a100:3(IDX:0,2-3),mps:0|(null)|
g1|debug|30:00|mixed-|4/60/0/64|500000|100000|gpu:a100:4(S:0,1),mps:400|gpu:a100:3(IDX:0,2-3),mps:0|(null)|
g2|gpu|infinite|drained|0/0/64/64|500000|0|gpu:a100:4|gpu:a100:0(IDX:N/A)|(null)|
g3|gpu|infinite|idle*|0/64/0/64|500000|0|gpu:a100:4|gpu:a100:0(IDX:N/A)|(null)|
"""
GRES = ["(null)", "gpu:4", "gpu:a100:2", "gpu:a100:1,gpu:a100-80gb:1", "gpu:a100:2,gpu:1g.10gb:7", "gpu:1,gpu:t4:1"]
FEATURES = ["ib", "a100", "gpu40", "gpu80", "hbm80g", "a100_80", "mig"]


@pytest.mark.parametrize(
    ("gres", "gpus"),
    [
        ("(null)", {}),
        ("gpu", {"": 1}),
        ("gpu:2", {"": 2}),
        ("gres:gpu:2", {"": 2}),
        ("gpu:(null):2(IDX:0,3)", {"": 2}),
        ("gres/gpu:a100:2", {"a100": 2}),
        ("gpu:2080:4", {"2080": 4}),
        ("gpu:a100-40gb:1(S:0),gpu:a100-40gb:1(S:1),gpu:a100_3g.20gb:6", {"a100-40gb": 2, "a100_3g.20gb": 6}),
        ("gpumem:no_consume:32G,shard:a100:8,gpu:v100:0", {}),
    ],
)
def test_gres(gres, gpus):
    assert parse_gpus(gres) == gpus


@given(st.dictionaries(st.from_regex(r"[a-z0-9][a-z0-9_.-]{0,8}", fullmatch=True), st.integers(1, 99)))
def test_any_gres_list_reads_back(gpus):
    assert parse_gpus(",".join(f"gpu:{name}:{count}(S:0,2-3)" for name, count in gpus.items())) == gpus


def test_a_node_counts_once_and_one_that_is_down_has_nothing_free():
    stock = take_stock(*parse_nodes(SINFO)[:2])
    assert stock.gpus == (GpuStock("a100", 1, 12, ("gpu", "debug")),)
    assert stock.partitions == (
        PartitionStock("main", 2, 40, 48, 80000, 96000, 172800),
        PartitionStock("gpu", 3, 60, 192, 400000, 1500000, None),
        PartitionStock("debug", 1, 60, 64, 400000, 500000, 1800),
    )


def test_features_name_the_models_where_gres_has_no_types():
    survey = parse_nodes("g|gpu|infinite|mixed|1/7/0/8|8000|0|gpu:4|gpu:(null):1(IDX:0)|e5-2680v4,v100-32g,ib|")
    assert survey.by_feature
    assert take_stock(*survey[:2]).gpus == (GpuStock("v100-32g", 3, 4, ("gpu",)),)


def survey_of(*nodes):
    """Each node is its partition, its gres and its features."""
    lines = [
        f"n{number}|{partition}|infinite|idle|0/8/0/8|8000|0|{gres}|(null)|{features}|"
        for number, (partition, gres, features) in enumerate(nodes)
    ]
    return parse_nodes("\n".join(lines))


def test_a_partitions_features_come_commonest_first():
    survey = survey_of(("main", "(null)", "ib,cpu"), ("main", "(null)", "cpu"), ("old", "(null)", "(null)"))
    assert survey.features == {"main": ("cpu", "ib"), "old": ()}


def test_partitions_stand_for_models_where_no_node_has_a_gpu_gres():
    features = {"normal": "skx", "nogpu": "", "gpu-a100": "", "gpu-a100-dev": "", "gpu-rtx": "", "big": "h100,gpu94"}
    survey = survey_of(*((partition, "(null)", listed) for partition, listed in features.items()))
    assert models_by_partition(survey) == (
        GpuModel("a100", request="gpu-a100"),
        GpuModel("gpu-a100-dev", aliases=("a100",), request="gpu-a100-dev"),
        GpuModel("gpu-rtx", request="gpu-rtx"),
        GpuModel("h100", memory=94 * 1024, request="big"),
    )
    assert models_by_partition(survey_of(("gpu-a100", "gpu:4", ""))) == ()


@pytest.mark.parametrize("feature", ["gpu80", "hbm80g", "GPU_MEM:80GB", "a100_80", "a100-80gb", "vram80g", "80gb_vram"])
def test_a_feature_gives_the_size_of_a_type(feature):
    large = ("gpu", "gpu:a100:4", f"ib,{feature}")
    assert gpu_models(survey_of(large)) == (GpuModel("a100", memory=80 * 1024),)
    assert gpu_models(survey_of(large, ("gpu", "gpu:a100:8", "ib"))) == (
        GpuModel("a100"),
        GpuModel("a100-80gb", memory=80 * 1024, request="a100", feature=feature),
    )


@pytest.mark.parametrize("feature", ["gpu4", "gpu8", "192gb", "mem80g", "sm_80", "GPU_CC:8.0", "v100-32gb", "gpu77"])
def test_other_features_give_no_size(feature):
    assert gpu_models(survey_of(("gpu", "gpu:a100:4", feature))) == (GpuModel("a100"),)


def test_a_size_that_could_be_either_cards_is_neithers():
    assert gpu_models(survey_of(("gpu", "gpu:a100:2,gpu:v100:1", "gpu80"))) == (GpuModel("a100"), GpuModel("v100"))


def test_a_size_is_the_cards_and_not_its_slices():
    models = gpu_models(survey_of(("gpu", "gpu:a100:2,gpu:1g.10gb:1", "gpu80")))
    assert models == (GpuModel("a100", memory=80 * 1024), GpuModel("1g.10gb"))


@given(st.lists(st.tuples(st.sampled_from(GRES), st.lists(st.sampled_from(FEATURES), unique=True)), max_size=5))
def test_every_gpu_is_counted_under_one_model(nodes):
    survey = survey_of(*(("gpu", gres, ",".join(features)) for gres, features in nodes))
    names = [model.name for model in gpu_models(survey)]
    assert len(names) == len(set(names))
    counts = [sum(node.gpus.values()) for node in survey.nodes]
    assert counts == [sum(parse_gpus(gres).values()) for gres, _ in nodes]


def test_a_line_that_is_no_node_is_reported():
    with pytest.raises(ClusterError, match="not a node"):
        parse_nodes("c1   main   idle")


def test_a_gpu_is_not_free_while_a_job_holds_it(cluster, transport):
    def mi50():
        return next(row for row in inventory(Commands(transport, Tools())).gpus if row.name == "mi50")

    eventually(lambda: mi50() == GpuStock("mi50", 2, 2, ("gpu",)))
    job = cluster.run("sbatch --parsable -p gpu --gres=gpu:mi50:1 -o /dev/null --wrap 'sleep 120'").strip()
    try:
        eventually(lambda: mi50() == GpuStock("mi50", 1, 2, ("gpu",)))
    finally:
        cluster.run(f"scancel {job}")
