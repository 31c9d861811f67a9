"""A real terminal, by way of tmux: type into it, read it, and take its picture."""

import io
import os
import re
import shlex
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from tests.cluster.access import eventually

PATIENCE = int(os.environ.get("JOBTUI_TESTS_PATIENCE", 60))  # seconds
_ANSI = [
    (0, 0, 0),
    (205, 49, 49),
    (13, 188, 121),
    (229, 229, 16),
    (36, 114, 200),
    (188, 63, 188),
    (17, 168, 205),
    (229, 229, 229),
]


class Terminal:
    def __init__(self, argv, size=(80, 24), cwd=None, env=None):
        if not shutil.which("tmux"):
            pytest.skip("needs tmux")
        self._server, self.size = f"jobtui-{uuid.uuid4().hex[:8]}", size
        self._env = os.environ | {"COLORTERM": "truecolor", "LANG": "C.UTF-8"} | (env or {})
        for name in ("TMUX", "COLUMNS", "LINES"):
            self._env.pop(name, None)
        start = [
            "new-session",
            "-d",
            "-x",
            size[0],
            "-y",
            size[1],
            "-c",
            cwd or os.getcwd(),
            f"exec {shlex.join(map(str, argv))}",
        ]
        self._tmux(
            "start-server", ";", "set", "-g", "remain-on-exit", "on", ";", "set", "-g", "status", "off", ";", *start
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._tmux("kill-server")

    def _tmux(self, *words):
        argv = ["tmux", "-u", "-f", "/dev/null", "-L", self._server, *map(str, words)]
        return subprocess.run(argv, capture_output=True, encoding="utf-8", errors="replace", env=self._env).stdout

    def press(self, *keys):
        """Keys by tmux's names: Enter, Tab, BTab, Escape, C-s, Space, Down."""
        self._tmux("send-keys", *keys)

    def type(self, text):
        self._tmux("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))

    def resize(self, width, height):
        self.size = (width, height)
        self._tmux("resize-window", "-x", width, "-y", height)

    def fact(self, name):
        """A tmux format such as pane_pid or pane_dead."""
        return self._tmux("display-message", "-p", f"#{{{name}}}").strip()

    @property
    def screen(self):
        return self._tmux("capture-pane", "-p")

    def allow_copying(self):
        self._tmux("set", "-s", "set-clipboard", "on")

    @property
    def clipboard(self):
        return self._tmux("show-buffer")

    def wait_for(self, text, timeout=PATIENCE, gone=False):
        try:
            eventually(lambda: (text in self.screen) != gone, timeout, pause=0.05)
        except AssertionError:
            raise AssertionError(f"{text!r} {'stayed' if gone else 'never came'}:\n{self.screen}") from None

    def svg(self, title="jobtui", unique_id="jobtui"):
        """`unique_id` keeps its styles apart from those of other pictures in one file."""
        console = Console(width=self.size[0], record=True, file=io.StringIO(), color_system="truecolor", no_color=False)
        console.print(
            Text.from_ansi(self._tmux("capture-pane", "-p", "-e", "-N").rstrip("\n")), no_wrap=True, crop=True
        )
        svg = console.export_svg(
            title=title, theme=TerminalTheme((20, 23, 28), (216, 222, 233), _ANSI), unique_id=unique_id
        ).replace("<svg ", '<svg xml:space="preserve" ', 1)  # or some viewers drop leading spaces
        return re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL)  # no font is fetched

    def picture(self, path, title="jobtui"):
        """An SVG, or a PNG of it where rsvg-convert is installed."""
        path, svg = Path(path), self.svg(title)
        if path.suffix == ".svg":
            path.write_text(svg)
        else:
            svg = svg.replace("Fira Code", "DejaVu Sans Mono")
            subprocess.run(["rsvg-convert", "-z", "0.8", "-o", path], input=svg.encode(), check=True)
