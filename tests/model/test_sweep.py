import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.formats import yamlfile
from jobtui.model.errors import InputError
from jobtui.model.spec import Spec
from jobtui.model.sweep import Axis, expand, task_count
from jobtui.policy.spec import step_problems
from jobtui.services.plan.axes import with_seeds


def spec_of(sweep, command="run"):
    return yamlfile.parse(f"command: {command}\nsweep: {{{sweep}}}").read(Spec)


def rows_of(sweep):
    axes = spec_of(sweep).sweep
    rows = expand(axes).rows
    assert task_count(axes) == len(rows)
    return [" ".join(row) for row in rows]


def problems_of(sweep, command="run"):
    return [str(problem) for problem in step_problems(spec_of(sweep, command), time.time())]


@pytest.mark.parametrize(
    ("sweep", "rows"),
    [
        ("a: 0..1, b: 10..5..-3", ["0 10", "0 7", "1 10", "1 7"]),
        ("a: 008..010..2", ["008", "010"]),
        ("a: 0..0.3..0.1", ["0.0", "0.1", "0.2", "0.3"]),
        ("a: -1..1", ["-1", "0", "1"]),
        ("a: [a, b], b: [0.1, 1e-3]", ["a 0.1", "a 1e-3", "b 0.1", "b 1e-3"]),
        ("a: [0.10, 007, no, 12:00:00, ~, '']", ["0.10", "007", "no", "12:00:00", "~", ""]),
        ("a: ../data", ["../data"]),
        ("'a,b': {combinations: [c, a, b]}", ["c a", "c b", "a b"]),
        ("'a,b': {combinations: [c, a], replacement: true}", ["c c", "c a", "a a"]),
        ("'a,b': {permutations: [c, a, b]}", ["c a", "c b", "a c", "a b", "b c", "b a"]),
        ("'a, b': [[a, 10], [b, 20]]", ["a 10", "b 20"]),
        ("a: {repeat: 2}", ["0", "1"]),
        ("a: {random: 'integer(0, 95, 5)', seed: 42, count: 5}", ["15", "0", "40", "35", "35"]),
        ("a: {random: [uniform(0, 1)], seed: 42, count: 2}", ["0.6394267984578837", "0.025010755222666936"]),
        ("'a,b': {random: [uniform(0, 1), uniform(0, 1)], seed: 42, count: 1}",
         ["0.6394267984578837 0.025010755222666936"]),
    ],
)  # fmt: skip
def test_each_kind_of_axis(sweep, rows):
    assert rows_of(sweep) == rows
    assert problems_of(sweep) == []
    spec = spec_of(sweep)
    assert yamlfile.parse(yamlfile.dump(spec)).read(Spec) == spec


@pytest.mark.parametrize(
    ("call", "draws"),
    [
        ("uniform(0, 1)", [0.639427, 0.025011, 0.275029]),
        ("log-uniform(1, 10)", [10**0.639427, 10**0.025011, 10**0.275029]),
        ("triangular(0, 1)", [0.575398, 0.111827, 0.370830]),
        ("beta(2, 5)", [0.139619, 0.337702, 0.039080]),
        ("exponential(2)", [0.510030, 0.012664, 0.160812]),
        ("gamma(2, 3)", [3.428630, 10.860221, 5.002602]),
        ("gauss(1, 0.1)", [0.985591, 0.982710, 0.988868]),
        ("lognormal(0, 1)", [1.278038, 0.608448, 3.507088]),
        ("pareto(3)", [1.404976, 1.008479, 1.113166]),
        ("weibull(1, 2)", [1.009980, 0.159150, 0.567119]),
    ],
)
def test_each_distribution_draws_as_batch_shipyard_does(call, draws):
    rows = rows_of(f"a: {{random: '{call}', seed: 42, count: 3}}")
    assert list(map(float, rows)) == pytest.approx(draws, abs=1e-5)


def test_an_unseeded_draw_records_its_seed():
    spec = spec_of("a: {random: 'uniform(0, 1)', count: 3}, b: {random: 'beta(1, 2)', count: 1, seed: 0}")
    seeded = with_seeds(Spec(steps=(spec,))).steps[0]
    recorded = yamlfile.parse(yamlfile.dump(seeded)).read(Spec)
    assert expand(recorded.sweep) == expand(seeded.sweep) != expand(with_seeds(spec).sweep)
    assert recorded.sweep["b"].seed == 0


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ("a: 1..1000, b: 1..1001", "1,001,000 tasks; the limit is 1,000,000"),
        ("a: 0..999999999999999999", "far too many tasks"),
        ("a: {random: 'uniform(0, 1)', count: 99999999999}", "99,999,999,999 tasks"),
        (f"'a,b,c,d,e,f,g,h': {{permutations: {list(range(500))}}}", "far too many tasks"),
        ("'a,b': [[1, 2], [3]]", "row 2 should have one value for each of a, b, but has 1"),
        ("'a,b': [1, 2]", "2 names need rows"),
        ("'a,b,c': {combinations: [1, 2]}", "fewer values than its 3 names"),
        ("a: []", "has no values"),
        ("index: [1]", "the task's number"),
        ("learning-rate: [1]", "cannot name a parameter"),
        ("a: [1], 'a,b': [[1, 2]]", "two axes set a"),
        ("a: {repeat: 2, seed: 1}", "repeat does not go with seed"),
        ("a: {random: 'uniform(0, 1)'}", "needs `count`"),
    ],
    ids=lambda text: text[:40],
)
def test_a_sweep_that_cannot_run_is_refused_without_expanding_it(sweep, message):
    [problem] = problems_of(sweep)
    assert message in problem


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ("a: 5..1", "needs a step like 5..1..-1"),
        ("a: 0..4..0", "never reaches"),
        ("a: '1, 2'", r"write a list as \[1, 2\]"),
        ("a: {random: 'gaus(0, 1)'}", "did you mean gauss"),
        ("a: {random: 'loguniform(0, 1)'}", r"write loguniform\(low, high\)"),
        ("a: {random: 'lognormal(700, 10)', count: 100, seed: 1}", "too large"),
    ],
)
def test_a_wrong_axis_says_what_to_write(sweep, message):
    with pytest.raises(InputError, match=message):
        rows_of(sweep)


def test_a_million_tasks_are_allowed_and_a_preview_expands_only_its_part():
    assert problems_of("a: 1..1000, b: 1..1000") == []
    assert expand(spec_of("a: 0..999999999999, b: [x, y]").sweep, 3).rows == [("0", "x"), ("0", "y"), ("1", "x")]


def test_a_misspelt_placeholder_is_pointed_out():
    assert problems_of("seed: [1]", "run {sede}")[0].endswith("did you mean seed?")


@given(st.lists(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")), min_size=1))
def test_any_values_survive_a_file(values):
    spec = Spec(sweep={"a": Axis(values=tuple(values))}, env={"A": values[0]})
    assert yamlfile.parse(yamlfile.dump(spec)).read(Spec) == spec


def test_only_the_parameters_that_differ_tell_tasks_apart():
    assert expand(spec_of("a: [x], b: 1..2, c: [y], d: 1..2").sweep).varying() == [1, 3]
    assert expand(spec_of("a: [x], b: [y]").sweep).varying() == [0, 1]
