"""Programs that save when they are asked to, say how often they were asked, and finish at their next start."""

# The argument names the checkpoint. Each rank has its own.
IN_PYTHON = """\
import os, signal, sys, time
from pathlib import Path

rank = os.environ.get("RANK") or os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ.get("SLURM_PROCID", "0")
saved = Path("saved", sys.argv[1] + rank)
if saved.exists():
    os.write(1, b"resumed\\n")
    sys.exit()
seen = []
signal.signal(signal.SIGUSR1, lambda *_: seen.append(1))
os.write(1, b"ready\\n")
while not seen:
    time.sleep(0.1)
time.sleep(2 + 2 * int(rank))  # a second signal would come by now, and one rank is slower than the other
saved.parent.mkdir(exist_ok=True)
saved.touch()
os.write(1, b"got %d\\n" % len(seen))
sys.exit(85)
"""
# For an image without Python.
IN_SHELL = """\
[ ! -e "saved/$1" ] || { echo resumed; exit; }
seen=0
trap 'seen=$((seen + 1))' USR1
echo ready
while [ $seen = 0 ]; do sleep 0.3; done
sleep 1; sleep 1
mkdir -p saved && : >"saved/$1"
echo "got $seen"
exit 85
"""
WHOLE_LOG = "ready\ngot 1\nresumed\n"
ASKED_AT_ONCE = {"resources": {"time": "1m"}, "checkpoint": {"before": "58s"}}  # Slurm's shortest limit is a minute
NEVER_ASKED = {"resources": {"time": "1h"}, "checkpoint": "true"}


def put_savers(folder):
    folder.mkdir(exist_ok=True)
    (folder / "saver.py").write_text(IN_PYTHON)
    (folder / "saver.sh").write_text(IN_SHELL)
    return str(folder)
