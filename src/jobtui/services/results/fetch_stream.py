"""The one stream of a fetch, unpacked as it arrives. fetch.sh is its other end."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import tempfile
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from jobtui.model.errors import ClusterError, InputError
from jobtui.model.units import byte_size
from jobtui.services.results.fetch_tries import Folders
from jobtui.transport.base import Transport
from jobtui.transport.files import Progress
from jobtui.transport.fresh import FUNCTIONS, troubles

SILENCE = 300  # seconds; listing many files on a busy file server is slow
_TOO_MUCH = 75  # the exit status of fetch.sh
_GZIP = 16 + zlib.MAX_WBITS


class Huge(InputError):
    """Nothing was fetched. Its text is the question to ask."""


class Request(NamedTuple):
    root: str  # the folder that holds the runs
    folders: Folders
    tops: Sequence[str]  # what to send of each
    elsewhere: Sequence[str]  # more files
    known: Mapping[str, str]  # the stamps of the files that need not come
    first: str = ""  # sh text to run before
    most_bytes: int = 0  # or no limit
    has_linked_files: bool = False  # later steps and reruns link them, which moves their time of change


class Received(NamedTuple):
    stamps: dict[str, str]  # of each path that was to come, which starts from a run's folder or is whole
    trouble: str  # what a tool there complained of; files may then be missing


def receive(transport: Transport, wanted: Request, staging: Path, progress: Progress | None) -> Received:
    """Unpack what differs from the known stamps."""
    script = FUNCTIONS
    if wanted.first:
        script += f'first() (\n{wanted.first}\n)\nwords=$(first </dev/null 2>&1) || {{ echo "$words" >&2; exit 1; }}\n'
    folders = " ".join(f"{id}:{created}" for id, created in wanted.folders.created.items())
    script += f"cd {shlex.quote(wanted.root)} || exit\n"
    script += f"folders='{folders}' tops='{' '.join(wanted.tops)}' most={wanted.most_bytes}\n"
    script += f"has_linked_files={'1' if wanted.has_linked_files else ''}\n"
    script += Path(__file__).with_name("fetch.sh").read_text()
    lines = [f"{stamp} {path}" for path, stamp in wanted.known.items()]
    lines += [*(f"= {id} {path}" for path, id in wanted.folders.holders.items()), "", *wanted.elsewhere]
    request = os.fsencode("".join(f"{line}\n" for line in lines if "\n" not in line))
    with tempfile.TemporaryFile() as complaints:
        unpacker, trouble = _Unpacker(staging, complaints, progress), ""
        try:
            result = transport.run(script, [request], SILENCE, on_output=unpacker.take)
            if result.status == _TOO_MUCH:
                size = byte_size(int(result.stderr.split()[-1]))
                raise Huge(f"This downloads {size}. In a spec, files.outputs narrows what is kept. Fetch it all?")
            # What tar could not send shows in the listing.
            trouble = next((line for line in troubles(result.checked()) if not re.match(r"\w*tar: ", line)), "")
        except ClusterError as error:
            raise type(error)(f"nothing was fetched: {error}") from None
        except BrokenPipeError:  # tar has given up, and says why below
            pass
        finally:
            status = unpacker.finish()
        complaints.seek(0)
        if status:
            raise InputError(f"nothing was fetched: {complaints.read(500).decode(errors='replace').strip()}")
    listing = staging / os.path.normpath(f"/{unpacker.listing}").lstrip("/")
    stamped = (line.partition(" ") for line in os.fsdecode(listing.read_bytes()).split("\n")[:-1])
    return Received({path if path[0] == "/" else path.partition("/")[2]: stamp for stamp, _, path in stamped}, trouble)


class _Unpacker:
    """tar writes small files several times faster than Python does."""

    def __init__(self, staging: Path, complaints: IO[bytes], progress: Progress | None) -> None:
        command = ["tar", "-xf", "-", "--no-same-owner", "--no-same-permissions", "-C", str(staging)]
        environment = os.environ | {"TAR_OPTIONS": ""}
        self._tar = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=complaints, env=environment)
        self._progress, self._gzip = progress, zlib.decompressobj(_GZIP)
        self._start, self._done = b"", 0
        self.listing = ""  # known once the heading has come

    def take(self, data: bytes) -> None:
        if not self.listing:
            self._start += data
            heading, is_whole, data = self._start.partition(b"\n")
            if not is_whole:
                return
            total, self._packing, self.listing = os.fsdecode(heading).split(" ", 2)
            self._total = int(total)
        assert self._tar.stdin
        self._done += self._tar.stdin.write(self._gzip.decompress(data) if self._packing == "gzip" else data)
        if self._progress:
            self._progress(min(self._done, self._total), self._total)

    def finish(self) -> int:
        assert self._tar.stdin
        with suppress(BrokenPipeError):
            self._tar.stdin.close()
        return self._tar.wait()
