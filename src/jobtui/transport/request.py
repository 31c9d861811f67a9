"""A script as the line that a shell is sent, and its answer taken apart again."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator

LONGEST_INPUT_IN_LINE = 4096  # a shell reads its line a byte at a time
LONGEST_COUNTED_INPUT = 2**20
KEPT_BYTES = 4 * 2**20  # more than a client takes in before it learns that its session is refused


class Request:
    """Marks around the output drop whatever the login files print, and prove that the script ended.

    Short input travels in the line, and longer input follows it, counted, so the shell can take another line
    afterwards. The longest follows until the end of stdin, so the shell then exits. A request can be sent again, to
    another session, if the first is refused.
    """

    def __init__(self, script: str, stdin: Iterable[bytes], on_output: Callable[[bytes], object] | None = None) -> None:
        self.on_output = on_output
        name = f"jobtui {os.urandom(8).hex()}"
        self._mark, self.end = f"<{name}>".encode(), f"</{name}>".encode()
        self._rest, self._start, self._size = iter(stdin), list[bytes](), 0
        self.is_last = any(self._size > LONGEST_COUNTED_INPUT for _ in self._more_input())
        self._is_in_line = self._size <= LONGEST_INPUT_IN_LINE
        call = '_jobtui_request 2>&1 >&3 3>&-; echo " $?"'
        if self._is_in_line:
            call = f"{_printing(b''.join(self._start))} {call}"
        elif not self.is_last:  # none of it may be left for the shell to take as its next line
            call = f"{{ head -c {self._size} || kill $$; }} | {{ {call}; cat >/dev/null; }}"
        text = f"""\
_jobtui_request() (
{script}
)
printf '<{name}>'
{{ _jobtui_errors=$({call}); }} 3>&1
printf '<{name}>%s</{name}>' "$_jobtui_errors"
{"exit" if self.is_last else ""}"""
        self._line = (text.replace("\\", "\\\\").replace("\n", "\\n") + "\n").encode(errors="surrogateescape")

    def __iter__(self) -> Iterator[bytes]:
        yield self._line
        if not self._is_in_line:
            yield from list(self._start)
            yield from self._more_input()

    def _more_input(self) -> Iterator[bytes]:
        for chunk in self._rest:
            if self._size < KEPT_BYTES:
                self._start.append(chunk)
                self._size += len(chunk)
            yield chunk

    def take_output(self, heard: bytearray) -> bytes:
        """Remove from what has been heard so far the part that is sure to be the script's stdout."""
        if (start := heard.find(self._mark)) < 0:
            return b""
        start += len(self._mark)
        end = found if (found := heard.find(self._mark, start)) >= 0 else max(start, len(heard) - len(self._mark))
        output = bytes(heard[start:end])
        del heard[start:end]
        return output

    def answer(self, heard: bytes) -> tuple[int, bytes, str] | None:
        """The script's exit status, stdout and stderr. None if it was cut off."""
        if self.end not in heard:
            return None
        _, stdout, trailer = heard.split(self._mark)
        stderr, _, status = trailer.partition(self.end)[0].rpartition(b" ")
        return int(status), stdout, stderr.decode(errors="replace")


def _printing(data: bytes) -> str:
    """What stands before a command to give it this input."""
    if not data:
        return "</dev/null"
    escaped = re.sub(rb"[^\n -~]|['\\]", lambda byte: b"\\0%03o" % byte[0][0], data).decode()
    return f"printf %b '{escaped}' 2>/dev/null |"
