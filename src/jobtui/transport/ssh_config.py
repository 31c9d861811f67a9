"""What the user's ssh_config says about a host."""

from __future__ import annotations

import getpass
import os
import re
import shlex
import shutil
import socket
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from glob import glob
from pathlib import Path

from jobtui.model.errors import InputError

CONNECT_TIMEOUT = 15
MAX_DEPTH = 8  # of jump hosts, and of Include
_ADDRESS = re.compile(
    r"(?:ssh://)?(?:(?P<user>\w[\w.@+-]*)@)?"
    r"(?:(?:(?P<name>\w[\w.+-]*)|\[(?P<bracketed>[\w:][\w:.-]*)\])(?::(?P<port>[0-9]{1,5}))?"
    r"|(?P<ipv6>[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*))"
)
_RUNNING = re.compile("command|match|provider|smartcard|xauth|include")
_DEFAULTS = {
    "port": ["22"],
    "identityfile": ["~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"],
    "userknownhostsfile": ["~/.ssh/known_hosts"],
    "globalknownhostsfile": ["/etc/ssh/ssh_known_hosts"],
}


@dataclass(frozen=True)
class Host:
    alias: str
    arguments: list[str]  # how to name it to ssh
    settings: dict[str, list[str]]
    jump: Host | None

    def __getitem__(self, keyword: str) -> str:
        """The value of a lower-case keyword; empty if it is not set."""
        value = self.settings.get(keyword, [""])[0]
        return "" if value.lower() == "none" else value

    def __str__(self) -> str:
        return f"{self['user']}@{self['hostname']}:{self['port']}" + (f" through {self.jump}" if self.jump else "")

    def is_on(self, keyword: str, default: bool = False) -> bool:
        return self[keyword].lower() not in ("no", "false") if self[keyword] else default

    @property
    def is_strict(self) -> bool:
        return self["stricthostkeychecking"].lower() in ("yes", "true")

    @property
    def connect_timeout(self) -> int:
        return int(self["connecttimeout"]) if self["connecttimeout"].isdecimal() else CONNECT_TIMEOUT

    @property
    def agent(self) -> str:
        """The path of the agent's socket, if there is one."""
        if self.settings.get("identityagent", ["SSH_AUTH_SOCK"]) == ["SSH_AUTH_SOCK"]:
            return os.environ.get("SSH_AUTH_SOCK", "")
        return "".join(self.paths("identityagent"))

    def expand(self, text: str) -> str:
        tokens = {"%": "%", "h": self["hostname"], "p": self["port"], "r": self["user"], "n": self.alias}
        tokens |= {"d": os.path.expanduser("~"), "u": getpass.getuser(), "i": str(os.getuid())}
        tokens |= {"l": socket.gethostname(), "k": self["hostkeyalias"] or self.alias}
        return re.sub("%(.)", lambda token: tokens.get(token[1], token[0]), text)

    def paths(self, keyword: str) -> list[str]:
        # `ssh -G` lists several files on a line without quotes, so a space splits only before / or ~.
        names = [name for value in self.settings.get(keyword, ()) for name in re.split(r"\s+(?=[/~])", value)]
        return [os.path.expanduser(os.path.expandvars(self.expand(name))) for name in names if name != "none"]


def resolve(address: str, config: str = "", through: str = "", depth: int = 0) -> Host:
    """Look up an alias or user@host:port, and its jump hosts. `through` stands in for its own ProxyJump."""
    found = _ADDRESS.fullmatch(address.strip())
    if not found or not 0 < int(found["port"] or 22) < 65536:
        raise InputError(f"ssh.host: {address[:100]!r} is neither an ssh_config alias nor user@host:port")
    if depth > MAX_DEPTH:
        raise InputError(f"ssh.host: the ProxyJump of {address} goes round in a loop")
    config = os.path.expanduser(config)
    if config and not os.path.exists(config):
        raise InputError(f"ssh.config: there is no file {config}")
    alias = found["name"] or found["bracketed"] or found["ipv6"]
    given = {keyword: found[keyword] for keyword in ("user", "port") if found[keyword]}
    arguments = [*(["-F", config] if config else []), *(f"-o{key}={value}" for key, value in given.items()), alias]
    settings = _ask_ssh(arguments) if shutil.which("ssh") else _ask_paramiko(alias, config)
    settings = _DEFAULTS | {"user": [getpass.getuser()]} | settings | {key: [value] for key, value in given.items()}
    host = Host(alias, arguments, settings, None)
    if not (jumps := through or host.expand(host["proxyjump"])):
        return host
    earlier, _, last = jumps.rpartition(",")
    return Host(alias, arguments, settings, resolve(last, config, earlier, depth + 1))


def output_of(*argv: str) -> subprocess.CompletedProcess[str]:
    """Ask a local tool something, away from the terminal. One that is missing or stuck has failed."""
    try:
        return subprocess.run(
            argv, input="", capture_output=True, text=True, errors="replace", timeout=30, start_new_session=True
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(argv, 127, "", str(error))


def _ask_ssh(arguments: list[str]) -> dict[str, list[str]]:
    done = output_of("ssh", "-G", "-T", *arguments)
    if done.returncode:
        raise InputError(f"ssh cannot read its configuration: {done.stderr.strip()[-500:]}")
    settings: dict[str, list[str]] = {}
    for line in done.stdout.splitlines():
        keyword, _, value = line.partition(" ")
        settings.setdefault(keyword.lower(), []).append(value)
    return settings


def _ask_paramiko(alias: str, config: str) -> dict[str, list[str]]:
    import paramiko

    text = "\n".join(f"{keyword} {value}" for keyword, value in _entries(config))
    try:
        found = paramiko.SSHConfig.from_text(text).lookup(alias)
    except paramiko.SSHException as error:
        raise InputError(f"cannot read the ssh_config: {error}") from None
    return {keyword: value if isinstance(value, list) else [value] for keyword, value in found.items() if value}


def aliases(config: str = "") -> list[str]:
    """The names on Host lines, in order, without patterns."""
    names = [name for keyword, value in _entries(config) if keyword == "host" for name in _words(value)]
    return [name for name in dict.fromkeys(names) if _ADDRESS.fullmatch(name)]


def command_lines(config: str) -> list[str]:
    """The lines by which an ssh_config could make ssh run or load something. What is in ~/.ssh is the user's own."""
    if Path(os.path.abspath(os.path.expanduser(config))).is_relative_to(os.path.expanduser("~/.ssh")):
        return []
    entries = _entries(config)
    return [f"{key} {value}" for key, value in entries if _RUNNING.search(key) or re.search("[`$;|&<>(]", value)]


def _entries(
    config: str, block: tuple[str, str] = ("host", "*"), within: tuple[str, ...] = ()
) -> Iterator[tuple[str, str]]:
    """Keywords and values, with each Include replaced by what it names."""
    path = os.path.realpath(os.path.expanduser(config or "~/.ssh/config"))
    if path in within or len(within) > MAX_DEPTH:
        return
    for line in lines_of(path):
        if not (entry := re.fullmatch(r"""[\s=]*([\w"]+)[\s=]*(.*?)\s*""", line)):
            continue
        keyword, value = entry[1].lower().replace('"', ""), entry[2]
        if keyword in ("host", "match"):
            block = keyword, value
        if keyword != "include" or re.search("[%$]", value):  # only ssh itself can follow one with tokens
            yield keyword, value
            continue
        for pattern in _words(value):
            for included in sorted(glob(os.path.join(os.path.expanduser("~/.ssh"), os.path.expanduser(pattern)))):
                yield from _entries(included, block, (*within, path))
                yield block


def _words(value: str) -> list[str]:
    try:
        return shlex.split(value, comments=True)
    except ValueError:
        return []


def lines_of(path: str) -> list[str]:
    """Like ssh, takes a file that cannot be read as empty."""
    try:
        return Path(path).read_text("utf-8-sig", errors="replace").splitlines()
    except OSError:
        return []
