"""A shell or a command in a running job."""

from __future__ import annotations

import os
import shlex
import threading
from collections.abc import Sequence

from jobtui.model.run_id import new_run_id
from jobtui.services.cluster.connection import Cluster
from jobtui.services.inside.visit import IN_BASH, READY, Entrance
from jobtui.transport.files import create_folder
from jobtui.transport.stream import CHUNK, Stream


def as_arguments(command: Sequence[str]) -> str:
    """For inside_run. One word is shell text, as it is for ssh."""
    return shlex.join(["--text", *command] if len(command) == 1 else command)


def _running(command: Sequence[str]) -> str:
    return f"inside_end_with_job\ninside_run {as_arguments(command)}"


def terminal_command(visit: Entrance, command: Sequence[str] = ()) -> str:
    """For `transport.interact`. The script is put on the node first, so a refusal comes before the screen is taken."""
    script = visit.script(f'rm -f "$0"\n{_running(command)}')
    file = visit.ask(f'file=$(mktemp) && printf "%s\\n" {shlex.quote(script)} >"$file" && echo "$file"')
    entry = visit.cluster.scheduler.entry_script(visit.job, [*IN_BASH, file], "terminal")
    return one_time_command(visit.cluster, entry)


def one_time_command(cluster: Cluster, script: str) -> str:
    """A line for any login shell that runs this sh text, from a file that removes itself."""
    folder = cluster.runs.folder(f".{new_run_id('session')}")
    create_folder(cluster.transport, folder, {"session.sh": f"rm -r {shlex.quote(folder)}\n{script}\n"})
    return f"/bin/sh {shlex.quote(folder)}/session.sh"


def run_piped(visit: Entrance, command: Sequence[str]) -> int:
    """With this process's stdin, stdout and stderr. Returns its exit status."""
    stream, _ = visit.start(":", _running(command))
    return join_to_stdio(stream)


def join_to_stdio(stream: Stream) -> int:
    def send_input() -> None:
        while (data := os.read(0, CHUNK)) and stream.send(data):
            pass
        stream.end_input()

    try:
        stream.pass_errors_to(lambda data: write_all(2, data), after=f"{READY}\n".encode())
        threading.Thread(target=send_input, daemon=True).start()
        while data := stream.receive():
            write_all(1, data)
        return stream.wait()
    finally:
        stream.close()


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]
