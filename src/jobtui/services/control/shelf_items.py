"""The software, images and data on a cluster's shelf: their sizes, the runs that need them, and removing them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from jobtui.model.errors import ClusterError
from jobtui.model.text import one_line
from jobtui.schedulers import runtime
from jobtui.services.cluster.connection import Cluster
from jobtui.transport.base import Result

PATIENCE = 1800  # seconds; a file server is slow over a million files
_NAME = r"(?:data|software|image)-[0-9a-f]{16,}"


class Item(NamedTuple):
    name: str
    about: str
    size: int  # in bytes; versions of data count the files that they share each for itself
    last_used: int  # when a run last took it
    users: dict[str, str]  # the id of each run that needs it, by its folder

    @property
    def kind(self) -> str:
        return self.name.partition("-")[0]

    def needed_by(self, cleaned: Collection[str] = ()) -> list[str]:
        """Once the runs in these folders have been cleaned."""
        return list(dict.fromkeys(id for folder, id in self.users.items() if folder not in cleaned))


class Shelf(NamedTuple):
    folder: str = ""
    items: Sequence[Item] = ()  # the largest first
    size: int = 0


def is_item_name(text: str) -> bool:
    return bool(re.fullmatch(_NAME, text))


def _call(cluster: Cluster, script: str) -> Result:
    shared = runtime.shell_file(f"runtime/{runtime.FRESH}", "runtime/shelf.sh")
    enter = f'shelf={shlex.quote(cluster.shelf())}; jobtui_exists "$shelf" || exit 0; cd "$shelf" || exit'
    functions = Path(__file__).with_suffix(".sh").read_text()
    return cluster.transport.run(f"{shared}{functions}\n{enter}\n{script}", timeout=PATIENCE)


def measure(cluster: Cluster) -> Shelf:
    text = _call(cluster, "list_items").checked().text
    items = []
    for name, last_used, about, rest in re.findall(rf"(?m)^item ({_NAME}) (\d+) (.*)\n((?:(?!item ).*\n)*)", text):
        users = {folder: id for id, folder in re.findall(r"(?m)^needs (\S+) (.*)$", rest)}
        items.append(Item(name, one_line(about) or "unfinished", _bytes("size", rest), int(last_used), users))
    return Shelf(cluster.shelf(), sorted(items, key=lambda item: -item.size), _bytes("total", text))


def _bytes(label: str, text: str) -> int:
    return int(found[1]) * 1024 if (found := re.search(rf"(?m)^{label} (\d+)$", text)) else 0


def remove(cluster: Cluster, items: Sequence[Item]) -> list[str]:
    """Returns the names of those that stay, since a run has taken them meanwhile."""
    if not items:
        return []
    result = _call(cluster, "".join(f"remove_item {item.name} || echo failed {item.name}\n" for item in items))
    if failed := re.findall(r"(?m)^failed (.*)$", result.checked().text):
        raise ClusterError(f"not all of {', '.join(failed)} could be deleted: {result.stderr.strip()[-500:]}")
    return re.findall(r"(?m)^kept (.*)$", result.text)
