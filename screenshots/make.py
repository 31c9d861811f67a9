"""Draws the screenshots from the running app, with real jobs on an otherwise idle test cluster."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from tests.cluster.access import Cluster
from tests.terminal import Terminal

HERE = Path(__file__).parent
TRAIN = """import sys, time
lr, seed = float(sys.argv[2]), int(sys.argv[4])
print(f"lr={lr} seed={seed} device=cuda:0", flush=True)
for epoch in range(1, 1000 if lr < 0.005 else 25):
    if lr > 0.05 and seed > 1 and epoch == 9:
        sys.exit("ValueError: loss is NaN")
    loss, accuracy = 2.3 / epoch**0.6, 1 - 0.8 / epoch**0.7
    print(f"epoch {epoch:3}  loss {loss:.4f}  accuracy \\033[32m{accuracy:.1%}\\033[0m", flush=True)
    time.sleep(0.1 if epoch < 30 else 2)
"""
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
    ("tasks", ["g", "Enter"], "loss is NaN"),
    ("workflow", ["Escape", "Down"], "baseline  completed"),
    ("why", ["Down", "Down", "w"], "f reruns it"),
    ("compose", ["Home", "e"], "0/2"),
    ("templates", ["C-o", "Down", "Down"], "grid-search.yaml"),
    ("cluster", ["4"], "as of"),
    ("history-light", ["5", "t"], "CPU-hours"),
]


def main() -> None:
    cluster = Cluster()
    cluster.run(f"mkdir -p project && printf %s {shlex.quote(TRAIN)} >project/train.py")
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "XDG_CONFIG_HOME": "", "XDG_STATE_HOME": ""}

        def jobtui(*arguments: object) -> str:
            argv = [sys.executable, "-m", "jobtui", *map(str, arguments)]
            return subprocess.check_output(argv, env=os.environ | env, cwd=home, text=True).strip()

        jobtui("profile", "add", "testcluster", "--name=mylab", "--scheduler=slurm", "--ssh-config", cluster.ssh_config)
        ids = []
        try:
            for spec in SPECS:
                Path(home, "job.yaml").write_text(yaml.safe_dump(spec | {"workdir": "~/project"}, sort_keys=False))
                ids.append(jobtui("submit", "job.yaml"))
                time.sleep(1)  # the list is by age
            with Terminal([sys.executable, "-m", "jobtui"], (132, 30), home, env) as screen:
                for name, keys, ready in SHOTS:
                    for key in keys:
                        screen.press(key)
                        time.sleep(0.5)
                    screen.wait_for(ready)
                    time.sleep(5)  # until toasts have gone
                    screen.picture(HERE / f"{name}.svg")
        finally:
            jobtui("cancel", "--yes", *ids)


if __name__ == "__main__":
    main()
