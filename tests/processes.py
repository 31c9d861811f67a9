"""Processes that a test talks to while they run."""

import contextlib
import signal
import subprocess


def _heed_signals():
    """Tests started in the background inherit SIG_IGN, and would pass it on."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@contextlib.contextmanager
def running(argv, **options):
    """Killed when the block ends: a failed test must not wait for it, and ssh 9.2 can miss a SIGTERM."""
    with subprocess.Popen(argv, preexec_fn=_heed_signals, **options) as process:
        try:
            yield process
        finally:
            process.kill()
