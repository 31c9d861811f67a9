"""An SSH connection held by the system's ssh: a master, and a short-lived client of it for each session."""

from __future__ import annotations

import shlex
import subprocess
import time

from jobtui.model.errors import ConnectionLost
from jobtui.transport import kept
from jobtui.transport.askpass import Asker, private_folder
from jobtui.transport.base import REMOTE_COMMAND, TIMEOUT
from jobtui.transport.connection import Connection, SessionRefused
from jobtui.transport.ssh_config import Host, output_of
from jobtui.transport.stream import ProcessStream, Stream

# What a config may set for the user's own shells, and would break our commands.
_PLAIN = {
    "remotecommand": "none",
    "sessiontype": "default",
    "stdinnull": "no",
    "forkafterauthentication": "no",
    "permitlocalcommand": "no",
    "visualhostkey": "no",
}
OWN_MASTER = "-oControlMaster=yes", "-oControlPersist=no", "-oClearAllForwardings=yes"


class OpensshConnection(Connection):
    """It joins the user's own master, and never ends that. Without one it starts a private master."""

    def open(self) -> None:
        if not self.host["controlpath"]:
            self._start_private_master()
            return
        self._join(self.host["controlpath"], f"if your ssh master is stuck, end it: ssh -O exit {self.host.alias}")
        if self.is_alive():
            return
        if self.host.is_on("controlpersist"):
            self._start_lasting_master(Asker(self.prompter, self.lifetime), "-oControlMaster=auto")
        else:
            self._start_private_master()

    def _join(self, path: str, advice: str) -> None:
        self._socket, self.is_shared, self.advice = path, True, f"; {advice}"

    def _start_lasting_master(self, asker: Asker, *options: str) -> None:
        asker.start(_login(self.host, "-fNT", "-S", self._socket, *options))
        if asker.process.wait():
            raise asker.failure(self.host)
        asker.spare()

    def _start_private_master(self) -> None:
        asker = Asker(self.prompter, self.lifetime)
        path = asker.folder / "master"
        self._socket, self.is_shared, self.advice = str(path), False, ""
        asker.start(_login(self.host, "-NTx", "-S", self._socket, *OWN_MASTER))
        while not path.exists():
            if asker.process.poll() is not None:
                raise asker.failure(self.host)
            time.sleep(0.01)

    def is_alive(self) -> bool:
        if self._socket == self.host["controlpath"]:  # an older ssh leaves the tokens in it
            return output_of(*self._client("-O", "check")).returncode == 0
        return kept.is_listening(self._socket)

    def start(self, command: str) -> Stream:
        return ProcessStream([*self._client("-Tx"), command])

    def check_refusal(self, ended: Stream) -> None:
        if "Session open refused by peer" in ended.errors:
            raise SessionRefused(f"{self.host} allows no further session on this connection")

    def interact(self, command: str) -> int:
        with subprocess.Popen([*self._client("-tt"), "--", command]) as child:
            self.lifetime.at_end(child.terminate)
            return child.wait()

    def stream(self, script: str) -> Stream:
        stream = self.start(REMOTE_COMMAND)
        self.lifetime.at_end(stream.close)
        try:
            return stream.begun(script)
        except ConnectionLost:
            self.check_refusal(stream)
            raise

    def refuses_to_forward(self, address: str, port: int) -> bool:
        trial = ProcessStream(self._client("-W", f"[{address}]:{port}"))
        trial.skip_to(b"SSH-", TIMEOUT)
        trial.close()
        trial.wait()
        return "forwarding request failed" in trial.errors

    def _client(self, *options: str) -> list[str]:
        # Without its master ssh would log in afresh; a proxy that fails stops that.
        only_master = "-S", self._socket, "-oControlMaster=no", "-oBatchMode=yes", "-oProxyCommand=false"
        return _ssh(self.host, *options, *only_master, "-oClearAllForwardings=yes", "-oLogLevel=ERROR")


class KeptConnection(OpensshConnection):
    """The master that `jobtui login` has left running."""

    def open(self) -> None:
        if not (login := kept.find(self.host)):
            raise ConnectionLost("the kept login has just ended")
        self._join(login.socket, "if the kept login is stuck, end it: jobtui logout")
        self._login = login

    def start(self, command: str) -> Stream:
        if self._login.is_anothers_turn():  # or a TUI that follows a log would never let a command in
            raise SessionRefused(f"{self.host} allows no further session on this connection")
        return super().start(command)

    def may_be_awaited(self) -> bool:
        return self._login.is_anothers_turn()

    def check_refusal(self, ended: Stream) -> None:
        try:
            super().check_refusal(ended)
        except SessionRefused:
            self._login.ask_for_turn()
            raise


class KeepingConnection(OpensshConnection):
    """It starts that master, which ends by itself unless `keep_for` is called."""

    def open(self) -> None:
        self._login = kept.KeptLogin(private_folder())
        self._is_kept = False
        self.lifetime.at_end(lambda: self._is_kept or self._login.end())
        self._join(self._login.socket, "")
        self._start_lasting_master(Asker(self.prompter, self.lifetime), "-x", *OWN_MASTER)

    def keep_for(self, seconds: int) -> kept.KeptLogin:
        self._login.keep_for(self.host, seconds)
        self._is_kept = True
        return self._login


def _ssh(host: Host, *options: str) -> list[str]:
    # An older ssh refuses a keyword that it does not know, and `ssh -G` has listed those that it does.
    plain = [f"-o{keyword}={value}" for keyword, value in _PLAIN.items() if keyword in host.settings]
    return ["ssh", *options, *plain, *host.arguments]


def _login(host: Host, *options: str) -> list[str]:
    settings = [
        f"StrictHostKeyChecking={'yes' if host.is_strict else 'ask'}",
        "NoHostAuthenticationForLocalhost=no",
        "NumberOfPasswordPrompts=3",  # for a server that asks more than once; askpass.py stops at a refusal
        "BatchMode=no",
        "LogLevel=VERBOSE",  # which tells when a factor has been accepted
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
