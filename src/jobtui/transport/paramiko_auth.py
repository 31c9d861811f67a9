"""Proving who we are over paramiko. Its SSHClient would ask for a second factor on the terminal."""

from __future__ import annotations

import contextlib
import socket
from collections.abc import Iterator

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
        self._has_asked = self._was_refused = False
        preferred = (host["preferredauthentications"] or ",".join(_SWITCHES)).split(",")
        self._methods_left = [name for name in preferred if name in _SWITCHES and host.is_on(_SWITCHES[name], True)]
        self._server_takes: list[str] | None = None  # until it has said

    def run(self) -> None:
        with contextlib.closing(_Agent(self._host.agent)) as agent:
            keys = self._keys(agent)
            # Asking which methods the server takes costs two round trips, which a key that gets in makes needless.
            first_key = next(keys) if self._methods_left[:1] == ["publickey"] else None
            if first_key and self._gets_in("publickey", iter([first_key])):
                return
            other_keys = filter(None, keys)
            if self._server_takes is None and self._gets_in("none", other_keys):  # which makes it say
                return
            while method := next((name for name in self._methods_left if name in self._allowed), None):
                if self._gets_in(method, other_keys):
                    return
        raise LoginFailed(
            f"{self._who}: permission denied; the server takes {', '.join(self._allowed)}. "
            "If plain ssh gets in, set ssh.client to openssh"
        )

    @property
    def _allowed(self) -> list[str]:
        return self._methods_left if self._server_takes is None else self._server_takes

    def _gets_in(self, method: str, keys: Iterator[paramiko.PKey]) -> bool:
        """False only if there can be another try."""
        self._try(method, keys)
        if self._session.is_authenticated():
            return True
        if self._session.is_active():
            return False
        if self._was_refused:
            raise LoginFailed(f"{self._who}: the server hung up; if you have many keys, set IdentitiesOnly")
        raise ConnectionLost(f"the connection to {self._host} was lost while logging in")

    def _try(self, method: str, keys: Iterator[paramiko.PKey]) -> None:
        """One key, or one answer. A method is given up when it is refused, but publickey only when no key is left."""
        self._has_asked = False
        try:
            if method != "publickey":
                self._server_takes = self._answer(method)
            elif key := next(keys, None):
                self._server_takes = self._session.auth_publickey(self._user, key)
            else:
                self._methods_left.remove(method)
        except paramiko.BadAuthenticationType as error:
            self._server_takes = list(error.allowed_types)
        except paramiko.AuthenticationException:
            if self._session.is_active():  # paramiko also raises this for a lost connection
                self._was_refused = True
            if method in self._methods_left and method != "publickey":
                self._methods_left.remove(method)
            if self._has_asked:
                raise LoginFailed(f"{self._who}: the password or code was refused") from None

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
