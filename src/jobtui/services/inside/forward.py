"""A port on a job's node, brought to this machine's loopback."""

from __future__ import annotations

import os
import socket
from typing import Protocol
from urllib.parse import quote

from jobtui.model.errors import ClusterError, InputError
from jobtui.model.served import HIDDEN_TOKEN, Served
from jobtui.services.inside.job_ssh import KeyPair, Keys, start_sshd
from jobtui.services.inside.visit import Visit
from jobtui.transport.tunnel import Socket, Tunnel

_ADDRESSES = '"$(uname -n) $(hostname -I 2>/dev/null)"'


def check_allowed(visit: Visit) -> None:
    """A port could travel inside any command, but a site that has switched forwarding off does not want that."""
    if visit.cluster.transport.forbids_forwarding():
        raise ClusterError(
            f"{visit.cluster.profile.name} forbids forwarding ports: its login node refuses `ssh -L`. "
            "Ask the site how it wants notebooks reached. `jobtui attach` still works"
        )


class _Way(Protocol):
    def connect(self, host: str, port: int) -> Socket | None: ...

    def is_open(self) -> bool: ...

    def close(self) -> None: ...


class Forward:
    """Open from its making until it is closed, the job ends, or the connection is lost."""

    def __init__(self, visit: Visit, served: Served, local_port: int | None = None) -> None:
        check_allowed(visit)
        self.visit, self.served = visit, served
        self._way, printed = _way_to(visit, wants_token=HIDDEN_TOKEN in served.path)
        addresses, _, token = printed.partition("|")
        # A server may listen on any one of its node's addresses, whatever its log says.
        self._hosts = list(dict.fromkeys([served.host, "127.0.0.1", "::1", *addresses.split()]))
        try:
            trial = self._connect()
            self.is_answering = trial is not None
            if trial:
                trial.close()
            self._tunnel = self._listen(local_port)
        except BaseException:
            self._way.close()
            raise
        self.lacks_token = HIDDEN_TOKEN in served.path and not token
        self.local_port = self._tunnel.port
        self.url = served.url(self.local_port, quote(token))

    def is_open(self) -> bool:
        return self._way.is_open()

    def close(self) -> None:
        self._tunnel.close()
        self._way.close()

    def _connect(self) -> Socket | None:
        for host in filter(None, self._hosts):
            if connection := self._way.connect(host, self.served.port):
                self._hosts = [host]
                return connection
        return None

    def _listen(self, wanted: int | None) -> Tunnel:
        """The node may be this machine, and then its port must be left to the job."""
        may_be_same = self.is_answering and self.visit.cluster.scheduler.traits.is_cluster
        try:
            return Tunnel(wanted or (self.served.port if may_be_same else 0), self._connect)
        except OSError as error:
            if wanted:
                raise InputError(f"port {wanted} of this machine cannot be used: {error.strerror}") from None
            return Tunnel(0, self._connect)


def advice(forward: Forward) -> list[str]:
    """What the user must know before the URL is of use."""
    lines, port = [], forward.local_port
    if not forward.is_answering:
        lines.append(f"Nothing listens on port {forward.served.port} there yet. The URL will work once something does.")
    if forward.lacks_token:
        lines.append("Its log hides the token, and JUPYTER_TOKEN could not be read in the job, so the URL has none.")
    if "SSH_CONNECTION" in os.environ:
        lines.append(f"The URL is on this machine. From yours: ssh -NL {port}:127.0.0.1:{port} {socket.gethostname()}")
    return lines


def _way_to(visit: Visit, wants_token: bool) -> tuple[_Way, str]:
    """With the node's addresses, a bar, and the token of the job's Jupyter, which only its own processes hold."""
    prints = f'{_ADDRESSES}"|"' + (
        '"$(inside_adopt_on_host 2>/dev/null; echo "${JUPYTER_TOKEN:-}")"' if wants_token else ""
    )
    if not visit.cluster.scheduler.traits.is_cluster:
        return _OnThisMachine(visit), visit.ask(f"echo {prints}")
    from jobtui.transport.inner_ssh import InnerSsh

    keys = Keys(KeyPair.new(), KeyPair.new())
    stream, user, token = start_sshd(visit, keys, forwards=True, prints=prints)
    return InnerSsh(stream, user, keys.user.private, keys.host.public), token


class _OnThisMachine:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit

    def connect(self, host: str, port: int) -> Socket | None:
        try:
            return socket.create_connection((host, port))
        except OSError:
            return None

    def is_open(self) -> bool:
        queued = self._visit.cluster.scheduler.queue().jobs
        return any(job.id == self._visit.job.id and job.state == "running" for job in queued)

    def close(self) -> None:
        pass
