"""Commands on templates."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from jobtui.cli import common
from jobtui.cli.common import force_option, json_option, profile_option, set_option, spec_argument, yes_option
from jobtui.formats.text import read_text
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


def _summary(file: Found) -> dict[str, Any]:
    data = {"name": file.name, "origin": file.origin, "path": str(file.path)}
    try:
        spec = templates.load(file)
    except InputError as error:
        return data | {"command": "", "problem": str(error)}
    return data | {"command": spec.command or " → ".join(step.name for step in spec.steps), "problem": None}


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
        rows = ((each["name"], each["origin"], each["problem"] or each["command"].strip()[:70]) for each in listed)
        common.print_table(["name", "from", "command"], rows)


@template.command()
@name_argument
@profile_option
@json_option
def show(name: str, profile: str | None, as_json: bool) -> None:
    """Print a template. For PROFILE/NAME, also say what changes under this profile."""
    loaded = _profile(profile)
    file = templates.find(loaded, name)
    common.say_problems([*folders.passed_over(), *templates.shadow_warnings(loaded, file)])
    if as_json:
        common.print_json(to_plain(templates.load(file)))
    else:
        click.echo(printable(read_text(file.path)), nl=False)
    owner = name.rpartition("/")[0]
    if owner in (each.name for each in profiles.available()):
        from jobtui.services.cluster.connection import Cluster
        from jobtui.services.sites.sharing import differences

        common.say_problems(differences(templates.load(file), Cluster(_profile(owner)), Cluster(loaded)))


@template.command()
@click.argument("name")
@spec_argument
@profile_option
@set_option
@force_option
@json_option
def save(*, name: str, spec: str, profile: str | None, changes: dict[str, Any], force: bool, as_json: bool) -> None:
    """Save a spec, another template or another tool's job file under NAME."""
    from jobtui.services.plan.compose import open_source

    loaded = _profile(profile)
    source = open_source(spec, loaded, changes)
    common.say_problems(source.notes)
    path = templates.save(loaded, name, source.spec, force)
    common.say("; ".join(filter(None, [f"saved {path}", templates.caution(source.spec)])))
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
    path = templates.save(loaded, name, shared.spec, force)
    common.say("; ".join(filter(None, [f"imported {name} to {path}", templates.caution(shared.spec)])))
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
