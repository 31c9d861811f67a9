"""Reading a library and writing to it, each in one round trip, with library.sh."""

from __future__ import annotations

import io
import re
import shlex
import tarfile
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.model.errors import ClusterError, InputError
from jobtui.model.library import Files, Source, without_credentials
from jobtui.model.text import one_line, printable
from jobtui.services.cluster.connection import Cluster
from jobtui.transport import fresh
from jobtui.transport.base import Result
from jobtui.transport.connect import transport_for

MAX_FILES, MAX_FILE_BYTES, MAX_BYTES = 1000, 256 * 2**10, 8 * 2**20
_MAX_STREAM = MAX_BYTES + 4096 * MAX_FILES  # with tar's headers
_MISSING, _CHANGED = 3, 4
_FUNCTIONS = fresh.FUNCTIONS + re.sub(r"(?m)^(#.*)?\n", "", Path(__file__).with_name("library.sh").read_text())
_NAME = r"\w[\w .+-]{0,99}"
_CARRIED = re.compile(rf"profiles/{_NAME}\.ya?ml|templates/({_NAME}/)?{_NAME}\.(ya?ml|csv|tsv)")
_FACT = re.compile(r"library:(\w+):(.*)")


class PassedOver(NamedTuple):
    path: str
    reason: str


class Snapshot(NamedTuple):
    """A library as it is now."""

    source: Source  # with its full path
    files: Files
    passed_over: list[str]
    is_git: bool
    is_checkout: bool  # a folder that someone keeps in git themselves
    is_closed: bool  # only its owner can enter the folder
    unread: list[str]  # the paths that are there, but were passed over
    open_to_all: list[str]  # the paths that anyone can write


def is_on(cluster: Cluster, source: Source) -> bool:
    """Whether this cluster's connection leads there."""
    profile = cluster.profile
    return bool(source.profile and profile.ssh.host) and (source.profile == profile.name or source.ssh == profile.ssh)


def read(source: Source, cluster: Cluster) -> Snapshot:
    result = _run(source, cluster, f"library_read {MAX_FILE_BYTES} {_MAX_STREAM}")
    if result.status:
        raise ClusterError(f"cannot read {source}: {_words(result)}")
    too_large = InputError(f"{source} holds more than the limit of {MAX_FILES:,} files or {MAX_BYTES // 2**20} MiB")
    if len(result.stdout) >= _MAX_STREAM:
        raise too_large
    files, passed_over = unpacked(result.stdout)
    if len(files) > MAX_FILES or sum(map(len, files.values())) > MAX_BYTES:
        raise too_large
    complaints = [line for line in _complaints(result) if "Exiting with failure" not in line]
    denied = [line for line in complaints if "Permission denied" in line]
    if len(complaints) > len(denied) or (denied and not files):  # a failed look must not read as an empty library
        raise ClusterError(f"cannot read {source}: {_words(result)}")
    passed_over += [PassedOver(line.split(": ")[1], "which you may not read") for line in denied]
    passed_over += [
        PassedOver(path, f"which is over {MAX_FILE_BYTES // 2**10} KiB") for path in _facts(result, "large")
    ]
    is_git = bool(_facts(result, "git"))
    return Snapshot(
        replace(
            source,
            address=next(iter(_facts(result, "path")), source.address),
            ssh=cluster.profile.ssh if is_on(cluster, source) else source.ssh,
        ),
        files,
        [one_line(f"{path}, {reason}") for path, reason in passed_over],
        is_git,
        bool(_facts(result, "checkout")),
        bool(_facts(result, "closed")),
        [re.sub(r"^['`‘]|['’]$", "", each.path) for each in passed_over],  # find puts names in quotes
        [] if is_git else _facts(result, "open"),
    )


def unpacked(stream: bytes) -> tuple[Files, list[PassedOver]]:
    """The plain files with plain names, and a remark on each of the others. Nothing is written."""
    files, passed_over = Files(), []
    try:
        with tarfile.open(fileobj=io.BytesIO(stream or bytes(1024)), mode="r:") as archive:
            for member in archive:
                if member.issym():
                    passed_over.append(PassedOver(member.name, "which is a link"))
                elif not _CARRIED.fullmatch(member.name):
                    passed_over.append(PassedOver(member.name, "for its name or its place"))
                elif member.size <= MAX_FILE_BYTES and (file := archive.extractfile(member)):
                    files[member.name] = file.read(MAX_FILE_BYTES)
    except (tarfile.TarError, KeyError) as error:
        raise ClusterError(f"the library's files did not arrive whole: {error}") from None
    return dict(sorted(files.items())), sorted(passed_over)


def check_carried(path: str, data: bytes) -> None:
    """Refuses what a reader would pass over."""
    if not _CARRIED.fullmatch(path):
        raise InputError(f"{path} cannot be in a library; name it with letters, digits, spaces and . + - _")
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 2**10} KiB for a library's file")


def write(source: Source, cluster: Cluster, new: Files, old: Files, message: str) -> None:
    """`old` has what the user saw there. If a file is no longer so, nothing is written. Git commits and pushes."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for side, files in (("new", new), ("old", old)):
            for path, data in files.items():
                member = tarfile.TarInfo(f"{side}/{path}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    result = _run(source, cluster, shlex.join(["library_write", message, *new]), stream.getvalue())
    if result.status == _CHANGED:
        raise InputError(f"nothing was published: {source} has a version of {', '.join(new)} that you have not seen")
    if result.status:
        raise ClusterError(f"nothing was published to {source}, and your template is as it was:\n{_words(result)}")


def _run(source: Source, cluster: Cluster, command: str, stdin: bytes = b"") -> Result:
    enter = (
        f"library_clone {shlex.quote(source.address)}" if source.is_url else f"library_enter {_word(source.address)}"
    )
    script = f"{_FUNCTIONS}{enter}\n{command}"
    if is_on(cluster, source):
        result = cluster.transport.run(script, [stdin] if stdin else ())
    else:
        with closing(transport_for(source.ssh, cluster.prompter)) as transport:
            result = transport.run(script, [stdin] if stdin else ())
    if result.status == _MISSING:
        where = f"the cluster of {source.profile}" if source.profile else "this machine"
        raise InputError(f"there is no folder {source.address} on {where}")
    return result


def _word(path: str) -> str:
    """The shell expands only a leading ~ or ~USER."""
    if home := re.fullmatch(r"(~[\w.-]*)(?:/(.*))?", path, re.ASCII):
        return f"{home[1]}/{shlex.quote(home[2] or '.')}"
    return shlex.quote(path if path.startswith("/") else f"./{path}")


def _facts(result: Result, kind: str) -> list[str]:
    return [fact[2] for line in result.stderr.splitlines() if (fact := _FACT.match(line)) and fact[1] == kind]


def _complaints(result: Result) -> list[str]:
    return [line for line in fresh.troubles(result) if re.match(r"\S*\b(find|tar|head|sh|bash|dash):", line)]


def _words(result: Result) -> str:
    said = "\n".join(line for line in result.stderr.splitlines() if not _FACT.match(line)).strip()
    return printable(without_credentials(said))[-1500:] or f"exit status {result.status}"
