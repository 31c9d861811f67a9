"""What the commands share: options, questions, and printing. Data goes to stdout, messages to stderr."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from jobtui.api import terminal
from jobtui.model.errors import InputError, Problem
from jobtui.model.text import one_line, printable

if TYPE_CHECKING:
    from jobtui.api.connection import Connection
    from jobtui.model.answered import Answer
    from jobtui.services.cluster.connection import Cluster

_STATE_COLOURS = {"running": "cyan", "completed": "green", "failed": "red", "held": "magenta", "pending": "yellow"}


class UserPath(click.Path):
    """A shell leaves the ~ of --out=~/results as it is."""

    def convert(self, value: str | os.PathLike[str], param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(os.path.expanduser(value), param, ctx)


def complete_profile(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from jobtui.store import profiles

    return [file.name for file in profiles.available() if file.name.startswith(start)]


def complete_template(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from jobtui.model.profile import Profile
    from jobtui.store import profiles, templates

    name = context.params.get("profile") or context.find_root().params.get("profile") or profiles.default_name()
    return [file.name for file in templates.available(Profile(name)) if file.name.startswith(start)]


def _complete_spec(context: click.Context, parameter: click.Parameter, start: str) -> list[Any]:
    """A shell completes either words or files, so a template is offered only where no file starts so."""
    import glob

    names = [] if not start or glob.glob(glob.escape(start) + "*") else complete_template(context, parameter, start)
    return names or click.Path().shell_complete(context, parameter, start)


def assignments(context: click.Context, parameter: click.Parameter, values: Sequence[str]) -> dict[str, Any]:
    from jobtui.formats import yamlfile

    changes: dict[str, Any] = {}
    for assignment in values:
        key, equals, value = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {assignment}: expected FIELD=VALUE, like resources.cpus=4")
        is_text = key.rpartition(".")[2] in ("command", "setup", "cleanup") or "env." in key or "native." in key
        is_yaml = not is_text and (value.startswith("[") or (value.startswith("{") and ": " in value))
        changes[key.strip()] = yamlfile.parse(value, f"--set {key}").plain if is_yaml else value
    return changes


def _complete_answer(context: click.Context, parameter: click.Parameter, start: str) -> list[Any]:
    from jobtui.cli.answers import completions

    return completions(context, start, context.meta.get("answers typed", ()))


def _answers(context: click.Context, parameter: click.Parameter, values: Sequence[str]) -> dict[str, Answer]:
    """A name that is given again gets several values."""
    given: dict[str, list[str]] = {}
    context.meta["answers typed"] = values or ()
    for assignment in () if context.resilient_parsing else values:
        name, equals, value = assignment.partition("=")
        if not equals or not name:
            raise InputError(f"{assignment}: expected NAME=VALUE, an answer to a template's question")
        given.setdefault(name, []).append(value)
    return {name: answers[0] if len(answers) == 1 else answers for name, answers in given.items()}


profile_option = click.option(
    "-p", "--profile", metavar="NAME|FILE", shell_complete=complete_profile, help="The cluster profile to use."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("-y", "--yes", is_flag=True, help="Agree without being asked.")
force_option = click.option("--force", is_flag=True, help="Replace what exists.")
set_option = click.option(
    "--set",
    "changes",
    multiple=True,
    metavar="FIELD=VALUE",
    callback=assignments,
    help="Change a field: resources.cpus=4.",
)
spec_argument = click.argument("spec", type=UserPath(), shell_complete=_complete_spec)
answers_argument = click.argument(
    "answers", nargs=-1, metavar="[NAME=VALUE]...", callback=_answers, shell_complete=_complete_answer
)


def named_profile(name: str | None) -> str | None:
    """-p may stand before the command or after it."""
    return name or click.get_current_context().find_root().params.get("profile") or os.environ.get("JOBTUI_PROFILE")


def profile_name(name: str | None) -> str:
    from jobtui.store import profiles

    return named_profile(name) or profiles.default_name()


def open_connection(name: str | None) -> Connection:
    """Closed when the command ends."""
    from jobtui.api.connection import connect

    return click.get_current_context().with_resource(connect(named_profile(name)))


def open_cluster(name: str | None) -> Cluster:
    return open_connection(name).cluster


def agree(question: str, yes: bool) -> None:
    """Returns only if the user agrees."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise InputError(f"{question}\nnothing was done: there is no terminal to ask on; --yes agrees")
    click.confirm(printable(question), abort=True, err=True)


def say(message: object) -> None:
    terminal.say(message)


def say_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        say(terminal.problem_line(problem))


def print_json(data: object) -> None:
    import json

    click.echo(json.dumps(msgspec.to_builtins(data, enc_hook=str), indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain aligned columns, so that it suits grep and awk and a long queue prints at once."""
    capitals = [name.upper() for name in set(header)]
    lines = [
        [name if capitals.count(name.upper()) > 1 else name.upper() for name in header],  # loss is not Loss
        *([one_line("" if cell is None else str(cell)) for cell in row] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = [
            click.style(cell.ljust(width), _STATE_COLOURS[cell]) if cell in _STATE_COLOURS else cell.ljust(width)
            for cell, width in zip(line, widths, strict=True)
        ]
        sys.stdout.write((click.unstyle if not sys.stdout.isatty() else str)("  ".join(cells)).rstrip() + "\n")


def hand_over(text: str, out: Path | None, force: bool, as_json: bool) -> None:
    """Writes or prints a YAML file that is meant for other people."""
    from jobtui.formats import yamlfile
    from jobtui.store.folders import AlreadyExists, write_shared

    if out and out.exists() and not force:
        raise AlreadyExists(f"{out} exists", advice="--force replaces it")
    if out:
        write_shared(out, text)
        say(f"wrote {out}; read it before you pass it on")
    if as_json:
        print_json(yamlfile.parse(text).plain)
    elif not out:
        click.echo(text, nl=False)
