"""Taking what is personal or secret out of a profile or spec before it is shared."""

from __future__ import annotations

import re
from collections.abc import Collection

from jobtui.model.fields import Plain

REMOVED = "REMOVED"
GAP = re.compile(r"\bREMOVED\b|/USER\b|\bUSER@")  # what is left where something was taken out of a text

_SECRET_WORD = r"(?:token|secret|password|passwd|passphrase|pass|pwd|credentials?|(?:api|access|private)?key|auth|pat|cookie|webhook(?:_url)?|dsn)"
_SECRET_NAME = re.compile(rf"(?:^|[\W_]){_SECRET_WORD}(?:$|[\W_])|(?:token|secret|password)$", re.IGNORECASE)
_PERSONAL_NAME = re.compile(r"email|\+?mail-user|notify_user|x509userproxy|accounting_group_user", re.IGNORECASE)
_VALUE = r"""(?:"(?![${])[^"\n]+"|'[^'\n]+'|[^\s"'${(<;&|-][^\s"';&|]*)"""
# Each pattern's last group is what goes.
_IN_TEXT = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"(\b(?:\w{{0,60}}_)?(?:{_SECRET_WORD}|\w{{0,20}}password)=)({_VALUE})",
        rf"(--(?:\w{{1,30}}-){{0,3}}(?:token|secret|password|api[-_]?key)[= ])({_VALUE})",
        r"(\bBearer )([\w.~+/=-]{8,})",
        r"(://)([^\s/@:]{0,200}:[^\s/@$]{1,200})(?=@)",
        r"()((?<![\w~$./{}-])[\w~$./{}-]*\.ssh/[\w.-]+|(?<![\w~$./{}-])[\w~$./{}-]+\.pem\b)",
        r"()(\b(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[abp]-)[\w-]{20,}|\b(?-i:AKIA[A-Z0-9]{16})\b)",
        r"()(-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*-----)?)",
        r"(hooks\.slack\.com/|discord\.com/api/webhooks/|\bwandb login )([\w/-]{20,})",
        r"()((?<![\w.+-])(?!git@)[\w.+-]+@(?:[\w-]+\.)+[a-z]{2,}\b(?![\w.-]*[:/]))",
    )
]
_RANDOM_LOOKING = re.compile(
    r"(?=.*\d)(?=.*[a-zA-Z])[A-Za-z0-9+=]{32,}|(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[\w+=][\w+/=-]{31,}"
)
_SHELL_TEXT = ("command", "setup", "cleanup", "node_setup", "job_setup")


def impersonal(plain: Plain, users: Collection[str], left_out: list[str], path: str = "") -> Plain:
    """A copy without mail addresses, secrets and these users' names. `left_out` gains the path of each change."""
    if isinstance(plain, list):
        items = [item for item in plain if not (path.endswith((".users", ".accounts")) and item in users)]
        left_out += [f"your name in {path}"] * (items != plain)
        return [impersonal(item, users, left_out, f"{path}.{n}") for n, item in enumerate(items)]
    if isinstance(plain, dict):
        texts = {key: value for key, value in plain.items() if isinstance(value, str) and key not in _SHELL_TEXT}
        gone = [key for key, text in texts.items() if _is_private(path, key, text) or (text in users and key != "name")]
        left_out += [f"{path}.{key}" for key in gone]
        kept = {key: value for key, value in plain.items() if key not in gone}
        return {key: impersonal(value, users, left_out, f"{path}.{key}".lstrip(".")) for key, value in kept.items()}
    text = plain
    for pattern in _IN_TEXT:
        text = pattern.sub(rf"\g<1>{REMOVED}", text)
    is_shell = path.rpartition(".")[2] in _SHELL_TEXT
    for user in map(re.escape, users):
        text = re.sub(
            rf"(?<![\w/.-])/(?:home\w*(?:/\w+)?|Users)/{user}(?![\w.-])", "${HOME}" if is_shell else "~", text
        )
        in_path = rf"(?<=/){user}(?![\w.-])|(?<![\w.-]){user}(?=@)"
        text = re.sub(in_path, "${USER}" if is_shell else "USER", text)
    left_out += [f"part of {path}"] * (text != plain)
    return text


def _is_private(section: str, key: str, value: str) -> bool:
    if section.endswith((".env", ".labels", ".native.slurm", ".native.htcondor")):
        is_switch = value.lower() in ("", "true", "false", "0", "1")
        if not is_switch and (
            _SECRET_NAME.search(key) or (section.endswith(".env") and _RANDOM_LOOKING.fullmatch(value))
        ):
            return True
    return bool(_PERSONAL_NAME.fullmatch(key))
