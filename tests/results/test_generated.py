"""The same spec gives the same files and metrics on every route. JOBTUI_TESTS_SEEDS=N tries that many more on each."""

import pytest

from tests.generated import MORE_SEEDS, check_seeds, generate
from tests.routes import ROUTES, SANDBOX, on

SEEDS = {name: range(3 * number + 1, 3 * number + 4) for number, name in enumerate(ROUTES)} | {"local": range(1, 9)}
pytestmark = pytest.mark.timeout(600 + 60 * MORE_SEEDS)


def test_the_model_predicts_the_results(route):
    check_seeds(route, route.folder, SEEDS[route.name])


@on("htcondor")
def test_it_does_without_shared_files(route):
    route.configure(**SANDBOX)
    check_seeds(route, route.folder, range(1, 7))


def test_the_seeds_have_every_feature():
    steps = [step for seed in range(1, 7) for step in generate(seed)]
    assert {name for step in steps for name in step.fields} >= {"workers", "retry", "checkpoint", "files"}
    assert any(step.after and step.size for step in steps)
    assert any(len(codes) > 2 for step in steps for codes in step.codes.values())
