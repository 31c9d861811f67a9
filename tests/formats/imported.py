"""What the importers' tests share."""

import subprocess
from pathlib import Path

from jobtui.formats import yamlfile
from jobtui.formats.importing import import_file
from jobtui.model.fields import to_plain
from jobtui.model.spec import Spec
from jobtui.model.sweep import expand
from jobtui.schedulers.placeholders import in_shell_text, variables_for

SAMPLES = Path(__file__).with_name("samples")


def imported(text, name="job.txt", **beside):
    """Saves the files in the current folder, which is the test's own."""
    for file, content in {name: text, **beside}.items():
        Path(file).write_text(content)
    result = import_file(Path(name))
    assert yamlfile.parse(yamlfile.dump(result.spec)).read(Spec) == result.spec
    return result


def plain(text, **beside):
    return to_plain(imported(text, **beside).spec)


def noted(result):
    """(line, subject) of each note."""
    return [(int(note.where.rpartition(":")[2]), note.field) for note in result.notes]


def printed(spec, **variables):
    """What each task's command prints."""
    tasks = expand(spec.sweep)
    command = in_shell_text(spec.command, variables_for(tasks.names))
    outputs = []
    for index in tasks.indices:
        own = {f"PARAM_{name}": value for name, value in tasks.params(index).items()} | {"JOBTUI_INDEX": str(index)}
        env = {"PATH": "/usr/bin:/bin", "JOBTUI_JOB": "77", **own, **variables}
        outputs.append(
            subprocess.run(["bash", "-c", command], env=env, capture_output=True, text=True, check=True).stdout
        )
    return outputs
