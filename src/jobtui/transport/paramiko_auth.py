"""Proving who we are over paramiko. Its SSHClient would ask for a second factor on the terminal."""

from __future__ import annotations

import contextlib
import socket
from collections.abc import Iterator
from itertools import chain

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from paramiko.agent import AgentSSH
from paramiko.pkey import UnknownKeyType

from jobtui.model.errors import ConnectionLost, LoginFailed
from jobtui.transport.base import Prompter
from jobtui.transport.ssh_config import Host, lines_of

_SWITCHES = {
    "publickey": "pubkeyauthentication",
    "keyboard-interactive": "kbdinteractiveauthentication",
    "password": "passwordauthentication",
}
_UNUSABLE_KEY = (OSError, ValueError, UnsupportedAlgorithm, paramiko.SSHException, UnknownKeyType)


class Authentication:
    """Offers each key once, and stops at the first typed answer that is refused."""

    def __init__(self, session: paramiko.Transport, host: Host, prompter: Prompter) -> None:
        self._session, self._host, self._prompter = session, host, prompter
        self._user, self._who = host["user"], f"{host['user']}@{host['hostname']}"
        self._has_asked = False

    def run(self) -> None:
        preferred = (self._host["preferredauthentications"] or ",".join(_SWITCHES)).split(",")
        methods = [name for name in preferred if name in _SWITCHES and self._host.is_on(_SWITCHES[name], True)]
        allowed, refusals = methods, 0
        with contextlib.closing(_Agent(self._host.agent)) as agent:
            keys = self._keys(agent)
            method: str | None = "none"
            # Asking which methods the server takes costs two round trips, which a key that gets in makes needless.
            if methods[:1] == ["publickey"] and (first := next(keys)):
                keys, method = chain([first], keys), "publickey"
            keys = filter(None, keys)
            is_guessing = method == "publickey"
            while method:
                self._has_asked = False
                try:
                    if method != "publickey":
                        allowed = self._answer(method)
                    elif key := next(keys, None):
                        allowed = self._session.auth_publickey(self._user, key)
                    else:
                        methods.remove(method)
                except paramiko.BadAuthenticationType as error:
                    allowed = list(error.allowed_types)
                except paramiko.AuthenticationException:
                    refusals += self._session.is_active()
                    if method in methods and method != "publickey":
                        methods.remove(method)
                    if self._has_asked:
                        raise LoginFailed(f"{self._who}: the password or code was refused") from None
                if self._session.is_authenticated():
                    return
                if not self._session.is_active():
                    if not refusals:
                        raise ConnectionLost(f"the connection to {self._host} was lost while logging in")
                    raise LoginFailed(f"{self._who}: the server hung up; if you have many keys, set IdentitiesOnly")
                method = next((name for name in methods if name in allowed), None)
                if is_guessing and allowed is methods:  # the key was refused, with no word on what else would do
                    method = "none"
                is_guessing = False
        raise LoginFailed(
            f"{self._who}: permission denied; the server takes {', '.join(allowed)}. "
            "If plain ssh gets in, set ssh.client to openssh"
        )

    def _answer(self, method: str) -> list[str]:
        if method == "none":
            return self._session.auth_none(self._user)
        if method == "password":
            return self._session.auth_password(self._user, self._ask(f"Password for {self._who}:"), fallback=False)
        notices: list[str] = []

        def respond(title: str, instructions: str, prompts: list[tuple[str, bool]]) -> list[str]:
            notices.extend(text.strip() for text in (title, instructions) if text.strip())
            answers = []
            for text, echo in prompts:  # the text of a challenge without prompts waits for the next one
                answers.append(self._ask("\n".join([*notices, f"({self._who}) {text}"]), not echo))
                notices.clear()
            return answers

        return self._session.auth_interactive(self._user, respond)

    def _ask(self, question: str, secret: bool = True) -> str:
        self._has_asked = True
        if (answer := self._prompter.ask(question, secret)) is None:
            raise LoginFailed(f"{self._who}: the login needs an answer, and none was given")
        return answer

    def _keys(self, agent: _Agent) -> Iterator[paramiko.PKey | None]:
        """Configured keys first, since each key offered counts as an attempt. After a None, those with a passphrase."""
        held = {key.get_base64(): key for key in agent.usable_keys()}
        locked = []
        for path in self._host.paths("identityfile"):
            public = " ".join(lines_of(path.removesuffix(".pub") + ".pub")).split()[1:2]
            if public and public[0] in held:
                yield held.pop(public[0])
                continue
            try:
                key = paramiko.PKey.from_path(path)
            except (TypeError, paramiko.PasswordRequiredException):
                locked.append(path)
            except _UNUSABLE_KEY as error:
                if "password-protected" in str(error.__context__):  # older releases of cryptography
                    locked.append(path)
            else:
                held.pop(key.get_base64(), None)
                yield _without_certificate(key)
        if not self._host.is_on("identitiesonly"):
            yield from held.values()
        yield None
        for path in locked:
            if passphrase := self._ask(f"Enter passphrase for key {path} (empty skips it):"):
                try:
                    key = paramiko.PKey.from_path(path, passphrase.encode())  # type: ignore[arg-type]
                except _UNUSABLE_KEY:
                    raise LoginFailed(f"that passphrase does not open {path}") from None
                self._has_asked = False
                yield _without_certificate(key)
            self._has_asked = False


def _without_certificate(key: paramiko.PKey) -> paramiko.PKey:
    key.public_blob = None
    return key


class _Agent(AgentSSH):
    """paramiko's own Agent knows only $SSH_AUTH_SOCK, not IdentityAgent."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(60)
        with contextlib.suppress(OSError, paramiko.SSHException):
            if path:
                self._socket.connect(path)
                self._connect(self._socket)  # type: ignore[attr-defined]

    def usable_keys(self) -> list[paramiko.AgentKey]:
        return [key for key in self.get_keys() if "-cert-" not in key.name and not key.name.startswith("sk-")]

    def close(self) -> None:
        self._socket.close()
