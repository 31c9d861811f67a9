"""SSH to a job, through an sshd of the user's own that runs in it for one connection."""

from __future__ import annotations

import os
import re
import shlex
import sys
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from jobtui.model.errors import ClusterError
from jobtui.services.inside.visit import Visit
from jobtui.store.folders import state_folder, write_private
from jobtui.transport.stream import Stream

HOST_KEY_ALIAS = "jobtui-job"
_WHO = 'echo "$(id -un) $(inside_sshd)"'


class KeyPair(NamedTuple):
    private: str
    public: str

    @classmethod
    def new(cls) -> KeyPair:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
        from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

        key = Ed25519PrivateKey.generate()
        private = key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
        return cls(private.decode(), key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode())


class Keys(NamedTuple):
    """Both are made here, so the job's host key is known before it is first seen."""

    host: KeyPair
    user: KeyPair


def keys_folder(profile: str) -> Path:
    return state_folder() / "job-keys" / quote(profile, safe="")


def kept_keys(profile: str) -> Keys:
    """Those that this profile's Host entries name. They open nothing but an sshd that jobtui has started."""
    folder = keys_folder(profile)
    names = ("host", "host.pub", "user", "user.pub", "known_hosts")
    if not all((folder / name).exists() for name in names):
        host, user = KeyPair.new(), KeyPair.new()
        for name, text in zip(names, (*host, *user, f"{HOST_KEY_ALIAS} {host.public}\n"), strict=True):
            write_private(folder / name, text)
    texts = [(folder / name).read_text() for name in names]
    return Keys(KeyPair(*texts[:2]), KeyPair(*texts[2:4]))


def start_sshd(visit: Visit, keys: Keys, forwards: bool, prints: str = "") -> tuple[Stream, str, str]:
    """The stream that speaks SSH, the user to log in as, and what the sh words `prints` come to in the job."""
    serve = f"inside_end_with_job\ninside_serve_ssh {'yes' if forwards else 'no'}"
    stream, said = visit.start(f'echo "$({_WHO})" {prints}', serve, is_binary=True)
    try:
        user, printed = _with_sshd(visit, said)
    except ClusterError:
        stream.close()
        raise
    stream.send(f"{keys.host.private.replace(chr(10), '|')}\n{keys.user.public}\n".encode())
    return stream, user, printed


def _with_sshd(visit: Visit, said: str) -> tuple[str, str]:
    user, sshd, printed = [*said.split(" ", 2), "", ""][:3]
    if not sshd:
        raise ClusterError(f"{visit.node} has no sshd program, which this needs; `jobtui attach` works without it")
    if not re.fullmatch(r"[\w.@-]+", user):
        raise ClusterError(f"{visit.name} runs as a user that has no plain name on {visit.node}, so sshd refuses it")
    return user, printed


def host_entry(visit: Visit, profile: str) -> str:
    """For an ssh config. `profile` is its name or its file. It first tries the way in."""
    user, _ = _with_sshd(visit, visit.ask(_WHO))
    group, task, name = visit.group, visit.task, visit.cluster.profile.name
    kept_keys(name)
    folder = keys_folder(name)
    alias, which = f"jobtui-{group.id}", []
    if group.count > 1:
        step = task.step if len(group.steps) > 1 else ""
        alias = "-".join(filter(None, [alias, step, str(task.number)]))
        which = [f"--task={task.number}", *([f"--step={step}"] if step else [])]
    # An editor starts ssh with few of the user's variables, and in another folder.
    places = [
        f"{key}={os.environ[key]}" for key in ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "JOBTUI_PATH") if key in os.environ
    ]
    program = [*(["env", *places] if places else []), sys.executable, "-m", "jobtui"]
    settings = {
        "ProxyCommand": shlex.join([*program, "-p", profile, "ssh-config", "--proxy", group.id, *which]),
        "User": user,
        "IdentityFile": f'"{folder}/user"',
        "IdentitiesOnly": "yes",
        "HostKeyAlias": HOST_KEY_ALIAS,
        "UserKnownHostsFile": f'"{folder}/known_hosts"',
        "StrictHostKeyChecking": "yes",
        "CheckHostIP": "no",
        "UpdateHostKeys": "no",
    }
    lines = [f"  {keyword} {value.replace('%', '%%')}" for keyword, value in settings.items()]
    return "\n".join([f"Host {re.sub(r'[^A-Za-z0-9_.-]', '-', alias)}", *lines])
