"""Commands on clusters and their profiles."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import click

from jobtui.api.terminal import TerminalPrompter
from jobtui.cli import common
from jobtui.cli.common import force_option, json_option, open_cluster, profile_option, yes_option
from jobtui.formats import yamlfile
from jobtui.model.errors import InputError
from jobtui.model.fields import read, to_plain
from jobtui.model.profile import Profile
from jobtui.model.text import printable
from jobtui.model.units import Duration, Size, counted
from jobtui.schedulers import cluster_schedulers
from jobtui.store import profiles, settings
from jobtui.store.folders import AlreadyExists, Found, full_name

name_argument = click.argument("name", shell_complete=common.complete_profile)
optional_name_argument = click.argument("name", required=False, shell_complete=common.complete_profile)


@click.group("profile")
def profile_() -> None:
    """Add, choose and share cluster profiles."""


def _summary(file: Found, chosen: str) -> dict[str, Any]:
    data = {"name": file.name, "origin": file.origin, "path": str(file.path), "current": file.name == chosen}
    try:
        profile, problem = profiles.load(file.name, check_trust=False), None
    except InputError as error:
        profile, problem = Profile(), str(error)
    facts = {"scheduler": profile.scheduler, "host": profile.ssh.host, "description": profile.description}
    return data | facts | {"problem": problem}


@profile_.command("list")
@profile_option
@json_option
def list_(profile: str | None, as_json: bool) -> None:
    """List the profiles; * marks the one in use."""
    chosen = common.profile_name(profile)
    listed = [_summary(file, chosen) for file in profiles.available()]
    if as_json:
        common.print_json(listed)
        return
    rows = (
        ("*" * p["current"], p["name"], p["scheduler"], p["host"], p["origin"], p["problem"] or p["description"])
        for p in listed
    )
    common.print_table(["", "name", "scheduler", "host", "from", "description"], rows)


@profile_.command()
@optional_name_argument
@profile_option
@json_option
def show(name: str | None, profile: str | None, as_json: bool) -> None:
    """Print a profile, with all that it extends. Nothing in it is run."""
    name = name or common.profile_name(profile)
    loaded = profiles.fit_to_show(profiles.load(name, check_trust=False))
    if as_json:
        common.print_json(to_plain(loaded))
    else:
        click.echo(printable(f"# {profiles.find(name).path}\n{yamlfile.dump(loaded)}"), nl=False)


@profile_.command()
@click.argument("host", required=False)
@click.option("--name", help="What to call it; after the host if left out.")
@click.option(
    "--scheduler", type=click.Choice(sorted(cluster_schedulers())), help="Which one, where the host has both."
)
@click.option("--extends", metavar="PROFILE", shell_complete=common.complete_profile, help="Take this site's rules.")
@click.option(
    "--ssh-config", type=common.UserPath(exists=True, dir_okay=False, resolve_path=True), help="Not your own."
)
@click.option("--client", type=click.Choice(["auto", "paramiko", "openssh"]), help="Which SSH client connects.")
@click.option(
    "--set",
    "changes",
    multiple=True,
    metavar="FIELD=VALUE",
    callback=common.assignments,
    help="What only you know: placement.account=lab.",
)
@click.option(
    "-y", "--yes", is_flag=True, help="Agree to one tiny trial job, a shipped profile and the site's library."
)
@force_option
@json_option
def add(
    host: str | None, name: str | None, scheduler: str | None, extends: str | None, ssh_config: str | None,
    client: str | None, changes: dict[str, Any], yes: bool, force: bool, as_json: bool,
) -> None:  # fmt: skip
    """Find out what works on a cluster, and save a profile.

    HOST is an ssh_config alias or user@host:port. Leave it out on a login node.
    """
    from jobtui.cli.library import bring_in
    from jobtui.services.libraries import offers
    from jobtui.services.sites.discovery import Adding, with_settings

    ssh = {"host": host, "config": ssh_config, "client": client}
    given = with_settings(
        read(Profile, {"name": name, "extends": extends, "scheduler": scheduler, "ssh": ssh}), changes
    )
    prompter = TerminalPrompter()
    adding = Adding(given, prompter, common.say, agree=lambda question: yes or prompter.confirm(question))
    name = adding.given.name
    if adding.path.exists() and not force:
        raise AlreadyExists(f"you have a profile named {name}", advice="--name gives another name, --force replaces it")
    cluster, path, trouble = adding.run(overwrite=True)
    click.get_current_context().call_on_close(cluster.close)
    profile = cluster.profile
    found = f"{cluster.scheduler.title} {profile.scheduler_version}".strip()
    common.say(f"added {name}: {found}, {counted(len(profile.gpus), 'GPU model')}; written to {path}")
    if profile.description:
        common.say(profile.description)
    if trouble:
        common.say(f"warning: no job is accepted yet:\n{trouble}\nadd it again with --force --set FIELD=VALUE")
    bring_in(offers.offered(profile), cluster, yes, can_wait=True)
    if profiles.default_name() != name:
        common.say(f"make it the default with: jobtui profile use {name}")
    if as_json:
        common.print_json({"name": name, "scheduler": profile.scheduler, "path": str(path), "trouble": trouble or None})


@profile_.command()
@name_argument
def use(name: str) -> None:
    """Make a profile the one that is used when -p is left out."""
    if (file := profiles.find(name)).origin == "file":
        raise InputError(f"{name} is a file; add it first with: jobtui profile import {name}")
    profiles.load(name, check_trust=False)
    settings.remember("profile", full_name(file))
    common.say(f"using {file.name}")


@profile_.command()
@name_argument
@yes_option
def remove(name: str, yes: bool) -> None:
    """Delete one of your profiles. Its templates and its runs stay."""
    path = profiles.own_path(name)
    common.agree(f"Delete {path}?", yes)
    path.unlink()
    common.say(f"deleted {path}")


@profile_.command()
@name_argument
@yes_option
def trust(name: str, yes: bool) -> None:
    """Read and allow the commands in someone else's profile."""
    while True:  # once for each file that it extends
        try:
            profiles.load(name)
        except profiles.Untrusted as error:
            common.say(f"{error.file.path} would run or use:\n\n{error.commands}")
            common.agree("Trust it?", yes)
            profiles.trust(error.file, error.commands)
        else:
            common.say(f"{name} is trusted until its commands change")
            return


@profile_.command()
@optional_name_argument
@profile_option
@click.option("--out", type=common.UserPath(dir_okay=False, path_type=Path), help="Write to this file.")
@force_option
@json_option
def export(name: str | None, profile: str | None, out: Path | None, force: bool, as_json: bool) -> None:
    """Write a profile and its templates as one file, without what is personal or secret."""
    from jobtui.services.libraries.exporting import export_profile

    text = export_profile(open_cluster(name or profile).profile)
    common.hand_over(text, out, force, as_json)


@profile_.command("import")
@click.argument("file", type=common.UserPath(path_type=Path))
@click.option("--name", default="", help="Install it under this name.")
@force_option
@yes_option
@json_option
def import_(file: Path, name: str, force: bool, yes: bool, as_json: bool) -> None:
    """Show what a shared profile holds, then install it, its templates and the libraries that it names."""
    from jobtui.cli.library import bring_in
    from jobtui.services.libraries import offers
    from jobtui.services.sites.sharing import install_bundle, read_bundle, with_host_asked

    bundle = read_bundle(file)
    bundle = bundle if yes else with_host_asked(bundle, TerminalPrompter())
    offers.named_by(bundle.profile)  # a source that is refused stops it before anything is written
    common.say(bundle.describe())
    common.agree("Import it?", yes)
    path = install_bundle(bundle, name, force)
    common.say(f"imported {path.stem} with {counted(len(bundle.templates), 'template')} to {path}")
    added = []
    if bundle.profile.libraries:
        cluster = open_cluster(str(path))
        for clash in offers.name_clashes(cluster.profile):
            common.say(f"warning: {clash}")
        added = bring_in(offers.not_added(offers.named_by(cluster.profile)), cluster, yes)
    if as_json:
        facts = {"name": path.stem, "path": str(path), "templates": list(bundle.templates)}
        common.print_json(facts | ({"libraries": added} if added else {}))


@click.command()
@profile_option
@json_option
def nodes(profile: str | None, as_json: bool) -> None:
    """Show free and total GPUs by model, and CPUs and memory by partition."""
    from jobtui.model.gpus import GpuModel
    from jobtui.services.sites.discovery import with_discovered

    cluster = open_cluster(profile)
    stock = cluster.scheduler.inventory()
    if as_json:
        common.print_json({"gpus": stock.gpus, "partitions": stock.partitions})
        return
    if stock.gpus:
        known = {model.name: model for model in with_discovered(cluster).profile.gpus}
        gpus = (
            (row.name or "(model unknown)", row.free, row.total, model.memory and model.memory.rounded(),
             model.capability, ",".join(row.partitions))
            for row in stock.gpus
            for model in [known.get(row.name, GpuModel())]
        )  # fmt: skip
        common.print_table(["gpu", "free", "total", "memory", "capability", "partitions"], gpus)
        click.echo()
    partitions = (
        (row.name or "(all)", row.nodes, row.cpus_free, row.cpus, Size(row.memory_free).rounded(),
         Size(row.memory).rounded(), row.time_limit and Duration(row.time_limit))
        for row in stock.partitions
    )  # fmt: skip
    common.print_table(["partition", "nodes", "cpus free", "cpus", "memory free", "memory", "time limit"], partitions)


@click.command()
@profile_option
@click.option("--run", is_flag=True, help="Also submit one tiny trial job, and write what it finds into the profile.")
@json_option
def doctor(profile: str | None, run: bool, as_json: bool) -> None:
    """Check a profile step by step, and say what to fix. It submits nothing without --run."""
    from jobtui.services.sites.doctor import examine

    findings = []
    for finding in examine(common.profile_name(profile), TerminalPrompter(), runs_trial=run):
        findings.append(finding)
        if not as_json:
            colour = {"ok": "green", "warning": "yellow", "failed": "red"}[finding.status]
            text = printable("\n".join(filter(None, [finding.message, finding.advice]))).replace("\n", "\n" + " " * 21)
            click.echo(f"{click.style(f'{finding.status:<8}', colour)} {finding.check:<11} {text}")
    is_well = all(finding.status != "failed" for finding in findings)
    if as_json:
        common.print_json({"ok": is_well, "checks": findings})
    sys.exit(0 if is_well else 2 if findings[0].status == "failed" else 1)
