"""The logs and files that are being read, each with what it has given so far."""

from __future__ import annotations

import bisect
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from jobtui.formats.metrics.base import Parser
from jobtui.formats.metrics.kinds import holds_events
from jobtui.formats.metrics.log import LogParser
from jobtui.services.results.metrics.places import Place
from jobtui.threads.courtesy import give_way
from jobtui.transport.base import Transport
from jobtui.transport.follow import Follower, Piece

BYTES_A_COMMAND = 2 * 2**20
LOGS_A_COMMAND = 4000
LONGEST_REACH = 64 * 2**20  # bytes before a log's end
_MAY_GROW = 16  # times its reach between two readings, before the middle of what is new is skipped
_MANY = 100  # logs, whose ends are then fetched together
_SKIMMED = 4096  # bytes; so short an end is for the latest values, and too short for a curve
NewParser = Callable[[str], Parser]


class Source:
    """A log is read from `reach` bytes before its end, and any other file from its start."""

    def __init__(self, path: str, new_parser: NewParser, reach: int = 0) -> None:
        self.path, self.reach, self._new_parser = path, reach, new_parser
        self.parser = new_parser(path)  # what is shown
        self.skipped = 0  # bytes before those that it has had
        self.size = 0  # as far as it has been read
        self.turn = 0  # the command that last brought some of it
        self.was_sought = False
        self._next: int | None = None  # where a piece starts that follows on
        self._rereading: Parser | None = None  # it takes over once it has come as far

    @property
    def is_rereading(self) -> bool:
        return self._rereading is not None

    @property
    def last(self) -> int:
        """How far before its end the next reading may start."""
        if not self.reach:
            return 0
        return self.reach if self._next is None else min(self.reach * _MAY_GROW, 2 * LONGEST_REACH)

    def reread(self, reach: int) -> None:
        self.reach, self._next, self._rereading = reach, None, self._new_parser(self.path)

    def take(self, piece: Piece) -> None:
        if not self.parser.wants_whole and (piece.restarts or piece.start != self._next):
            self.skipped = piece.start if self.reach else 0
            if self._next is not None or piece.restarts:  # a value from before a gap may not be the latest
                self.parser, self._rereading = self._new_parser(self.path), None
        parser = self._rereading or self.parser
        parser.is_skimming = self._next is None and piece.start > 0 and self.reach <= _SKIMMED
        parser.take(piece.data, piece.unfinished)
        self._next = piece.start + len(piece.data)
        if not self._rereading or self._next + len(piece.unfinished) >= self.size:
            self.size = self._next + len(piece.unfinished)
            self.stop_rereading(self._rereading)

    def stop_rereading(self, successor: Parser | None) -> None:
        self.parser, self._rereading = successor or self.parser, None


class Sources:
    """Of one cluster. It is for one thread at a time."""

    def __init__(self, transport: Transport) -> None:
        self._follower = Follower(transport, lambda path: b"" if holds_events(path) else b"\n\r")
        self.by_path: dict[str, Source] = {}
        self.files: list[str] = []  # those that were found at a place, in order
        self.is_behind = False
        self._turn = 0

    def log(self, path: str, new_parser: NewParser, reach: int) -> Source:
        if path not in self.by_path:
            self.by_path[path] = Source(path, new_parser, reach)
        return self.by_path[path]

    def at(self, places: Iterable[Place]) -> list[Source]:
        """The files that have been found there."""
        found: list[Source] = []
        for place in places:
            first, end = (bisect.bisect_left(self.files, start) for start in (place.start, place.start + "\U0010ffff"))
            paths = sorted(filter(place.matches, self.files[first:end]), key=_by_numbers)
            found += [self.by_path[path] for path in paths]
        return found

    def stamp(self, path: str) -> tuple[int, float]:
        """A file's size and time."""
        return self._follower.stamps.get(path, (0, 0))

    def reach_back(self, log: Source, reach: int) -> bool:
        """Have it read again from further back. False if that would bring nothing more."""
        reach = min(reach, LONGEST_REACH)
        if not log.skipped or reach <= log.reach:
            return False
        log.reread(reach)
        self._follower.forget(log.path)
        return True

    def forget(self, paths: Collection[str]) -> None:
        for path in paths:
            self.by_path.pop(path, None)
            self._follower.forget(path)
        self.files = [path for path in self.files if path in self.by_path]

    def read(self, logs: Sequence[Source], places: Sequence[Place], new_parser: NewParser) -> set[str]:
        """One command, but for thousands of logs. Returns the paths that changed."""
        unseen = [log for log in logs if not log.was_sought][: 4 * LOGS_A_COMMAND]
        for log in unseen:
            log.was_sought = True
        if len(unseen) >= _MANY:
            self.is_behind, reach = True, min(log.reach for log in unseen)
            return self._take(self._follower.read_ends((log.path for log in unseen), reach), new_parser)
        logs = sorted(logs, key=lambda log: (log.is_rereading, 0 if log.is_rereading else log.turn))
        changed: set[str] = set()
        self.is_behind = False
        for start in range(0, len(logs) or 1, LOGS_A_COMMAND):
            changed |= self._read_some(logs[start : start + LOGS_A_COMMAND], places if not start else (), new_parser)
        return changed

    def _read_some(self, logs: Sequence[Source], places: Sequence[Place], new_parser: NewParser) -> set[str]:
        last_of = {path: self.by_path[path].last for path in (*(log.path for log in logs), *self.files)}
        words = list(dict.fromkeys(word for place in places for word in place.shell_words))
        pieces = self._follower.read([log.path for log in logs], words, BYTES_A_COMMAND, last_of=last_of)
        self.is_behind |= self._follower.is_behind
        changed = self._take(pieces, new_parser)
        for log in logs if not self._follower.is_behind else ():
            log.stop_rereading(None)  # it is gone, or cannot be read
        return changed

    def _take(self, pieces: dict[str, Piece], new_parser: NewParser) -> set[str]:
        self._turn += 1
        for path, piece in pieces.items():
            give_way()
            source = self.by_path.get(path) or self._new_file(path, piece, new_parser)
            source.turn = self._turn
            source.take(piece)
            if source.parser.wants_whole and (piece.data or piece.unfinished):
                self._follower.rewind(path)
        return set(pieces)

    def _new_file(self, path: str, piece: Piece, new_parser: NewParser) -> Source:
        self.by_path[path] = source = Source(path, new_parser)
        if isinstance(source.parser, LogParser) and b"\0" in piece.data + piece.unfinished:
            source.reach = 1  # a wildcard has caught a checkpoint or the like, which must not be downloaded
        bisect.insort(self.files, path)
        return source


def _by_numbers(path: str) -> str:
    """So that version_10 comes after version_9."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path)
