"""Files on the cluster, a batch to a round trip."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from jobtui.model.errors import InputError
from jobtui.transport.base import Transport

CHUNK = 256 * 1024
Progress = Callable[[int, int], None]  # bytes done, bytes in all


def sizes(transport: Transport, words: Iterable[str]) -> dict[str, int]:
    """The size of each regular file that these shell words name. They may hold wildcards."""
    script = f'set --; for f in {" ".join(words)}; do [ -f "$f" ] && set -- "$@" "$f"; done; wc -c /dev/null "$@"'
    lines = re.findall(r"(?m)^ *(\d+) (/.*)$", transport.run(script).text)
    return {path: int(size) for size, path in lines[1:]}


def read_ranges(transport: Transport, ranges: Sequence[tuple[str, int, int]]) -> list[bytes]:
    """For each (path, offset, length) its bytes, or fewer if the file is shorter or gone. tail seeks."""
    if not ranges:
        return []
    mark = os.urandom(8).hex()
    script = "\n".join(
        f"tail -c +{offset + 1} {shlex.quote(path)} | head -c {length}; printf {mark}"
        if offset
        else f"head -c {length} {shlex.quote(path)}; printf {mark}"
        for path, offset, length in ranges
    )
    return transport.run(script).stdout.split(mark.encode())[:-1]


def create_folder(
    transport: Transport, folder: str, entries: Mapping[str, str | Path | None], progress: Progress | None = None
) -> None:
    """Make a private folder of texts, copies of files here, and empty folders (None).

    It appears whole or not at all, and doing it again changes nothing.
    """
    target = shlex.quote(folder)
    script = f"""\
[ -d {target} ] && cat >/dev/null && exit
(umask 077 && mkdir -p "$(dirname {target})") && new=$(mktemp -d "$(dirname {target})/.new.XXXXXX") || exit
trap 'rm -rf "$new"' EXIT; trap 'exit 1' HUP TERM PIPE
tar -xf - -C "$new" && [ -e "$new/.whole" ] && rm "$new/.whole" && {{ [ -d {target} ] || mv "$new" {target}; }}"""
    transport.run(script, _archive({**entries, ".whole": ""}, progress)).checked()


def _archive(entries: Mapping[str, str | Path | None], progress: Progress | None) -> Iterator[bytes]:
    """A tar stream, made as it is sent so that a large project takes little memory."""
    import tarfile
    import time

    try:
        total = sum(source.lstat().st_size for source in entries.values() if isinstance(source, Path))
        sent = 0
        for name, source in entries.items():
            member = tarfile.TarInfo(name)
            member.uid, member.gid, member.mtime = os.getuid(), os.getgid(), int(time.time()) - 60
            content: Iterable[bytes] = ()
            if isinstance(source, str):
                content = [source.encode()]
                member.size, member.mode = len(content[0]), 0o755 if source.startswith("#!") else 0o644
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
            yield member.tobuf(tarfile.GNU_FORMAT)
            for chunk in content:
                yield chunk
                if progress and isinstance(source, Path):
                    progress(sent := sent + len(chunk), total)
            yield bytes(-member.size % tarfile.BLOCKSIZE)
        yield bytes(2 * tarfile.BLOCKSIZE)
    except OSError as error:
        raise InputError(f"cannot upload {error.filename}: {error.strerror}") from None


def _chunks(path: Path, size: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        while size:
            if not (chunk := file.read(min(CHUNK, size))):
                raise InputError(f"{path} shrank while it was being uploaded")
            size -= len(chunk)
            yield chunk
