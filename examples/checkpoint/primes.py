"""Counts primes for a while, and goes on from where it last saved. Put your own long computation here."""

import argparse
import json
import math
import signal
import sys
import time
from pathlib import Path

SAVED = Path("primes.json")

parser = argparse.ArgumentParser()
parser.add_argument("--seconds", type=int, required=True)
options = parser.parse_args()

# The handler only takes note, so that the state is never saved halfway through a step.
requests = []
signal.signal(signal.SIGUSR1, lambda *_: requests.append(True))

state = json.loads(SAVED.read_text()) if SAVED.exists() else {"seconds": 0, "number": 1, "primes": 0}
print(f"starting after {state['seconds']} seconds of work", flush=True)

while state["seconds"] < options.seconds:
    if requests:
        sys.exit(85)
    until = time.monotonic() + 1
    while time.monotonic() < until:
        state["number"] += 1
        state["primes"] += all(state["number"] % n for n in range(2, math.isqrt(state["number"]) + 1))
    state["seconds"] += 1
    # By renaming, so that a kill cannot leave half a checkpoint.
    SAVED.with_suffix(".new").write_text(json.dumps(state))
    SAVED.with_suffix(".new").replace(SAVED)

print(f"{state['primes']} primes up to {state['number']}")
