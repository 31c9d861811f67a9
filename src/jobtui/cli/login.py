"""Logging in once for many commands."""

from __future__ import annotations

import shutil
import time
from typing import TYPE_CHECKING

import click

from jobtui.cli import common
from jobtui.cli.common import json_option, open_cluster, profile_option
from jobtui.model.errors import InputError
from jobtui.model.units import Duration
from jobtui.transport import kept
from jobtui.transport.remote import SshTransport
from jobtui.transport.ssh_config import resolve

if TYPE_CHECKING:
    from jobtui.transport.ssh_config import Host

LONGEST = Duration(7 * 86400)


@click.command()
@profile_option
@click.option("--for", "limit", default="8h", show_default=True, metavar="TIME", help="How long the login lasts.")
@click.option("--check", is_flag=True, help="Only say whether a login is kept; exit 1 if none is.")
@json_option
def login(profile: str | None, limit: str, check: bool, as_json: bool) -> None:
    """Log in once, second factor and all, for every later command."""
    seconds = _seconds(limit)
    cluster = open_cluster(profile)
    name, ssh = cluster.profile.name, cluster.profile.ssh
    if not isinstance(cluster.transport, SshTransport):
        raise InputError(f"{name} runs on this machine, so it needs no login")
    if not shutil.which("ssh"):
        raise InputError("a login is kept by the ssh command, which is not installed")
    host = resolve(ssh.host, ssh.config)
    found = kept.find(host)
    if found and not check:
        found.set_limit(seconds)
    elif not check:
        found = cluster.transport.keep_login(seconds)
    _report(name, host, found, as_json)
    if not found:
        raise SystemExit(1)


@click.command()
@profile_option
@json_option
def logout(profile: str | None, as_json: bool) -> None:
    """End the login that `jobtui login` keeps. Jobs go on."""
    chosen = open_cluster(profile).profile
    if not chosen.ssh.host:
        raise InputError(f"{chosen.name} runs on this machine, so it has no login")
    host = resolve(chosen.ssh.host, chosen.ssh.config)
    was_kept = bool(kept.find(host))
    kept.forget(host)
    common.say(f"logged out of {chosen.name}" if was_kept else f"no login to {chosen.name} was kept")
    if as_json:
        common.print_json({"profile": chosen.name, "host": str(host), "until": None})


def _seconds(limit: str) -> int:
    try:
        seconds = Duration.parse(limit)
    except ValueError as error:
        raise InputError(f"--for: {error}") from None
    if seconds > LONGEST:
        raise InputError(f"--for: a login lasts at most {LONGEST}")
    return int(seconds)


def _report(name: str, host: Host, found: kept.KeptLogin | None, as_json: bool) -> None:
    if found:
        until = time.strftime("%a %H:%M", time.localtime(found.until))
        common.say(f"logged in to {name} ({host}) until {until}; `jobtui logout` ends that sooner")
    else:
        common.say(f"no login to {name} is kept")
    if as_json:
        common.print_json({"profile": name, "host": str(host), "until": found and found.until})
