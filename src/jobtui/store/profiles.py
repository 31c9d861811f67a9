"""Finding, loading and saving profiles, and whether the user trusts what one would run."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from msgspec.structs import replace

from jobtui.formats import yamlfile
from jobtui.model.errors import InputError, Problem, did_you_mean
from jobtui.model.fields import Plain, merged, to_plain
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec
from jobtui.store import settings
from jobtui.store.catalogue import with_catalogue
from jobtui.store.folders import Found, config_folder, file_name, find_files, first_of_each, write_new


class Untrusted(InputError):
    """Someone else's profile would run commands, and the user has not agreed to them."""

    def __init__(self, file: Found, commands: str) -> None:
        self.file, self.commands = file, commands
        super().__init__(f"{file.path} would run commands. Read and allow them with: jobtui profile trust {file.path}")


def _all() -> list[Found]:
    return find_files("profiles", "")


def available() -> list[Found]:
    return first_of_each(_all())


def is_path(name: str) -> bool:
    return os.sep in name or name.endswith((".yaml", ".yml"))


def find(name: str, shadowed: tuple[Path, ...] = ()) -> Found:
    """A profile by name, or by the path of its file."""
    if found := next((file for file in _all() if file.name == name and file.path not in shadowed), None):
        return found
    if is_path(name) or (os.path.isfile(name) and not shadowed):
        path = Path(os.path.abspath(os.path.expanduser(name)))
        return next((file for file in _all() if file.path == path), Found(path.stem, "file", path))
    raise InputError(f"no profile is named {name}{did_you_mean(name, [file.name for file in available()])}")


def default_name() -> str:
    """The profile to use when none is named: the chosen one, the user's only one, or this host's scheduler."""
    if named := os.environ.get("JOBTUI_PROFILE"):
        return named
    found = available()
    if (chosen := settings.recall("profile")) in [file.name for file in found]:
        return str(chosen)
    if len(own := [file.name for file in found if file.origin == "user"]) == 1:
        return own[0]
    if shutil.which("sbatch"):
        return "slurm"
    return "htcondor" if shutil.which("condor_q") or os.environ.get("CONDOR_CONFIG") else "local"


def read(file: Found) -> Profile:
    """The file alone: not what it extends."""
    return yamlfile.load(file.path).read(Profile)


def load(name: str, check_trust: bool = True) -> Profile:
    file = find(name)
    profile = _extended(file, (), check_trust)
    if not profile.scheduler:
        raise InputError(Problem("scheduler", "is required: htcondor, slurm or local", where=str(file.path)))
    if profile.scheduler == "local" and profile.ssh.host:
        raise InputError(Problem("ssh", "the local scheduler runs on this machine only", where=str(file.path)))
    return with_catalogue(profile if file.origin == "file" else replace(profile, name=file.name))


def _extended(file: Found, children: tuple[Path, ...], check_trust: bool) -> Profile:
    profile = read(file)
    if check_trust and (commands := untrusted_commands(file, profile)):
        raise Untrusted(file, commands)
    profile = replace(profile, name=profile.name or file.name)
    if not profile.extends:
        return profile
    chain = (*children, file.path)
    if is_path(profile.extends):
        parent = find(str(file.path.parent / os.path.expanduser(profile.extends)))
    else:  # it may extend the one that it shadows
        parent = find(profile.extends, chain)
    if file.origin == "project" and parent.origin == "file":  # the user did not name this one either
        parent = parent._replace(origin="project")
    if parent.path in chain or len(chain) > 20:
        raise InputError(Problem("extends", "profiles extend each other in a circle", where=str(file.path)))
    return merged(_extended(parent, chain, check_trust), profile)


def active_fields(spec: Spec) -> dict[str, Plain]:
    """The parts of a spec that can run something, or reach files or people."""
    harmless = {"name", "resources", "placement", "retry", "labels", "throttle", "schedule"}
    return {name: value for name, value in to_plain(spec).items() if name not in harmless}


def commands_in(profile: Profile, with_places: bool = True) -> str:
    """The parts of a profile that can run something or send the user somewhere, as YAML."""
    keys = {"tools", "shell", "job_setup", "notify_command", "directives"}
    keys |= {"ssh", "runs", *(["htcondor"] if profile.htcondor.schedds else [])} if with_places else set()
    plain = to_plain(profile)
    risky = {key: value for key, value in plain.items() if key in keys}
    if profile.ssh.config:
        from jobtui.transport.ssh_config import command_lines

        if lines := command_lines(profile.ssh.config):
            risky["ssh.config"] = lines
    for key in ("defaults", "preemptible", "exclusive"):
        if rest := active_fields(getattr(profile, key)):
            risky[key] = rest
    return yamlfile.dump_plain(risky) if risky else ""


def _trust_key(file: Found, commands: str) -> str:
    import hashlib

    return "trusted/" + hashlib.sha256(f"{file.path}\n{commands}".encode(errors="replace")).hexdigest()


def untrusted_commands(file: Found, profile: Profile) -> str:
    """A folder that the user merely stands in may not even choose the host; a file that they name may."""
    if file.origin in ("user", "shipped"):
        return ""
    commands = commands_in(profile, with_places=file.origin == "project")
    return "" if not commands or settings.recall(_trust_key(file, commands)) else commands


def trust(file: Found, commands: str) -> None:
    """Holds until those commands change."""
    settings.remember(_trust_key(file, commands), str(file.path))


def user_path(name: str) -> Path:
    return config_folder() / "profiles" / file_name(name)


def keep_default() -> None:
    """The user's only profile is the default; it stays so when they add a second."""
    own = [file.name for file in available() if file.origin == "user"]
    if len(own) == 1 and not settings.recall("profile"):
        settings.remember("profile", own[0])


def save(profile: Profile, overwrite: bool = False) -> Path:
    keep_default()
    return write_new(user_path(profile.name), yamlfile.dump(profile), overwrite)


def own_path(name: str) -> Path:
    file = find(name)
    if file.origin != "user":
        raise InputError(f"{name} is not one of your own profiles; it is {file.path}")
    return file.path
