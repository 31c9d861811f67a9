"""Choosing the transport that a profile asks for."""

from __future__ import annotations

from jobtui.model.profile import Ssh
from jobtui.transport.base import Prompter, Transport
from jobtui.transport.local import LocalTransport


def transport_for(ssh: Ssh, prompter: Prompter) -> Transport:
    """Nothing is read, run or connected until the first command."""
    if not ssh.host:
        return LocalTransport()
    from jobtui.transport.remote import SshTransport

    return SshTransport(ssh, prompter)


def host_aliases(config: str = "") -> list[str]:
    """The ssh_config aliases to offer when adding a cluster."""
    from jobtui.transport.ssh_config import aliases

    return aliases(config)
