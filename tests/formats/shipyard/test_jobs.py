import random

import pytest

from jobtui.formats.importing import import_file
from jobtui.model.errors import InputError
from jobtui.model.fields import to_plain
from tests.formats.imported import SAMPLES, imported, noted, plain, printed


def task(factory, command):
    return f"task_factory: {factory}\ncommand: |-\n  {command}\n"


@pytest.mark.parametrize(
    ("factory", "command", "expected"),
    [
        ("product: [{start: 0, stop: 2, step: 1}, {start: 10, stop: 4, step: -3}]", "{0} {1}", "0 10|0 7|1 10|1 7"),
        ("product: [{start: 8, stop: 11, step: 2}]", "{0:03d} ${{JOBTUI_JOB}} {0}", "008 77 8|010 77 10"),
        ("product_iterables: [ab, ['0.1', '1e-3']]", "{} {}", "a 0.1|a 1e-3|b 0.1|b 1e-3"),
        ("product_iterables: [['a   b', '$JOBTUI_JOB']]", "{}", "a b|77"),
        ("combinations: {iterable: [c, a, b], length: 2}", "{}{}", "ca|cb|ab"),
        ("combinations: {iterable: [c, a], length: 2, replacement: true}", "{}{}", "cc|ca|aa"),
        ("permutations: {iterable: [c, a, b], length: 2}", "{}{}", "ca|cb|ac|ab|bc|ba"),
        ("zip: [abc, ['10', '20']]", "{} {} {{value0}}", "a 10 {value0}|b 20 {value0}"),
    ],
)
def test_parametric_sweeps(factory, command, expected):
    spec = imported(task(f"{{parametric_sweep: {{{factory}}}}}", f"echo {command}")).spec
    assert printed(spec) == [f"{line}\n" for line in expected.split("|")]


@pytest.mark.parametrize(
    ("kind", "style", "draw"),
    [
        ("integer: {start: 0, stop: 100, step: 5}", "{}", lambda r: r.randrange(0, 100, 5)),
        ("integer: {start: 9, stop: 0, step: -2}", "{}", lambda r: r.randrange(9, 0, -2)),
        ("distribution: {triangular: {low: 0, high: 1, mode: }}", "{}", lambda r: r.triangular(0, 1)),
        ("distribution: {weibull: {beta: 2, alpha: 1}}", "{:.3f}", lambda r: r.weibullvariate(1, 2)),
    ],
)
def test_random_draws_are_pythons(kind, style, draw):
    generator = random.Random(42)
    spec = imported(task(f"{{random: {{{kind}, generate: 4, seed: 42}}}}", f"echo {style}")).spec
    assert printed(spec) == [f"{style.format(draw(generator))}\n" for _ in range(4)]


def test_repeat_leaves_braces_alone_and_wins_over_random():
    result = imported(task("{repeat: 2, random: {generate: 1}}", "echo {0} {{x}}"))
    assert (printed(result.spec), noted(result)) == (["{0} {{x}}\n"] * 2, [(1, "random")])


def test_a_file_factory_is_a_files_axis():
    factory = "{file: {azure_storage: {remote_path: data/in, include: ['*.fa']}, task_filepath: file_name}}"
    assert plain(task(factory, "run {file_name} {file_name_no_extension}")) == {
        "command": "run {file_name} {file_stem}",
        "sweep": {"file": {"files": "data/in/*.fa"}},
        "files": {"inputs": ["{file}"]},
    }


def test_a_job_passes_its_settings_to_its_tasks():
    result = import_file(SAMPLES / "jobs.yaml")
    first, solve, merge = result.spec.resolved_steps()
    assert (solve.after, merge.after) == (("0",), ("0", "solve"))
    assert (first.env, solve.env) == ({"MODE": "job", "SHARED": "1"}, {"MODE": "task", "SHARED": "1"})
    assert (first.retry.attempts, solve.retry.attempts, merge.placement.priority) == (1, None, 5)
    assert (first.on_failure, solve.on_failure) == ("continue", "stop")
    assert (first.setup, solve.setup, merge.cleanup) == ("echo prepare", "echo prepare\necho head", "echo release")
    assert (first.container.image, solve.container.image) == ("busybox", "library://lab/solver")
    assert to_plain(solve.resources) == {"time": "1d12h", "nodes": "2", "tasks_per_node": "4", "gpus": {"count": "2"}}
    assert to_plain(solve.mpi) == {"launcher": "openmpi", "options": "--bind-to none", "node_setup": "echo node"}
    assert to_plain(result.spec.schedule) == {"not_before": "2031-01-01T06:00:00Z", "every": "1d2h"}
    assert noted(result) == [(6, "job_preparation"), (7, "job_release"), (8, "user_identity")]


@pytest.mark.parametrize(
    ("factory", "command", "message"),
    [
        ("{parametric_sweep: {zip: [ab]}}", "echo ${HOME}", "no value for {HOME}"),
        ("{parametric_sweep: {product: [{start: 0, stop: 1, step: 0}]}}", "a", "step cannot be 0"),
        ("{parametric_sweep: {permutations: {iterable: abcdefghijklmnop, length: 12}}}", "a", "1,000,000"),
        ("{repeat: 999999999999}", "a", "1,000,000"),
    ],
)
def test_refusals(factory, command, message):
    with pytest.raises(InputError, match=message):
        imported(task(factory, command))


def test_the_json_of_older_versions():
    spec = plain('{"job_specifications": [{"id": "j", "tasks": [{"image": "a", "command": "b", "gpu": true}]}]}')
    assert spec == {"name": "j", "command": "b", "resources": {"gpus": {"count": "1"}}, "container": {"image": "a"}}
