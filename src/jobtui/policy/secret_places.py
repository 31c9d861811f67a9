"""Values that are secrets by where they stand, however they look. No detector knows command lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from jobtui.policy.secret_looks import Span, is_random

# Each is matched against a name's words, in lower case and joined by _.
_SURE_NAME = re.compile(
    r"(token|secret|passw(or)?d|passphrase|(api|access|secret|private|license|account|auth|wandb)_?key|._pwd"
    r"|(^|_)(credentials?|authorization|cookie|webhook(_url)?|dsn))(_?\d+)?$"
)
_LIKELY_NAME = re.compile(r"(^|_)(token|secret|password|apikey|key|pass|pw|auth|pat|sig|signature)(_|$)")
_SECRET_VARIABLE = re.compile(r"(^|_)(TOKEN|SECRET|PASSWORD)_|(^|_)(KEY|PASS|PW|AUTH|PAT)$")
_HARMLESS_NAME = re.compile(
    r"(^|_)(batch|sort|group|label|cluster|layer|obs|primary|join|row)_key$"
    r"|(^|_)(pad|eos|bos|unk|sep|cls|mask|stop|start|end|max|per|no|ask)_(token|password)$"
    r"|_(file|path|dir|name|id|type|len|length|size|limit|count|stdin|sock|env|var|mode|method)$"
)
_NOT_A_VALUE = re.compile(
    r"|true|false|yes|no|on|off|none|null|removed|\d{1,3}|\d+\.\d+|\W+|<.*>"
    r"|(\w+[ =])?(\$[{(A-Za-z_].*|\$\d\b.*|`.*|\{[\w.]+\}.*)",  # filled in later
    re.IGNORECASE | re.DOTALL,
)

_VALUE = r"""(?:(?P<quote>\\?["'])(?P<quoted>[^\n]{0,4000}?)(?P=quote)|(?P<bare>[^\s"'`;&|<>()\\]{1,4000}))"""
_NAME = re.compile(r"(?<![\w$-])(?<!\$\{)-{0,2}[A-Za-z_][\w-]{0,80}", re.ASCII)
_AFTER_NAME = re.compile(
    rf"""(?P<sign>(?:\\?["']\]?)?[ \t]{{0,20}}(?:[=:]|<-(?= ?["']))[ \t]{{0,20}}"""
    r"""|[ \t]{1,20}(?:is:? |\\\n\s{0,40})?)"""
    rf"(?:\$\{{\w+:?[-=]|(?i:bearer|basic|token|(?:api-?)?key|oauth|bot|jwt|negotiate) +)?{_VALUE}"
)
_EXPRESSION = re.compile(r"[A-Za-z_.]{1,80}[(\[]|(?:args|self|config|cfg|settings)\.")
_SAME_COMMAND = r"(?:[^\n;&|]|\\\n){0,400}?"
_IN_COMMAND = [
    re.compile(before + _VALUE)
    for before in (
        rf"\b(?:mysql\w*|mariadb[\w-]*|7za?|unrar)\b{_SAME_COMMAND}\s-p",
        rf"\b(?:sshpass|mongo\w*|(?:docker|podman|apptainer|singularity|az|synapse)(?: \w+)? login)\b"
        rf"{_SAME_COMMAND}\s-p ?",
        rf"\b(?:un)?zip\b{_SAME_COMMAND}\s-P ",
        rf"\bredis-cli\b{_SAME_COMMAND}\s-a ",
        r"\bwandb login(?: +--[\w-]+)* +(?!-)",
        r"\bBearer +(?=[\w.~+/=-]{8})",
        rf"\b(?:echo|printf)(?: -n)? +(?=[^\n|]{{1,400}}\|{_SAME_COMMAND}(?:--password-stdin|--with-token|\bkinit\b))",
        rf"\b(?:smbclient|smbget)\b{_SAME_COMMAND}\s(?:-U ?|--user[= ])[^\s%]{{1,200}}%",
        r"""\b(?:auth ?= ?|BasicAuth|authenticate)\(["'][^"'\n]{0,200}["'], ?(?=["'])""",
        r"[?&](?i:key|sig|[\w-]{0,20}signature|code|auth|pwd|pass|rlkey|authz)=",
        r"\b(?:hooks\.slack\.com|discord(?:app)?\.com/api/webhooks|ntfy\.sh|webhook\.office\.com|hc-ping\.com)/",
    )
]
_USER_AND_PASSWORD = re.compile(rf"\s(?:-[A-Za-z]{{0,6}}[uU] ?|--(?:proxy-)?user[= ]|(?:-a|--auth) ){_VALUE}")
_TAKES_USER = re.compile(r"\b(?:curl|lftp|https?)\s(?:\\\n|[^\n|]){0,2000}")
_FALLBACK = re.compile(r"\$\{(\w{1,80}):?[-=]([^}\n]{1,400})\}")
_COOKIES = re.compile(r"""(?i:\bcookie): *([^\n"']{1,4000})""")
_IN_ADDRESS = re.compile(r"(?:(https?)|\w)://([^\s/\"']{1,2000})@(?!sha256:)")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:[^-]|-(?!----))*(?:-----END [A-Z0-9 ]*-----)?"
)


def words_of(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).strip("_").lower()


def is_harmless_name(name: str) -> bool:
    return bool(_HARMLESS_NAME.search(words_of(name)))


@lru_cache(maxsize=4096)
def _suspicion(name: str) -> Literal["sure", "likely"] | None:
    words = words_of(name)
    if _HARMLESS_NAME.search(words):
        return None
    return "sure" if _SURE_NAME.search(words) else "likely" if _LIKELY_NAME.search(words) else None


def is_sure_name(name: str) -> bool:
    return _suspicion(name) == "sure"


def is_literal(value: str) -> bool:
    """Not a switch, a variable, a {name} or a path, which say nothing secret themselves."""
    is_path = re.match(r"[~.]*/", value) and not is_random(value.replace("/", ""))
    return not (is_path or _NOT_A_VALUE.fullmatch(value.strip()))


def is_like_a_key(value: str, shortest: int = 12) -> bool:
    return len(value) >= shortest and bool(re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])\S+", value))


def is_secret_setting(name: str, value: str) -> bool:
    """A name such as `key` counts if it is that of a variable, or if the value could be one."""
    if not (suspicion := _suspicion(name)) or not is_literal(value):
        return False
    if suspicion == "sure" or (_SECRET_VARIABLE.search(name) and not value.isdecimal()):
        return True
    return is_like_a_key(value, 6 if name.lower().endswith(("pass", "pw")) else 12)


def spans_by_place(text: str) -> Iterator[Span]:
    yield from _named_values(text)
    for pattern in _IN_COMMAND:
        yield from (_span(found) for found in pattern.finditer(text) if is_literal(_value(found)))
    for command in _TAKES_USER.finditer(text):
        for found in _USER_AND_PASSWORD.finditer(text, *command.span()):
            if _has_password(_value(found).replace(",", ":")):
                yield _span(found)
    for found in _IN_ADDRESS.finditer(text):
        if _has_password(found[2]) or (found[1] and ":" not in found[2] and is_literal(found[2])):
            yield found.span(2)
    yield from (found.span(2) for found in _FALLBACK.finditer(text) if is_secret_setting(found[1], found[2]))
    yield from (found.span(1) for found in _COOKIES.finditer(text) if is_literal(found[1]))
    yield from (found.span() for found in _PRIVATE_KEY.finditer(text))


def _has_password(login: str) -> bool:
    """In user:password. A token may stand as the user."""
    user, colon, password = login.partition(":")
    return bool(colon) and (is_literal(password or user) or (is_like_a_key(user) and is_literal(user)))


def _named_values(text: str) -> Iterator[Span]:
    for word in _NAME.finditer(text):
        if not _suspicion(name := word[0]) or not (found := _AFTER_NAME.match(text, word.end())):
            continue
        (start, _), sign, value = _span(found), found["sign"], _value(found)
        if found["bare"]:
            if _is_no_value(word, found):
                continue
            value = re.split(r",\w+=", value)[0]  # the next variable of a list
            value = value if "{" in value else value.rstrip(",}")
        is_prose = not (name.startswith("-") or "=" in sign or ":" in sign)
        if is_prose and not (found["quote"] or is_like_a_key(value, 6)):
            continue
        is_label = is_prose or (":" in sign and "_" not in name)  # as in PASS: test_a
        if is_secret_setting(name.lower() if is_label else name, value):
            yield start, start + len(value)


def _is_no_value(name: re.Match[str], found: re.Match[str]) -> bool:
    """What follows is the next option or command, or a program's own expression, as in login(token=args.token)."""
    text, sign, value = found.string, found["sign"], found["bare"]
    if re.fullmatch(r"=\s+", sign) or (value.startswith(("-", "=", ":")) and sign != "="):
        return True
    if "=" not in sign or name[0].startswith("-"):
        return False
    is_argument = text.endswith(("(", ", "), 0, name.start()) and re.fullmatch(r"[A-Za-z_.]+,?", value)
    return bool(is_argument or _EXPRESSION.match(text, found.start("bare")))


def _span(found: re.Match[str]) -> Span:
    return found.span("quoted" if found["quote"] else "bare")


def _value(found: re.Match[str]) -> str:
    return found["quoted"] or found["bare"] or ""
