"""Which of the changes that mended a refused job are offered for the profile."""

import pytest

from jobtui.model.errors import Problem
from jobtui.model.fields import read
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster
from jobtui.services.sites import profile_fixes
from jobtui.services.sites.profile_fixes import Mends, Refusal
from jobtui.store import profiles


def spec(**fields):
    return read(Spec, {"command": "true"} | fields)


def offered(refused, accepted):
    return profile_fixes.lasting_mends(
        [Refusal(spec(**refused), "no")], spec(**accepted), Cluster.named("slurm")
    ).changes


@pytest.mark.parametrize(
    ("refused", "accepted", "changes"),
    [
        ({}, {"placement": {"account": "lab"}}, {"defaults.placement.account": "lab"}),
        ({}, {"resources": {"time": "1h"}}, {"defaults.resources.time": "1h"}),
        ({"resources": {"time": "9d"}}, {"resources": {"time": "1h"}}, {}),
        ({}, {"name": "another", "env": {"A": "1"}}, {}),
        ({}, {"placement": {"partition": "small"}}, {"cpu_jobs.placement.partition": "small"}),
        (
            {"resources": {"gpus": "1"}},
            {"resources": {"gpus": "1"}, "native": {"slurm": {"constraint": "gpu", "licenses": "scratch"}}},
            {"gpu_jobs.native.slurm.constraint": "gpu", "defaults.native.slurm.licenses": "scratch"},
        ),
    ],
    ids=["account", "a time at all", "a shorter time", "unrelated", "partition", "native"],
)
def test_only_what_other_jobs_would_meet_is_offered(refused, accepted, changes):
    assert offered(refused, accepted) == changes


@pytest.mark.parametrize(("level", "changes"), [("error", {"directives": {"mem": ""}}), ("note", {})])
def test_memory_is_left_out_for_everyone_only_if_the_site_refuses_even_a_little(monkeypatch, level, changes):
    monkeypatch.setattr(profile_fixes, "dry_run", lambda *_: [Problem("", "Slurm says", level, words="its words")])
    assert offered({"resources": {"memory": "900G"}}, {}) == changes


def test_each_change_is_paired_with_the_refusal_that_it_answered():
    refusals = [
        Refusal(spec(), "give nodes"),
        Refusal(spec(resources={"nodes": "1"}), "give a time"),
        Refusal(spec(resources={"nodes": "1"}, placement={"qos": "a-wrong-guess"}), "give a time"),
    ]
    mends = profile_fixes.lasting_mends(refusals, spec(resources={"nodes": "1", "time": "1h"}), Cluster.named("slurm"))
    assert mends.changes.keys() == mends.words.keys()
    assert mends.words == {
        "defaults.resources.nodes": "give nodes",
        "defaults.resources.time": "give a time",
    }


def test_a_kept_change_carries_the_sites_words_and_holds_at_once():
    cluster = Cluster.named("slurm")
    field, words = "defaults.placement.account", f"{'Welcome! ' * 20}\nPlease name\nyour project."
    profile_fixes.keep(Mends({field: "lab"}, {field: words}), cluster)
    assert cluster.profile.defaults.placement.account == "lab"
    assert "account: lab # set after: Please name your project." in profiles.user_path("slurm").read_text()
