"""An SSH connection over a stream, whose one use is to carry many TCP connections at once."""

from __future__ import annotations

import io

import paramiko

from jobtui.model.errors import ConnectionLost
from jobtui.transport.base import TIMEOUT
from jobtui.transport.paramiko_client import KEEPALIVE
from jobtui.transport.stream import Stream
from jobtui.transport.tunnel import LOOPBACK, Socket, as_socket

_BROKEN = (OSError, EOFError, paramiko.SSHException)


class InnerSsh:
    def __init__(self, stream: Stream, user: str, private_key: str, host_key: str) -> None:
        """`host_key` is a line of a .pub file. No other is accepted."""
        self._stream, self._session = stream, paramiko.Transport(as_socket(stream))
        self._session.use_compression()  # the outer connection sees only ciphertext
        try:
            self._session.start_client(timeout=TIMEOUT)
            if self._session.get_remote_server_key().get_base64() != host_key.split()[1]:
                raise paramiko.SSHException("it has another host key than the one that it was given")
            self._session.auth_publickey(user, paramiko.Ed25519Key.from_private_key(io.StringIO(private_key)))
        except _BROKEN as error:
            self.close()
            raise ConnectionLost(f"the sshd in the job failed: {stream.errors[-500:] or error}") from None
        self._session.set_keepalive(KEEPALIVE)

    def connect(self, host: str, port: int) -> Socket | None:
        """None if nothing listens there."""
        try:
            return self._session.open_channel("direct-tcpip", (host, port), (LOOPBACK, 0), timeout=TIMEOUT)
        except _BROKEN:
            return None

    def is_open(self) -> bool:
        return self._session.is_active()

    def close(self) -> None:
        self._session.close()
        self._stream.close()
