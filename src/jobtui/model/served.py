"""The addresses at which a job says that it serves something."""

from __future__ import annotations

import re
from typing import NamedTuple

HIDDEN_TOKEN = "token=..."  # what Jupyter prints of a token that it was given
_THIS_NODE = {"localhost": "localhost", "127.0.0.1": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "::1", "[::1]": "::1"}
_URL = re.compile(
    r"(https?)://([\w.-]+|\[[\da-f:]+\]):(\d{1,5})(?![\w.]\w|\w)([/?][!#-&(-;=?-\[\]_a-z~]*)?", re.I | re.A
)


class Served(NamedTuple):
    port: int
    host: str = ""  # how the node reaches it; empty if that is not known
    scheme: str = "http"
    path: str = "/"

    def url(self, port: int, token: str = "") -> str:
        """At this port of the loopback."""
        path = (
            self.path.replace(HIDDEN_TOKEN, f"token={token}") if token else self.path.removesuffix(f"?{HIDDEN_TOKEN}")
        )
        return f"{self.scheme}://127.0.0.1:{port}{path}"

    def __str__(self) -> str:
        """Without what may be secret."""
        return f"port {self.port}" + self.path.partition("?")[0].rstrip("/").replace("/", " /", 1)


def served_in(log: str, node: str) -> list[Served]:
    """One for each port, the latest first. An address on another host than the job's node is left out."""
    found: dict[int, Served] = {}
    for scheme, name, digits, path in _URL.findall(log):
        is_node = name.partition(".")[0].lower() == node.partition(".")[0].lower()
        host, port = _THIS_NODE.get(name.lower(), name if is_node else ""), int(digits)
        if not host or not 0 < port < 2**16:
            continue
        path = path if path.endswith(HIDDEN_TOKEN) else path.rstrip(".,;:)]")
        served = Served(port, host, scheme.lower(), path if path.startswith("/") else f"/{path}")
        earlier = found.pop(port, None)
        # Later lines tell of requests too. Only a token makes one of them the better way in.
        found[port] = earlier if earlier and not re.search(r"[?&]token=[\w.]", served.path) else served
    return list(reversed(found.values()))
