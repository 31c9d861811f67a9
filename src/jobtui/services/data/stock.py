"""What the shelf has already of a version of data, and so what is left to send."""

from __future__ import annotations

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from jobtui.services.code.delivery import WORTH_BORROWING, nul_ended
from jobtui.store import manifest
from jobtui.store.manifest import FOLDER, LINK, Entry, Manifest

RESUMABLE = 2**20  # bytes, from which a file goes on where it was cut off
TRY_AGAIN = 75  # the exit status by which shelving.sh says that the shelf is no longer as it was surveyed


class Piece(NamedTuple):
    path: str  # from the shelf
    start: int
    length: int


class Stock(NamedTuple):
    files: dict[str, Manifest]  # by the folder, from the shelf: those that can be trusted
    pieces: dict[str, list[Piece]]  # by the `_key` of their file


def _key(entry: Entry) -> str:
    return f"{entry.digest}-{entry.mode}"


def read_stock(parts: Iterable[bytes]) -> Stock:
    """From what `survey` in shelving.sh prints."""
    stock = Stock({}, defaultdict(list))
    for part in parts:
        heading, *lines = filter(None, os.fsdecode(part).split("\n"))
        kind, _, folder = heading.partition(" ")
        if kind == "list":
            stock.files[folder] = manifest.decode(lines)
        elif kind == "only":
            found = {(line.split(" ", 2)[-1], line.partition(" ")[0]) for line in lines}
            listed = stock.files.get(folder, {})
            stock.files[folder] = {name: entry for name, entry in listed.items() if (name, str(entry.size)) in found}
        else:
            for length, key, start in re.findall(r"(?m)^ *(\d+) (\w+-\d+)\.(\d+)$", "\n".join(lines)):
                stock.pieces[key].append(Piece(f"{folder}/pieces/{key}.{start}", int(start), int(length)))
    return stock


class Wanting(NamedTuple):
    name: str
    start: int  # the first byte that has to travel


class Shipment:
    """`own` is the folder in which it arrives, from the shelf."""

    def __init__(self, wanted: Manifest, stock: Stock, own: str) -> None:
        self._stock, self._own = stock, own
        self.travelling: dict[str, Wanting] = {}  # by the name in the archive
        self._calls: list[list[str]] = []
        self._lent: dict[str, list[str]] = defaultdict(list)
        self._elsewhere = {
            _key(entry): f"{folder}/{name}"
            for folder, files in stock.files.items()
            for name, entry in files.items()
            if entry.size >= WORTH_BORROWING
        }
        for name, entry in wanted.items():
            if entry.mode not in (FOLDER, LINK):
                self._provide(name, entry)
        self.size = sum(wanted[name].size - start for name, start in self.travelling.values())

    def _provide(self, name: str, entry: Entry) -> None:
        if lender := next((folder for folder, files in self._stock.files.items() if files.get(name) == entry), ""):
            self._lent[lender].append(name)
        elif _key(entry) in self._elsewhere:
            self._calls.append(["borrow", self._elsewhere[_key(entry)], name])
        elif entry.size < RESUMABLE:
            self.travelling[name] = Wanting(name, 0)
        else:
            self._provide_in_pieces(name, entry)
            self._elsewhere[_key(entry)] = f"{self._own}/{name}"

    def _provide_in_pieces(self, name: str, entry: Entry) -> None:
        pieces = _from_the_start(self._stock.pieces.get(_key(entry), []), entry.size)
        arrived = sum(piece.length for piece in pieces)
        rest = f"pieces/{_key(entry)}.{arrived}"
        if arrived < entry.size:
            self.travelling[rest] = Wanting(name, arrived)
            pieces.append(Piece(f"{self._own}/{rest}", arrived, entry.size - arrived))
        if not arrived:
            self._calls.append(["place", rest, name])
        elif len(pieces) == 1:
            self._calls.append(["borrow", pieces[0].path, name])
        else:
            words = [word for piece in pieces for word in (str(piece.length), piece.path)]
            self._calls.append(["assemble", name, entry.mode, entry.digest, *words])

    def plan(self, entries: int, size: int) -> dict[str, bytes]:
        """The files that tell shelving.sh how to make the content, which has this many entries and bytes."""
        lists = {f"lent.{number}": lender for number, lender in enumerate(self._lent)}
        calls = [*(["lend", lender, name] for name, lender in lists.items()), *self._calls]
        lines = [f"{shlex.join(call)} || exit {TRY_AGAIN}\n" for call in calls]
        files = {name: nul_ended(self._lent[lender]) for name, lender in lists.items()}
        return files | {"plan": os.fsencode("".join([*lines, f"expect {entries} {size}\n"]))}


def _from_the_start(pieces: list[Piece], size: int) -> list[Piece]:
    """Those that follow one another without a gap. A sender that was thought dead may have added to its piece."""
    chain: list[Piece] = []
    for piece in sorted(pieces, key=lambda piece: (piece.start, -piece.length)):
        end = chain[-1].start + chain[-1].length if chain else 0
        if piece.start <= end < piece.start + piece.length <= size:
            if chain:
                chain[-1] = chain[-1]._replace(length=piece.start - chain[-1].start)
            chain.append(piece)
    return chain
