"""Just enough colour for submit files, scripts and YAML, in the theme's own tones."""

from __future__ import annotations

import re
from collections.abc import Mapping

from textual.content import Content

from jobtui.model.text import printable
from jobtui.schedulers.runtime import SUBMIT_FILE
from jobtui_widgets.toned import content

MAX_LINES = 400
_SETTING = re.compile(r"(#SBATCH --[\w-]+=?|[+\w.]+ = ?|\s*(?:- )?[\w,.+-]+:(?= |$)|queue\b|JOB |VARS |PARENT )(.*)")
_OUR_LINES = ("#", "jobtui_", "export JOBTUI", "export PATH HOME", "END", "}")
# The user's own text is in quotes, or in a here-document. The last form is that of an earlier release's runs.
_QUOTED_TEXT = re.compile(r"(jobtui_(?:command|setup|node_setup|cleanup)=')(.*)")
_HERE_TEXT = re.compile(r"(?:jobtui_text \w+|\w+_text\(\) \{ command -p cat) <<'(\w+)'.*")
_WRAPPERS = ('jobtui_main "$@"', "command_text()", f'. "$run/{SUBMIT_FILE}"')


def highlighted(text: str) -> list[tuple[str, str]]:
    """In a job script, what the user wrote stands out and jobtui's own lines recede."""
    lines = printable(text[:200_000]).expandtabs().splitlines()
    has_wrapper = any(sign in text for sign in _WRAPPERS)
    parts: list[tuple[str, str]] = []
    end_of_here_text, is_in_quotes = "", False
    for line in lines[:MAX_LINES]:
        if is_in_quotes or (end_of_here_text and line != end_of_here_text):
            is_in_quotes = is_in_quotes and not line.endswith("'")
            parts.append((line, ""))
        elif quoted := _QUOTED_TEXT.fullmatch(line):
            is_in_quotes = not quoted[2].endswith("'")
            parts += [(quoted[1], "muted"), (quoted[2], "")]
        elif setting := _SETTING.fullmatch(line):
            parts += [(setting[1], "busy"), (setting[2], "")]
        elif opening := _HERE_TEXT.fullmatch(line):
            end_of_here_text = opening[1]
            parts.append((line, "muted"))
        else:
            end_of_here_text = ""
            parts.append((line, "muted" if has_wrapper or line.startswith(_OUR_LINES) else ""))
        parts.append(("\n", ""))
    if len(lines) > MAX_LINES:
        parts.append((f"… {len(lines) - MAX_LINES:,} more lines\n", "warn"))
    return parts


def highlighted_files(files: Mapping[str, str]) -> Content:
    parts = [part for name, text in files.items() for part in [(f"── {name}\n", "odd"), *highlighted(text), ("\n", "")]]
    return content(parts).rstrip()
