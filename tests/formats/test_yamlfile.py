import contextlib
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.formats import yamlfile
from jobtui.model.errors import InputError
from jobtui.model.fields import MAX_PROBLEMS, fields_of, is_section
from jobtui.model.profile import Profile
from jobtui.model.spec import Gpus, Resources, Spec
from jobtui.model.sweep import Axis
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose

CLEAN = "name: train\ncommand: |\n  a\n  b\nresources:\n  memory: 16G\n  tasks_per_node: 2\n  preemptible: true\n"


def load(text, changes=None):
    path = Path("job.yaml")
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return yamlfile.load(path).read(Spec, changes or {})


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        f"# Training\n\n---\nversion: 1\n{CLEAN}\n\n...\n",
        f"{CLEAN}---\n",
        CLEAN.replace("train", "  train  ").replace("16G", "16 GB \t"),
        CLEAN.replace("name", "Name").replace("tasks_per_node", "tasks-per-node").replace("true", "Yes"),
        CLEAN + "workdir:\nenv:\nnotify: ''\n",
        CLEAN.replace("  memory: 16G\n", "  <<: {memory: 16G, tasks_per_node: 9}\n"),
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(text):
    assert load(text) == Spec("train", "a\nb\n", resources=Resources(memory=16384, tasks_per_node=2, preemptible=True))


def test_scalars_stay_as_typed():
    spec = load("name: 007\nenv: {A: 0.10, B: no, C: 12:00:00, D: null, E: 0x1F}\nresources: {time: 12:00:00}")
    assert (spec.name, spec.resources.time) == ("007", 43200)
    assert spec.env == {"A": "0.10", "B": "no", "C": "12:00:00", "D": "null", "E": "0x1F"}
    assert load("resources: {gpus: {cuda: 12.10}}").resources.gpus == Gpus(cuda="12.10")


def test_a_tag_builds_no_object():
    assert load("name: !!python/object/apply:os.getcwd x").name == "x"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: a\ncomand: b", "job.yaml:2: comand: unknown key; did you mean command?"),
        ("name: a\nmemory: 4G", "job.yaml:2: memory: unknown key; did you mean resources.memory?"),
        ("resources:\n  cpus: 4\n  memory: 32", "job.yaml:3: resources.memory: 32 needs a unit: 32G or 32M?"),
        ("resources:\n  cpus: 0", "job.yaml:2: resources.cpus: must be at least 1"),
        ("resources:\n  cpus: 1.5", "job.yaml:2: resources.cpus: '1.5' is not a whole number"),
        ("retry: {memory_multiplier: nan}", "job.yaml:1: retry.memory_multiplier: 'nan' is not a number"),
        ("notify:\n  events:\n  - end\n  - fial", ":4: notify.events.1: 'fial' is not a choice; did you mean fail?"),
        ("steps:\n- name: a\n- nmae: b", "job.yaml:3: steps.1.nmae: unknown key; did you mean name?"),
        ("name: a\n\nname: b", "job.yaml:3: name: duplicate key, first on line 1"),
        ("name: a\nName: b", "job.yaml:2: Name: name is given twice"),
        ("version: 2\nname: a", "job.yaml:1: version: this jobtui reads format version 1, not 2"),
        ("resources:\n\tcpus: 4", "indent with spaces, not tabs"),
        ("name:\xa0a\ncommand: b", "non-breaking space"),
        ("command: echo a: b", "quote text that holds ': '"),
        ("command: {script}", "job.yaml:1: command: expected one value, not a mapping"),
        ("name: a\n---\nname: b", "job.yaml:3: a second YAML document"),
        ("- a", "expected `key: value` lines"),
        ("# nothing", "job.yaml: the file is empty"),
        ("name: a\x1b[2J", "control character"),
        ('command: "a\\0"', "holds a NUL"),
        ("name: é".encode("utf-16"), "job.yaml: not UTF-8 text; save it as UTF-8"),
    ],
)  # fmt: skip
def test_a_refusal_names_file_line_field_and_cause(text, message):
    with pytest.raises(InputError) as refusal:
        load(text)
    assert message in str(refusal.value)


def test_every_wrong_field_is_reported_up_to_a_limit():
    with pytest.raises(InputError) as refusal:
        load("".join(f"key{n}: 1\n" for n in range(5000)))
    assert [problem.where for problem in refusal.value.problems] == [f"job.yaml:{n + 1}" for n in range(MAX_PROBLEMS)]


def test_changes_reach_any_field():
    changes = {"resources.gpus.models": "A40, A100", "steps.b.env.A.B": "1", "name": ""}
    spec = load("name: x\nresources: {gpus: 2}\nsteps: [{name: a}, {name: b}]", changes)
    assert (spec.name, spec.resources.gpus, spec.steps[1].env) == ("", Gpus(2, ("A40", "A100")), {"A.B": "1"})


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(39))
PAST_A_LIMIT = {
    "size": (lambda: "name: " + "x" * 2**25, "limit of 4 MiB"),
    "nesting": (lambda: "name: " + "[" * 10**6, "limit of 40 levels"),
    "block nesting": (lambda: "- " * 10**6, "limit of 40 levels"),
    "steps": (lambda: "steps:\n" + "- {name: a}\n" * 1001, "limit of 1,000 steps"),
    "aliases": (lambda: ALIASES, "limit of 200,000 values"),
    "an alias of itself": (lambda: "steps: &a [*a]", "names no anchor"),
    "values under a long key": (lambda: f"? {'k' * 10**6}\n: [{'1,' * 10**5}]", "limit of 200,000 values"),
    "a line": (lambda: f"after: '{',' * 10**6}'", "limit of 100,000 characters"),
    "a unit": (lambda: f"resources: {{time: {'1m' * 10**6}x}}", "limit of 1,000 characters"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_in_little_memory(case):
    text, message = PAST_A_LIMIT[case]
    Path("job.yaml").write_text(text())
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            yamlfile.load(Path("job.yaml")).read(Spec)
        assert tracemalloc.get_traced_memory()[1] < 40 * 2**20
    finally:
        tracemalloc.stop()


SCALARS = st.sampled_from(
    ["", " ", "1", "0", "-1", "4G", "2h", "a", "a,b", "{a}", "0..3", "true", "end", "7.5", "2037-01-01", "uniform(0,1)",
     "nan", "~x", "é\n", "'", "local"]
)  # fmt: skip
ANYTHING = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(SCALARS, inner, max_size=2)
)


def shaped(section, depth=0):
    """Plain data with mostly the right keys, so that some of it is accepted."""

    def entry(name):
        kind = fields_of(section)[name].types[0]
        inner = shaped(kind, depth + 1) if is_section(kind) and depth < 3 else SCALARS
        if name == "sweep":
            inner = st.dictionaries(SCALARS, shaped(Axis) | ANYTHING, max_size=2)
        return st.tuples(st.just(name), inner | ANYTHING)

    return st.lists(st.sampled_from(list(fields_of(section))).flatmap(entry), max_size=3).map(dict)


@given(shaped(Spec), st.sampled_from(["local", "slurm", "htcondor"]))
def test_any_spec_is_refused_or_is_kept_whole_and_renders(plain, scheduler):
    with contextlib.suppress(InputError):
        spec = yamlfile.parse(yamlfile.dump_plain({"command": "x"} | plain)).read(Spec)
        again = yamlfile.parse(yamlfile.dump(spec)).plain
        assert yamlfile.parse(yamlfile.dump_plain(again)).plain == again
        cluster = Cluster(Profile(scheduler=scheduler))
        if not any(axis.files or axis.command for axis in spec.sweep.values()):
            assert cluster.scheduler.render(compose.checked_plan(compose.Source(spec), cluster)[0])


@given(st.lists(st.sampled_from([*"[]{}:,-?&*!|>'\"#%\n\t\0 a\ud800", ": ", "\n  ", "<<", "---", "&a ", "*a", "name"])))
def test_any_text_is_refused_or_is_data_that_can_be_written_again(pieces):
    try:
        plain = yamlfile.parse("".join(pieces)).body()
    except InputError as error:
        assert str(error)
    else:
        assert yamlfile.parse(yamlfile.dump_plain(plain)).plain == plain
