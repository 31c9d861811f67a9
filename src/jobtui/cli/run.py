"""The command that submits a command line, with no spec file."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from jobtui.api.run import Run
from jobtui.cli import common
from jobtui.cli.common import json_option, profile_option, set_option, yes_option
from jobtui.cli.sending import follow_option, refuse_follow_with_json, see_through, upload_bar, wait_option
from jobtui.cli.software_question import offered_software
from jobtui.formats import yamlfile
from jobtui.model.errors import InputError
from jobtui.model.fields import Plain
from jobtui.model.profile import Profile
from jobtui.services.code.repository_offer import files_named, repository_offer

_FIELD_OF = {
    "name": "name",
    "cpus": "resources.cpus",
    "memory": "resources.memory",
    "time": "resources.time",
    "gpus": "resources.gpus.count",
    "gpu_model": "resources.gpus.models",
    "setup": "setup",
    "upload": "files.upload",
    "software": "software",
    "data": "files.data",
    "secret": "secrets",
}


class _OptionsBeforeDashes(click.Command):
    """The first plain word starts the command, so a stray one would take the options after it along."""

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        after_dashes = args[args.index("--") + 1 :] if "--" in args else list(args)
        left = super().parse_args(context, args)
        command: Sequence[str] = context.params.get("command") or []
        if len(command) > len(after_dashes) and not context.resilient_parsing:
            hint = "quote a value that has spaces, or put -- before the command"
            raise InputError(f"{command[0]!r} stands before -- and belongs to no option; {hint}")
        return left


@click.command(cls=_OptionsBeforeDashes, context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@profile_option
@click.option("--name", help="What the queue calls the job.")
@click.option("--cpus", metavar="N", help="CPUs for each task.")
@click.option("--memory", metavar="SIZE", help="Memory, like 16G.")
@click.option("--time", metavar="TIME", help="The longest run time, like 90m or 12h.")
@click.option("--gpus", metavar="N", help="GPUs for each task.")
@click.option("--gpu-model", metavar="MODEL", multiple=True, help="Any of these, like A100,H100.")
@click.option("--sweep", "axes", metavar="NAME=VALUES", multiple=True, help="An axis, like lr=0.1,0.01 or seed=1..5.")
@click.option("--setup", metavar="TEXT", help="Shell text to run first, like 'module load cuda'.")
@click.option("--upload", metavar="DIR", help="Send this folder, less what git ignores, and run in its copy.")
@click.option("--no-upload", is_flag=True, help="Send nothing, even if the command names a file of this repository.")
@click.option("--software", metavar="FILE", help="Run with these packages, like requirements.txt or uv.lock.")
@click.option("--no-software", is_flag=True, help="Do not offer the file of packages that the upload holds.")
@click.option("--data", metavar="FOLDER", multiple=True, help="Send this once; tasks read it under its own name.")
@click.option("--secret", metavar="NAME", multiple=True, help="Give tasks this variable of your shell, unrecorded.")
@follow_option
@set_option
@wait_option
@yes_option
@json_option
def run(
    command: tuple[str, ...], profile: str | None, axes: tuple[str, ...], gpu_model: tuple[str, ...], no_upload: bool,
    no_software: bool, follow: bool, changes: dict[str, Any], wait: bool, yes: bool, as_json: bool, **options: Any,
) -> None:  # fmt: skip
    """Submit a command: jobtui run --gpus 1 --sweep lr=0.1,0.01 -- python train.py --lr {lr}

    Several words reach the program as they are. One quoted word is shell text, so it may hold pipes and variables.
    """
    refuse_follow_with_json(follow, as_json)
    if no_upload and options["upload"]:
        raise InputError("--upload and --no-upload contradict each other")
    if no_software and options["software"]:
        raise InputError("--software and --no-software contradict each other")
    options["data"], options["secret"] = list(options["data"]), list(options["secret"])
    options["gpu_model"] = ",".join(gpu_model)
    fields: dict[str, Plain] = {_FIELD_OF[option]: value for option, value in options.items() if value}
    fields |= _sweep(axes)
    text = command[0] if len(command) == 1 else shlex.join(command)
    connection = common.open_connection(profile)
    if not no_upload and not {"files.upload", "workdir"} & {*fields, *changes}:
        fields |= _repository_fields(text, connection.cluster.profile)
    usual = connection.cluster.profile.defaults.files
    if "files.upload" in fields | changes or (usual.upload and usual.gitignore is None):
        fields["files.gitignore"] = "true"
    if not no_software:
        fields |= offered_software({"command": text} | fields | changes, connection.cluster.profile, may_ask=not yes)
    with upload_bar() as progress:
        try:
            submitted = connection.submit({"command": text}, fields | changes, yes=yes, progress=progress)
        except InputError as error:
            raise _in_terms_of_options(error, changes) from None
    for path in _left_behind(text, submitted):
        common.say(f"warning: {path} was not sent; what git ignores or a fetch brought stays here; see --data")
    see_through(submitted, follow, wait, as_json)


def _sweep(axes: Sequence[str]) -> dict[str, Plain]:
    fields: dict[str, Plain] = {}
    for axis in axes:
        name, _, values = (part.strip() for part in axis.partition("="))
        if not name or not values:
            raise InputError(f"--sweep {axis}: expected NAME=VALUES, like lr=0.1,0.01")
        if f"sweep.{name}" in fields:
            raise InputError(f"--sweep {name} is given twice; list its values once, with commas")
        fields[f"sweep.{name}"] = _axis(name, values)
    return fields


def _axis(name: str, values: str) -> Plain:
    if values.startswith(("[", "{")):
        return yamlfile.parse(values, f"--sweep {name}").plain
    return [value.strip() for value in values.split(",") if value.strip()] if "," in values else values


def _repository_fields(command: str, profile: Profile) -> dict[str, Plain]:
    """A command that names a file of this repository cannot run on another machine without it."""
    offer = None if profile.defaults.workdir else repository_offer(profile)
    if not offer:
        return {}
    if not (named := offer.file_named(command)):
        common.say("note: nothing is sent, and it starts in your folder on the cluster; --upload . sends this one")
        return {}
    common.say(f"note: {named} is in {offer.top}, so that is sent; --no-upload sends nothing")
    return dict(offer.fields(offer.here))


def _left_behind(command: str, submitted: Run) -> list[str]:
    """The files that the command names, and that its upload left out."""
    if not (submitted.sent and (upload := submitted.sent.upload)):
        return []
    sent = set(upload.snapshot.copies.files.values())
    whole = {path: Path(path).parent.resolve() / Path(path).name for path in files_named(command, Path())}
    inside = [path for path in whole if any(map(whole[path].is_relative_to, upload.snapshot.folders))]
    data = [each.folder.top for each in submitted.sent.data if each.folder]
    return [path for path in inside if str(whole[path]) not in sent and not any(map(whole[path].is_relative_to, data))]


def _in_terms_of_options(error: InputError, changes: dict[str, Any]) -> InputError:
    """A field that an option has set is blamed on that option, not on --set."""
    options = {field: "--" + option.replace("_", "-") for option, field in _FIELD_OF.items()} | {"sweep": "--sweep"}
    problems = []
    for problem in error.problems:
        option = next((options[field] for field in options if f"{problem.field}.".startswith(f"{field}.")), "")
        is_from_option = option and problem.where == "--set" and problem.field not in changes
        problems.append(replace(problem, where=option) if is_from_option else problem)
    return InputError(*problems)
