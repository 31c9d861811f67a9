"""Putting a version of data on a cluster's shelf, by sending only what is not there in any form."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from jobtui.model.errors import ClusterError, ConnectionLost, InputError
from jobtui.model.prepared import Need
from jobtui.model.text import one_line
from jobtui.schedulers import runtime
from jobtui.services.cluster.connection import Cluster
from jobtui.services.data.folder import DataFolder, amount
from jobtui.services.data.stock import TRY_AGAIN, Shipment, Stock, read_stock
from jobtui.store import manifest
from jobtui.store.manifest import FOLDER, short_digest
from jobtui.transport.files import Link, Progress, Source, Streamed, archive, as_phase

TRIES = 3  # the last of them relies on nothing that is on the shelf
PHASES = READING, WAITING, SENDING = "Reading data", "Another submit sends it", "Sending data"


def functions() -> str:
    shared = runtime.shell_file(*(f"runtime/{part}" for part in (runtime.FRESH, "files.sh", "shelf.sh")))
    text = f"{shared}{Path(__file__).with_suffix('.sh').read_text()}jobtui_know_tools\n"
    return re.sub(r"(?m)^ *(#.*)?\n", "", text)


def is_sound(cluster: Cluster, item: str) -> bool:
    script = f"{functions()}{shlex.join(['is_sound', f'{cluster.shelf()}/{item}'])}"
    return not cluster.transport.run(script, timeout=600).status


class Shelving:
    """For one run, which counts as the item's user meanwhile."""

    def __init__(self, cluster: Cluster, folder: DataFolder, run_id: str, progress: Progress | None) -> None:
        self._cluster, self._folder, self._run_id, self._progress = cluster, folder, run_id, progress
        self._item, self._name = folder.version().item, Need("data", folder.source).own_name
        self._token = ""
        self._lacking = folder.size + 1  # the bytes that the latest try set out to send
        self._has_gained = False

    def put(self) -> None:
        """A link that is lost is taken up again, for as long as each try gets further."""
        failures = 0
        while failures < TRIES:
            self._has_gained = False
            try:
                if self._try(trusts_shelf=failures < TRIES - 1):
                    return
                failures += 1
            except ConnectionLost:
                if not self._has_gained:
                    raise
            except InputError:  # it may have come before the cluster heard of the sending
                with suppress(ClusterError):
                    self._cluster.transport.run(self._script("give_up"))
                raise
        raise ClusterError(f"{self._folder.source} did not arrive whole in {self._cluster.shelf()}")

    def _try(self, trusts_shelf: bool) -> bool:
        self._token = f"{self._run_id}.{os.urandom(4).hex()}"
        stock = self._survey()
        if stock is None:
            return True
        own = f"{self._item}/incoming.{self._token}"
        shipment = Shipment(self._folder.manifest(), stock if trusts_shelf else Stock({}, {}), own)
        self._has_gained, self._lacking = shipment.size < self._lacking, shipment.size
        result = self._cluster.transport.run(self._script("receive"), archive(self._entries(shipment)))
        if result.status not in (0, TRY_AGAIN):
            words = result.stderr.strip()[-500:] or f"exit status {result.status}"
            raise ClusterError(f"cannot keep {self._folder.source} in {self._cluster.shelf()}: {words}")
        return not result.status

    def _script(self, call: str) -> str:
        user = self._cluster.runs.folder(self._run_id), self._run_id
        begin = shlex.join(["begin", f"{self._cluster.shelf()}/{self._item}", *user, self._token])
        return f"{functions()}{begin}\n{call}"

    def _survey(self) -> Stock | None:
        """None if the version is there."""
        mark, heard, waiting = os.urandom(8).hex(), bytearray(), as_phase(self._progress, WAITING)

        def hear(output: bytes) -> None:
            heard.extend(output)
            if waiting and (arrived := re.findall(rb"(?m)^waiting (\d+)$", heard[-100:])):
                waiting(min(int(arrived[-1]) * 1024, self._folder.size), self._folder.size)

        script = self._script(f"survey {short_digest(os.fsencode(self._name))} {mark}")
        self._cluster.transport.run(script, on_output=hear).checked()
        parts = bytes(heard).split(mark.encode())[1:]
        return None if parts and parts[0].startswith(b"whole") else read_stock(parts)

    def _entries(self, shipment: Shipment) -> dict[str, Source]:
        folder, wanted = self._folder, self._folder.manifest()
        progress, sent = as_phase(self._progress, SENDING) or self._progress, 0

        def read(name: str, start: int) -> Iterator[bytes]:
            nonlocal sent
            for chunk in folder.read(name, start):
                yield chunk
                if progress:
                    progress(sent := sent + len(chunk), shipment.size)

        about = one_line(os.fsencode(self._name).decode(errors="replace"))
        entries: dict[str, Source] = {"list": manifest.encode(wanted), "pieces": None}
        entries["about"] = f"{about}, {amount(folder.files, folder.size)}\n"
        entries |= dict.fromkeys(name for name, entry in wanted.items() if entry.mode == FOLDER)
        entries |= {name: Link(target) for name, target in folder.links.items()}
        for member, (name, start) in shipment.travelling.items():
            entries[member] = Streamed(wanted[name].size - start, int(wanted[name].mode, 8), partial(read, name, start))
        link_sizes = sum(len(os.fsencode(target)) for target in folder.links.values())
        return entries | shipment.plan(len(wanted), folder.size + link_sizes) | {"whole": ""}
