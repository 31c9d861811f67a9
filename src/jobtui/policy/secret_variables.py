"""Which of a job's variables are secret: those that `secrets` names, and those of `env` that look so."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from jobtui.model.errors import Problem
from jobtui.model.spec import Spec
from jobtui.model.sweep import PLACEHOLDER, is_name
from jobtui.policy.secret_looks import NAMES_A_DIGEST, entropy
from jobtui.policy.secret_places import is_like_a_key, is_sure_name
from jobtui.policy.secret_settings import has_random_word, is_credential

# What stands for a value in a record or a draft. Its fingerprint tells whether a value found later is the same one.
STAND_IN = re.compile(r"<secret(?: ([0-9a-f]+))?>")
FROM_THE_SHELL = "<secret>"  # one without a fingerprint, for which any value will do

_EXPORT = re.compile(r"""\bexport (?P<name>\w+)=(?P<value>(?:'[^']*'|"[^"]*"|[^\s'";])+)""")
_SETTING = re.compile(r"""\b(?P<name>[A-Z][A-Z\d_]*)["']?: +(?P<value>'[^'\n]*'|"[^"\n]*"|[^\s,{}][^\n,}]*)""")
_THE_JOBS_OWN = re.compile(r"PATH|HOME|USER|SHELL|PWD|(?i:jobtui_)\w*")


def stand_in(fingerprint: str) -> str:
    return f"<secret {fingerprint}>"


def is_bare_key(name: str, value: str) -> bool:
    """A key in hexadecimal looks like a commit, so only the variable's name can tell them apart."""
    is_code = re.fullmatch(r"[A-Za-z0-9]{32,}", value) and is_like_a_key(value) and not NAMES_A_DIGEST.search(name)
    return bool(is_code and entropy(value) >= 2.5)


@lru_cache(maxsize=1024)
def is_secret(name: str, value: str) -> bool:
    """Of a variable in `env`."""
    return bool(STAND_IN.fullmatch(value)) or is_credential(name, value)


def secret_names(spec: Spec) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*spec.secrets, *(name for name, value in spec.env.items() if is_secret(name, value))]))


def with_all_secrets_named(spec: Spec) -> Spec:
    """A step as a plan has it. A secret that is in its `env` has that value, and any other that of the shell."""
    env = {name: value for name, value in spec.env.items() if name not in spec.secrets}
    return replace(spec, env=env, secrets=secret_names(spec))


def with_secrets_changed(plain: dict[str, Any], change: Callable[[str, str], str]) -> dict[str, Any]:
    """A spec as plain data, valid or not, with `change(name, value)` for each secret value of `env`."""
    plain, named = dict(plain), plain.get("secrets")
    if isinstance(env := plain.get("env"), dict):
        plain["env"] = {
            name: change(name, value)
            if isinstance(value, str) and (is_secret(name, value) or (isinstance(named, list) and name in named))
            else value
            for name, value in env.items()
        }
    if isinstance(named, list):
        plain["secrets"] = ["REMOVED" if isinstance(each, str) and _is_a_value(each) else each for each in named]
    if isinstance(steps := plain.get("steps"), list):
        plain["steps"] = [with_secrets_changed(step, change) if isinstance(step, dict) else step for step in steps]
    return plain


def without_exported_secrets(script: str) -> str:
    """A job script of an earlier release, or the user's own."""
    return _EXPORT.sub(_hidden, script)


def without_set_secrets(path: str, text: str) -> str:
    """Some lines of a file that may be a spec."""
    return _SETTING.sub(_hidden, text) if path.endswith((".yaml", ".yml")) else text


def _hidden(found: re.Match[str]) -> str:
    value = found["value"].strip("'\"")
    is_hidden = is_secret(found["name"], value) and not STAND_IN.fullmatch(value)
    return f"{found.string[found.start() : found.start('value')]}{FROM_THE_SHELL}" if is_hidden else found[0]


def _is_a_value(entry: str) -> bool:
    """As after `secrets=$HF_TOKEN` in a shell."""
    word = entry.lstrip("$")
    return "=" in entry or is_credential("", word) or has_random_word(word) or is_bare_key("", entry)


def secret_problems(spec: Spec) -> Iterator[Problem]:
    """None of them quotes what may be a value."""
    for name in spec.secrets:
        if _is_a_value(name) or not is_name(name):
            yield Problem(
                "secrets", "takes only the names of variables, such as HF_TOKEN; set the values in your shell"
            )
        elif _THE_JOBS_OWN.fullmatch(name):
            yield Problem("secrets", f"{name} is the job's own, so it cannot be a secret")
        elif name in spec.env:
            yield Problem(f"env.{name}", "is not used, because `secrets` takes it from your shell", "warning")
    for name, value in spec.env.items():
        if is_secret(name, value) and not STAND_IN.fullmatch(value) and name not in spec.secrets:
            yield Problem(f"env.{name}", "looks like a secret, so no draft or record keeps its value", "note")
        elif is_sure_name(name) and (parameter := PLACEHOLDER.fullmatch(value)):
            message = (
                f"comes from the parameter {parameter[1]}, which is stored and shown; name it in `secrets` instead"
            )
            yield Problem(f"env.{name}", message, "warning")
