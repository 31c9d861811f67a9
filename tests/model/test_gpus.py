import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.model.gpus import GpuModel, matching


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
    assert [matching("NVIDIA A100", site[first:]) for first in range(3)] == [[model] for model in site]


@given(st.text(min_size=1))
def test_any_model_is_found_by_its_own_name(name):
    assert matching(name, [GpuModel(name)]) == [GpuModel(name)]
