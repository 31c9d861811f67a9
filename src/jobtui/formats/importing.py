"""Telling which tool a job file was written for, and reading it as a spec."""

from __future__ import annotations

import io
import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from jobtui.formats.text import read_text
from jobtui.model.errors import InputError, Problem
from jobtui.model.spec import Spec

if TYPE_CHECKING:
    from jobtui.formats.builder import Notes, SpecBuilder

_JSON_TOKEN = re.compile(r'("(?:\\.|[^"\\])*"|\b\w+)\s*:|"(?:\\.|[^"\\])*"?|([][{}])')
_EXPECTED = (
    "a jobtui spec, HTCondor submit file or DAG, sbatch, PBS or LSF script, Batch Shipyard jobs, CWL or Cook job JSON"
)
_HEAD = 2**18  # characters that are searched for a format's signs
_SUFFIXES = {
    ".sub": "htcondor",
    ".submit": "htcondor",
    ".dag": "dag",
    ".sbatch": "sbatch",
    ".slurm": "sbatch",
    ".pbs": "pbs",
    ".lsf": "lsf",
    ".bsub": "lsf",
}
# In order: a script that has the directives of several schedulers is the first one's.
_DIRECTIVES = {"sbatch": r"^#SBATCH\s", "pbs": r"^[ \t]*#PBS[ \t]*-", "lsf": r"^#BSUB[ \t]*-"}
_SHEBANG = re.compile(r"\s*#!(?!.*(condor_submit|jobtui))")
_JSON_START = re.compile(r'\{\s*("|$|\w+:)|\[\s*(\{|$)')
_YAML_START = re.compile(r"""---|%YAML|- |(?!include\b)["']?[$\w-]+["']? *:( |$)""", re.IGNORECASE)
_DAG_NODE = r"^[ \t]*(job|node|final|splice|subdag[ \t]+external)[ \t]+[^\s=]+[ \t]+[^\s=]\S*\s*($|dir|noop|done|#)"
_SUBMIT_LINE = r"^[ \t]*(queue\b(?![ \t]*[=:])|(executable|universe|request_?cpus)[ \t]*=|include\b[\w \t]*:)"


class Imported(NamedTuple):
    spec: Spec
    notes: tuple[Problem, ...]  # what was not carried over as it stood, each with its file and line
    format: str


def format_of(path: Path) -> str:
    """jobtui, htcondor, dag, sbatch, pbs, lsf, shipyard, cwl or cook. A file that is no other tool's is ours."""
    try:
        text = read_text(path)[:_HEAD]
    except InputError:
        return "jobtui"

    def has(pattern: str) -> bool:
        return bool(re.search(pattern, text, re.MULTILINE | re.IGNORECASE))

    first = next((line for line in map(str.strip, text.split("\n")) if line and not line.startswith("#")), "")
    if _JSON_START.match(first):
        return _format_of_data(text, _top_json_keys(text), is_json=True)
    if _YAML_START.match(first):
        return _format_of_data(text, set(re.findall(r"""(?m)^["']?([$\w-]+)["']? *:""", text)), is_json=False)
    if kind := next((kind for kind, directive in _DIRECTIVES.items() if has(directive)), None):
        return kind
    by_suffix = _SUFFIXES.get(path.suffix.lower(), "jobtui")
    if _SHEBANG.match(text):
        return by_suffix if by_suffix in _DIRECTIVES else "sbatch"
    if has(_DAG_NODE):
        return "dag"
    if has(_SUBMIT_LINE):
        return "htcondor"
    return by_suffix if text.strip() else "jobtui"


def _top_json_keys(text: str) -> set[str]:
    """Of the object, or of the objects in the list."""
    keys = set()
    depth = -1 if text.lstrip().startswith("[") else 0
    for key, bracket in _JSON_TOKEN.findall(text):
        if bracket:
            depth += 1 if bracket in "{[" else -1
        elif key and depth == 1:
            keys.add(key.strip('"'))
    return keys


def _format_of_data(text: str, keys: set[str], *, is_json: bool) -> str:
    """By the keys at the top level, so that a spec's own env and native cannot mislead."""
    if keys & {"cwlVersion", "baseCommand", "$graph"} or {"class", "inputs"} <= keys:
        return "cwl"
    task_keys = ("task_factory", "docker_image", "singularity_image")
    lists_shipyard_tasks = "tasks" in keys and any(key in text for key in task_keys)
    if lists_shipyard_tasks or keys & {"job_specifications", "merge_task", *task_keys}:
        return "shipyard"
    return "cook" if is_json and keys & {"jobs", "uuid", "mem", "job/command"} else "jobtui"


def _own_spec(path: Path) -> Spec:
    from jobtui.formats import yamlfile

    text = read_text(path)
    head, fields = text[:_HEAD], "|".join(("version", *Spec.__struct_fields__))
    if not re.search(rf"""(?im)(^|[{{,] ?|^[ \t]+(?="))["']?({fields})["']? *:""", head) or re.match(r"\s*\[", head):
        raise InputError(f"{path}: {'not a job file' if text.strip() else 'the file is empty'}; expected {_EXPECTED}")
    return yamlfile.parse(text, str(path)).read(Spec)


def import_file(path: Path, job_order: Path | None = None) -> Imported:
    """Runs nothing from the file and reads no environment variable. `job_order` holds a CWL tool's inputs."""
    from jobtui.formats.builder import Notes

    kind = format_of(path)
    if job_order and kind != "cwl":
        raise InputError(f"{job_order}: only a CWL file takes a job order, and {path} is not one")
    if kind == "jobtui":
        return Imported(_own_spec(path), (), kind)
    notes = Notes()
    text = read_text(path)
    for number, line in enumerate(io.StringIO(text) if "\xa0" in text else (), 1):
        if "\xa0" in line.partition("#")[0]:  # it comes with text copied from a web page
            notes.add(
                f"{path}:{number}", "U+00A0", "a non-breaking space does not separate words; retype it if it should"
            )
    return Imported(_read(kind, path, notes, job_order).finish(), notes.in_order(), kind)


def _read(kind: str, path: Path, notes: Notes, job_order: Path | None) -> SpecBuilder:
    """Only the importer that is needed is loaded."""
    match kind:
        case "htcondor":
            from jobtui.formats.htcondor import submit

            return submit.read(path, notes)
        case "dag":
            from jobtui.formats.htcondor import dag

            return dag.read(path, notes)
        case "sbatch":
            from jobtui.formats.batch import sbatch

            return sbatch.read(path, notes)
        case "pbs":
            from jobtui.formats.batch import pbs

            return pbs.read(path, notes)
        case "lsf":
            from jobtui.formats.batch import lsf

            return lsf.read(path, notes)
        case "shipyard":
            from jobtui.formats.shipyard import jobs

            return jobs.read(path, notes)
        case "cwl":
            from jobtui.formats.cwl import process

            return process.read(path, notes, job_order)
        case "cook":
            from jobtui.formats import cook

            return cook.read(path, notes)
    raise ValueError(f"there is no importer for {kind}")
