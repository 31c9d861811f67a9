"""Choosing the transport that a profile asks for."""

from __future__ import annotations

from jobtui.model.profile import Ssh
from jobtui.transport.base import Prompter, Transport
from jobtui.transport.local import LocalTransport


def transport_for(ssh: Ssh, prompter: Prompter) -> Transport:
    """Nothing connects until the first command."""
    return LocalTransport()
