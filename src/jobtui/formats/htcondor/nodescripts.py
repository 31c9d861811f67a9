"""A DAG node's PRE and POST scripts, as steps before and after its job."""

from __future__ import annotations

from typing import NamedTuple

from jobtui.formats.builder import Notes, SpecBuilder
from jobtui.formats.limits import refuse
from jobtui.formats.symbols import quote

_OPTIONS = {"DEFER": "the step is not tried again later", "DEBUG": "the step has a log of its own"}
_UNKNOWN_TO_A_STEP = {
    "$JOBID", "$CLUSTERID", "$JOB_COUNT", "$SUCCESS", "$EXIT_CODES", "$EXIT_CODE_COUNTS", "$JOB_ABORT_COUNT",
    "$DAGID", "$DAG_STATUS", "$NODE_COUNT", "$QUEUED_COUNT", "$DONE_COUNT", "$FAILED_COUNT", "$FUTILE_COUNT",
}  # fmt: skip


class NodeScript(NamedTuple):
    kind: str  # PRE, POST or HOLD
    node: str
    words: list[str]  # the program and its arguments
    where: str

    @property
    def reads_exit_code(self) -> bool:
        return "$RETURN" in map(str.upper, self.words)


def parse_script_line(words: list[str], where: str, notes: Notes) -> NodeScript:
    """SCRIPT [DEFER status time] [DEBUG file type] PRE|POST|HOLD node program [arguments]"""
    start = 1
    while start < len(words) and (option := words[start].upper()) in _OPTIONS:
        notes.add(where, option, f"left out: {_OPTIONS[option]}")
        start += 3
    if len(words) < start + 3:
        refuse(where, "SCRIPT needs PRE or POST, a node and a program")
    return NodeScript(kind=words[start].upper(), node=words[start + 1], words=words[start + 2 :], where=where)


def step_for(script: NodeScript, notes: Notes, *, folder: str, max_retries: str, has_pre_script: bool) -> SpecBuilder:
    notes.limits.steps.add(1, script.where)
    notes.limits.work.add(10 * len(script.words), script.where)
    macros = {
        "$JOB": script.node,
        "$NODE": script.node,
        "$RETRY": "0",
        "$MAX_RETRIES": max_retries,
        "$RETURN": "0",
        "$PRE_SCRIPT_RETURN": "0" if has_pre_script else "-1",
    }
    program, *arguments = script.words
    for argument in arguments:
        if argument.upper() in _UNKNOWN_TO_A_STEP:
            notes.add(script.where, argument, "a step cannot know this, so the script gets the word itself")
    words = [program if "/" in program else f"./{program}", *(macros.get(word.upper(), word) for word in arguments)]
    step = SpecBuilder(notes, script.where)
    step.put("command", " ".join(map(quote, words)))
    step.put("workdir", folder)
    subject = f"SCRIPT {script.kind}"
    notes.add(script.where, subject, "now a step, which runs as a job and not on the submit machine", "note")
    if max_retries != "0":
        notes.add(script.where, subject, "runs once, as RETRY now repeats only the node's job")
    return step
