import pytest

from jobtui.formats import yamlfile
from jobtui.model.profile import Profile, Tools
from jobtui.schedulers.commands import Commands
from jobtui.schedulers.slurm.discovery import discover, max_batch, parse_access, partition_rules
from jobtui.schedulers.slurm.inventory import parse_nodes
from jobtui.store.catalogue import with_catalogue
from tests.policy.sites import errors, models, placed
from tests.schedulers.slurm.test_inventory import SINFO

ASSOCIATIONS = "other|normal|\nlab|long,normal|normal\n"
QOS = "normal|1-00:00:00|cpu=64|gres/gpu=2,mem=1.50T||\nlong|7-00:00:00|||cpu=8|gres/gpu=1\nstaff|||||\n"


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


@pytest.mark.not_on("guest", reason="its nodes have two CPUs")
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
