import subprocess
import sys
from pathlib import Path

import pytest

from jobtui.formats.importing import import_file
from jobtui.model.fields import to_plain
from tests.formats.imported import SAMPLES, imported, noted, plain, printed


def tool(rest, inputs="{}"):
    return f"cwlVersion: v1.2\nclass: CommandLineTool\nbaseCommand: echo\ninputs: {inputs}\noutputs: []\n{rest}\n"


@pytest.mark.slow
def test_the_command_line_is_the_one_that_cwltool_runs():
    files = [SAMPLES / "tool.cwl", SAMPLES / "tool-inputs.yaml"]
    subprocess.run([Path(sys.executable).with_name("cwltool"), "--quiet", "--outdir", "real", *files], check=True)
    result = import_file(*files)
    printed(result.spec)
    assert Path("words.txt").read_text() == Path("real/words.txt").read_text()
    assert to_plain(result.spec.resources) == {
        "cpus": "1", "memory": "300M", "disk": "30M", "time": "1m30s", "preemptible": "true",
    }  # fmt: skip
    assert [output.path for output in result.spec.files.outputs] == ["words.txt"]


def test_an_input_without_a_value_is_a_variable_that_must_be_set():
    result = imported(tool("""arguments: ["$(inputs['in-file'].nameroot)"]""", "{in-file: File}"))
    assert noted(result) == [(4, "in-file")]
    assert printed(result.spec, in_file="/data/a b.tar.gz") == ["a b.tar\n"]
    with pytest.raises(subprocess.CalledProcessError):
        printed(result.spec)


@pytest.mark.parametrize(
    ("hints", "expected"),
    [
        (
            "c:CUDARequirement: {cudaVersionMin: '12.10', cudaComputeCapability: [7.5, 8.0], cudaDeviceCountMax: 2}",
            {"resources": {"gpus": {"count": "2", "cuda": "12.10", "capability": ["7.5", "8.0"]}}},
        ),
        (
            "c:CUDARequirement: {cudaComputeCapabilityMin: '3.0', deviceCountMin: 4, cudaVram: 2048}",
            {"resources": {"gpus": {"count": "4", "memory": "2G", "capability": "3.0"}}},
        ),
        ("a:OutOfMemoryRetry: {}", {"resources": {"memory": "256M"}, "retry": {"memory_multiplier": "2"}}),
        (
            "a:OutOfMemoryRetry: {memoryRetryMultipler: 1.5, memoryErrorRegex: full}, "
            "ResourceRequirement: {ramMax: $(2 * 512)}",
            {"resources": {"memory": "1G"}, "retry": {"memory_multiplier": "1.5", "memory_pattern": "full"}},
        ),
        (
            "a:RuntimeConstraints: {keep_cache: 768}, a:KeepCacheTypeRequirement: {keepCacheType: ram_cache}",
            {"resources": {"memory": "1G"}},
        ),
        (
            "a:RuntimeConstraints: {keep_cache: 768}, a:KeepCacheTypeRequirement: {keepCacheType: disk_cache}",
            {"resources": {"disk": "768M"}},
        ),
        (
            "a:OutputCollectionProperties: {outputProperties: [{propertyName: 'a:b', propertyValue: n$(inputs.n)}]}",
            {"labels": {"a:b": "n3"}},
        ),
        ("DockerRequirement: {dockerPull: debian}", {"container": {"image": "debian"}}),
        ("ResourceRequirement: {coresMin: $(inputs.n / 2)}", {"resources": {"cpus": "2"}}),
        ("EnvVarRequirement: {envDef: {A: $(inputs.n), B: '\\$(x) $(inputs.n)'}}", {"env": {"A": "3", "B": "$(x) 3"}}),
    ],
)
def test_hints(hints, expected):
    text = tool(f"hints: {{{hints}}}", "{n: {type: int, default: 3}}")
    assert (plain(text), imported(text).notes) == ({"name": "job", "command": "echo", **expected}, ())


def test_javascript_is_not_run():
    result = imported(tool("""arguments: ["$(require('fs').writeFileSync('ran', ''))"]\nsuccessCodes: [3]"""))
    assert (result.spec.command, noted(result)) == ('echo "${CWL_LINE_6:?}"', [(6, "arguments.0"), (7, "successCodes")])


def test_shell_text_and_staged_files():
    staged = "InitialWorkDirRequirement: {listing: [{entryname: a.txt, entry: n=$(inputs.n)}]}"
    arguments = "arguments: [a, {valueFrom: '&& cat', shellQuote: false}, a.txt]"
    spec = imported(
        tool(f"requirements: {{ShellCommandRequirement: {{}}, {staged}}}\n{arguments}", "{n: {type: int, default: 3}}")
    ).spec
    assert subprocess.run(["bash", "-c", f"{spec.setup}\n{spec.command}"], capture_output=True).stdout == b"a\nn=3"


def test_a_workflow_is_steps_that_pass_files():
    flow = """cwlVersion: v1.2
class: Workflow
hints: {ResourceRequirement: {coresMin: 2}}
inputs: {}
outputs: {}
steps:
  read: {run: read.cwl, in: {file: write/made}, out: []}
  write: {run: write.cwl, in: {}, out: [made]}
"""
    tools = {
        "read.cwl": tool("", "{file: {type: File, inputBinding: {}}}"),
        "write.cwl": tool("stdout: made.txt").replace("outputs: []", "outputs: {made: stdout}"),
    }
    steps = imported(flow, **tools).spec.resolved_steps()
    assert [(step.name, step.command, step.after, step.resources.cpus) for step in steps] == [
        ("write", "echo > made.txt", (), 2),
        ("read", "echo made.txt", ("write",), 2),
    ]


def test_helpers_may_be_in_another_file():
    needs = "requirements: {InlineJavascriptRequirement: {expressionLib: [{$include: lib.js}]}}"
    result = imported(tool(f"{needs}\narguments: [$(twice(2))]"), **{"lib.js": "function twice(n) { return 2 * n }"})
    assert (result.spec.command, result.notes) == ("echo 4", ())


def test_streams_belong_to_the_whole_of_a_shell_command():
    script = "tr a b | cat; echo c; echo d >&2"
    tool = "cwlVersion: v1.2\nclass: CommandLineTool\nrequirements: {ShellCommandRequirement: {}}\ninputs: {}\n"
    streams = f"stdin: given\nstdout: out\nstderr: err\narguments: [{{valueFrom: '{script}', shellQuote: false}}]"
    assert printed(imported(tool + streams, given="a\n").spec) == [""]
    assert (Path("out").read_text(), Path("err").read_text()) == ("b\nc\n", "d\n")
