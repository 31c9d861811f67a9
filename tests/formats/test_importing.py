import re
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jobtui.formats.importing import format_of, import_file
from jobtui.model.errors import InputError
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose
from tests.formats.imported import SAMPLES, imported, noted

FORMATS = {
    "gpu-job.sub": "htcondor", "rows.sub": "htcondor", "statements.sub": "htcondor", "chain.dag": "dag",
    "array.sbatch": "sbatch", "parts.sbatch": "sbatch", "jobs.yaml": "shipyard", "tool.cwl": "cwl", "cook.json": "cook",
}  # fmt: skip


@pytest.fixture(autouse=True)
def samples(home):
    shutil.copytree(SAMPLES, home, dirs_exist_ok=True)


def errors(spec, profile):
    return compose.check(compose.Source(spec), Cluster.named(profile)).errors


@pytest.mark.parametrize("name", FORMATS)
def test_the_content_tells_the_format_and_the_result_passes_the_check(name):
    result = imported(Path(name).read_text(), "unnamed")
    assert result.format == FORMATS[name]
    assert errors(result.spec, "slurm") == errors(result.spec, "htcondor") == []


@pytest.mark.parametrize(
    "text",
    [
        "command: |\n  #SBATCH -c 2\n  queue 3\n",
        "#SBATCH -c 2\ncommand: a\nnative:\n  htcondor:\n    docker_image: b",
        '{"command": "a", "native": {"slurm": {"mem": "0"}}}',
        '{"command": "a", "env": {"jobs": "4"}}',
        '{"native": {"htcondor": {"docker_image": "b"}}}',
        "tasks: 3\ncommand: a",
        "Job files are described here.",
        "",
    ],
)
def test_anything_else_is_ours(text):
    Path("file").write_text(text)
    assert format_of(Path("file")) == format_of(Path("absent")) == "jobtui"


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_saved_on_windows_reads_the_same(name):
    clean = import_file(Path(name))
    Path(name).write_bytes(b"\xef\xbb\xbf" + Path(name).read_bytes().replace(b"\n", b"\r\n"))
    assert import_file(Path(name)) == clean


def test_only_cwl_takes_a_job_order():
    with pytest.raises(InputError, match="only a CWL file"):
        import_file(Path("rows.sub"), Path("tool-inputs.yaml"))


WORDS = """$( ) $$( $ENV( $Fn( $INT( $(Process) $(rate) $(Cluster) { } {} {0:d} [ ] [] " ' \\ # = , : - % @=x 0 -1 1e99
² 99999999999999999999 null queue from in matching if else endif include --array= --gres=gpu: hetjob JOB PARENT
$(inputs.data) $(inputs) $import File Workflow + | .. / ~"""
PIECES = [*WORDS.split(), "", " ", "\n", "\0", "\x1f", "\x85", "\U00100000"]


@pytest.mark.parametrize("name", FORMATS)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(edits=st.lists(st.tuples(st.integers(0, 999), st.sampled_from(PIECES), st.booleans()), min_size=1, max_size=4))
def test_a_damaged_file_is_imported_or_refused(name, edits):
    tokens = re.findall(r"[\w.]+|\s+|.", Path(name).read_text())
    for position, piece, keeps in edits:
        position = position * 7919 % len(tokens)
        tokens[position] = piece + tokens[position] * keeps
    try:
        result = imported("".join(tokens), "damaged")
    except InputError as error:
        assert "damaged" in str(error)
    else:
        assert all(re.search(r":\d+$", note.where) for note in result.notes)
        assert result.format == "jobtui" or errors(result.spec, "local") == []


@pytest.mark.parametrize("text", ["a 1\nb 2\n", '[{"name": "host"}]', "{:label 1}", "Notes: none\n"])
def test_what_is_no_job_file_is_called_that(text):
    with pytest.raises(InputError, match=r"job\.txt: not a job file; expected a jobtui spec, HTCondor"):
        imported(text)


def test_a_spec_imports_as_itself_and_keeps_its_own_errors():
    assert imported('{"command": "a"}').spec.command == imported("# b\nCommand: a").spec.command == "a"
    with pytest.raises(InputError, match=r"job\.txt:2: resourcs"):
        imported("command: a\nresourcs: {}")


TOOL = "cwlVersion: v1.2\nclass: CommandLineTool\ninputs: {x: T0}\n"
TYPES = "".join(f"{{name: T{n}, type: [{f'T{n + 1}, ' * 100}]}}, " for n in range(3))
SUBMIT = "executable = a\n"
TASKS = "job_specifications:\n- id: a\n  tasks:\n"
FORMATTED = '  - {command: "a {:03}", task_factory: {parametric_sweep: {product: [{start: 0, stop: 60000}]}}}\n'
FLOW = "cwlVersion: v1.2\nclass: Workflow\ninputs: {}\nsteps:\n"
WORK, SETTINGS, CELLS = "1,000,000 units of work", "100,000 settings", "100,000 values for a sweep"


def numbered(line, count):
    return "".join(line.replace("#", str(n)) for n in range(count))


BOMBS = {
    "aliases": (
        TOOL + "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
        "200,000",
    ),
    "keys": (TOOL + numbered("k#: 1\n", 10_000), "10,000 keys"),
    "types": (TOOL + f"requirements: {{SchemaDefRequirement: {{types: [{TYPES}]}}}}", WORK),
    "included code": (TOOL + "arguments:\n" + "- valueFrom: {$include: long}\n" * 99, WORK),
    "workflow steps": (FLOW + numbered("  s#: {run: none}\n", 1001), "1,000 steps"),
    "one tool in every step": (FLOW + numbered("  s#: {run: tool}\n", 999), SETTINGS),
    "brackets": ('{"jobs": ' + "[" * 99, "40 levels"),
    "jobs": ('{"jobs": [' + '{"command": "a"},' * 1001 + "]}", "1,000 steps"),
    "lines": (SUBMIT + "a = 1\n" * 100_000, SETTINGS),
    "empty lines": (SUBMIT + "\n" * 10**6, WORK),
    "items": (SUBMIT + "queue a in " + "a " * 100_001, CELLS),
    "queue statements": (SUBMIT + "queue 999999\n" * 2 + "nonsense", "1,000,000 tasks"),
    "patterns": (SUBMIT + "queue matching " + "*/*/*/* " * 9, WORK),
    "settings of each job": (SUBMIT + numbered("+A# = $INT(Process)\n", 9) + "queue 20000", CELLS),
    "work for each job": (SUBMIT + f"n = $(Process){'+1' * 99}\narguments = $INT(n)\nqueue 20000", "6,000,000 units"),
    "splices": ("JOB a none\nSPLICE b job.txt\nSPLICE c job.txt\n", "10"),
    "nodes": (numbered("JOB a# none\n", 1001) + "JOB a0 twice", "1,000 steps"),
    "one file in every node": (numbered("JOB a# tool\n", 999), SETTINGS),
    "variables": (numbered("JOB a# none\n", 999) + "VARS ALL_NODES " + numbered('v#="1" ', 200), SETTINGS),
    "array": ("#!/bin/sh\n#SBATCH --array=0-999999999\n", "1,000,000 tasks"),
    "listed array": ("#!/bin/sh\n#SBATCH --array=0-500000,999999\n", CELLS),
    "directives": ("#!/bin/sh\n#SBATCH " + "-H " * 10**5, WORK),
    "tasks": (TASKS + "  - {command: a}\n" * 1001, "1,000 steps"),
    "factories": (TASKS + "  - {command: a, task_factory: {repeat: 999999}}\n" * 2, "1,000,000 tasks"),
    "formatted values": (TASKS + FORMATTED, CELLS),
    "dependencies": (TASKS + "  - {command: a, depends_on_range: [0, 999999]}\n", WORK),
    "inherited variables": (
        TASKS + "  - {}\n" * 999 + f"  environment_variables: {{{numbered('A#: 1, ', 200)}}}",
        SETTINGS,
    ),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_file_past_a_limit_is_refused_by_its_name(name):
    text, limit = BOMBS[name]
    with pytest.raises(InputError, match=rf":\d+: .*the limit of {limit}"):
        imported(text, long="a" * 10**6, tool=TOOL + numbered("k#: 1\n", 200))


def test_an_empty_file_is_called_that_whatever_its_suffix():
    with pytest.raises(InputError, match="the file is empty"):
        imported("\n", "job.sub")


def test_a_non_breaking_space_is_pointed_out():
    result = imported("# a\xa0b\nexecutable = /bin/echo\narguments = a\xa0b\nqueue\n")
    assert (result.spec.command, noted(result)) == ("/bin/echo 'a\xa0b'", [(3, "U+00A0")])
