"""The files that the scheduler was given for a run."""

from __future__ import annotations

import shlex

from jobtui.schedulers.runtime import worth_reading

MOST_BYTES, MOST_FILES = 40_000, 20


def reading_script(folder: str, step: str | None = None) -> str:
    """With a step, only the files that its own jobs run."""
    names = "job.dag *.sub *.sbatch job.sh step-*.sh"
    if step is not None:
        names = shlex.join(f"{stem}.{kind}" for stem in ("job", f"step-{step}") for kind in ("sub", "sbatch", "sh"))
    return f"""cd {shlex.quote(folder)} || exit
for f in native/* {names}; do
  [ -f "$f" ] && printf '%s\\0' "$f" && head -c {MOST_BYTES} "$f" && printf '\\0'
done"""


def files_in(output: str) -> dict[str, str]:
    """By name. A file that was cut short ends with its last whole line."""
    parts = output.split("\0")
    files = list(zip(parts[::2], parts[1::2], strict=False))[:MOST_FILES]
    return worth_reading({name: _whole_lines(text) for name, text in files})


def _whole_lines(text: str) -> str:
    return text if len(text.encode(errors="replace")) < MOST_BYTES else text.rpartition("\n")[0] + "\n…\n"
