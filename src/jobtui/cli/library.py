"""Commands on libraries."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from jobtui.cli import common
from jobtui.cli.common import json_option, open_cluster, profile_option, yes_option
from jobtui.model.errors import InputError, did_you_mean
from jobtui.model.library import Library
from jobtui.store import libraries, templates
from jobtui.store.folders import AlreadyExists, added_libraries

if TYPE_CHECKING:
    from jobtui.services.cluster.connection import Cluster
    from jobtui.services.libraries.updating import Update


def _complete_library(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    return [library.name for library in added_libraries() if library.name.startswith(start)]


@click.group()
def library() -> None:
    """Subscribe to shared templates and profiles."""


def _summary(library: Library, state: str, update: Update | None = None, problem: str = "") -> dict[str, Any]:
    from jobtui.services.libraries.updating import names_in

    files = libraries.files_of(library.name)
    return {
        "name": library.name,
        "source": str(update.library.source if update else library.source),
        "state": state,
        "templates": names_in(files, "templates"),
        "profiles": names_in(files, "profiles"),
        "changes": {change.path: change.kind for change in update.changes} if update else {},
        "problem": problem or None,
    }


def _show(update: Update) -> None:
    common.say("\n".join([*update.lines(), "", f"{update.library.name} at {update.summary}"]).lstrip("\n"))


def _install(update: Update) -> dict[str, Any]:
    from jobtui.services.libraries import updating

    updating.install(update)
    state = "added" if update.is_new else "updated"
    common.say(f"{state} {update.library.name}, which holds {updating.contents(update.files)}")
    if update.is_new and (names := updating.names_in(update.files, "profiles")):
        common.say(f"make one of its profiles the default with: jobtui profile use {update.library.name}/{names[0]}")
    return _summary(update.library, state, update)


@library.command()
@click.argument("name")
@click.argument("source")
@profile_option
@yes_option
@json_option
def add(name: str, source: str, profile: str | None, yes: bool, as_json: bool) -> None:
    """Show all that a library holds, then subscribe to it.

    SOURCE is a git URL, a folder here, or PROFILE:/path for a folder on that profile's cluster. A plain path that
    this machine lacks is looked for on the cluster too.
    """
    from jobtui.services.libraries import updating

    cluster = open_cluster(profile)
    update = updating.prepare(updating.new_library(name, source, cluster.profile), cluster)
    _show(update)
    common.agree(update.question, yes)
    summary = _install(update)
    if as_json:
        common.print_json(summary)


@library.command("list")
@profile_option
@click.option("--offline", is_flag=True, help="Do not look at the sources for changes.")
@json_option
def list_(profile: str | None, offline: bool, as_json: bool) -> None:
    """List the libraries, and what has changed at their sources."""
    from jobtui.services.libraries import looking

    cluster = open_cluster(profile)
    if offline:
        findings = looking.without_looking(cluster.profile)
    else:
        findings = looking.look(looking.known(cluster.profile), cluster)
    listed = [_summary(each.library, each.state, each.update, str(each.problem or "")) for each in findings]
    if as_json:
        common.print_json(listed)
        return
    rows = (
        (each["name"], len(each["templates"]), len(each["profiles"]), each["state"], each["source"]) for each in listed
    )
    common.print_table(["name", "templates", "profiles", "state", "source"], rows)
    for finding in findings:
        if finding.problem:
            common.say(f"warning: {finding.library.name}: {finding.problem}")
    if any(finding.is_due for finding in findings):
        common.say("see what is new, and take it, with: jobtui library update")


@library.command("update")
@click.argument("name", required=False, shell_complete=_complete_library)
@profile_option
@yes_option
@json_option
def update_(name: str | None, profile: str | None, yes: bool, as_json: bool) -> None:
    """Show what has changed in the libraries, then take it.

    It also offers those that the profile names, and the site's, if you have not added them.
    """
    from jobtui.services.libraries import looking

    cluster = open_cluster(profile)
    chosen = looking.known(cluster.profile, with_declined=bool(name))
    if name:
        names = [each.name for each in chosen]
        if name not in names:
            raise InputError(f"you have no library named {name}{did_you_mean(name, names)}")
        chosen = [chosen[names.index(name)]]
    results = bring_in(chosen, cluster, yes)
    if not results:
        common.say("there is no library to update; add one with: jobtui library add NAME SOURCE")
    if as_json:
        common.print_json(results)
    if any(result["problem"] or result["state"] == "declined" for result in results):
        sys.exit(1)


def bring_in(chosen: list[Library], cluster: Cluster, yes: bool, can_wait: bool = False) -> list[dict[str, Any]]:
    """One that fails or is turned down does not stop the others. With `can_wait`, nor does the lack of a terminal."""
    from jobtui.services.libraries import looking, offers, updating

    results = []
    for finding in looking.look(chosen, cluster):
        library, update = finding.library, finding.update
        again = f"jobtui library update {library.name}"
        if not update:
            outcome = "is used as it was" if library.added else "was not added"
            common.say(f"warning: {library.name} {outcome}: {finding.problem}\ntry again with: {again}")
            results.append(_summary(library, finding.state, problem=str(finding.problem)))
        elif not update.is_due:
            updating.keep_way_there(update)
            common.say("\n".join([*update.lines(), f"{library.name} is up to date"]))
            results.append(_summary(library, finding.state))
        elif can_wait and not (yes or sys.stdin.isatty()):
            common.say(f"there is a library at {library.source}; add it with: {again}")
            results.append(_summary(library, finding.state))
        else:
            _show(update)
            if _agrees(update.question, yes):
                results.append(_install(update))
                continue
            if update.is_new:
                offers.decline(update.library)
                common.say(f"it is not offered again; to add it after all: {again}")
            results.append(_summary(library, "declined", update))
    return results


def _agrees(question: str, yes: bool) -> bool:
    if not yes and sys.stdin.isatty():
        return click.confirm(question, err=True)
    common.agree(question, yes)
    return True


@library.command()
@click.argument("name", shell_complete=_complete_library)
@profile_option
@yes_option
@json_option
def remove(name: str, profile: str | None, yes: bool, as_json: bool) -> None:
    """Unsubscribe from a library. Nothing changes at its source."""
    from jobtui.services.libraries import updating

    found = libraries.find(name)
    summary = _summary(found, "removed")
    common.agree(updating.removal_question(found), yes)
    updating.remove(found)
    common.say(f"removed {name}; nothing has changed at {found.source}")
    if as_json:
        common.print_json(summary)


@click.command()
@click.argument("name", shell_complete=common.complete_template)
@click.option("--to", metavar="LIBRARY", shell_complete=_complete_library, help="Needed if you have several.")
@click.option("--name", "new_name", default="", help="Publish it under this name.")
@profile_option
@click.option("--force", is_flag=True, help="With --yes, replace a version that you did not publish.")
@yes_option
@json_option
def publish(
    *, name: str, to: str | None, new_name: str, profile: str | None, force: bool, yes: bool, as_json: bool
) -> None:
    """Show a template as others will get it, then write it to a library. For git, commit and push it."""
    from jobtui.services.libraries import publishing

    cluster = open_cluster(profile)
    file = templates.find(cluster.profile, name)
    target = libraries.find(to) if to else _only_library()
    publication = publishing.prepare(file, target, cluster, new_name)
    if publication.changes:
        common.say("\n".join([*publication.lines(), "", f"{target.name} is at {target.source}"]))
        if publication.replaces_other and yes and not force:
            raise AlreadyExists(
                f"{target.name} has a version of {publication.name} that was not published from here",
                advice="--name gives yours another name, --force replaces it",
            )
        common.agree(publication.question, yes)
    publishing.send(publication, cluster)
    common.say(publication.outcome)
    if as_json:
        written = [change.path for change in publication.changes]
        facts = {"name": publication.name, "library": target.name, "written": written, "notes": publication.notes}
        common.print_json(facts | {"pushed": bool(written) and publication.is_git})


def _only_library() -> Library:
    own = [library for library in added_libraries() if not library.is_site]
    if len(own) == 1:
        return own[0]
    if own:
        raise InputError(f"name the library with --to; choose from {', '.join(library.name for library in own)}")
    raise InputError("you have no library to publish to; add one with: jobtui library add NAME SOURCE")
