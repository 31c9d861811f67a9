import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.formats import yamlfile
from jobtui.model.profile import Profile, Ssh
from jobtui.model.spec import Placement
from tests.policy.sites import SHIPPED, errors, models, placed, shipped

SMALL = "cs,cpu_a100_2,cpu_gpu"
NVIDIA = "rtx8000,v100,a100_2,a100_1,gpu_misc_v100"


@pytest.mark.parametrize("name", sorted(path.name.removesuffix(".yaml") for path in SHIPPED.iterdir()))
def test_a_shipped_profile_takes_a_plain_job_and_survives_saving(name):
    profile = shipped(name)
    assert profile.scheduler and profile.description and profile.ssh == Ssh()
    assert placed(profile).problems == ()
    assert all(problem.level == "note" for problem in placed(profile, "gpus: 1").problems)
    assert yamlfile.parse(yamlfile.dump(profile)).read(Profile) == profile


@pytest.mark.parametrize(
    ("resources", "placement", "interactive", "qos", "partitions"),
    [
        ("", "", False, "cpu48", SMALL),
        ("time: 2880m", "", False, "cpu48", "cs"),
        ("time: 2881m", "", False, "cpu168", "cs"),
        ("time: 10080m", "", False, "cpu168", "cs"),
        ("time: 720m", "qos: cpulow", False, "cpulow", "cs"),
        ("time: 240m", "", True, "interact", "cs,cpu_a100_2,cpu_a100_1,cpu_gpu"),
        ("time: 241m", "", True, "cpu48", "cs"),
        ("nodes: 2, cpus: 25", "", True, "cpu48", "cs,cpu_a100_2"),
        ("gpus: 1", "", False, "gpu48", NVIDIA),
        ("gpus: 1, cpus: 21", "", False, "gpu48", "a100_2,a100_1"),
        ("gpus: {count: 1, models: [v100]}, cpus: 20", "", False, "gpu48", "v100"),
        ("gpus: {models: [mi50]}, time: 2880m", "", False, "gpuamd", "mi50"),
        ("gpus: {models: [mi50]}, time: 2881m", "", False, "gpu168", "mi50"),
        ("gpus: {models: [mi50]}", "", True, "interact", "mi50"),
        ("gpus: 1", "account: cds", False, "gpu48", "v100"),
        ("gpus: 1", "account: cds, qos: cds", False, "cds", "cds_rtx_d,cds_dgx_d"),
        ("cpus: 48, memory: 180G", "", False, "cpu48", "cs"),
        ("cpus: 48, memory: 192G", "", False, "cpu48", "cm"),
        ("time: 600m, memory: 32G", "", False, "cpu48", "cm"),
        ("time: 600m, cpus: 4, memory: 500G", "", False, "cpu48", "cl"),
        ("", "partition: mi50", False, "cpu48", "mi50"),
    ],
)
def test_greene_accepts(resources, placement, interactive, qos, partitions):
    placing = placed(shipped("nyu-greene"), resources, placement, interactive=interactive)
    assert (errors(placing), placing.qos, ",".join(placing.partitions)) == ([], qos, partitions)


@pytest.mark.parametrize(
    ("resources", "placement", "says", "fix"),
    [
        ("time: 10081m", "", "QoS cpu168 allows at most 7d", {"resources.time": "7d"}),
        ("time: 60m", "qos: cpu168", "QoS cpu168 is only for jobs longer than 2d", {"placement.qos": ""}),
        ("time: 721m", "qos: cpulow", "QoS cpulow allows at most 12h", {"resources.time": "12h"}),
        ("gpus: {models: [v100]}, cpus: 21", "", "v100 allows at most 20 CPUs with 1 GPU", {"resources.cpus": "20"}),
        ("gpus: 2", "", "needs at least 2 CPUs with 2 GPUs", {"resources.cpus": "2"}),
        ("gpus: {models: [h100]}", "", "has no h100; did you mean", {"resources.gpus.models": "v100"}),
        ("cpus: 48, memory: 181G", "", "partition cm needs at least 192G", {"resources.memory": "192G"}),
        ("time: 600m, cpus: 64, memory: 2G", "", "partition cs allows at most 48 CPUs", {"resources.cpus": "48"}),
        ("", "qos: cpu365", "there is no QoS cpu365", {"placement.qos": ""}),
        ("", "qos: cpuplus", "only for listed users", {"placement.qos": ""}),
        ("gpus: 1", "qos: cds", "only for account cds", {"placement.qos": ""}),
        ("time: 5h", "partition: 'cs,cpu_gpu'", "cpu_gpu allows at most 4h", {"placement.partition": "cs"}),
        ("time: 9d, gpus: 1, cpus: 30", "", "gpu168 allows", {"resources.time": "7d", "resources.cpus": "28"}),
    ],
)
def test_greene_refuses(resources, placement, says, fix):
    problem = errors(placed(shipped("nyu-greene"), resources, placement))[0]
    assert says in problem.message
    assert problem.fix == fix


def test_greene_has_ten_qos_rules_and_picks_for_itself():
    greene = shipped("nyu-greene")
    placing = placed(greene, "gpus: {models: [A100]}, cpus: 21, time: 3d")
    assert len(greene.qos) == 10
    assert (placing.qos, placing.placement, models(placing)) == ("gpu168", Placement(), ["a100"])
    assert [(problem.level, "4 GPUs" in problem.message) for problem in placing.problems] == [("note", True)]


def test_greene_needs_no_type_when_every_nvidia_card_will_do():
    assert models(placed(shipped("nyu-greene"), "gpus: {capability: 7.0}")) == []
    assert models(placed(shipped("nyu-greene"), "gpus: {capability: 7.5}")) == ["rtx8000", "a100"]


@given(
    cpus=st.integers(1, 200),
    memory=st.integers(1, 4000),
    hours=st.integers(1, 400),
    nodes=st.sampled_from([1, 1, 3, 600]),
    gpus=st.sampled_from(["0", "1", "3", "9", "{models: [v100]}", "{count: 5, models: [mi50]}", "{memory: 500G}"]),
    placement=st.sampled_from(["", "qos: gpu48", "partition: cm", "account: cds", "partition: nope, qos: nope"]),
    interactive=st.booleans(),
)
def test_greene_has_a_fix_that_works_for_every_refusal(cpus, memory, hours, nodes, gpus, placement, interactive):
    resources = f"cpus: {cpus}, memory: {memory}G, time: {hours}h, nodes: {nodes}, gpus: {gpus}"
    placing = placed(shipped("nyu-greene"), resources, placement, interactive=interactive)
    assert all(problem.fix for problem in errors(placing))
    assert errors(placing) or (placing.qos and placing.partitions)


def test_uiuc_vision_resolves_short_names_to_device_names():
    pool = shipped("uiuc-vision")
    assert models(placed(pool, "gpus: {models: [RTX 6000, a40]}")) == ["Quadro RTX 6000", "NVIDIA A40"]
    assert models(placed(pool, "gpus: {memory: 20G}")) == ["NVIDIA A40", "Quadro RTX 6000"]
    assert models(placed(pool, "gpus: {cuda: 12.0}")) == models(placed(pool, "gpus: {exclude: [K40m]}"))
    assert models(placed(pool, "gpus: {models: [TITAN Xp]}")) == ["NVIDIA TITAN Xp", "Titan Xp"]


def test_chtc_knows_the_gpu_labs_time_limits():
    chtc = shipped("chtc")
    classes = [placed(chtc, f"gpus: 1, time: {time}").qos for time in ("12h", "13h", "24h", "25h")]
    assert (classes, placed(chtc, "gpus: 1").qos) == (["short", "medium", "medium", "long"], "medium")
    assert errors(placed(chtc, "gpus: 1, time: 9d"))[0].fix == {"resources.time": "7d"}
    assert errors(placed(chtc, "gpus: 2", interactive=True))[0].fix == {"resources.gpus.count": "1"}
    assert placed(chtc, "gpus: {models: [H100]}").placement == Placement()


@pytest.mark.parametrize(
    ("site", "resources", "placement", "partition", "qos"),
    [
        ("tacc", "", "", "skx", ""),
        ("tacc", "cpus: 100", "", "spr", ""),
        ("tacc", "gpus: 1", "", "h100", ""),
        ("tacc", "gpus: {memory: 128G}", "", "pvc", ""),
        ("nersc", "time: 2h", "", "", "regular"),
        ("lumi", "time: 3d", "", "small", ""),
        ("lumi", "nodes: 5", "", "standard", ""),
        ("lumi", "gpus: 8", "", "small-g", ""),
        ("lumi", "gpus: 8, nodes: 16", "", "standard-g", ""),
        ("archer2", "time: 24h", "", "standard", "standard"),
        ("archer2", "time: 25h", "", "standard", "long"),
        ("archer2", "", "partition: serial", "serial", "serial"),
        ("archer2", "gpus: 2", "", "gpu", "gpu-shd"),
        ("archer2", "gpus: 4", "", "gpu", "gpu-exc"),
    ],
)
def test_a_script_names_what_its_site_needs(site, resources, placement, partition, qos):
    placing = placed(shipped(site), resources, placement)
    assert (errors(placing), placing.placement) == ([], Placement(partition=partition, qos=qos))


@pytest.mark.parametrize(
    ("site", "resources", "fix"),
    [
        ("tacc", "time: 3d", {"resources.time": "2d"}),
        ("tacc", "memory: 1T", {"placement.partition": "nvdimm"}),
        ("ospool", "time: 2d", {"resources.time": "1d16h"}),
    ],
)
def test_a_job_beyond_a_sites_limits_is_refused(site, resources, fix):
    assert errors(placed(shipped(site), resources))[0].fix == fix


def test_the_ospool_class_follows_the_time():
    assert [placed(shipped("ospool"), f"time: {time}").qos for time in ("20h", "21h")] == ["Medium", "Long"]
