import contextlib
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cluster.access import eventually
from tests.terminal import Terminal

DEMO = [sys.executable, "-m", "jobtui", "demo"]


def processes_under(folder):
    """Those that have it as their temporary folder, except tmux."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"TMPDIR={folder}\0".encode() in (process / "environ").read_bytes():
                found.append((process / "comm").read_text().strip())
    return [name for name in found if not name.startswith("tmux")]


@pytest.mark.parametrize("ending", ["quit", "closed terminal"])
def test_the_demo_is_alive_and_leaves_nothing(tmp_path, home, ending):
    (scratch := tmp_path / "scratch").mkdir()
    with Terminal(DEMO, (140, 40), env={"TMPDIR": str(scratch)}) as terminal:
        for text in ("val_loss ↓", "1 NaN · ★ 0.", "lr=0.03 width=256"):
            terminal.wait_for(text)
        assert "sh" in processes_under(scratch) or "bash" in processes_under(scratch)
        if ending == "quit":
            curves = [line for line in terminal.screen.splitlines() if "└──" not in line and "┤" in line]
            eventually(lambda: not all(line in terminal.screen for line in curves))
            terminal.press("l")
            terminal.wait_for("epoch 1")
            terminal.wait_for("✓9 ✗3")
            for key, text in (("3", "pipeline"), ("4", "Gone when you quit"), ("5", "lr-search-")):
                terminal.press(key)
                terminal.wait_for(text)
            terminal.type("/lr-search\r")  # the runs end in any order
            terminal.wait_for("lr-search · ")
            terminal.wait_for("9 completed, 3 failed")
            terminal.press("q")
            eventually(lambda: terminal.fact("pane_dead") == "1")
            assert "Traceback" not in terminal.screen
    eventually(lambda: not processes_under(scratch))
    assert [*scratch.iterdir(), *home.iterdir()] == []


def test_without_a_terminal_it_starts_nothing():
    done = subprocess.run(DEMO, capture_output=True, text=True)
    assert (done.returncode, "needs a terminal" in done.stderr) == (2, True)
