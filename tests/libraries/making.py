"""Libraries to test with, and the commands in this process."""

import json
import subprocess
from pathlib import Path

from click.testing import CliRunner

from jobtui.cli.group import jobtui as command
from jobtui.model.errors import InputError, JobtuiError

ALIGN = """\
# Ask the lab before changing the genome.
description: Align a sample sheet
ask:
  genome: {choices: [hg38, mm39], default: hg38, help: The reference}
command: echo aligning to {genome}
"""


def write(folder, files):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def own_template(name, text, home=None):
    write((home or Path.home()) / ".config/jobtui/templates", {f"{name}.yaml": text})


def git(folder, *words):
    return subprocess.run(["git", "-C", folder, *words], check=True, capture_output=True, text=True).stdout


def repository(folder, files):
    """A bare one. As so often, its HEAD names a branch that was never pushed."""
    (Path.home() / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n")
    bare, work = folder / "lab.git", write(folder / "work", files)
    git(folder, "init", "-q", "--bare", "-b", "master", bare)
    git(work, "init", "-q", "-b", "main")
    git(work, "remote", "add", "origin", bare)
    if files:
        push(work)
    return bare, work


def push(work):
    git(work, "add", "-A")
    git(work, "commit", "-qm", "Change")
    git(work, "push", "-q", "origin", "main")


def jobtui(*words, status=0):
    """All that it says."""
    result = CliRunner().invoke(command, list(map(str, words)))
    error = result.exception
    if error and not isinstance(error, JobtuiError | SystemExit):
        raise error
    said = result.output + (str(error) if isinstance(error, JobtuiError) else "")
    assert (2 if isinstance(error, InputError) else result.exit_code) == status, said
    return said


def data(*words):
    result = CliRunner().invoke(command, [*map(str, words), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)
