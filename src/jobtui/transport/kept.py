"""A login that outlives the command that made it: an ssh master, which later commands join until a time limit."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import socket
import stat
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from jobtui.transport.ssh_config import Host, output_of

TURN_LASTS = 1.0  # seconds
# It goes by the clock, since `sleep` stands still while a laptop does. It also clears up after a master that died.
_TIMER = """
while [ -S "$1/master" ] && read -r limit <"$1/until" && left=$((limit - $(date +%s))) && [ "$left" -gt 0 ]; do
  sleep $((left < 10 ? left : 10))
done
ssh -F /dev/null -S "$1/master" -O exit host
rm -rf "$1"
"""


class KeptLogin(NamedTuple):
    folder: Path  # private; it holds the master's socket, and a file that says until when

    @property
    def socket(self) -> str:
        return str(self.folder / "master")

    @property
    def until(self) -> int:
        return int((self.folder / "until").read_text())

    def is_usable(self) -> bool:
        with contextlib.suppress(OSError, ValueError):
            return time.time() < self.until and is_listening(self.socket)
        return False

    def end(self) -> None:
        output_of("ssh", "-F", "/dev/null", "-S", self.socket, "-O", "exit", "host")
        shutil.rmtree(self.folder, ignore_errors=True)

    def keep_for(self, host: Host, seconds: int) -> None:
        """Once its master runs: start the timer, and let later commands find it."""
        self.set_limit(seconds)
        starter = ["/bin/sh", "-c", f"({_TIMER}) </dev/null >/dev/null 2>&1 &", "jobtui-login", str(self.folder)]
        subprocess.run(starter, cwd="/", start_new_session=True, check=True)
        pointer = _pointer(host)
        pointer.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        pointer.parent.mkdir(mode=0o700, exist_ok=True)
        forget(host)
        pointer.symlink_to(self.folder)

    def ask_for_turn(self) -> None:
        """The server has refused a session. Others leave the next one to this program, for as long as it asks."""
        with contextlib.suppress(OSError):
            if not self.is_anothers_turn():
                (self.folder / "turn").write_text(str(os.getpid()))

    def is_anothers_turn(self) -> bool:
        with contextlib.suppress(OSError):
            turn = self.folder / "turn"
            return 0 <= time.time() - turn.stat().st_mtime < TURN_LASTS and turn.read_text() != str(os.getpid())
        return False

    def set_limit(self, seconds: int) -> None:
        (self.folder / "until.new").write_text(f"{int(time.time()) + seconds}\n")
        (self.folder / "until.new").replace(self.folder / "until")


def is_listening(path: str) -> bool:
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(path) == 0
    return False


def find(host: Host) -> KeptLogin | None:
    """One that can be used. What is left of one that has ended is cleared away."""
    login = _recorded(host)
    if login and not login.is_usable():
        forget(host)
        return None
    return login


def forget(host: Host) -> None:
    if login := _recorded(host):
        login.end()
    _pointer(host).unlink(missing_ok=True)


def _recorded(host: Host) -> KeptLogin | None:
    try:
        folder = _pointer(host).readlink()
        status = folder.lstat()
    except OSError:
        return None
    # After a restart, anyone can make a folder of that name in /tmp.
    is_private = status.st_uid == os.geteuid() and status.st_mode & 0o777 == 0o700 and stat.S_ISDIR(status.st_mode)
    return KeptLogin(folder) if is_private else None


def _pointer(host: Host) -> Path:
    """A link to the folder. Profiles that lead to one account share it; machines that share a home do not."""
    from platformdirs.unix import Unix

    account = "\n".join([socket.gethostname(), str(host), host["proxycommand"], host["hostkeyalias"]])
    return Unix("jobtui").user_state_path / "logins" / hashlib.sha256(account.encode()).hexdigest()[:24]
