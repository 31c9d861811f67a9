"""Draws the manual's screenshots from the running app, with real jobs on the test cluster."""

import shutil
import time
from pathlib import Path

from screenshots.lab import PROGRAMS, Lab, new_lab
from tests.terminal import Terminal

HERE = Path(__file__).parent
SWEEP = {"name": "resnet", "command": "python3 fit.py {lr} {width}", "resources": {"memory": "1G", "time": "2h"},
         "sweep": {"lr": ["0.001", "0.003", "0.01", "0.03", "0.1"], "width": [32, 64, 128, 512]}}  # fmt: skip
SMALL = {"memory": "1G", "time": "2h"}
SPECS = [
    {"name": "tokenize", "command": "sleep 3", "resources": SMALL},
    {"name": "embed-corpus", "command": "python3 -c 'import time; x = b\"1\" * 2**29; time.sleep(30)'",
     "resources": {"memory": "200M", "time": "1h"}},
    {"name": "nightly-eval", "command": "true", "schedule": {"not_before": "2037-01-01"}},
    {"name": "pipeline", "resources": SMALL, "steps": [
        {"name": "prepare", "command": "sleep 1"},
        {"name": "features", "after": "prepare", "command": "[ {part} -lt 3 ] || sleep 600", "sweep": {"part": "1..4"}},
        {"name": "baseline", "after": "prepare", "command": "sleep 2"},
        {"name": "report", "after": ["features", "baseline"], "command": "true"}]},
    {"name": "lr-search", "command": "python3 train.py --lr {lr} --seed {seed}",
     "resources": {"cpus": 8, "memory": "32G", "time": "12h", "gpus": {"models": ["a100"]}},
     "sweep": {"lr": ["0.1", "0.01", "1e-3"], "seed": "0..3"}},
]  # fmt: skip
SHOTS = [  # its name, the keys that lead to it, and text that shows it is ready
    ("jobs", [], "✓6 ✗2 ▸2 ·2"),
    ("workflow", ["g", "Down"], "baseline  completed"),
    ("why", ["Down", "Down", "w"], "f reruns it"),
    ("compose", ["Home", "e"], "0/2"),
    ("templates", ["C-o", "Down", "Down"], "grid-search.yaml"),
    ("questions", ["End", "Enter"], "3 rows"),
    ("cluster", ["Escape", "4"], "as of"),
    ("history-light", ["5", "t"], "CPU-hours"),
]


def draw_leaderboard(screen: Terminal) -> None:
    screen.wait_for("▸20")
    screen.press("m", "Enter")
    screen.wait_for("19 NaN")
    time.sleep(10)  # until every task has printed its first steps
    screen.press("s")
    screen.wait_for("by val_loss")
    screen.press("Space", *["Down"] * 5, "Space", *["Down"] * 6, "Space", *["Down"] * 4, "Space", "Home")
    screen.wait_for("4 marked")
    time.sleep(5)
    screen.picture(HERE / "leaderboard.svg")


def submit(lab: Lab, spec: dict[str, object]) -> None:
    shutil.copytree(PROGRAMS, lab.home / "project", dirs_exist_ok=True)
    lab.submit(spec | {"files": {"upload": "project"}})


def main() -> None:
    with new_lab() as lab:
        submit(lab, SWEEP)
        with lab.open((144, 30)) as screen:
            draw_leaderboard(screen)
    with new_lab() as lab:
        for spec in SPECS:
            submit(lab, spec)
            time.sleep(1)  # the list is by age
        with lab.open((144, 30)) as screen:
            for name, keys, ready in SHOTS:
                for key in keys:
                    screen.press(key)
                    time.sleep(0.5)
                screen.wait_for(ready)
                time.sleep(5)  # until toasts have gone
                screen.picture(HERE / f"{name}.svg")


if __name__ == "__main__":
    main()
