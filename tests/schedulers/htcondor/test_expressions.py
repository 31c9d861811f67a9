"""The submit file's expressions, evaluated by HTCondor's own library."""

import pytest

from jobtui.formats import yamlfile
from jobtui.model.spec import Spec
from jobtui.schedulers.htcondor import expressions

classad2 = pytest.importorskip("classad2")


@pytest.mark.parametrize(
    ("holds", "starts", "shadow_starts", "memory"),
    [
        ("", 0, 0, 128),
        ("JobPolicy = 1", 1, 1, 256),
        ("JobPolicy = 2", 1, 1, 256),  # it was counted twice
        ("JobPolicy = 2", 1, 2, 256),  # and a node had refused the job before
        ("JobPolicy = 1; JobOutOfResources = 1", 2, 2, 512),
    ],
)
def test_each_hold_for_memory_buys_one_step(holds, starts, shadow_starts, memory):
    text = "command: x\nresources: {memory: 128M}\nretry: {memory_multiplier: 2, memory_max: 1G}"
    settings = expressions._memory_retry(yamlfile.parse(text).read(Spec))
    ad = classad2.ClassAd(f"""[
        JobStatus = 1; NumHoldsByReason = [{holds}]; NumJobStarts = {starts}; NumShadowStarts = {shadow_starts};
        MemoryHolds = {settings["+MemoryHolds"]}; RequestMemory = {settings["request_memory"]}
    ]""")
    assert ad.eval("RequestMemory") == memory
