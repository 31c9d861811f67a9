"""Following a secret from where it is set to wherever else it appears, as in a log that echoes it."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Iterable, Iterator

from jobtui.policy.privacy import without_secrets

GAP = "REMOVED"
LONG = 8  # characters; a shorter secret is taken out only where it stands as a word
_QUOTING = re.compile(r"""['"\\$\n]+""")  # a script may spell a value with these in many ways
_PASSWORD = re.compile(r"[\w.@-]*:(?!//)(\S+)")  # after its user
_NO_SECRET = re.compile(r".{0,2}|true|false|yes|off|none|\d{1,4}", re.IGNORECASE)


def secrets_in(text: str) -> set[str]:
    """What `without_secrets` takes out of it."""
    changed = set(text.splitlines()) - set(without_secrets(text).splitlines())
    return {gap.strip("'\"") for line in changed for gap in _gaps(line, without_secrets(line))}


def _gaps(line: str, cleaned: str) -> Iterator[str]:
    first, *others = cleaned.split(GAP)
    start = len(first)
    for place, kept in enumerate(others, 1):
        end = len(line) - len(kept) if place == len(others) else line.find(kept, start + 1)
        if end <= start:
            return
        yield line[start:end]
        start = end + len(kept)


def secrets_among(variables: Iterable[tuple[str, str]]) -> set[str]:
    """The values that are secret by their names, and the secrets within the others."""
    variables = list(variables)
    probes = [f"{name}=plain" for name, _ in variables]
    kept = set(without_secrets("\n".join(probes)).splitlines())
    named = {value for (_, value), probe in zip(variables, probes, strict=True) if probe not in kept}
    named = {value for value in named if not value.startswith("/")}  # such a variable names a file or a socket
    return named | secrets_in("\n".join(f"{name}={value}" for name, value in variables if value not in named))


class Redactor:
    def __init__(self, secrets: Collection[str]) -> None:
        whole = {secret.strip() for secret in secrets} - {GAP}
        pieces = {piece for secret in whole for piece in _QUOTING.split(secret) if len(piece.strip()) > 3}
        pieces |= {login[1] for secret in whole if (login := _PASSWORD.fullmatch(secret))}
        pieces |= {shlex.quote(secret) for secret in secrets if "'" in secret}
        sought = sorted((each for each in whole | pieces if not _NO_SECRET.fullmatch(each)), key=len, reverse=True)
        patterns = [
            re.escape(each) if len(each) >= LONG else rf"(?<![^\W_]){re.escape(each)}(?![^\W_])" for each in sought
        ]
        self._pattern = re.compile("|".join(patterns) or "(?!)")

    def __call__(self, text: str) -> str:
        return without_secrets(self._pattern.sub(GAP, text))
