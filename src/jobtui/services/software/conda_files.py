"""Taking an environment.yml apart, so that conda, mamba and micromamba can all download first and install later."""

from __future__ import annotations

import re

import yaml

from jobtui.model.errors import InputError, Problem
from jobtui.model.prepared import Conda


def read_conda(text: str, digest: str) -> Conda:
    try:
        plain = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise _refusal(f"it is not YAML: {' '.join(str(error).split())}") from None
    if not isinstance(plain, dict) or not isinstance(plain.get("dependencies"), list):
        raise _refusal("it has no list of `dependencies`, so it is no conda environment")
    channels, variables = plain.get("channels") or [], plain.get("variables") or {}
    packages = [each for each in plain["dependencies"] if isinstance(each, str)]
    sections = [each for each in plain["dependencies"] if not isinstance(each, str)]
    if not all(isinstance(each, dict) and list(each) == ["pip"] and _are_words(each["pip"] or []) for each in sections):
        raise _refusal("its `dependencies` may hold only packages and a `pip` list")
    if not _are_words(channels) or any(word.startswith("-") for word in (*channels, *packages)):
        raise _refusal("its `channels` and `dependencies` must be lists of names")
    if not (
        isinstance(variables, dict) and _are_words([*variables.values()]) and all(map(str.isidentifier, variables))
    ):
        raise _refusal("its `variables` must be names with values")
    for_pip = "".join(f"{line}\n" for each in sections for line in each["pip"] or [])
    if for_pip and not any(re.fullmatch(r"(.*::)?pip\b(?!-).*", each) for each in packages):
        packages.append("pip")
    options = [word for channel in channels if channel != "nodefaults" for word in ("--channel", channel)]
    options += ["--override-channels"] if "nodefaults" in channels and options else []
    return Conda(digest, (*options, *packages), for_pip, tuple(variables.items()))


def _are_words(plain: object) -> bool:
    return isinstance(plain, list) and all(isinstance(each, str) for each in plain)


def _refusal(reason: str) -> InputError:
    return InputError(Problem("software", reason))
