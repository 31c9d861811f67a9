"""Shell text that counts on one scheduler's commands or variables, and so cannot work under another."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from jobtui.model.errors import Problem
from jobtui.model.spec import Spec


class _Offer(NamedTuple):
    """What a scheduler gives to a running job."""

    title: str
    commands: tuple[str, ...]
    variable_prefixes: tuple[str, ...]


_OFFERS = {
    "slurm": _Offer("Slurm", ("srun", "scontrol", "sbcast"), ("SLURM_", "SLURMD_")),
    "htcondor": _Offer("HTCondor", ("condor_chirp",), ("_CONDOR_",)),
    "pbs": _Offer("PBS", ("pbsdsh", "pbs_tmrsh"), ("PBS_",)),
    "lsf": _Offer("LSF", ("blaunch", "jsrun"), ("LSB_", "LS_SUBCWD", "LS_EXECCWD")),
}
_INSTEAD = {
    "srun": "remove it, or set mpi.launcher",
    **dict.fromkeys(("SLURM_SUBMIT_DIR", "PBS_O_WORKDIR", "LS_SUBCWD"), "a task starts in workdir, so use $PWD"),
    **dict.fromkeys(("SLURM_JOB_ID", "SLURM_JOBID", "SLURM_ARRAY_JOB_ID", "PBS_JOBID", "LSB_JOBID"), "use $JOBTUI_JOB"),
    **dict.fromkeys(
        ("SLURM_ARRAY_TASK_ID", "PBS_ARRAYID", "PBS_ARRAY_INDEX", "LSB_JOBINDEX"), "use a sweep's parameter or {index}"
    ),
}
_COMMENT = re.compile(r"(?:^|(?<=\s))#.*")
_WITH_DEFAULT = re.compile(r"\$\{\w+:?[-=+][^{}]*\}")  # it has an answer for a variable that is not set
_VARIABLE = re.compile(r"(?<!\\)\$(?:\{|\(\( *)?([A-Za-z_]\w*)")
_ASSIGNED = re.compile(r"\b(\w+)=")
_BETWEEN_STATEMENTS = re.compile(r"[\n;&|()`]")
_BEFORE_A_COMMAND = {"if", "then", "elif", "else", "while", "until", "do", "{", "!", "exec", "time", "nohup", "env"}


def portability_problems(spec: Spec, scheduler: str) -> list[Problem]:
    """A warning for each command or variable of another scheduler that one step's shell text counts on."""
    return [problem for other in _OFFERS if other != scheduler for problem in needs_of(spec, other)]


def needs_of(spec: Spec, scheduler: str) -> Iterator[Problem]:
    """What the step needs of this scheduler, as warnings for a job that runs without it."""
    offer, texts = _OFFERS[scheduler], _shell_texts(spec)
    defined = {*spec.env, *_ASSIGNED.findall("\n".join(texts.values()))}
    for field, text in texts.items():
        for name in _commands_called(text, offer):
            advice = _INSTEAD.get(name, "remove it")
            yield Problem(field, f"{name} works only in a job of {offer.title}; {advice}", "warning")
        for name in dict.fromkeys(_VARIABLE.findall(_WITH_DEFAULT.sub("", text))):
            if name.startswith(offer.variable_prefixes) and name not in defined:
                advice = _INSTEAD.get(name, "set it in `env` or `setup`")
                yield Problem(field, f"${name} is set only by {offer.title}; {advice}", "warning")


def _shell_texts(spec: Spec) -> dict[str, str]:
    """By field, without comments."""
    texts = {
        "setup": spec.setup,
        "mpi.node_setup": spec.mpi.node_setup,
        "command": spec.command,
        "cleanup": spec.cleanup,
    }
    return {field: _COMMENT.sub("", text) for field, text in texts.items()}


def _commands_called(text: str, offer: _Offer) -> list[str]:
    first_words = set()
    for statement in _BETWEEN_STATEMENTS.split(text):
        words = (word for word in statement.split() if word not in _BEFORE_A_COMMAND and "=" not in word)
        first_words.add(posixpath.basename(next(words, "")))
    return [name for name in offer.commands if name in first_words]
