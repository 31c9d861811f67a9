import pytest

from jobtui.formats.yamlfile import Document
from jobtui.model.spec import Spec
from jobtui.model.sweep import expand, written_length
from jobtui.policy.spec import step_problems, workflow_problems

LONG = "x" * 20_000


def spec_of(**fields):
    return Document({"command": "true", **fields}).read(Spec)


@pytest.mark.parametrize(
    "sweep",
    [
        {"n": "1..1000000", "text": [LONG]},
        {"n": "1..1000", "m": {"repeat": "1000"}, "a,b": [["1", LONG]]},
        {"a,b,c": {"permutations": [f"{n}{LONG}" for n in range(100)]}},
        {"n": "1..1000000", **{f"p{n}": ["1"] for n in range(100)}},
    ],
    ids=["value", "row", "permutations", "many parameters"],
)
def test_a_sweep_whose_values_add_up_to_too_much_is_refused(sweep):
    (problem,) = step_problems(spec_of(sweep=sweep), now=0)
    assert (problem.field, problem.level) == ("sweep", "error")
    assert "the limit is 128 MiB" in problem.message


def test_the_steps_count_together():
    step = {"sweep": {"n": "1..5000", "text": [LONG]}}
    assert not list(step_problems(spec_of(**step), now=0))
    (problem,) = workflow_problems(spec_of(steps=[{"name": "a", **step}, {"name": "b", **step}]))
    assert (problem.field, "the limit is 128 MiB" in problem.message) == ("steps", True)


def test_a_million_ordinary_tasks_fit():
    sweep = {f"parameter_{n}": [f"0.00{digit}" for digit in range(10)] for n in range(6)}
    assert not list(step_problems(spec_of(sweep=sweep), now=0))


def test_the_reckoned_length_is_that_of_the_expanded_sweep():
    sweep = spec_of(sweep={"a": ["x", "yyy"], "b,c": {"combinations": ["1", "22", "333"]}, "d": "10..12"}).sweep
    tasks = expand(sweep)
    written = "".join(f"{name}={value} " for n in tasks.indices for name, value in tasks.params(n).items())
    assert written_length(sweep) == len(written)


@pytest.mark.parametrize(
    ("axis", "warning"),
    [("0.1..0.5", "steps of 1"), ("1..2.5", "steps of 1"), ("1e-4..1e-2", "one value"), ("0..1..1e-1", "one value")],
)
def test_a_range_that_would_give_fewer_tasks_than_meant_gets_a_warning(axis, warning):
    (problem,) = step_problems(spec_of(sweep={"x": axis}), now=0)
    assert (problem.field, problem.level, warning in problem.message) == ("sweep.x", "warning", True)


@pytest.mark.parametrize("axis", ["0..4", "0.5..2.5", "0.1..0.5..0.1", "0..10..3", "../data", "main..dev"])
def test_a_sound_range_or_value_gets_none(axis):
    assert not list(step_problems(spec_of(sweep={"x": axis}), now=0))
