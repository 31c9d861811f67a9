import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.formats import yamlfile
from jobtui.model.errors import ClusterError
from jobtui.model.inventory import GpuStock, PartitionStock, take_stock
from jobtui.model.profile import Profile, Ssh, Tools
from jobtui.schedulers.commands import Commands
from jobtui.schedulers.slurm.inventory import (
    discover,
    inventory,
    max_batch,
    parse_access,
    parse_gpus,
    parse_nodes,
    partition_rules,
)
from jobtui.store.catalogue import with_catalogue
from jobtui.transport.connect import transport_for
from tests.cluster.access import eventually
from tests.policy.sites import errors, models, placed

SINFO = """\
c1|main*|2-00:00:00|mixed|8/24/0/32|64000|16000|(null)|gpu:0|intel|
c2|main*|2-00:00:00|idle~|0/16/0/16|32000|0|(null)|(null)|intel|
g1|gpu|infinite|mixed-|4/60/0/64|500000|100000|gpu:a100:4(S:0,1),mps:400|gpu:a100:3(IDX:0,2-3),mps:0|(null)|
g1|debug|30:00|mixed-|4/60/0/64|500000|100000|gpu:a100:4(S:0,1),mps:400|gpu:a100:3(IDX:0,2-3),mps:0|(null)|
g2|gpu|infinite|drained|0/0/64/64|500000|0|gpu:a100:4|gpu:a100:0(IDX:N/A)|(null)|
g3|gpu|infinite|idle*|0/64/0/64|500000|0|gpu:a100:4|gpu:a100:0(IDX:N/A)|(null)|
"""
ASSOCIATIONS = "other|normal|\nlab|long,normal|normal\n"
QOS = "normal|1-00:00:00|cpu=64|gres/gpu=2,mem=1.50T||\nlong|7-00:00:00|||cpu=8|gres/gpu=1\nstaff|||||\n"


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


def test_a_line_that_is_no_node_is_reported():
    with pytest.raises(ClusterError, match="not a node"):
        parse_nodes("c1   main   idle")


def test_the_batch_size_is_the_smaller_limit():
    assert max_batch({"MaxArraySize": "4001", "SchedulerParameters": "defer,max_array_tasks=500"}) == 500
    assert [max_batch(config) for config in ({"MaxArraySize": "1001"}, {"MaxArraySize": "0"}, {})] == [1001, 1, None]


def test_enforced_qos_limits_become_rules():
    access = parse_access("lab", ASSOCIATIONS, QOS, "associations,limits,qos")
    normal, long = access.qos
    assert access.accounts == ("lab", "other")
    assert (normal.default, str(normal.max_time), str(normal.max_memory)) == (True, "1d", "1.5T")
    assert (normal.max_total_cpus, normal.max_total_gpus) == (64, 2)
    assert (long.only_when_named, long.jobs, long.max_cpus) == (True, "gpu", 8)


def test_what_slurm_does_not_enforce_is_no_rule():
    rules = parse_access("lab", ASSOCIATIONS, QOS, "none").qos
    assert [(rule.name, rule.max_time) for rule in rules] == [("normal", None), ("long", None), ("staff", None)]


def test_partitions_take_their_limits_from_nodes_settings_and_their_own_qos():
    text = (
        "PartitionName=main AllowAccounts=ALL Default=YES QoS=normal MaxNodes=1 MaxMemPerNode=60000 State=UP\n"
        "PartitionName=gpu AllowAccounts=vision,speech Default=NO QoS=N/A MaxNodes=UNLIMITED State=UP\n"
        "PartitionName=debug Default=NO State=DOWN\nPartitionName=empty Default=NO State=UP\n"
    )
    main, gpu, debug = partition_rules(text, parse_nodes(SINFO), parse_access("lab", ASSOCIATIONS, QOS, "limits"))
    assert (main.default, main.max_time, main.max_nodes, main.max_cpus, main.max_memory) == (True, 86400, 1, 32, 60000)
    assert (gpu.gpus, gpu.max_gpus, gpu.max_nodes, gpu.only_when_named) == (("a100",), 4, 3, True)
    assert gpu.notice == "Partition gpu needs account vision or speech"
    assert debug.only_when_named and "DOWN" in debug.notice


@pytest.fixture
def transport(cluster):
    transport = transport_for(Ssh("testcluster", str(cluster.ssh_config)), None)
    yield transport
    transport.close()


def test_the_real_cluster_is_discovered(transport):
    profile = discover(Commands(transport, Tools()))
    assert yamlfile.parse(yamlfile.dump(profile)).read(Profile) == profile
    assert profile.scheduler_version[:2].isdigit() and profile.slurm.accounting
    assert (profile.max_batch, profile.gpu_request, profile.accounts) == (10001, "gres", ("users",))
    assert {"normal", "gpu48"} <= {rule.name for rule in profile.qos}
    assert [model.name for model in profile.gpus] == ["rtx8000", "a100", "mi50", "v100"]
    profile = with_catalogue(profile)
    assert errors(placed(profile, "time: 9d"))[0].fix == {"resources.time": "7d"}
    assert errors(placed(profile, "cpus: 49"))[0].fix == {"resources.cpus": "48"}
    placing = placed(profile, "gpus: {capability: 8.0}")
    assert (placing.qos, placing.placement.partition, models(placing)) == ("normal", "gpu", ["a100"])


@pytest.mark.parametrize("gpus", ["a100:2", "a100:3", "rtx8000:4", "rtx8000:5", "6", "7", "h100:1"])
def test_the_discovered_rules_agree_with_slurm(transport, gpus):
    commands = Commands(transport, Tools())
    model, _, count = gpus.rpartition(":")
    refused = errors(placed(discover(commands), f"gpus: {{count: {count}, models: [{model}]}}"))
    dry_run = commands.attempt("sbatch", "--test-only", "--partition=gpu", f"--gres=gpu:{gpus}", "--wrap=true")
    assert bool(refused) == bool(dry_run.status), dry_run.stderr


def test_discovery_does_without_sacctmgr(transport):
    profile = discover(Commands(transport, Tools(commands={"sacctmgr": "false"})))
    assert (profile.accounts, profile.qos) == ((), ())
    assert {rule.name for rule in profile.partitions} == {"cpu", "gpu"}


def test_a_gpu_is_not_free_while_a_job_holds_it(cluster, transport):
    def mi50():
        return next(row for row in inventory(Commands(transport, Tools())).gpus if row.name == "mi50")

    eventually(lambda: mi50() == GpuStock("mi50", 2, 2, ("gpu",)))
    job = cluster.run("sbatch --parsable -p gpu --gres=gpu:mi50:1 -o /dev/null --wrap 'sleep 120'").strip()
    try:
        eventually(lambda: mi50() == GpuStock("mi50", 1, 2, ("gpu",)))
    finally:
        cluster.run(f"scancel {job}")
