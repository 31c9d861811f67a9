"""Whatever a field holds stays text: it adds no directive, and the scripts that are rendered do not run it."""

import os
import re
import subprocess
from pathlib import Path
from typing import get_args, get_origin

import pytest
from msgspec.structs import replace

from jobtui.formats.yamlfile import Document
from jobtui.model.errors import InputError
from jobtui.model.fields import edited, fields_of, is_section
from jobtui.model.profile import Profile, Tools
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose

SHELL_TEXT = {"command", "setup", "cleanup", "mpi.node_setup", "mpi.options", "container.options", "notify.command"}
TOOLS = ("sbatch", "scontrol", "scancel", "squeue", "sacct", "condor_submit", "condor_submit_dag", "condor_q")
BREAKS = "a\n#SBATCH --added=1\nadded = 1\nqueue 9\nJOB added x\ntouch $HOME/ran\n"
QUOTES = [
    f"a{quote};touch $HOME/ran;{quote} --added=1 {quote}$(touch $HOME/ran)`touch $HOME/ran`\\"
    for quote in ("", "'", '"')
]


def text_fields(section, prefix=""):
    for name, field in fields_of(section).items():
        kind = field.types[0]
        if is_section(kind):
            yield from text_fields(kind, f"{prefix}{name}.")
        elif kind is str or (get_origin(kind) is tuple and (get_args(kind)[0] is str or name == "outputs")):
            yield prefix + name
        elif kind == dict[str, str]:
            yield f"{prefix}{name}.comment"


def rendered(scheduler, field, text, is_workflow):
    """None if it is refused."""
    section = field.partition(".")[0]
    plain = {
        "command": "true {v} '{v}' \"{v}\"",
        "resources": {"memory": "1G", "gpus": "1"},
        "retry": {"memory_multiplier": "2"},
        "notify": {"email": "me@example.org"},
        "sweep": {"v": ["1", "2"]},
    } | ({"container": {"image": "image.sif"}} if section == "container" else {})
    plain = edited(Spec, plain, {field: [text] if field == "sweep.v" else text})
    if is_workflow:
        plain |= {"steps": [{"name": "one", "sweep": plain.pop("sweep")}, {"name": "two", "after": "one"}]}
    cluster = Cluster(Profile(scheduler=scheduler, tools=Tools(commands=dict.fromkeys(TOOLS, "true"))))
    try:
        plan = compose.checked_plan(compose.Source(Document(plain).read(Spec)), cluster)[0]
        return cluster.scheduler.render(replace(plan, id="job-abcdef", folder=str(Path.home() / "run")))
    except InputError:
        return None


def directives(files):
    """The first word of each line that a scheduler reads, and the words of each #SBATCH line."""
    found = []
    for name, text in files.items():
        if name.endswith(".sbatch"):
            header = re.match(r"(\s*#.*\n)*", text)[0]
            lines = re.findall(r"(?m)^#SBATCH (.*)", header)
            found += [
                word.partition("=")[0] for line in lines for word in re.findall(r'(?:"(?:\\.|[^"\\])*"|\S)+', line)
            ]
        elif name.endswith((".sub", ".dag")):
            found += re.findall(r"(?m)^\S+", text.replace("\\\n", ""))
    return found


def run_scripts(files, home):
    folder = home / "run"
    for name in ("logs", "journal"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    slurm = {"SLURM_JOB_ID": "1", "SLURM_ARRAY_JOB_ID": "1", "SLURM_ARRAY_TASK_ID": "0"}
    for name in files:
        if name.endswith((".sh", ".sbatch")) and not (name == "submit.sh" and "local.json" in files):
            arguments = [] if name == "submit.sh" else ["0", "0", "1"]
            subprocess.run(["bash", name, *arguments], cwd=folder, env=os.environ | slurm, capture_output=True)


@pytest.mark.parametrize("scheduler", ["slurm", "htcondor", "local"])
@pytest.mark.parametrize("field", [*text_fields(Spec), "sweep.v"])
def test_a_line_break_or_quote_adds_no_directive_and_runs_nothing(scheduler, field, home):
    for is_workflow, text in [(True, BREAKS), (False, BREAKS), (True, QUOTES[1]), *((False, text) for text in QUOTES)]:
        if files := rendered(scheduler, field, text, is_workflow):
            assert directives(files) == directives(rendered(scheduler, field, "a", is_workflow))
            if field not in SHELL_TEXT:
                run_scripts(files, home)
                assert not (home / "ran").exists(), text


@pytest.mark.parametrize("scheduler", ["slurm", "htcondor", "local"])
def test_the_scripts_above_really_run(scheduler, home):
    run_scripts(rendered(scheduler, "command", "touch $HOME/ran", False), home)
    assert (home / "ran").exists()


@pytest.mark.parametrize("scheduler", ["slurm", "htcondor"])
@pytest.mark.parametrize("key", ["a\nqueue", "a b", "a=b --added", "a;touch"])
def test_a_key_adds_nothing_either(scheduler, key):
    assert rendered(scheduler, f"native.{scheduler}.{key}", "1", False) is None
    assert rendered(scheduler, f"env.{key}", "1", False) is None
