"""Commands on templates."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from jobtui.cli import common
from jobtui.cli.answers import questions_as_plain, usage_lines
from jobtui.cli.common import force_option, json_option, profile_option, set_option, spec_argument, yes_option
from jobtui.cli.library import publish
from jobtui.formats.template import OWN_KEYS, parse_template
from jobtui.formats.text import read_text
from jobtui.formats.yamlfile import FORMAT_VERSION
from jobtui.model.errors import InputError
from jobtui.model.fields import to_plain
from jobtui.model.profile import Profile
from jobtui.model.text import printable
from jobtui.store import folders, profiles, templates
from jobtui.store.folders import Found

name_argument = click.argument("name", shell_complete=common.complete_template)


def _profile(name: str | None) -> Profile:
    """Only its name is used, so it need not be trusted."""
    return profiles.load(common.profile_name(name), check_trust=False)


@click.group()
def template() -> None:
    """Keep specs by name. `jobtui submit NAME` runs one."""


template.add_command(publish)


def _summary(file: Found) -> dict[str, Any]:
    data = {"name": file.name, "origin": file.origin, "library": file.library or None, "path": str(file.path)}
    try:
        loaded = templates.load(file)
    except InputError as error:
        return data | {"command": "", "description": "", "questions": [], "problem": str(error)}
    command = loaded.example.command or " → ".join(step.name for step in loaded.example.steps)
    about = {"command": command, "description": loaded.description, "questions": list(loaded.questions)}
    return data | about | {"problem": None}


def _row(summary: dict[str, Any]) -> tuple[str, str, str]:
    about = summary["problem"] or (summary["description"] or summary["command"]).strip()[:70]
    return summary["name"], summary["library"] or summary["origin"], about


@template.command("list")
@profile_option
@click.option("--all", "with_others", is_flag=True, help="Also those of other profiles, as PROFILE/NAME.")
@json_option
def list_(profile: str | None, with_others: bool, as_json: bool) -> None:
    """List this profile's templates."""
    loaded = _profile(profile)
    files = templates.available(loaded) + (templates.of_other_profiles(loaded) if with_others else [])
    common.say_problems(folders.passed_over())
    common.say_problems(warning for file in files for warning in templates.shadow_warnings(loaded, file))
    listed = list(map(_summary, files))
    if as_json:
        common.print_json(listed)
    else:
        common.print_table(["name", "from", "description"], map(_row, listed))


def _say_usage(name: str, file: Found) -> None:
    """A template that cannot be read is still shown."""
    try:
        found = templates.load(file)
    except InputError as error:
        common.say_problems(replace(problem, level="warning") for problem in error.problems)
        return
    if found.questions:
        common.say("\n".join(["", *usage_lines(name, found)]))


@template.command()
@name_argument
@profile_option
@json_option
def show(name: str, profile: str | None, as_json: bool) -> None:
    """Print a template, and how to answer it. For PROFILE/NAME, also say what changes under this profile."""
    loaded = _profile(profile)
    file = templates.find(loaded, name)
    common.say_problems([*folders.passed_over(), *templates.shadow_warnings(loaded, file)])
    if as_json:
        found = templates.load(file)
        common.print_json(questions_as_plain(found) | (found.body if found.questions else to_plain(found.example)))
    else:
        click.echo(printable(read_text(file.path)), nl=False)
        _say_usage(name, file)
    owner = name.rpartition("/")[0]
    if owner in (each.name for each in profiles.available()):
        from jobtui.services.cluster.connection import Cluster
        from jobtui.services.sites.sharing import differences

        common.say_problems(differences(templates.load(file).example, Cluster(_profile(owner)), Cluster(loaded)))


@template.command()
@click.argument("name")
@spec_argument
@profile_option
@set_option
@force_option
@json_option
def save(*, name: str, spec: str, profile: str | None, changes: dict[str, Any], force: bool, as_json: bool) -> None:
    """Save a spec, another template or another tool's job file under NAME."""
    from jobtui.services.plan.authoring import carry_tables, changed_text
    from jobtui.services.plan.opening import open_template

    loaded = _profile(profile)
    adds_questions = any(field.partition(".")[0] in OWN_KEYS for field in changes)
    opened = open_template(spec, loaded, {} if adds_questions else changes)
    common.say_problems(opened.notes)
    text = changed_text(opened.template, {"version": str(FORMAT_VERSION)} | changes)
    path = templates.save(loaded, name, text, force)
    carry_tables(opened.template, path)
    common.say("; ".join(filter(None, [f"saved {path}", templates.caution(parse_template(text).example)])))
    if as_json:
        common.print_json({"name": name, "path": str(path)})


@template.command()
@name_argument
@profile_option
@click.option("--out", type=common.UserPath(dir_okay=False, path_type=Path), help="Write to this file.")
@force_option
@json_option
def export(name: str, profile: str | None, out: Path | None, force: bool, as_json: bool) -> None:
    """Write one template as a file, without what is personal or secret."""
    from jobtui.services.sites.template_sharing import export_template

    loaded = profiles.load(common.profile_name(profile))  # its ssh_config is read for the user's name
    text = export_template(loaded, templates.find(loaded, name))
    common.hand_over(text, out, force, as_json)


@template.command("import")
@click.argument("file", type=common.UserPath(path_type=Path))
@profile_option
@click.option("--name", default="", help="Save it under this name.")
@force_option
@yes_option
@json_option
def import_(*, file: Path, profile: str | None, name: str, force: bool, yes: bool, as_json: bool) -> None:
    """Show a template that someone has shared, then save it among yours."""
    from jobtui.services.sites.template_sharing import read_template

    loaded, shared = _profile(profile), read_template(file)
    name = name or shared.name
    if templates.user_path(loaded.name, name).exists() and not force:
        raise folders.AlreadyExists(
            f"you have a template named {name}", advice="--name gives another name, --force replaces it"
        )
    common.say(shared.describe())
    common.agree(f"Import it as {name}?", yes)
    path = templates.save(loaded, name, shared.text, force)
    caution = templates.caution(parse_template(shared.text).example)
    common.say("; ".join(filter(None, [f"imported {name} to {path}", caution])))
    if as_json:
        common.print_json({"name": name, "path": str(path)})


@template.command()
@name_argument
@click.argument("new_name")
@profile_option
def rename(name: str, new_name: str, profile: str | None) -> None:
    """Give one of your templates another name."""
    loaded = _profile(profile)
    templates.rename(loaded, templates.find(loaded, name), new_name)
    common.say(f"renamed {name} to {new_name}")


@template.command()
@name_argument
@profile_option
@yes_option
def delete(name: str, profile: str | None, yes: bool) -> None:
    """Delete one of your templates."""
    file = templates.find(_profile(profile), name)
    common.agree(f"Delete {templates.own_path(file)}?", yes)
    templates.delete(file)
    common.say(f"deleted {file.path}")
