"""Learning a pool's rules from its configuration. Its dry run never asks the schedd, so it would tell nothing."""

from __future__ import annotations

import re

from jobtui.model.errors import ClusterError, ConnectionLost, LoginFailed
from jobtui.model.fields import set_fields
from jobtui.model.lessons import Lessons
from jobtui.model.profile import Profile
from jobtui.model.rules import Rule
from jobtui.schedulers.htcondor.client import Client, quoted, schedd_option
from jobtui.schedulers.htcondor.inventory import discover
from jobtui.schedulers.htcondor.rules import SUBJECTS, Demands, demands_of, parse_config

_SOURCES = {
    "scheduler_version": "from condor_version",
    "max_batch": "the schedd's MAX_JOBS_PER_SUBMISSION",
    "gpu_request": "by how the slots describe their GPUs",
    "gpus": "those in the pool when it was added",
    "partitions": "the kinds of machine in the pool when it was added",
    "htcondor": "from the slots' ads",
}
_SOUNDS_LIKE_A_PROJECT = re.compile("proj|acc(oun)?t|group|alloc|experiment|charge|grant", re.IGNORECASE)


def read_pool(client: Client) -> Profile:
    """A collector that will not answer costs the list of machines, and nothing else."""
    try:
        return discover(client)
    except (ConnectionLost, LoginFailed):
        raise
    except ClusterError:
        return Profile(scheduler="htcondor")


def learn(client: Client, lessons: Lessons) -> None:
    lessons.say("Reading what the pool says of itself")
    has_own_rules = not (lessons.base.partitions or lessons.base.gpus or lessons.base.qos)
    for field, value in set_fields(read_pool(client)).items():
        if field in (_SOURCES if has_own_rules else ("scheduler_version", "max_batch")):
            lessons.learn(field, value, _SOURCES[field])
    if lessons.found.htcondor.shared_filesystem is False and lessons.found.gpus:
        lessons.learn("guessed", ("gpus",), "a pool without shared files often has other machines later")
    lessons.say("Reading the schedd's requirements, transforms and periodic rules")
    demands = demands_of(_configuration(client, "".join(lessons.profile.htcondor.schedds[:1])))
    if demands.most_jobs:
        lessons.learn("limits", (Rule(max_queued=demands.most_jobs),), "the schedd's MAX_JOBS_PER_OWNER")
    _note_times(demands, lessons)
    _note_required(demands, client, lessons)


def _configuration(client: Client, schedd: str) -> dict[str, str]:
    """The schedd's own, or else this host's."""
    settings: dict[str, str] = {}
    for subject in SUBJECTS:
        answer = client.commands.attempt(
            "condor_config_val", *schedd_option(schedd), "-schedd", "-expand", "-dump", subject
        )
        if answer.status:
            answer = client.commands.attempt("condor_config_val", "-expand", "-dump", subject)
        settings |= parse_config(answer.text)
    return settings


def _note_times(demands: Demands, lessons: Lessons) -> None:
    for attribute in demands.times:
        because = "the schedd's rules take a job's time limit from it, in this unit"
        lessons.learn(f"htcondor.time_attributes.{attribute.name}", attribute.unit, because)
        if attribute.name in demands.required:
            lessons.learn("defaults.resources.time", "1h", f"a submit requirement asks for {attribute.name}")
        elif attribute.default:
            lessons.learn("assumed.time", attribute.default, f"what a job without {attribute.name} gets")


def _note_required(demands: Demands, client: Client, lessons: Lessons) -> None:
    times = {attribute.name for attribute in demands.times}
    given = {name.lstrip("+").lower(): name for name in lessons.profile.defaults.native.htcondor}
    wanted = {
        name: words for name, words in demands.required.items() if name not in times and name.lower() not in given
    }
    project = next((name for name in wanted if _SOUNDS_LIKE_A_PROJECT.search(name)), None)
    if not project and len(wanted) == 1 and demands.needs_group is None:
        project = next(iter(wanted))
    if demands.needs_group is not None:
        _find_account("AcctGroup", demands.needs_group, client, lessons)
    elif project:
        lessons.learn("htcondor.project_attribute", project, "a submit requirement asks for it")
        _find_account(project, wanted.pop(project), client, lessons)
    for name, words in wanted.items():
        if value := _value_for(name, words, client, lessons):
            lessons.learn(f"defaults.native.htcondor.+{name}", _as_literal(value), "a submit requirement asks for it")
    for name in filter(None, (given.get(required.lower()) for required in demands.required)):
        value = lessons.profile.defaults.native.htcondor[name]
        if re.fullmatch(r"[\w.-]+", value):  # a shell has taken its quotes away
            lessons.take_answer(f"defaults.native.htcondor.{name}", _as_literal(value))


def _find_account(attribute: str, words: str, client: Client, lessons: Lessons) -> None:
    if lessons.profile.defaults.placement.account:
        return
    if account := _value_for(attribute, words, client, lessons):
        lessons.learn("defaults.placement.account", account.strip('"'), f"jobs here must give {attribute}")
    else:
        lessons.say(f"Jobs here must give {attribute}; set it with --set placement.account=NAME, or in each job")


def _value_for(attribute: str, words: str, client: Client, lessons: Lessons) -> str:
    """What the user answers, or else what their last job said."""
    mine = f"Owner == {quoted(client.commands.transport.login.user)} && {attribute} =!= undefined"
    selection = ["-constraint", mine, "-limit", "1", "-scanlimit", "10000", "-format", "%v", attribute]
    last = client.commands.attempt("condor_history", *selection).text.strip()
    hint = f" ({last} if left empty)" if last else ""
    return lessons.ask(f"{words}\nWhich {attribute} do your jobs have?{hint}".strip()) or last


def _as_literal(value: str) -> str:
    return value if re.fullmatch(r'-?\d+(\.\d+)?|true|false|".*"', value, re.IGNORECASE) else quoted(value)
