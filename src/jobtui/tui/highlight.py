"""Just enough colour for submit files, scripts and YAML, in the theme's own tones."""

from __future__ import annotations

import re
from collections.abc import Mapping

from textual.content import Content

from jobtui.model.text import printable
from jobtui_widgets.toned import content

MAX_LINES = 400
_SETTING = re.compile(r"(#SBATCH --[\w-]+=?|[+\w.]+ = ?|\s*(?:- )?[\w,.+-]+:(?= |$)|queue\b|JOB |VARS |PARENT )(.*)")
_OWN_TEXT = re.compile(r"\w+_text\(\) \{ command -p cat <<'(\w+)'")


def highlighted(text: str) -> list[tuple[str, str]]:
    """In a job script, what the user wrote stands out and jobtui's own lines recede."""
    lines = printable(text[:200_000]).expandtabs().splitlines()
    parts, end_of_text = [], ""
    has_wrapper = "command_text()" in text
    for line in lines[:MAX_LINES]:
        setting, opening = _SETTING.fullmatch(line), _OWN_TEXT.fullmatch(line)
        if end_of_text and line != end_of_text:
            parts.append((line, ""))
        elif setting:
            parts += [(setting[1], "busy"), (setting[2], "")]
        else:
            end_of_text = opening[1] if opening else ""
            is_ours = (
                has_wrapper
                or opening
                or line.startswith(("#", "jobtui_", "export JOBTUI", "export PATH HOME", "END", "}"))
            )
            parts.append((line, "muted" if is_ours else ""))
        parts.append(("\n", ""))
    return [*parts, (f"… {len(lines) - MAX_LINES:,} more lines\n", "warn")] if len(lines) > MAX_LINES else parts


def listing(files: Mapping[str, str]) -> Content:
    parts = [part for name, text in files.items() for part in [(f"── {name}\n", "odd"), *highlighted(text), ("\n", "")]]
    return content(parts).rstrip()
