"""A profile and its templates as one readable file, to hand to someone else."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec.structs import replace

from jobtui.formats import yamlfile
from jobtui.formats.template import parse_template
from jobtui.formats.text import read_text
from jobtui.formats.yaml_editing import rewritten, section_text
from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import Plain, Section, about, merged, read, to_plain
from jobtui.model.profile import Profile, Ssh
from jobtui.model.spec import Spec
from jobtui.model.template import Template
from jobtui.model.text import printable
from jobtui.model.units import counted
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose
from jobtui.services.sites import login_node, shared_text
from jobtui.store import profiles, templates
from jobtui.store.folders import AlreadyExists, file_name, write_private
from jobtui.transport.base import Prompter

HEADING = "# A jobtui profile and its templates. Import it with: jobtui profile import FILE"
_VERSION = {"version": str(yamlfile.FORMAT_VERSION)}


class _BundleFile(Section, frozen=True):
    login_node: Annotated[str, about("Login node", "Where a profile without a host was exported")] = ""
    profile: Annotated[Profile, about("Profile", "With all that it extends")] = Profile()


class Bundle(NamedTuple):
    profile: Profile
    templates: dict[str, Template]
    profile_text: str  # for its comments
    is_host_open: bool = False  # it names no host and is not for this machine, so its host is a guess, or missing

    def describe(self) -> str:
        """What it holds, with everything that could run."""
        profile = self.profile
        host = profile.ssh.host or ("a host that it does not name" if self.is_host_open else "this machine")
        gpus, rules = counted(len(profile.gpus), "GPU model"), counted(len(profile.partitions + profile.qos), "rule")
        lines = [f"Profile {profile.name}: {profile.scheduler or profile.extends} on {host}, {gpus}, {rules}"]
        commands = profiles.commands_in(profile)
        lines += ["It runs or uses:", _indented(commands)] if commands else ["It runs no commands of its own."]
        plains = {name: yamlfile.parse(template.text).body() for name, template in self.templates.items()}
        for name, plain in plains.items():  # whole, since a question's choice can set any field
            lines += [f"Template {name} runs or uses:", _indented(yamlfile.dump_plain(plain))]
        gaps = {"profile.ssh.host": "REMOVED"} if self.is_host_open and not profile.ssh.host else {}
        return printable(
            "\n".join([*lines, *shared_text.gap_lines(gaps | {"profile": to_plain(profile), "templates": plains})])
        )


def _indented(text: str) -> str:
    return textwrap.indent(text.rstrip("\n"), "  ")


def export_bundle(profile: Profile, without: Collection[str] = ()) -> str:
    """A library's templates stay out, since the profile names its libraries, and so do those named `without`."""
    users = shared_text.user_names(profile)
    ssh, left_out = _real_host(profile.ssh)
    left_out += ["profile.notify_command"] * bool(profile.notify_command)
    shared = replace(profile, extends="", ssh=ssh, notify_command="", compute=replace(profile.compute, trial=""))
    shared = replace(shared, name=profile.name.rpartition("/")[2])
    text, notes = shared_text.cleaned(rewritten(_own_text(profile), to_plain(shared)), users)
    left_out += _within("profile", notes)
    texts = {}
    for file in templates.available(profile):
        if file.origin != "shipped" and not file.library and file.name not in without:
            texts[file.name], notes = shared_text.cleaned_template(templates.load(file), users)
            left_out += _within(f"templates.{file.name}", notes)
    node = login_node.name_here(profile)
    whole = _VERSION | ({"login_node": node} if node else {}) | {"profile": yamlfile.parse(text).plain}
    whole |= {"templates": {name: yamlfile.parse(each).body() for name, each in texts.items()}} if texts else {}
    parts = "".join(_under(name, each) for name, each in texts.items())
    body = rewritten(_under("profile", text) + (_under("templates", parts) if texts else ""), whole)
    return shared_text.with_heading(HEADING, shared_text.Shared(body, left_out))


def _real_host(ssh: Ssh) -> tuple[Ssh, list[str]]:
    """An ssh_config alias means nothing to someone else. The list says what is left out."""
    if not ssh.host:
        return Ssh(), []
    from jobtui.transport.ssh_config import resolve

    host = resolve(ssh.host, ssh.config)
    name = f"[{host['hostname']}]" if ":" in host["hostname"] else host["hostname"]
    left_out = ["the jump host; set it in your own ssh_config"] * bool(host.jump or host["proxycommand"])
    return Ssh(f"{name}:{host['port']}".removesuffix(":22"), client=ssh.client), left_out


def _own_text(profile: Profile) -> str:
    return next((read_text(file.path) for file in profiles.available() if file.name == profile.name), "")


def _under(key: str, text: str) -> str:
    """Without the marks of a document's start and end, which cannot be indented."""
    bare = re.sub(r"(?m)^(?:%YAML.*|---|\.\.\.)(?:\n|\Z| +)", "", text)
    return f"{yamlfile.dump_plain({key: '1'}).rpartition(':')[0]}:\n{_indented(bare)}\n"


def _within(path: str, notes: list[str]) -> list[str]:
    """Each note's field gets the whole path that it has in a bundle."""
    fields = (re.fullmatch(r"((?:part of|a user name in) )?(\S+)", note) for note in notes)
    return [f"{f[1] or ''}{path}.{f[2]}" if f else f"in {path}, {note}" for f, note in zip(fields, notes, strict=True)]


def _holds_profile(plain: Plain) -> bool:
    return isinstance(plain, dict) and any(key.strip().lower() == "profile" for key in plain)


def is_bundle(path: Path) -> bool:
    try:
        return _holds_profile(yamlfile.load(path).plain)
    except InputError:
        return False


def read_bundle(path: Path) -> Bundle:
    """A profile's own file reads as a bundle without templates."""
    text = read_text(path)
    document = yamlfile.parse(text, str(path))
    if isinstance(document.plain, dict) and document.plain.keys() & {"command", "steps"}:
        raise InputError(f"{path} is a job, not a profile; import it with: jobtui template import {path}")
    found: dict[str, Template] = {}
    if _holds_profile(document.plain):
        key = next((key for key in document.plain if key.strip().lower() == "templates"), "")
        found = _templates(document, key, section_text(text, key)) if document.plain.get(key) else {}
        rest = {other: value for other, value in document.plain.items() if other != key}
        file, text = document._replace(plain=rest).read(_BundleFile), section_text(text, "profile")
    else:
        file = _BundleFile(profile=document.read(Profile))
    profile = replace(file.profile, name=file.profile.name or re.sub(r"\.jobtui$", "", path.stem))
    if profiles.is_path(profile.extends):  # its commands would run unseen
        raise InputError(Problem("extends", "a shared profile cannot extend a file; export it first", where=str(path)))
    if not (profile.scheduler or profile.extends):
        raise InputError(Problem("scheduler", "is required: htcondor, slurm or local", where=str(path)))
    for name in (profile.name, *found):
        file_name(name)
    bundle = Bundle(profile, found, text)
    if login_node.lacks_host(profile) and not login_node.is_here(profile, file.login_node):
        return _at_host(bundle, file.login_node)._replace(is_host_open=True)
    return bundle


def _templates(document: yamlfile.Document, key: str, text: str) -> dict[str, Template]:
    """`text` is what stands under that key, for its comments."""
    entries, found = document.plain[key], {}
    if not isinstance(entries, dict) or not all(isinstance(plain, dict) for plain in entries.values()):
        raise InputError(*document.locate([Problem(key, "expected each template's fields under its name")]))
    for name, plain in entries.items():
        try:
            found[name] = parse_template(rewritten(section_text(text, name) if text else "", _VERSION | plain))
        except InputError as error:
            problems = (replace(each, field=f"{key}.{name}.{each.field}".rstrip(".")) for each in error.problems)
            raise InputError(*document.locate(problems)) from None
    return found


def _at_host(bundle: Bundle, host: str) -> Bundle:
    return bundle._replace(
        profile=replace(bundle.profile, ssh=read(Ssh, to_plain(bundle.profile.ssh) | {"host": host}))
    )


def with_host_asked(bundle: Bundle, prompter: Prompter) -> Bundle:
    """A login node's own name may be known only inside its site, so the user is asked even where there is one."""
    if not bundle.is_host_open:
        return bundle
    guess = bundle.profile.ssh.host
    question = f"{bundle.profile.name} names no host. Which do you log in to? Give an ssh_config alias or user@host"
    answer = prompter.ask(f"{question} ({guess or 'this machine'} if left empty):", secret=False)
    return bundle if answer is None else _at_host(bundle, answer.strip() or guess)._replace(is_host_open=False)


def install_bundle(bundle: Bundle, name: str = "", overwrite: bool = False) -> Path:
    """Nothing is written if something would be replaced unasked. The user has seen `describe`."""
    profile = replace(bundle.profile, name=name or bundle.profile.name)
    path = profiles.user_path(profile.name)
    files = {templates.user_path(profile.name, key): template.text for key, template in bundle.templates.items()}
    # Last, so that the profile appears only with its templates.
    files[path] = rewritten(bundle.profile_text, _VERSION | to_plain(profile))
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
        fields = shared_text.flat(to_plain(spec)) | {field: value for field, value in chosen.items() if value}
        prefix = f"steps.{step.name}." if len(verdict.steps) > 1 else ""
        facts |= {prefix + field: value for field, value in fields.items()}
    return facts
