"""Running a command in a shell's allocation, after sending the edits. It takes one visit, and asks no queue."""

from __future__ import annotations

import contextlib
import os
import select
import shlex
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from queue import SimpleQueue
from typing import NamedTuple

from msgspec.structs import replace

from jobtui.model.errors import ClusterError, ConnectionLost
from jobtui.services.cluster.connection import Cluster
from jobtui.services.inside import shells, surroundings
from jobtui.services.inside.attach import as_arguments, write_all
from jobtui.services.inside.edits import Edits, with_changes
from jobtui.services.inside.shells import Note
from jobtui.services.inside.visit import ANNOUNCE, READY, Entrance, NoEntry, node_part
from jobtui.store import manifest
from jobtui.threads.background import in_background
from jobtui.transport.stream import CHUNK, Stream

MOST_TRIES = 3  # others may be sending edits at the same time
# Input up to this many bytes fits into the command's pipe, so a signal can follow it even if it is never read.
MOST_FRAMED = 4096
SIGNALS = ("INT", "INT", "KILL")  # for each Ctrl-C; after these, jobtui gives up waiting
BROKEN_PIPE = 141  # the exit status, as a shell has it
Write = Callable[[bytes], object]


class Wires(NamedTuple):
    stdin: int | None = 0  # a file descriptor
    stdout: Write = lambda data: write_all(1, data)
    stderr: Write = lambda data: write_all(2, data)


def execute(cluster: Cluster, note: Note, command: Sequence[str], wires: Wires, say: Callable[[str], object]) -> int:
    """Returns the command's exit status. Ctrl-C is passed on to it."""
    surroundings.refuse_other_data(note)
    if not note.target:
        from jobtui.services.inside.shell_job import seen_ready

        note = seen_ready(cluster, note, say)
    try:
        return _Execution(cluster, note, wires).run(command, say)
    except (NoEntry, _CutOff):
        from jobtui.services.inside.shell_job import refuse_if_ended

        refuse_if_ended(cluster, note)
        raise


class _CutOff(ConnectionLost):
    pass


@contextlib.contextmanager
def _letting_go(stream: Stream) -> Iterator[None]:
    """It ends by itself once its input has. If srun were killed, its step would hold the job up for a minute."""

    def close_at_its_end() -> None:
        while stream.receive():
            pass
        stream.wait()
        stream.close()

    try:
        yield
    finally:
        stream.end_input()
        in_background(close_at_its_end)


@contextlib.contextmanager
def _on_interrupt(react: Callable[[], object]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        yield
        return
    usual = signal.signal(signal.SIGINT, lambda number, frame: react())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


class _Execution:
    def __init__(self, cluster: Cluster, note: Note, wires: Wires) -> None:
        assert note.target
        self._entrance, self._note, self._wires = Entrance(cluster, note.target), note, wires
        self._ending = f"jobtui-{os.urandom(8).hex()}-"
        self._sending = threading.Lock()
        self._is_framed = True

    def run(self, command: Sequence[str], say: Callable[[str], object]) -> int:
        for _ in range(MOST_TRIES):
            with contextlib.closing(Edits(self._note)) as edits:
                stream, answer = self._entrance.enter(self._script(edits, command), True, edits.chunks)
            with _letting_go(stream):
                if answer == "ready":
                    if edits.version != self._note.version:
                        shells.remember(replace(self._note, version=edits.version, held=edits.held))
                    for warning in edits.warnings():
                        say(warning)
                    return self._converse(stream)
                words = b"".join(iter(stream.receive, b"")).decode(errors="replace").strip()
            if answer == "gone":
                raise NoEntry(f"{self._note.id} is no longer on {self._entrance.node}")
            if answer == "outdated":
                raise surroundings.outdated(self._note, [words])
            if answer != "other":
                raise ClusterError(f"the edits could not be put into {self._note.id}, so nothing was run\n{words}")
            self._learn(words.splitlines())
        raise ClusterError(f"others keep sending edits to {self._note.id}, so nothing was run")

    def _script(self, edits: Edits, command: Sequence[str]) -> str:
        note = self._note
        return f"""{node_part("exec.sh")}
{"" if edits.version == note.version else edits.settings()}
inside_end_with_job
shell_receive {shlex.join([note.mark, str(edits.size), note.version, edits.version])}
shell_check_software {shlex.join(note.software_there)}
{ANNOUNCE}
[[ $said == ready ]] || {{ printf '%s\\n' "$shell_words"; exit 0; }}
[[ -z $shell_words ]] || printf '%s\\n' "$shell_words" >&2
shell_see_edits
shell_command {self._ending} {as_arguments(command)}"""

    def _learn(self, lines: list[str]) -> None:
        """An earlier exec was cut short, or came from elsewhere. The node has said what it holds."""
        from jobtui.services.code.delivery import read_manifest

        uploaded, changes = read_manifest(self._entrance.cluster, self._note.id), manifest.decode(lines[1:])
        if not uploaded or (lines[1:] and not changes):
            raise ClusterError(f"which code {self._note.id} holds is not known any more; start a new shell")
        self._note = replace(self._note, version=lines[0], held=with_changes(uploaded, changes))
        shells.remember(self._note)

    def _converse(self, stream: Stream) -> int:
        events: SimpleQueue[str] = SimpleQueue()
        errors, signals = _Output(self._ending, self._wires.stderr), list(SIGNALS)
        alarm, bell = os.pipe()
        with _on_interrupt(lambda: events.put("interrupt")), open(bell, "wb"):
            stream.pass_errors_to(errors.take, after=f"{READY}\n".encode())
            in_background(lambda: self._send_input(stream, alarm))
            outcome = in_background(lambda: self._pass_output(stream, errors))
            outcome.add_done_callback(lambda _: events.put("end"))
            while events.get() == "interrupt":
                if not signals:
                    raise KeyboardInterrupt
                self._signal(stream, signals.pop(0))
            return outcome.result()

    def _pass_output(self, stream: Stream, errors: _Output) -> int:
        output = _Output(self._ending, self._wires.stdout)
        try:
            while output.status is None and (data := stream.receive()):
                output.take(data)
        except BrokenPipeError:
            self._signal(stream, "HUP")
            return BROKEN_PIPE
        if output.status is None:
            stream.wait()
            raise _CutOff(f"the connection to {self._note.id} was lost before the command had ended")
        while errors.status is None and stream.is_running:
            time.sleep(0.001)
        return output.status

    def _send_input(self, stream: Stream, alarm: int) -> None:
        """Until the alarm, so that what is typed afterwards is left to others."""
        source, sent = self._wires.stdin, 0
        with contextlib.suppress(OSError):
            while source is not None and alarm not in select.select([source, alarm], [], [])[0]:
                if not (data := os.read(source, CHUNK)):
                    break
                sent += len(data)
                with self._sending:
                    if sent > MOST_FRAMED and self._is_framed:
                        self._is_framed = False
                        stream.send(b"rest\n")
                    if self._is_framed:
                        stream.send(b"data " + b"".join(b"\\0%03o" % byte for byte in data) + b"\n")
                        continue
                if not stream.send(data):
                    break
        os.close(alarm)
        with self._sending:
            stream.send(b"end\n") if self._is_framed else stream.end_input()

    def _signal(self, stream: Stream, name: str) -> None:
        with self._sending:
            if self._is_framed:
                stream.send(f"signal {name}\n".encode())
                return
        script = f"{node_part('exec.sh')}\nshell_find {self._note.mark} && shell_signal {self._ending} {name}; :"
        self._entrance.ask(script)


class _Output:
    """One of the command's two outputs, up to the line that gives its exit status."""

    def __init__(self, ending: str, write: Write) -> None:
        self._ending, self._write, self._withheld = f"\0{ending}".encode(), write, b""
        self.status: int | None = None

    def take(self, data: bytes) -> None:
        if self.status is not None:
            return
        text, ending, rest = (self._withheld + data).partition(self._ending)
        self._withheld = ending + rest
        if not ending and (start := text.rfind(b"\0")) >= 0 and self._ending.startswith(text[start:]):
            text, self._withheld = text[:start], text[start:]
        try:
            if text:
                self._write(text)
        finally:
            if b"\n" in rest:
                self.status = int(rest.partition(b"\n")[0])
