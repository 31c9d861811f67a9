"""A shell or a command in a running job."""

from __future__ import annotations

import os
import shlex
import threading
from collections.abc import Sequence

from jobtui.services.inside.interactive import one_time_command
from jobtui.services.inside.visit import IN_BASH, READY, Visit
from jobtui.transport.stream import CHUNK, Stream


def _running(command: Sequence[str]) -> str:
    """One word is shell text, as it is for ssh."""
    words = ["--text", *command] if len(command) == 1 else command
    return f"inside_end_with_job\ninside_run {shlex.join(words)}"


def terminal_command(visit: Visit, command: Sequence[str] = ()) -> str:
    """For `transport.interact`. The script is put on the node first, so a refusal comes before the screen is taken."""
    script = visit.script(f'rm -f "$0"\n{_running(command)}')
    file = visit.ask(f'file=$(mktemp) && printf "%s\\n" {shlex.quote(script)} >"$file" && echo "$file"')
    entry = visit.cluster.scheduler.entry_script(visit.job, [*IN_BASH, file], "terminal")
    return one_time_command(visit.cluster, entry)


def run_piped(visit: Visit, command: Sequence[str]) -> int:
    """With this process's stdin, stdout and stderr. Returns its exit status."""
    stream, _ = visit.start(":", _running(command))
    return join_to_stdio(stream)


def join_to_stdio(stream: Stream) -> int:
    def send_input() -> None:
        while (data := os.read(0, CHUNK)) and stream.send(data):
            pass
        stream.end_input()

    try:
        stream.pass_errors_to(lambda data: _write(2, data), after=f"{READY}\n".encode())
        threading.Thread(target=send_input, daemon=True).start()
        while data := stream.receive():
            _write(1, data)
        return stream.wait()
    finally:
        stream.close()


def _write(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]
