"""A loopback proxy to the test cluster's sshd that fails on request, or is far away.

with Link(tmp_path) as link:
    ssh = Ssh(host="testcluster", config=str(link.ssh_config))
    ...
    link.cut()
    ...
    link.heal()
"""

import contextlib
import queue
import socket
import threading
import time

from tests.cluster.access import Cluster

SSHD = ("127.0.0.1", 2222)


class Link:
    def __init__(self, folder):
        self.connections = 0  # how many reached sshd
        self._lock = threading.RLock()
        self._sockets = []
        self._flowing = threading.Event()
        self.heal()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.ssh_config = folder / f"ssh_config_{self.port}"
        self.ssh_config.write_text(
            f"Host testcluster\n  Port {self.port}\n  HostKeyAlias [{SSHD[0]}]:{SSHD[1]}\n"
            + Cluster.ssh_config.read_text()
        )
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def open_connections(self):
        return sum(one.fileno() >= 0 for one in list(self._sockets)) // 2

    def cut(self):
        """Drop every connection, and each new one until `heal`."""
        with self._lock:
            self._is_cut = True
            _hang_up(*self._sockets)
            self._sockets.clear()

    def cut_after(self, *, sent=None, received=None):
        """Cut once the client has sent, or received, so many more bytes: as on the wire, so after compression."""
        self._allowance = {"sent": sent, "received": received}

    def go_silent(self):
        """Keep connections open, new ones too, but pass nothing until `heal`."""
        self._flowing.clear()

    def heal(self):
        with self._lock:
            self._is_cut = False
            self.cut_after()
        self._flowing.set()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _hang_up(self._listener)
        self._listener.close()
        self.cut()
        self._flowing.set()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, client):
        if self._is_cut:
            client.close()
            return
        with client, socket.create_connection(SSHD) as server:
            with self._lock:
                self.connections += 1
                self._sockets += [client, server]
            upward = threading.Thread(target=self._carry, args=[client, server, "sent"], daemon=True)
            upward.start()
            self._carry(server, client, "received")
            upward.join()

    def _carry(self, source, target, direction):
        with contextlib.suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(65536)) and self._flowing.wait() and not self._is_cut:
                allowance = self._allowance
                left = allowance[direction]
                if left is not None:
                    allowance[direction] = max(left - len(data), 0)
                if allowance[direction] == 0:
                    # The last bytes may end the client's call: the `heal` that follows it must wait for this cut.
                    with self._lock:
                        if allowance is self._allowance:
                            target.sendall(data[:left])
                            self.cut()
                            break
                target.sendall(data)
        self._flowing.wait()
        _hang_up(source, target)


class FarLink(Link):
    """Delays every byte by half of `round_trip` seconds, and passes at most `rate` bytes a second each way."""

    def __init__(self, folder, round_trip, rate=float("inf")):
        self.round_trip, self.rate = round_trip, rate
        self.carried = {"sent": 0, "received": 0}  # bytes on the wire, by the client's account
        super().__init__(folder)

    def _serve(self, client):
        time.sleep(self.round_trip)  # the TCP handshake
        super()._serve(client)

    def _carry(self, source, target, direction):
        under_way = queue.Queue(512)
        delivery = threading.Thread(target=self._deliver, args=[under_way, target], daemon=True)
        delivery.start()
        with contextlib.suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                self.carried[direction] += len(data)
                under_way.put((time.monotonic() + self.round_trip / 2, data))
        under_way.put(None)
        delivery.join()
        _hang_up(source, target)

    def _deliver(self, under_way, target):
        line_free = 0.0
        for due, data in iter(under_way.get, None):
            line_free = max(line_free, due) + len(data) / self.rate
            time.sleep(max(0, line_free - time.monotonic()))
            with contextlib.suppress(OSError):
                target.sendall(data)


def _hang_up(*sockets):
    for one in sockets:
        with contextlib.suppress(OSError):
            one.shutdown(socket.SHUT_RDWR)
