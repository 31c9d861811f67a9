"""Checking a host's key. paramiko's own reader fails on @revoked lines, ignores patterns and rewrites the file."""

from __future__ import annotations

import base64
import hashlib
import hmac
import os
from fnmatch import fnmatchcase
from typing import NamedTuple

from jobtui.model.errors import LoginFailed
from jobtui.transport.base import Prompter
from jobtui.transport.ssh_config import Host, lines_of


class KnownHost(NamedTuple):
    marker: str
    names: str
    kind: str
    key: str
    where: str


class KnownHosts:
    """The lines of the known_hosts files that are about one host."""

    def __init__(self, host: Host) -> None:
        self._host = host
        name = host["hostname"] if host["port"] == "22" else f"[{host['hostname']}]:{host['port']}"
        self._name = (host["hostkeyalias"] or name).lower()
        self.entries: list[KnownHost] = []
        for path in host.paths("userknownhostsfile") + host.paths("globalknownhostsfile"):
            for number, line in enumerate(lines_of(path), 1):
                words = line.split() if line.lstrip().startswith("@") else ["", *line.split()]
                if len(words) >= 4 and not words[1].startswith("#") and _matches(self._name, words[1]):
                    self.entries.append(KnownHost(words[0], words[1], words[2], words[3], f"{path}:{number}"))

    def verify(self, kind: str, key: bytes, prompter: Prompter) -> None:
        text = base64.b64encode(key).decode()
        fingerprint = f"{kind} SHA256:{base64.b64encode(hashlib.sha256(key).digest()).decode().rstrip('=')}"
        for entry in self.entries:
            if entry.marker == "@revoked" and entry.key == text:
                raise LoginFailed(f"the host key of {self._name} is revoked ({entry.where})")
        if self._host["revokedhostkeys"]:
            raise LoginFailed("only the system's ssh can check RevokedHostKeys; set ssh.client to openssh")
        known = [entry for entry in self.entries if not entry.marker]
        if any(entry.key == text for entry in known):
            return
        if known:
            raise LoginFailed(
                f"the host key of {self._name} has changed to {fingerprint}. "
                f"If the site confirms that fingerprint, remove the old key at {known[0].where}"
            )
        if self._host.is_strict:
            raise LoginFailed(f"the host key of {self._name} is unknown, and StrictHostKeyChecking is on")
        if not prompter.confirm(f"The host key of {self._name} is unknown. It is\n{fingerprint}\nTrust it?"):
            raise LoginFailed(f"the host key of {self._name} ({fingerprint}) was not accepted")
        for path in self._host.paths("userknownhostsfile")[:1]:
            name = _hashed(self._name, os.urandom(20)) if self._host.is_on("hashknownhosts") else self._name
            try:
                _append(path, f"{name} {kind} {text}\n")
            except OSError as error:
                raise LoginFailed(f"cannot add the host key to {path}: {error.strerror}") from None


def _append(path: str, line: str) -> None:
    os.makedirs(os.path.dirname(os.path.abspath(path)), 0o700, exist_ok=True)
    with open(path, "a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        file.write((b"" if file.read(1) in (b"", b"\n") else b"\n") + line.encode())


def _hashed(name: str, salt: bytes) -> str:
    digest = hmac.digest(salt, name.encode(), "sha1")
    return f"|1|{base64.b64encode(salt).decode()}|{base64.b64encode(digest).decode()}"


def _matches(name: str, names: str) -> bool:
    if names.startswith("|1|"):
        try:
            return names == _hashed(name, base64.b64decode(names.split("|")[2]))
        except ValueError:
            return False
    hits = [one for one in names.lower().split(",") if fnmatchcase(name, one.lstrip("!").replace("[", "[[]"))]
    return bool(hits) and not any(hit.startswith("!") for hit in hits)
