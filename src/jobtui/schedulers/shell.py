"""Writing shell text."""

from __future__ import annotations

from collections.abc import Iterable


def function(name: str, lines: Iterable[str]) -> str:
    """Empty without lines. Only their starts are indented, since a line break inside one is part of a value."""
    body = "".join(f"  {line}\n" for line in lines if line)
    return body and f"{name}() {{\n{body}}}"


def text_setting(name: str, text: str) -> str:
    """Sets a variable to shell text, which stays readable and cannot reach into the script around it."""
    text, end = text.replace("\r\n", "\n").removesuffix("\n"), "END"
    if not text:
        return ""
    if "'" not in text:  # a here-document may need room in the temporary folder
        return f"{name}='{text}'"
    while end in text.split("\n"):
        end += "_"
    return f"jobtui_text {name} <<'{end}' || exit\n{text}\n{end}"


def or_exit(command: str) -> str:
    """Like `command || exit`, which would switch off a `set -e` inside it."""
    return f'{command}; jobtui_status=$?; [ "$jobtui_status" = 0 ] || exit "$jobtui_status"'


def paragraphs(*blocks: Iterable[str]) -> str:
    """A script of these groups of lines, with a blank line between them. Empty lines and groups are left out."""
    texts = ("\n".join(filter(None, block)) for block in blocks)
    return "\n\n".join(filter(None, texts)) + "\n"
