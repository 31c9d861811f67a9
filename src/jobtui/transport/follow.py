"""Reading what has been appended to many files, in one command."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from importlib.resources import files
from typing import NamedTuple

from jobtui.transport.base import Transport
from jobtui.transport.fresh import look

MOST = 8 * 2**20  # bytes a call
LONGEST_LINE = 2**20  # a longer one is left out
_OVERLAP = 64  # bytes that are read again, to notice a file that was written afresh and has outgrown the offset
_TAIL_HEADING = re.compile(rb"\n==> (.*) <==\n")


class Piece(NamedTuple):
    """What is new in one file."""

    data: bytes  # whole lines
    start: int  # where in the file they begin
    restarts: bool  # the file was cut or replaced, so what came before no longer holds
    unfinished: bytes  # the last line so far, which comes again in `data` once it has its end


class _Place(NamedTuple):
    """How far a file has been read."""

    offset: int = 0
    stamp: str = "-"  # inode:size:time; without the time while there is more to read
    overlap: bytes = b""
    unfinished: bytes = b""
    is_in_line: bool = False  # the start of the line at `offset` was left out


class Follower:
    """Remembers how far each file has been read. It is for one thread at a time."""

    def __init__(self, transport: Transport, line_ends: bytes | Callable[[str], bytes] = b"\n") -> None:
        """Any byte of `line_ends`, which may depend on the path, ends a line. Without any, a file comes as it is."""
        self._transport = transport
        self._line_ends = line_ends if callable(line_ends) else lambda path: line_ends
        self._places: dict[str, _Place] = {}
        self._matched: set[str] = set()
        self.stamps: dict[str, tuple[int, float]] = {}  # each file's size and time when `read` last saw it change
        self.is_behind = False  # the last call left something for the next

    def read(
        self,
        paths: Iterable[str] = (),
        wildcards: Collection[str] = (),
        most: int = MOST,
        last: int = 0,
        last_of: Mapping[str, int] = {},
    ) -> dict[str, Piece]:
        """A piece for each file that has changed; a file that is not there has none.

        `paths` are absolute, and `wildcards` are shell words that name more files. It reads about `most` bytes in
        all. With `last`, it skips to that many bytes before the end of each file, which `Piece.start` shows.
        `last_of` gives some paths a `last` of their own.
        """
        named = {path: None for path in paths if path.startswith("/") and "\n" not in path}
        self.is_behind = False
        if not named and not wildcards:
            return {}
        mark, words = f"<{os.urandom(8).hex()}>", " ".join(wildcards)
        script = f"""mark='{mark}' most={most} last={last and last + _OVERLAP}
matches() {{ jobtui_refresh {words}; for path in {words}; do [ ! -f "$path" ] || printf '%s\\n' "$path"; done; }}
{files(__package__).joinpath("follow.sh").read_text()}"""
        asked = named | dict.fromkeys(self._matched if wildcards else ())
        known = "".join(self._request(path, last_of.get(path, last)) for path in asked)
        answer = look(self._transport, script, [os.fsencode(known)]).stdout
        pieces = {}
        for frame in answer.split(mark.encode())[1:]:
            heading, _, data = frame.partition(b"\n")
            stamp, size, at, count, path = os.fsdecode(heading).split(" ", 4)
            if path not in named:
                self._matched.add(path)
            self.stamps[path] = int(size), float(stamp.rpartition(":")[2])
            is_cut_short = int(at) + int(count) < int(size)
            self.is_behind |= is_cut_short
            if data or size == "0":
                pieces[path] = self._take(path, stamp.rpartition(":")[0] if is_cut_short else stamp, int(at), data)
        return pieces

    def read_ends(self, paths: Iterable[str], last: int) -> dict[str, Piece]:
        """As `read` with `last`, for files not read before, but much quicker where there are many.

        A file that grows meanwhile is left for `read`.
        """
        named = [path for path in paths if path.startswith("/") and "\n" not in path and path not in self._places]
        mark, last = f"<{os.urandom(8).hex()}>", last + _OVERLAP
        script = f"mark='{mark}' last={last}\n{files(__package__).joinpath('follow_ends.sh').read_text()}"
        answer = look(self._transport, script, [os.fsencode("\n".join(named))]).stdout
        before, ends, after = [*answer.split(mark.encode()), b"", b""][:3]
        held_still = set(before.split(b"\n")) & set(after.split(b"\n")) - {b""}
        stamps = {path: stamp for stamp, _, path in (os.fsdecode(line).partition(" ") for line in held_still)}
        pieces = {}
        for heading in _TAIL_HEADING.finditer(ends):
            if stamp := stamps.pop(path := os.fsdecode(heading[1]), ""):
                size = int(stamp.split(":")[1])
                data = ends[heading.end() : (end := heading.end() + min(size, last))]
                if end == len(ends) or ends.startswith((b"\n==> ", b"==> /dev/null <=="), end):
                    pieces[path] = self._take(path, stamp, size - len(data), data)
        return pieces

    def forget(self, path: str) -> None:
        """The next call reads the file from its start."""
        self._places.pop(path, None)
        self._matched.discard(path)
        self.stamps.pop(path, None)

    def rewind(self, path: str) -> None:
        """The next call reads the file from its start if it has changed at all. For files that are written whole."""
        self._places[path] = _Place(stamp=self._places[path].stamp)

    def _request(self, path: str, last: int) -> str:
        place = self._places.get(path) or _Place()
        return f"{place.offset - len(place.overlap)} {place.stamp} {last and last + _OVERLAP} {path}\n"

    def _take(self, path: str, stamp: str, at: int, data: bytes) -> Piece:
        place = self._places.get(path) or _Place()
        restarts = _is_another_file(place.stamp, stamp)
        if restarts or at != place.offset - len(place.overlap):
            place = _Place(at, is_in_line=at > 0)
        elif len(data) < len(place.overlap) and place.overlap.startswith(data):  # the call's bytes had run out
            return Piece(b"", place.offset - len(place.unfinished), False, place.unfinished)
        elif not data.startswith(place.overlap):
            if at:
                self.forget(path)
                self.is_behind = True
                return Piece(b"", 0, True, b"")
            place, restarts = _Place(), True
        offset = at + len(data)
        new = place.unfinished + data[len(place.overlap) :]
        lines, unfinished, is_in_line = _split(new, self._line_ends(path), place.is_in_line)
        start = offset - len(unfinished) - len(lines)
        if len(unfinished) > LONGEST_LINE:
            unfinished, is_in_line = b"", True
        self._places[path] = _Place(offset, stamp, data[-_OVERLAP:], unfinished, is_in_line)
        return Piece(lines, start, restarts, unfinished)


def _split(data: bytes, line_ends: bytes, is_in_line: bool) -> tuple[bytes, bytes, bool]:
    """The whole lines, the unfinished one, and whether that one's start is still being left out."""
    if not line_ends:
        return data, b"", False
    if is_in_line:
        ends = [at for end in line_ends if (at := data.find(end)) >= 0]
        if not ends:
            return b"", b"", True
        data = data[min(ends) + 1 :]
    whole = max(map(data.rfind, line_ends)) + 1
    return data[:whole], data[whole:], False


def _is_another_file(before: str, now: str) -> bool:
    if before == _Place().stamp:
        return False
    (old_inode, old_size, *_), (inode, size, *_) = before.split(":"), now.split(":")
    return inode != old_inode or int(size) < int(old_size)
