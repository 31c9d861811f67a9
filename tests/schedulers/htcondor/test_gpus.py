"""Which devices a submit file's condition admits, by HTCondor's own evaluation."""

import re

import pytest

from tests.policy.sites import profile_of, shipped
from tests.schedulers.rendering import rendered

classad2 = pytest.importorskip("classad2")

DEVICES = {
    "slice": ("NVIDIA A100-SXM4-40GB MIG 3g.20gb", 19968),
    "a100": ("NVIDIA A100-SXM4-40GB", 40536),
    "l40": ("NVIDIA L40", 45373),
    "h100": ("NVIDIA H100 PCIe", 81090),
}
LISTED = ", ".join(f"{{name: {name}, memory: {memory}M}}" for name, memory in DEVICES.values())


def admitted(profile, gpus):
    condition = re.search(r"^require_gpus = (.*)", rendered(profile, f"resources: {{gpus: {gpus}}}"), re.MULTILINE)
    expression = classad2.ExprTree(condition[1] if condition else "true")
    ads = {key: classad2.ClassAd({"DeviceName": name, "GlobalMemoryMb": mb}) for key, (name, mb) in DEVICES.items()}
    return " ".join(key for key, ad in ads.items() if expression.eval(ad) is True)


@pytest.mark.parametrize("is_listed", [False, True])
@pytest.mark.parametrize(
    ("gpus", "devices"),
    [
        ("{models: [A100]}", "a100"),
        ("{models: [A100 40GB]}", "a100"),
        ("{models: [H100 80GB]}", "h100"),
        ("{memory: 16G}", "a100 l40 h100"),
        ("{memory: 40G}", "a100 l40 h100"),
        ("{memory: 48G}", "l40 h100"),
        ("{memory: 41000M}", "l40 h100"),
        ("{exclude: [L40]}", "a100 h100"),
        ("{exclude: [A100]}", "l40 h100"),
        ("{exclude: [MIG]}", "a100 l40 h100"),
        ("{models: [3g.20gb]}", "slice"),
        ("{models: [A100 3g.20gb, L40]}", "slice l40"),
        ("{models: [A100 MIG], memory: 20G}", "slice"),
    ],
)
def test_only_a_job_that_names_a_slice_gets_one(is_listed, gpus, devices):
    pool = profile_of(f"{{scheduler: htcondor, gpus: [{LISTED}]}}") if is_listed else shipped("htcondor")
    assert admitted(pool, gpus) == devices


def test_any_gpu_is_a_whole_card_where_the_profile_lists_slices():
    assert admitted(profile_of(f"{{scheduler: htcondor, gpus: [{LISTED}]}}"), "1") == "a100 l40 h100"
    assert admitted(shipped("htcondor"), "1") == "slice a100 l40 h100"
