"""An SSH connection held by the system's ssh: a master, and a short-lived client of it for each command."""

from __future__ import annotations

import shlex
import socket
import subprocess
import time
from collections.abc import Iterable

from jobtui.model.errors import ConnectionLost
from jobtui.transport.askpass import Asker
from jobtui.transport.base import REMOTE_COMMAND
from jobtui.transport.connection import Connection
from jobtui.transport.process import Children
from jobtui.transport.ssh_config import Host, output_of

# What a config may set for the user's own shells, and would break our commands.
_PLAIN = {
    "remotecommand": "none",
    "sessiontype": "default",
    "stdinnull": "no",
    "forkafterauthentication": "no",
    "permitlocalcommand": "no",
    "visualhostkey": "no",
}


class OpensshConnection(Connection):
    _is_ours = False  # the user's own master is never ended

    def open(self) -> None:
        self._children = Children()
        self.lifetime.at_end(self._children.end_all)
        self._socket = self.host["controlpath"]
        if self._socket and self.is_alive():
            return
        asker = Asker(self.prompter, self.lifetime)
        if self._socket and self.host.is_on("controlpersist"):
            asker.start(_login(self.host, "-fNT", "-S", self._socket, "-oControlMaster=auto"))
            if asker.process.wait():
                raise asker.failure(self.host)
            asker.spare()
            return
        path = asker.folder / "master"
        self._socket = str(path)
        options = "-oControlMaster=yes", "-oControlPersist=no", "-oClearAllForwardings=yes"
        asker.start(_login(self.host, "-NTx", "-S", self._socket, *options))
        self._is_ours = True
        while not path.exists():
            if asker.process.poll() is not None:
                raise asker.failure(self.host)
            time.sleep(0.01)

    def is_alive(self) -> bool:
        if self._is_ours:
            with socket.socket(socket.AF_UNIX) as probe:
                return probe.connect_ex(self._socket) == 0
        return output_of(*self._client("-O", "check")).returncode == 0

    def exchange(self, stdin: Iterable[bytes], timeout: float) -> tuple[bytes, bytes]:
        try:
            return self._children.exchange([*self._client("-Tx"), REMOTE_COMMAND], stdin, timeout)
        except ConnectionLost as error:
            advice = "" if self._is_ours else f"; if your ssh master is stuck, end it: ssh -O exit {self.host.alias}"
            self.lifetime.end(f"{error}{advice}")
            raise ConnectionLost(self.lifetime.reason) from None

    def interact(self, command: str) -> int:
        with subprocess.Popen([*self._client("-tt"), "--", command]) as child:
            self.lifetime.at_end(child.terminate)
            return child.wait()

    def _client(self, *options: str) -> list[str]:
        # Without its master ssh would log in afresh; a proxy that fails stops that.
        only_master = "-S", self._socket, "-oControlMaster=no", "-oBatchMode=yes", "-oProxyCommand=false"
        return _ssh(self.host, *options, *only_master, "-oClearAllForwardings=yes", "-oLogLevel=ERROR")


def _ssh(host: Host, *options: str) -> list[str]:
    # An older ssh refuses a keyword that it does not know, and `ssh -G` has listed those that it does.
    plain = [f"-o{keyword}={value}" for keyword, value in _PLAIN.items() if keyword in host.settings]
    return ["ssh", *options, *plain, *host.arguments]


def _login(host: Host, *options: str) -> list[str]:
    settings = [
        f"StrictHostKeyChecking={'yes' if host.is_strict else 'ask'}",
        "NoHostAuthenticationForLocalhost=no",
        "NumberOfPasswordPrompts=1",
        "BatchMode=no",
        "LogLevel=INFO",
        "Compression=yes",
    ]
    if host["serveraliveinterval"] in ("", "0"):
        settings.append("ServerAliveInterval=30")
    if host.jump:
        # ProxyJump would not pass these settings on, and the jump host's key could be accepted unasked.
        hop = _login(host.jump, "-W", f"[{host['hostname']}]:{host['port']}", "-oControlMaster=no")
        settings.append("ProxyCommand=" + shlex.join(hop).replace("%", "%%"))
    if host.jump or host["proxycommand"]:
        settings.append("ConnectTimeout=86400")  # it would run while the proxy asks its questions
    else:
        settings.append(f"ConnectTimeout={host.connect_timeout}")
    return _ssh(host, *options, *(f"-o{setting}" for setting in settings))
