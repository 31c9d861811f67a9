import re
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jobtui.formats.importing import format_of, import_file
from jobtui.model.errors import InputError
from jobtui.services import compose
from jobtui.services.cluster import Cluster
from tests.formats.imported import SAMPLES, imported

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


PIECES = [
    *[
        "$(",
        ")",
        "$$(",
        "$ENV(",
        "$Fn(",
        "$INT(",
        "$(Process)",
        "$(rate)",
        "$(Cluster)",
        "{",
        "}",
        "{}",
        "{0:d}",
        "[",
        "]",
        "[]",
        '"',
        "'",
        "\\",
        "#",
        "=",
        ",",
        ":",
        "-",
        "%",
        "@=x",
        "0",
        "-1",
        "1e99",
        "²",
        "99999999999999999999",
        "null",
        "queue",
        "from",
        "in",
        "matching",
        "if",
        "else",
        "endif",
        "include",
        "--array=",
        "--gres=gpu:",
        "hetjob",
        "JOB",
        "PARENT",
        "$(inputs.data)",
        "$(inputs)",
        "$import",
        "File",
        "Workflow",
        "+",
        "|",
        "..",
        "/",
        "~",
    ],
    *("", " ", "\n", "\0", "\x1f", "\x85", "\U00100000"),
]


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
