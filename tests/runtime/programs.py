"""Small programs for tests of signals."""

import shlex
import sys


def python(code, interpreter=sys.executable):
    return f"{interpreter} -c {shlex.quote(code)}"


def counts_signals(name, code, interpreter=sys.executable):
    """It says `ready`, and a second after the first signal says how many came, and exits with `code`."""
    lines = [
        "import signal, sys, time",
        "seen = []",
        f"signal.signal(signal.SIG{name}, lambda *_: seen.append(1))",
        "print('ready', flush=True)",
        "while not seen: time.sleep(0.01)",
        "time.sleep(1.2)",
        "print('got', len(seen), flush=True)",
        f"sys.exit({code})",
    ]
    return python("\n".join(lines), interpreter)
