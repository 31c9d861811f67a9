"""Files on the cluster, a batch to a round trip."""

from __future__ import annotations

import os
import posixpath
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from jobtui.model.errors import ClusterError, InputError
from jobtui.transport.base import Transport
from jobtui.transport.fresh import look

CHUNK = 256 * 1024
Progress = Callable[[int, int], None]  # bytes done, bytes in all


@dataclass(frozen=True)
class Phases:
    """A Progress that can also tell what is going on."""

    show: Callable[[str, int, int], None]
    title: str

    def __call__(self, done: int, total: int) -> None:
        self.show(self.title, done, total)


def as_phase(progress: Progress | None, title: str) -> Progress | None:
    """None for a plain Progress, which would take any bytes for uploaded ones."""
    return Phases(progress.show, title) if isinstance(progress, Phases) else None


class Link(NamedTuple):
    target: str


class Streamed(NamedTuple):
    """A file whose bytes are read when its turn comes."""

    size: int
    mode: int
    read: Callable[[], Iterable[bytes]]


class Secret(str):
    """A text whose file only its owner may read."""


# An entry of a new folder: a text, private bytes, a copy of a file here, an empty folder (None), or a text that is
# made when its turn comes.
Source = str | bytes | Path | Link | Streamed | None | Callable[[], str]


class CreationFailed(ClusterError):
    def __init__(self, words: str, status: int = 1) -> None:
        super().__init__(words)
        self.status = status


def read_ranges(transport: Transport, ranges: Sequence[tuple[str, int, int]]) -> list[bytes]:
    """For each (path, offset, length) its bytes, or fewer if the file is shorter or gone. tail seeks."""
    if not ranges:
        return []
    mark = os.urandom(8).hex()
    lines = [f"jobtui_refresh {shlex.join(path for path, _, _ in ranges)}"]
    for path, offset, length in ranges:
        file = shlex.quote(path)
        read = f"tail -c +{offset + 1} {file} | head -c {length}" if offset else f"head -c {length} {file}"
        lines.append(f"[ ! -f {file} ] || {read}; printf {mark}")
    return look(transport, "\n".join(lines)).stdout.split(mark.encode())[:-1]


def create_folder(
    transport: Transport,
    folder: str,
    entries: Mapping[str, Source],
    progress: Progress | None = None,
    finish: str = ":",
) -> None:
    """Make a private folder. It appears whole or not at all, and doing it again changes nothing.

    `finish` is sh text that runs in it before it appears, and may take long.
    """
    target, parent = shlex.quote(folder), shlex.quote(posixpath.dirname(folder))
    script = f"""\
[ -d {target} ] && cat >/dev/null && exit
(umask 077 && mkdir -p {parent}) && new=$(mktemp -d {parent}/.new.XXXXXX) || exit
trap 'rm -rf "$new"' EXIT; trap 'exit 1' HUP TERM PIPE
tar -xf - -C "$new" && [ -e "$new/.whole" ] && rm "$new/.whole" || exit
(while sleep 2 >/dev/null 2>&1 && [ -d "$new" ]; do printf .; done) & # a sign of life
pulse=$!
(cd "$new" || exit
{finish}
) && {{ [ -d {target} ] || mv "$new" {target}; }}
status=$?; kill -9 $pulse; exit $status"""
    result = transport.run(script, archive({**entries, ".whole": ""}, progress))
    if result.status:
        raise CreationFailed(result.stderr.strip()[-2000:] or f"exit status {result.status}", result.status)


def archive(entries: Mapping[str, Source], progress: Progress | None = None) -> Iterator[bytes]:
    """A tar stream, made as it is sent so that a large project takes little memory."""
    import tarfile
    import time

    try:
        total = sum(source.lstat().st_size for source in entries.values() if isinstance(source, Path))
        sent = 0
        for name, entry in entries.items():
            source = entry() if callable(entry) else entry
            member = tarfile.TarInfo(name)
            member.uid, member.gid, member.mtime = os.getuid(), os.getgid(), int(time.time()) - 60
            content: Iterable[bytes] = ()
            if isinstance(source, str):
                content = [source.encode()]
                member.size = len(source.encode())
                member.mode = 0o600 if isinstance(source, Secret) else 0o755 if source.startswith("#!") else 0o644
            elif isinstance(source, bytes):
                content, member.size, member.mode = [source], len(source), 0o600
            elif isinstance(source, Streamed):
                content, member.size, member.mode = source.read(), source.size, source.mode
            elif isinstance(source, Link):
                member.type, member.linkname = tarfile.SYMTYPE, source.target
            elif source and source.is_symlink():
                member.type, member.linkname = tarfile.SYMTYPE, os.readlink(source)
            elif source is None or source.is_dir():
                member.type, member.mode = tarfile.DIRTYPE, 0o755
            else:
                status = source.stat()
                member.size, member.mode, content = (
                    status.st_size,
                    status.st_mode & 0o777,
                    _chunks(source, status.st_size),
                )
                member.mtime, nanoseconds = divmod(status.st_mtime_ns, 10**9)
                yield _exact_time(f"{member.mtime}.{nanoseconds:09}") if nanoseconds and member.mtime >= 0 else b""
            yield member.tobuf(tarfile.GNU_FORMAT)
            for chunk in content:
                yield chunk
                if progress and isinstance(source, Path):
                    progress(sent := sent + len(chunk), total)
            yield bytes(-member.size % tarfile.BLOCKSIZE)
        yield bytes(2 * tarfile.BLOCKSIZE)
    except OSError as error:
        raise InputError(f"cannot upload {error.filename}: {error.strerror}") from None


def _exact_time(seconds: str) -> bytes:
    """A header for the next member. tarfile would write one only along with a recoding of the member's name."""
    import tarfile

    rest = f" mtime={seconds}\n"
    record = f"{len(rest) + 2}{rest}".encode()
    header = tarfile.TarInfo("time")
    header.type, header.size = tarfile.XHDTYPE, len(record)
    return header.tobuf(tarfile.USTAR_FORMAT) + record.ljust(tarfile.BLOCKSIZE, b"\0")


def _chunks(path: Path, size: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        while size:
            if not (chunk := file.read(min(CHUNK, size))):
                raise InputError(f"{path} shrank while it was being uploaded")
            size -= len(chunk)
            yield chunk
