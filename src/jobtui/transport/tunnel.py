"""A port on this machine's loopback whose connections are carried somewhere else."""

from __future__ import annotations

import contextlib
import socket
from collections.abc import Callable
from typing import Protocol

from jobtui.threads.background import in_background
from jobtui.transport.stream import CHUNK, Stream

LOOPBACK = "127.0.0.1"


class Socket(Protocol):
    """An SSH channel is one too."""

    def recv(self, size: int, /) -> bytes: ...

    def sendall(self, data: bytes, /) -> None: ...

    def shutdown(self, how: int, /) -> None: ...

    def close(self) -> None: ...


class Tunnel:
    def __init__(self, port: int, connect: Callable[[], Socket | None]) -> None:
        """Port 0 is any free one. Raises OSError if it is taken."""
        self._listener, self._connect = socket.create_server((LOOPBACK, port)), connect
        self.port: int = self._listener.getsockname()[1]
        self._clients: set[socket.socket] = set()
        in_background(self._accept)

    def close(self) -> None:
        for each in (self._listener, *self._clients):
            _shut(each, socket.SHUT_RDWR)  # which wakes the thread that waits on it
        self._listener.close()

    def _accept(self) -> None:
        while True:
            self._clients.add(client := self._listener.accept()[0])
            in_background(lambda client=client: self._serve(client))  # type: ignore[misc]

    def _serve(self, client: socket.socket) -> None:
        try:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if far := self._connect():
                answering = in_background(lambda: _copy(far, client))
                _copy(client, far)
                answering.result()
                far.close()
        finally:
            self._clients.discard(client)
            client.close()


def as_socket(stream: Stream) -> socket.socket:
    """For code that can only talk to a socket. Closing either closes the other."""
    ours, theirs = socket.socketpair()

    def send() -> None:
        with contextlib.suppress(OSError):
            while (data := ours.recv(CHUNK)) and stream.send(data):
                pass
        stream.end_input()

    def receive() -> None:
        with ours:
            with contextlib.suppress(OSError):
                while data := stream.receive():
                    ours.sendall(data)
            _shut(ours, socket.SHUT_RDWR)

    in_background(send)
    in_background(receive)
    return theirs


def _copy(source: Socket, target: Socket) -> None:
    """One direction may end while the other goes on, but a failure ends both."""
    try:
        while data := source.recv(CHUNK):
            target.sendall(data)
    except (OSError, EOFError):
        for each in (source, target):
            _shut(each, socket.SHUT_RDWR)
            with contextlib.suppress(OSError, EOFError):
                each.close()
    else:
        _shut(target, socket.SHUT_WR)


def _shut(which: Socket, how: int) -> None:
    with contextlib.suppress(OSError, EOFError):
        which.shutdown(how)
