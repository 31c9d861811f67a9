"""A profile and its templates as one readable file, to hand to someone else."""

from __future__ import annotations

import getpass
import re
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace

from jobtui.formats import yamlfile
from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import Plain, Section, about, merged, read, to_plain
from jobtui.model.profile import Profile, Ssh
from jobtui.model.spec import Spec
from jobtui.model.text import printable
from jobtui.model.units import counted
from jobtui.policy.privacy import GAP, impersonal
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose
from jobtui.store import profiles, templates
from jobtui.store.folders import AlreadyExists, file_name, write_private


class Bundle(Section, frozen=True):
    profile: Annotated[Profile, about("Profile", "With all that it extends")] = Profile()
    templates: Annotated[dict[str, Spec], about("Templates", "By name")] = {}

    def describe(self) -> str:
        """What it holds, with everything that could run."""
        profile = self.profile
        where = f"{profile.scheduler or profile.extends} on {profile.ssh.host or 'this machine'}"
        gpus, rules = counted(len(profile.gpus), "GPU model"), counted(len(profile.partitions + profile.qos), "rule")
        lines = [f"Profile {profile.name}: {where}, {gpus}, {rules}"]
        commands = profiles.commands_in(profile)
        lines += ["It runs or uses:", _indented(commands)] if commands else ["It runs no commands of its own."]
        for name, spec in self.templates.items():
            lines += [f"Template {name} runs or uses:", _indented(yamlfile.dump_plain(profiles.active_fields(spec)))]
        return printable("\n".join([*lines, *gap_lines(to_plain(self))]))


def gap_lines(plain: Plain) -> list[str]:
    """Says where something was taken out, if anything was."""
    gaps = [path for path, text in _flat(plain).items() if GAP.search(text)]
    return [f"For you to fill in: {', '.join(gaps)}"] if gaps else []


def user_names(profile: Profile) -> set[str]:
    """The user's, on this machine and on the cluster."""
    from jobtui.transport.ssh_config import resolve

    return {getpass.getuser(), *([resolve(profile.ssh.host, profile.ssh.config)["user"]] if profile.ssh.host else [])}


def _indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in text.splitlines())


def export_bundle(profile: Profile) -> str:
    """An ssh_config alias means nothing to someone else, so the host is given by its real name."""
    left_out, ssh = ["profile.notify_command"] * bool(profile.notify_command), Ssh()
    if profile.ssh.host:
        from jobtui.transport.ssh_config import resolve

        host = resolve(profile.ssh.host, profile.ssh.config)
        name = f"[{host['hostname']}]" if ":" in host["hostname"] else host["hostname"]
        ssh = Ssh(f"{name}:{host['port']}".removesuffix(":22"), client=profile.ssh.client)
        left_out += ["the jump host; set it in your own ssh_config"] * bool(host.jump or host["proxycommand"])
    shared = replace(profile, extends="", ssh=ssh, notify_command="", compute=replace(profile.compute, trial=""))
    own = {file.name: templates.load(file) for file in templates.available(profile) if file.origin != "shipped"}
    left_out += [f"the sweep table of {name}; pass it on too" for name, spec in own.items() if spec.tables()]
    plain = impersonal(to_plain(Bundle(shared, own)), user_names(profile), left_out)
    notes = ["A jobtui profile and its templates. Import it with: jobtui profile import FILE"]
    notes += [f"Left out: {path}" for path in left_out]
    return "".join(f"# {note}\n" for note in notes) + yamlfile.dump(read(Bundle, plain))


def _holds_profile(plain: Plain) -> bool:
    return isinstance(plain, dict) and any(key.strip().lower() == "profile" for key in plain)


def is_bundle(path: Path) -> bool:
    try:
        return _holds_profile(yamlfile.load(path).plain)
    except InputError:
        return False


def read_bundle(path: Path) -> Bundle:
    """A profile's own file reads as a bundle without templates."""
    document = yamlfile.load(path)
    if isinstance(document.plain, dict) and document.plain.keys() & {"command", "steps"}:
        raise InputError(f"{path} is a job, not a profile; import it with: jobtui template import {path}")
    bundle = document.read(Bundle) if _holds_profile(document.plain) else Bundle(document.read(Profile))
    profile = replace(bundle.profile, name=bundle.profile.name or re.sub(r"\.jobtui$", "", path.stem))
    if profiles.is_path(profile.extends):  # its commands would run unseen
        raise InputError(Problem("extends", "a shared profile cannot extend a file; export it first", where=str(path)))
    if not (profile.scheduler or profile.extends):
        raise InputError(Problem("scheduler", "is required: htcondor, slurm or local", where=str(path)))
    for name in (profile.name, *bundle.templates):
        file_name(name)
    return replace(bundle, profile=profile)


def install_bundle(bundle: Bundle, name: str = "", overwrite: bool = False) -> Path:
    """Nothing is written if something would be replaced unasked. The user has seen `describe`."""
    profile = replace(bundle.profile, name=name or bundle.profile.name)
    path = profiles.user_path(profile.name)
    files = {templates.user_path(profile.name, key): yamlfile.dump(spec) for key, spec in bundle.templates.items()}
    files[path] = yamlfile.dump(profile)  # last, so that the profile appears only with its templates
    taken = [str(file) for file, text in files.items() if file.exists() and file.read_bytes() != text.encode()]
    if taken and not overwrite:
        raise AlreadyExists(
            f"it would replace {', '.join(taken)}", advice="--name gives it another name, --force replaces"
        )
    profiles.keep_default()
    for file, text in files.items():
        write_private(file, text)
    return path


def differences(spec: Spec, from_cluster: Cluster, to_cluster: Cluster) -> list[Problem]:
    """What does not fit under the other profile, then what changes."""
    source = compose.Source(spec)
    before, after = compose.check(source, from_cluster), compose.check(source, to_cluster)
    old, new = _outcome(before, from_cluster), _outcome(after, to_cluster)
    names = from_cluster.profile.name, to_cluster.profile.name
    refused = {problem.field for problem in after.errors}
    changes = [
        Problem(field, f"{old.get(field, 'not set')} on {names[0]}, {new.get(field, 'not set')} on {names[1]}", "note")
        for field in (old | new if after.steps and before.steps else ())
        if old.get(field) != new.get(field) and field not in refused
    ]
    return [*after.problems, *changes]


def _outcome(verdict: compose.Verdict, cluster: Cluster) -> dict[str, str]:
    """What a job gets from its site, by dotted field."""
    facts = {"scheduler": cluster.scheduler.title}
    for step in verdict.steps:
        chosen = {"placement.qos": step.placing.qos, "placement.partition": ",".join(step.placing.partitions)}
        chosen["resources.gpus.models"] = ", ".join(model.name for model in step.placing.gpu_models)
        spec = replace(step.spec, sweep={}, resources=merged(cluster.profile.assumed, step.spec.resources))
        fields = _flat(to_plain(spec)) | {field: value for field, value in chosen.items() if value}
        prefix = f"steps.{step.name}." if len(verdict.steps) > 1 else ""
        facts |= {prefix + field: value for field, value in fields.items()}
    return facts


def _flat(plain: Plain, prefix: str = "") -> dict[str, str]:
    if isinstance(plain, dict):
        return {path: value for key, item in plain.items() for path, value in _flat(item, f"{prefix}{key}.").items()}
    return {prefix[:-1]: ", ".join(map(str, plain)) if isinstance(plain, list) else " ".join(plain.split())}
