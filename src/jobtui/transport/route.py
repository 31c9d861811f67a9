"""Which SSH client a setup needs."""

from __future__ import annotations

import os
import re
import shutil
import socket
from typing import NamedTuple

from jobtui.model.errors import InputError
from jobtui.model.profile import Ssh
from jobtui.threads.background import in_background
from jobtui.transport import kept
from jobtui.transport.base import Prompter
from jobtui.transport.connection import Connection, Lifetime
from jobtui.transport.known_hosts import KnownHosts
from jobtui.transport.ssh_config import Host, lines_of, output_of, resolve

_OPENSSH_ONLY = (
    "ControlPath",
    "CertificateFile",
    "PKCS11Provider",
    "KnownHostsCommand",
    "RevokedHostKeys",
    "HostbasedAuthentication",
    "ProxyUseFdpass",
)


class Route(NamedTuple):
    host: Host
    why_openssh: str  # empty for paramiko
    is_kept: bool = False

    def __str__(self) -> str:
        return f"{self.host} by " + (f"the system's ssh ({self.why_openssh})" if self.why_openssh else "paramiko")

    def connection(self, prompter: Prompter, lifetime: Lifetime) -> Connection:
        """Not open yet."""
        if self.why_openssh:
            from jobtui.transport.openssh import KeptConnection, OpensshConnection

            return (KeptConnection if self.is_kept else OpensshConnection)(self.host, prompter, lifetime)
        first_hop = self.host
        while first_hop.jump:
            first_hop = first_hop.jump
        # Loading paramiko takes about as long as reaching a far host, so the two happen together.
        link = None if first_hop["proxycommand"] else in_background(lambda: _dial(first_hop, lifetime))
        from jobtui.transport.paramiko_client import ParamikoConnection

        return ParamikoConnection(self.host, prompter, lifetime, link)


def _dial(host: Host, lifetime: Lifetime) -> socket.socket:
    link = socket.create_connection((host["hostname"], int(host["port"])), host.connect_timeout)
    lifetime.at_end(link.close)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return link


def route_for(ssh: Ssh, joins_kept: bool = True) -> Route:
    host, installed = resolve(ssh.host, ssh.config), shutil.which("ssh")
    if joins_kept and kept.find(host):
        return Route(host, "kept open by `jobtui login`", is_kept=True)
    if ssh.client == "openssh":
        if not installed:
            raise InputError("ssh.client: openssh needs the ssh command, which is not installed")
        return Route(host, "set in the profile")
    return Route(host, _why_openssh(host) if ssh.client == "auto" and installed else "")


def _why_openssh(host: Host) -> str:
    for keyword in _OPENSSH_ONLY:
        if host.is_on(keyword.lower()):
            return f"{keyword} is set"
    # Debian turns GSSAPIAuthentication on for everyone, so only a ticket shows that it is meant.
    if host.is_on("gssapiauthentication") and output_of("klist", "-s").returncode == 0:
        return "there is a Kerberos ticket"
    if reason := _unusual_key(host) or _unusual_known_host(host):
        return reason
    return _why_openssh(host.jump) if host.jump else ""


def _unusual_key(host: Host) -> str:
    identities = host.paths("identityfile")
    keys = [line for path in identities for end in (".pub", "-cert.pub") for line in lines_of(path + end)]
    if agent := host.agent:
        keys += output_of("env", f"SSH_AUTH_SOCK={agent}", "ssh-add", "-L").stdout.splitlines()
    if any(re.match(r"\S+-cert-", key) for key in keys):
        return "there is a certificate"
    if any(key.startswith("sk-") for key in keys) or any(p.endswith("_sk") and os.path.exists(p) for p in identities):
        return "there is a hardware key"
    return ""


def _unusual_known_host(host: Host) -> str:
    for entry in KnownHosts(host).entries:
        if entry.marker == "@cert-authority":
            return f"{entry.where} has {entry.marker}"
        if not entry.marker and re.search("[*?]", entry.names):
            return f"{entry.where} has a wildcard"
    return ""
