import pytest

from jobtui.model.gpus import CARD_SIZES, GpuModel, matching
from jobtui.model.profile import Profile
from jobtui.model.units import Size
from jobtui.store.catalogue import catalogue, with_catalogue


def filled(*models):
    return with_catalogue(Profile(gpus=models)).gpus


@pytest.mark.parametrize(
    ("name", "gib", "capability"),
    [
        ("a100", 40, "8.0"),
        ("a100-80gb", 80, "8.0"),
        ("a100_80g", 80, "8.0"),
        ("a100_3g.20gb", 20, "8.0"),
        ("nvidia_a100_80gb_pcie_1g.10gb", 10, "8.0"),
        ("1g.5gb", 5, None),
        ("rtx8000", 48, "7.5"),
        ("v100s", 32, "7.0"),
        ("Tesla V100-SXM2-32GB", 32, "7.0"),
        ("NVIDIA A40", 48, "8.6"),
        ("NVIDIA RTX A4000", 16, "8.6"),
        ("a6000", 48, "8.6"),
        ("NVIDIA A10G", 24, "8.6"),
        ("Quadro RTX 6000", 24, "7.5"),
        ("NVIDIA RTX 6000 Ada Generation", 48, "8.9"),
        ("NVIDIA RTX PRO 6000 Blackwell Server Edition", 96, "12.0"),
        ("NVIDIA GeForce GTX TITAN X", 12, "5.2"),
        ("NVIDIA TITAN X (Pascal)", 12, "6.1"),
        ("rtx2080ti", 11, "7.5"),
        ("NVIDIA H100 NVL", 94, "9.0"),
        ("AMD Instinct MI250X", 64, None),
        ("GeForce GTX 980 Ti", None, None),
        ("nvidia_gb200", 186, "10.0"),
        ("b300", 270, "10.3"),
        ("h20", 96, "9.0"),
        ("pvc", 48, None),
        ("Intel(R) Data Center GPU Max 1550", 128, None),
        ("v100l", 32, "7.0"),
        ("p100l", 16, "6.0"),
        ("a100l", 80, "8.0"),
        ("v100-32", 32, "7.0"),
        ("a100_80", 80, "8.0"),
        ("a10080gb", 80, "8.0"),
        ("a100_2", 40, "8.0"),
        ("NVIDIA GH200 480GB", 96, "9.0"),
        ("nvidia_gh200_120gb", 96, "9.0"),
        ("NVIDIA GH200 144G HBM3e", 144, "9.0"),
        ("a100mig", None, "8.0"),
        ("rtx_6000_pro", 96, "12.0"),
        ("rtx6000_blackwell", 96, "12.0"),
        ("rtx6000pro", 96, "12.0"),
        ("rtxpro6000", 96, "12.0"),
        ("pro6000", 96, "12.0"),
        ("NVIDIA RTX PRO 4000 Blackwell", 24, "12.0"),
        ("rtx_pro_5000", 48, "12.0"),
        ("NVIDIA GB300", 279, "10.3"),
        ("AMD Instinct MI350X", 288, None),
        ("homemade", None, None),
    ],
)
def test_facts_follow_from_a_sites_name(name, gib, capability):
    [model] = filled(GpuModel(name))
    assert (model.name, model.memory, model.capability) == (name, gib and gib * 1024, capability)


def test_every_card_finds_itself():
    for card in catalogue():
        [model] = filled(GpuModel(card.name))
        assert (model.memory, model.capability, model.aliases[0]) == (card.memory, card.capability, card.name)
        assert card.memory // 1024 in CARD_SIZES and not model.is_slice


def test_the_profile_wins_and_an_alias_can_name_the_card():
    [model] = filled(GpuModel("big", aliases=("A100",), memory=Size.parse("80G")))
    assert (str(model.memory), model.capability) == ("80G", "8.0")


def test_a_cards_name_finds_its_variants_but_not_its_slices():
    site = filled(GpuModel("a100-40gb"), GpuModel("a100-80gb"), GpuModel("a100_3g.20gb"), GpuModel("a6000"))
    assert matching("A100", site) == list(site[:2])
    assert matching("RTX A6000", site) == [site[3]]


def test_a_profile_without_models_does_not_read_the_catalogue():
    catalogue.cache_clear()
    assert with_catalogue(Profile()) == Profile()
    assert catalogue.cache_info().misses == 0


@pytest.mark.parametrize(
    ("name", "gib"),
    [
        ("nvidia_h100_80gb_hbm3_1g.10gb", 10),
        ("NVIDIA A100-SXM4-40GB MIG 1g.5gb", 5),
        ("NVIDIA A100-SXM4-80GB MIG 1c.3g.40gb", 40),
        ("a100-7g-80gb", 80),
        ("a100_2g20gb", 20),
        ("a100l.3g.40gb", 40),
        ("1g.10gb+me", 10),
        ("a100_20gb", 20),
        ("a100-10", 10),
        ("h100_40g", 40),
        ("a100-mig", None),
        ("mig", None),
    ],
)
def test_a_slice_is_known_in_any_spelling(name, gib):
    [model] = filled(GpuModel(name))
    assert (model.is_slice, model.memory) == (True, gib and gib * 1024)
    assert [matching(card, [model]) for card in ("A100", "H100", "A100 80GB", "H100 80GB", "A100 40GB")] == [[]] * 5
    assert matching(name, [model]) == matching("MIG", [model]) == [model]


def test_the_profile_may_say_what_is_a_slice():
    small, part = filled(GpuModel("a100_20gb", slice=False), GpuModel("tiny", slice=True))
    assert (small.is_slice, part.is_slice) == (False, True)


def test_a_name_with_a_size_finds_the_card_of_that_size():
    site = filled(GpuModel("v100"), GpuModel("v100l"), GpuModel("h100"), GpuModel("nvidia_h100_80gb_hbm3_1g.10gb"))
    found = [matching(name, site) for name in ("V100 16GB", "V100 32GB", "H100 80GB", "H100 94GB", "H100 1g.10gb")]
    assert found == [[site[0]], [site[1]], [site[2]], [], [site[3]]]


@pytest.mark.parametrize("name", ["rtx_6000_pro", "rtx6000_blackwell", "NVIDIA RTX PRO 6000 Blackwell Server Edition"])
def test_an_rtx_pro_and_the_older_card_of_its_number_are_never_taken_for_each_other(name):
    new, old = models = filled(GpuModel(name), GpuModel("Quadro RTX 6000 Passive"))
    assert (matching("RTX PRO 6000", models), matching("RTX 6000", models)) == ([new], [old])
