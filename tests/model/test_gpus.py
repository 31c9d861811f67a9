import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.model.gpus import CARD_SIZES, GpuModel, least_reported, matching, names_a_slice, size_in_name


@pytest.mark.parametrize(
    ("wanted", "name", "answers"),
    [
        ("a40", "NVIDIA A40", True),
        ("A40", "NVIDIA RTX A4000", False),
        ("RTX 6000", "Quadro RTX 6000", True),
        ("RTX 6000", "NVIDIA RTX A6000", False),
        ("RTX 6000", "NVIDIA RTX 6000 Ada Generation", False),
        ("rtx6000ada", "NVIDIA RTX 6000 Ada Generation", True),
        ("TITAN X", "NVIDIA TITAN X (Pascal)", True),
        ("TITAN X", "NVIDIA TITAN Xp", False),
        ("RTX 2080", "GeForce RTX 2080 Ti", False),
        ("2080 Ti", "rtx2080ti", True),
        ("Tesla V100", "v100s", False),
        ("A100 80GB", "NVIDIA A100-SXM4-80GB", True),
        ("A100 80GB", "NVIDIA A100-SXM4-40GB", False),
        ("NVIDIA", "NVIDIA A40", False),
        (".*", "NVIDIA A40", False),
    ],
)
def test_a_name_means_one_card(wanted, name, answers):
    assert GpuModel(name).answers_to(wanted) is answers


def test_a_whole_name_wins_over_part_of_one():
    site = [GpuModel("a100"), GpuModel("a100-80gb", aliases=("A100",)), GpuModel("a100_3g.20gb")]
    assert [matching("NVIDIA A100", site[first:]) for first in range(3)] == [[site[0]], [site[1]], []]


@given(st.text(min_size=1))
def test_any_model_is_found_by_its_own_name(name):
    assert matching(name, [GpuModel(name)]) == [GpuModel(name)]


@pytest.mark.parametrize(
    ("gib", "reported"), [(40, 40536), (48, 45373), (80, 81051), (16, 14911), (24, 22491), (12, 11441), (141, 143156)]
)
def test_a_size_admits_what_drivers_report(gib, reported):
    assert least_reported(gib * 1024) <= reported


@given(st.integers(1, 300))
def test_a_size_admits_no_smaller_class_of_card(gib):
    admitted = [size for size in CARD_SIZES if size * 1024 >= least_reported(gib * 1024)]
    assert admitted == [size for size in CARD_SIZES if size >= gib]


def test_a_figure_in_megabytes_is_exact():
    assert least_reported(40000) == 40000


@given(
    st.sampled_from(["", "a100_", "nvidia_h100_80gb_hbm3_"]),
    st.integers(1, 7),
    st.sampled_from("._-"),
    st.integers(1, 200),
)
def test_a_slices_name_gives_its_own_size(card, parts, gap, gib):
    name = f"{card}{parts}g{gap}{gib}gb"
    assert (names_a_slice(name), size_in_name(name)) == (True, gib * 1024)


@pytest.mark.parametrize("name", ["NVIDIA A10G", "a100_80g", "gtx980_4gb", "NVIDIA GH200 144G HBM3e", "migration"])
def test_a_whole_card_is_no_slice(name):
    assert not names_a_slice(name)
