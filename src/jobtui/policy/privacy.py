"""Taking what is personal or secret out of a profile or spec before it is shared."""

from __future__ import annotations

import re
from collections.abc import Collection

from jobtui.model.fields import Plain

GAP = re.compile(r"\bREMOVED\b|/USER\b|\bUSER@")  # what stands where something was taken out of a text

_SECRET = "(?:token|secret|pass(?:word|wd|phrase)?|credentials?|(?:api|access)?key|auth|pat|cookie|webhook|dsn)"
_SECRET_NAME = re.compile(rf"(?:^|[\W_]){_SECRET}(?:$|[\W_])|(?:token|secret|password|_pwd)$", re.IGNORECASE)
_PERSONAL_NAME = re.compile("email|mail-user|notify_user|x509userproxy|accounting_group_user", re.IGNORECASE)
_RANDOM = re.compile(r"(?=.*\d)(?:(?=.*[a-zA-Z])[A-Za-z0-9+=]{32,}|(?=.*[a-z])(?=.*[A-Z])[\w+][\w+=-]{31,})")
_LITERAL = r"""(?:"(?![${])[^"\n]+"|'[^'\n]+'|[^\s"'${(<;&|-][^\s"';&|]*)"""
_PATH = r"(?<![\w~$./{}-])[\w~$./{}-]"
# Each pattern's first group stays, and the rest goes.
_IN_TEXT = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"((?<![\w-])(?!key=)(?:\w{{0,60}}_)?(?:{_SECRET}|\w{{0,20}}password)=){_LITERAL}",
        rf"(--(?:\w{{1,30}}[-_]){{0,3}}(?:token|secret|password|api[-_]?key)[= ]){_LITERAL}",
        r"(\bBearer )[\w.~+/=-]{8,}",
        r"(://)[^\s/@:]{0,200}:[^\s/@$]{1,200}(?=@)",
        rf"(){_PATH}*\.ssh/[\w.-]+|{_PATH}+\.pem\b",
        r"()\b(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[abp]-)(?=[a-z_-]{0,40}(?-i:[A-Z0-9]))[\w-]{20,}",
        r"()\b(?-i:AKIA[A-Z0-9]{16})\b",
        r"()-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*-----)?",
        r"(hooks\.slack\.com/|discord\.com/api/webhooks/|\bwandb login )[\w/-]{20,}",
        r"()(?<![\w.+-])(?!git@|REMOVED@)[\w.+-]+@(?:[\w-]+\.)+[a-z]{2,}\b(?![\w.-]*[:/])",
    )
]
_SHELL_TEXT = ("command", "setup", "cleanup", "node_setup", "job_setup")


def without_secrets(text: str) -> str:
    """Any text, such as a script or a log, with REMOVED in place of each secret."""
    for pattern in _IN_TEXT:
        text = pattern.sub(r"\g<1>REMOVED", text)
    return text


def impersonal(plain: Plain, users: Collection[str], left_out: list[str], path: str = "") -> Plain:
    """A copy without mail addresses, secrets and these users' names. `left_out` gains a line for each change."""
    if isinstance(plain, list):
        items = [item for item in plain if not (path.endswith((".users", ".accounts")) and item in users)]
        left_out += [f"a user name in {path}"] * (items != plain)
        return [impersonal(item, users, left_out, f"{path}.{n}") for n, item in enumerate(items)]
    if isinstance(plain, dict):
        gone = [key for key, value in plain.items() if isinstance(value, str) and _is_private(path, key, value, users)]
        left_out += [f"{path}.{key}" for key in gone]
        kept = {key: value for key, value in plain.items() if key not in gone}
        return {key: impersonal(value, users, left_out, f"{path}.{key}".lstrip(".")) for key, value in kept.items()}
    text, is_shell = without_secrets(plain), path.rpartition(".")[2] in _SHELL_TEXT
    for user in map(re.escape, users):
        home = rf"(?<![\w/.-])/(?:home\w*(?:/\w+)?|Users)/{user}(?![\w.-])"
        text = re.sub(home, "${HOME}" if is_shell else "~" if ".env." not in path else r"\g<0>", text)
        text = re.sub(rf"(?<=/){user}(?![\w.-])|(?<![\w.-]){user}(?=@)", "${USER}" if is_shell else "USER", text)
    left_out += [f"part of {path}"] * (text != plain)
    return text


def _is_private(section: str, key: str, value: str, users: Collection[str]) -> bool:
    if section.endswith(".notify") and key == "url":
        return True
    if _PERSONAL_NAME.fullmatch(key) or (value in users and key not in ("name", *_SHELL_TEXT)):
        return True
    if not re.search(r"\.(env|labels|native\.\w+)$", section):
        return False
    is_switch = value.lower() in ("", "true", "false", "0", "1")
    return bool((_SECRET_NAME.search(key) and not is_switch) or (section.endswith(".env") and _RANDOM.fullmatch(value)))
