import shlex
from contextlib import closing

import pytest

from jobtui.formats import yamlfile
from jobtui.model.gpus import GpuModel, name_pattern
from jobtui.model.inventory import GpuStock, PartitionStock
from jobtui.model.profile import HTCondorSite, Profile, Ssh
from jobtui.schedulers.htcondor.inventory import discover, inventory
from jobtui.services.cluster.connection import Cluster
from tests.cluster.access import eventually
from tests.policy.sites import errors, models, placed

STATIC_SLOT = """
AssignedGPUs = "CUDA{n}"
CUDA0DeviceName = "Tesla K40m"
CUDA0Capability = 3.5
CUDA1DeviceName = "TITAN Xp"
CUDA1Capability = 6.1
CUDAGlobalMemoryMb = 11441
CUDAMaxSupportedVersion = 10020
Cpus = 4
GPUs = 1
Machine = "old"
Memory = 8000
State = "{state}"
"""
PARTITIONABLE_SLOT = """
{prefix}DeviceName = "NVIDIA A40"
Cpus = 10
GPUs = 1
Machine = "big"
Memory = 1000
State = "{state}"
TotalSlotCpus = 32
TotalSlotGPUs = 4
TotalSlotMemory = 64000
"""


class OldPool:
    """The test cluster runs one release, so what older ones advertise is written out here."""

    def __init__(self, ads, rows=()):
        self.ads, self.rows = ads, rows

    def machines(self, attributes, constraint):
        return [[row.get(name, "undefined") for name in attributes] for row in self.rows]

    def machine_ads(self, constraint):
        return self.ads

    def setting(self, name):
        return {"FILESYSTEM_DOMAIN": "submit"}.get(name, "")

    def version(self):
        return "$CondorVersion: 8.8.15 Jul 29 2021 $"


def test_static_slots_of_an_old_pool():
    ads = STATIC_SLOT.format(n=0, state="Claimed") + STATIC_SLOT.format(n=1, state="Unclaimed")
    pool = OldPool(ads, [{"Machine": "plain", "State": "Owner", "Cpus": "16", "Memory": "4000"}])
    assert inventory(pool).gpus == (GpuStock("TITAN Xp", 1, 1), GpuStock("Tesla K40m", 0, 1))
    assert inventory(pool).partitions == (PartitionStock("", 2, 4, 24, 8000, 20000),)
    profile = discover(pool)
    assert (profile.scheduler_version, profile.gpu_request, profile.max_batch) == ("8.8.15", "CUDADeviceName", None)
    assert profile.gpus[0] == GpuModel("TITAN Xp", memory=11441, capability="6.1", cuda="10.2")
    assert profile.htcondor == HTCondorSite(shared_filesystem=False, containers=False)
    assert errors(placed(profile, "gpus: 2"))[0].fix == {"resources.gpus.count": "1"}


@pytest.mark.parametrize(("prefix", "style"), [("CUDA", "CUDADeviceName"), ("GPUs_", "require_gpus")])
def test_a_partitionable_slot_with_one_kind_of_gpu(prefix, style):
    pool = OldPool("".join(PARTITIONABLE_SLOT.format(prefix=prefix, state=state) for state in ("Unclaimed", "Drained")))
    assert inventory(pool).gpus == (GpuStock("NVIDIA A40", 1, 8),)
    assert discover(pool).gpu_request == style


def test_an_empty_pool_sets_no_limits():
    assert discover(OldPool("")) == Profile(scheduler="htcondor", scheduler_version="8.8.15")


@pytest.fixture
def client(cluster):
    with closing(Cluster(Profile(scheduler="htcondor", ssh=Ssh("testcluster", str(cluster.ssh_config))))) as site:
        yield site.scheduler.client


@pytest.mark.not_on("guest", reason="jobtui is not installed there")
def test_the_bindings_see_the_same_pool_as_the_tools(cluster):
    def ask(client):
        program = f"""from jobtui.model.profile import *; from jobtui.services.cluster.connection import Cluster
scheduler = Cluster(Profile(scheduler="htcondor", htcondor=HTCondorSite("{client}"))).scheduler
stock = scheduler.inventory()
print(scheduler.client.uses_bindings, [(gpu.name, gpu.total) for gpu in stock.gpus], stock.partitions[0].cpus)
found = scheduler.discover()
print(found.gpus, found.gpu_request, found.partitions, found.htcondor)"""
        return cluster.run(f"python3 -c {shlex.quote(program)}").partition(" ")

    by_tools, by_bindings = ask("tools"), ask("bindings")
    assert (by_tools[0], by_bindings[0]) == ("False", "True")
    assert "[('NVIDIA A40', 2), ('Quadro RTX 6000', 1), ('Tesla K40m', 1)] 48" in by_tools[2]
    assert by_bindings[2] == by_tools[2]


def test_the_real_pool_is_discovered(client):
    profile = discover(client)
    assert yamlfile.parse(yamlfile.dump(profile)).read(Profile) == profile
    assert (profile.gpu_request, profile.max_batch) == ("require_gpus", 200000)
    assert profile.htcondor == HTCondorSite(shared_filesystem=True, containers=True)
    assert profile.gpus == (
        GpuModel("NVIDIA A40", memory=45634, capability="8.6", cuda="12.4"),
        GpuModel("Quadro RTX 6000", memory=24220, capability="7.5", cuda="12.4"),
        GpuModel("Tesla K40m", memory=11441, capability="3.5", cuda="11.4"),
    )
    assert models(placed(profile, "gpus: {cuda: 12.0}")) == ["NVIDIA A40", "Quadro RTX 6000"]
    assert errors(placed(profile, "cpus: 49"))[0].fix == {"resources.cpus": "48"}
    assert errors(placed(profile, "gpus: {count: 3, models: [A40]}"))[0].fix == {"resources.gpus.count": "2"}


def test_htcondor_reads_a_name_pattern_as_python_does(client):
    names = ["Quadro RTX 6000", "NVIDIA RTX 6000 Ada Generation", "NVIDIA RTX A6000", "NVIDIA A100-SXM4-80GB"]
    pairs = [(wanted, name) for wanted in ("RTX 6000", "A100 80GB", "NVIDIA") for name in names]
    answers = client.machines([f'regexp("{name_pattern(wanted)}", "{name}", "i")' for wanted, name in pairs], "true")
    assert answers[0] == [str(GpuModel(name).answers_to(wanted)).lower() for wanted, name in pairs]


def test_a_gpu_is_not_free_while_a_job_holds_it(cluster, client):
    eventually(lambda: GpuStock("Tesla K40m", 1, 1) in inventory(client).gpus)
    job = "executable=/bin/sleep arguments=120 request_gpus=1 'require_gpus=Capability<4' queue"
    number = cluster.run(f"printf '%s\\n' {job} | condor_submit -terse -").partition(".")[0]
    try:
        eventually(lambda: GpuStock("Tesla K40m", 0, 1) in inventory(client).gpus)
        [pool] = inventory(client).partitions
        assert (pool.nodes, pool.cpus, pool.memory) == (1, 48, 192000) and pool.cpus_free < 48
    finally:
        cluster.run(f"condor_rm {number}")
