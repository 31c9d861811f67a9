"""Finding, loading and saving profiles, and whether the user trusts what one would run."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from msgspec.structs import replace

from jobtui.formats import yamlfile
from jobtui.model.errors import InputError, Problem, did_you_mean
from jobtui.model.fields import Plain, merged, set_fields, to_plain
from jobtui.model.library import without_credentials
from jobtui.model.profile import Profile, SchedulerName
from jobtui.model.rules import Rule
from jobtui.model.spec import Spec
from jobtui.schedulers import THIS_MACHINE, cluster_schedulers, traits_of
from jobtui.store import libraries, settings
from jobtui.store.catalogue import with_catalogue
from jobtui.store.folders import (
    Found,
    config_folder,
    file_name,
    find_files,
    first_of_each,
    full_name,
    not_found,
    reachable,
    write_new,
)

# Fields of a profile whose text reaches a shell or a submit file, and those that send the user somewhere.
_COMMAND_FIELDS = ("tools", "shell", "job_setup", "notify_command", "directives", "work_folder")
_INNER_COMMAND_FIELDS = (
    ("compute", "container_module"),
    ("htcondor", "time_attributes"),
    ("htcondor", "project_attribute"),
)
_PLACE_FIELDS = ("ssh", "runs", "libraries")


class Untrusted(InputError):
    """Someone else's profile would run commands or choose where jobs go, and the user has not agreed to that."""

    def __init__(self, file: Found, commands: str) -> None:
        self.file, self.commands = file, commands
        effect = "choose where and how jobs run" if file.origin == "project" else "run commands"
        super().__init__(f"{file.path} would {effect}. Read and allow that with: jobtui profile trust {file.path}")


def _all() -> list[Found]:
    return find_files("profiles", "")


def available() -> list[Found]:
    return reachable(_all())


def _own() -> list[Found]:
    """Also those that a project shadows, so that standing in a folder never changes the default."""
    return first_of_each([file for file in _all() if file.origin == "user"])


def is_path(name: str) -> bool:
    return os.sep in name or name.endswith((".yaml", ".yml"))


def find(name: str, shadowed: tuple[Path, ...] = ()) -> Found:
    """A profile by name, as LIBRARY/NAME, or by the path of its file."""
    if found := next((file for file in _all() if file.name == name and file.path not in shadowed), None):
        return found
    if "/" in name and (found := next((file for file in available() if full_name(file) == name), None)):
        return found
    if name == settings.recall("profile") and "/" in name:
        raise InputError(f"your default profile, {name}, is no longer there; choose one with: jobtui profile use NAME")
    if is_path(name) or (os.path.isfile(name) and not shadowed):
        path = Path(os.path.abspath(os.path.expanduser(name)))
        return next((file for file in _all() if file.path == path), Found(path.stem, "file", path))
    raise not_found(f"no profile is named {name}{did_you_mean(name, [file.name for file in available()])}")


def default_name() -> str:
    """The profile to use when none is named: the chosen one, the user's only one, or this host's scheduler."""
    if named := os.environ.get("JOBTUI_PROFILE"):
        return named
    chosen = str(settings.recall("profile") or "")
    if "/" in chosen:  # a library's. If that is gone, it is an error, since nobody here has taken it away
        files = available()
        extension = (file for file in files if file.origin == "user" and file.name == chosen.partition("/")[2])
        return next(
            (file.name for file in (*extension, *(each for each in files if full_name(each) == chosen))), chosen
        )
    if chosen in [file.name for file in available()]:
        return chosen
    if len(own := _own()) == 1:
        return own[0].name
    return next(filter(_is_on_this_host, cluster_schedulers()), THIS_MACHINE)


def _is_on_this_host(scheduler: SchedulerName) -> bool:
    traits = traits_of(scheduler)
    return bool(shutil.which(traits.telltale) or os.environ.get(traits.telltale_variable))


def read(file: Found) -> Profile:
    """The file alone: not what it extends."""
    return yamlfile.load(file.path).read(Profile)


def load(name: str, check_trust: bool = True) -> Profile:
    file = find(name)
    profile = _extended(file, (), check_trust)
    if not profile.scheduler:
        raise InputError(Problem("scheduler", "is required: htcondor, slurm or local", where=str(file.path)))
    if not traits_of(profile.scheduler).is_cluster and profile.ssh.host:
        raise InputError(Problem("ssh", "the local scheduler runs on this machine only", where=str(file.path)))
    return with_catalogue(profile if file.origin == "file" else replace(profile, name=file.name))


def _extended(file: Found, children: tuple[Path, ...], check_trust: bool) -> Profile:
    profile = read(file)
    if check_trust and (commands := untrusted_commands(file, profile)):
        raise Untrusted(file, commands)
    profile = replace(profile, name=profile.name or file.name)
    if profile.extends:
        profile = _over_parent(file, profile, children, check_trust)
    return _with_way_there(file, profile)


def _with_way_there(file: Found, profile: Profile) -> Profile:
    """A profile that lies on a cluster and names no host is for that cluster, and is reached as its library is."""
    if not file.library or profile.ssh.host or profile.scheduler == THIS_MACHINE:
        return profile
    source = libraries.find(file.library).source
    return replace(profile, ssh=source.ssh) if source.profile else profile


def _over_parent(file: Found, profile: Profile, children: tuple[Path, ...], check_trust: bool) -> Profile:
    chain = (*children, file.path)
    parent = _parent(file, profile.extends, chain)
    if parent.path in chain or len(chain) > 20:
        raise InputError(Problem("extends", "profiles extend each other in a circle", where=str(file.path)))
    return merged(_extended(parent, chain, check_trust), profile)


def _parent(file: Found, extends: str, chain: tuple[Path, ...]) -> Found:
    if file.library:
        for other in _all():
            if other.library == file.library and other.name == extends and other.path not in chain:
                return other
    if not is_path(extends) or extends in (full_name(other) for other in _all()):
        return find(extends, shadowed=chain)  # it may extend the one that it shadows
    parent = find(str(file.path.parent / os.path.expanduser(extends)))
    if file.origin == "project" and parent.origin == "file":  # the user did not name this one either
        return parent._replace(origin="project")
    return parent


def active_fields(spec: Spec) -> dict[str, Plain]:
    """The parts of a spec that can run something, or reach files or people."""
    harmless = {"name", "resources", "placement", "retry", "labels", "throttle", "schedule"}
    return {name: value for name, value in to_plain(spec).items() if name not in harmless}


def fit_to_show(profile: Profile) -> Profile:
    return replace(profile, libraries={name: without_credentials(url) for name, url in profile.libraries.items()})


def commands_in(profile: Profile, with_places: bool = True) -> str:
    """The parts of a profile that can run something or send the user somewhere, as YAML."""
    plain = to_plain(fit_to_show(profile))
    keys = set(_COMMAND_FIELDS)
    if with_places:
        keys |= {*_PLACE_FIELDS, *(["htcondor"] if profile.htcondor.schedds else [])}
    risky = {key: value for key, value in plain.items() if key in keys}
    if profile.ssh.config:
        from jobtui.transport.ssh_config import command_lines

        if lines := command_lines(profile.ssh.config):
            risky["ssh.config"] = lines
    for section, key in _INNER_COMMAND_FIELDS:
        if section not in risky and key in plain.get(section, {}):
            risky[f"{section}.{key}"] = plain[section][key]
    risky |= _given_to_jobs(profile)
    return yamlfile.dump_plain(risky) if risky else ""


def _given_to_jobs(profile: Profile) -> dict[str, Plain]:
    """What a profile's specs and rules add to a job, of the kind that can run something."""
    given: dict[str, Plain] = {}
    for key, value in set_fields(profile).items():
        if isinstance(value, Spec):
            given[key] = active_fields(value)
        elif isinstance(value, tuple):
            rules = [rule for rule in value if isinstance(rule, Rule) and rule.native]
            given[key] = [to_plain(Rule(name=rule.name, native=rule.native)) for rule in rules]
    return {key: value for key, value in given.items() if value}


def _destination(file: Found, profile: Profile) -> str:
    """Where a profile sends jobs, as YAML. Leaving out a host does that too: they then run on this machine."""
    same_name = [other.path for other in _all() if other.name == file.name and other.origin != "project"]
    destination = {
        "name": file.name,
        "in place of": str(same_name[0]) if same_name else "",
        "scheduler": profile.scheduler,
        "extends": profile.extends,
    }
    return yamlfile.dump_plain({key: value for key, value in destination.items() if value})


def _trust_key(file: Found, commands: str) -> str:
    import hashlib

    return "trusted/" + hashlib.sha256(f"{file.path}\n{commands}".encode(errors="replace")).hexdigest()


def untrusted_commands(file: Found, profile: Profile) -> str:
    """A folder that the user merely stands in needs trust for any profile; a file that they name, for its commands."""
    if file.origin in ("user", "shipped"):
        return ""
    if file.origin == "project":
        commands = commands_in(profile) + _destination(file, profile)
    else:
        commands = commands_in(profile, with_places=False)
    return "" if not commands or settings.recall(_trust_key(file, commands)) else commands


def trust(file: Found, commands: str) -> None:
    """Holds until those commands change."""
    settings.remember(_trust_key(file, commands), str(file.path))


def user_path(name: str) -> Path:
    return config_folder() / "profiles" / file_name(name)


def keep_default() -> None:
    """The user's only profile is the default; it stays so when they add a second."""
    own = _own()
    if len(own) == 1 and not settings.recall("profile"):
        settings.remember("profile", own[0].name)


def save(profile: Profile, overwrite: bool = False) -> Path:
    keep_default()
    return write_new(user_path(profile.name), yamlfile.dump(profile), overwrite)


def own_path(name: str) -> Path:
    file = next((own for own in _own() if own.name == name), None) or find(name)
    if file.origin != "user":
        raise InputError(f"{name} is not one of your own profiles; it is {file.path}")
    return file.path
