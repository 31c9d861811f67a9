"""Job scripts as jobtui renders them: plain ones, and those that give settings to the runtime."""

from __future__ import annotations

import os
import re
import shlex
from itertools import count

from jobtui.formats.builder import SpecBuilder
from jobtui.formats.jobscript.words import WORD, Script, literals, recover_launch, with_placeholders
from jobtui.formats.text import MAX_TABLE_BYTES, read_text
from jobtui.model.errors import InputError
from jobtui.model.units import Duration

_COMMENTS = r"(?:#.*\n|\n)*"
_RULES = r"(?:jobtui_relax\(\)(?:.*\n){5})?set -e\n|(?s:jobtui_knows_pipefail.*?)jobtui_restore_flags e\+\n"
_PLAIN_START = re.compile(
    rf"{_COMMENTS}(?P<rules>{_RULES})?"
    r'(?:export PATH HOME=.*\n)?export JOBTUI_JOB=".*"\n(?:export JOBTUI_INDEX=\d+\n|case .* in\n)'
)
_RUNTIME_START = re.compile(
    rf"{_COMMENTS}jobtui_folder=.*\n(?:\[ -e .*\n)?"
    r'(?:\. "\$jobtui_folder/jobtui.sh" \|\| exit\n|# jobtui.s runtime begins)'
)
_ROW = re.compile(rf"  \d+\) export JOBTUI_INDEX=\d+((?: PARAM_\w+={WORD})*) ;;\n")
_EXPORT = re.compile(rf"(?:  )?export (\w+)=({WORD})\n")
_WORKDIR = re.compile(rf"(?:  )?cd -- ({WORD}) \|\| exit\n")
_SETUP = re.compile(rf"\neval ({WORD}); jobtui_status=.*\n")
_TEXT = re.compile(r"jobtui_(\w+)='([^']*)'\n|jobtui_text jobtui_(\w+) <<'(END_*)' \|\| exit\n(.*?)\n\4\n", re.DOTALL)
_SETTINGS = re.compile(rf"(?:(?:jobtui|JOBTUI)_\w+=(?:{WORD})?[ \n])+")
_STRICT_WRAPPERS = (
    "{ ${jobtui_pipe-}; (${jobtui_write-}; ",
    "); ${jobtui_piped-}; }",
    "{ ${jobtui_relax-}; ",
    "; ${jobtui_resume-}; }",
)
_FIELDS = {"setup": "setup", "node_setup": "mpi.node_setup", "command": "command", "cleanup": "cleanup"}


class _Reader:
    """Goes through the script from its top, so that nothing in a user's text is taken for ours."""

    def __init__(self, text: str, position: int = 0) -> None:
        self.text, self.position = text, position

    def take(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        match = re.compile(pattern).match(self.text, self.position)
        self.position = match.end() if match else self.position
        return match

    def take_all(self, pattern: str | re.Pattern[str]) -> list[re.Match[str]]:
        return list(iter(lambda: self.take(pattern), None))


def recover(script: Script, builder: SpecBuilder) -> bool:
    reader = _Reader(script.text)
    if reader.take(_RUNTIME_START):
        _with_runtime(reader, script, builder)
    elif (start := reader.take(_PLAIN_START)) and not re.search(
        r"\n\n(cd -- .* \|\| exit\n\n|jobtui_stage\(\))", script.text
    ):
        _plain(reader, builder)
        builder.is_rendered_by_jobtui = bool(start["rules"])
    else:
        return False
    builder.ensure_command("the script has none")
    return True


def _as_written(text: str, builder: SpecBuilder) -> str:
    """Without what the renderer put in. Braces that it left are a program's own."""
    for wrapper in _STRICT_WRAPPERS:
        text = text.replace(wrapper, "")
    names = "|".join(["index", *(name for key in builder.get("sweep") or () for name in key.split(","))])
    return with_placeholders(re.sub(rf"(?<![$\\])\{{({names})\}}", r"\\\g<0>", text))


def _plain(reader: _Reader, builder: SpecBuilder) -> None:
    _add_rows(reader.take_all(_ROW), builder)
    reader.take(r"  \*\) exit 1 ;;\nesac\n")
    _add_surroundings(reader, builder)
    if setup := reader.take(_SETUP):
        builder.put("setup", _as_written("".join(_split(setup[1], builder)), builder))
    builder.put("command", _as_written(reader.text[reader.position :].strip("\n"), builder))


def _with_runtime(reader: _Reader, script: Script, builder: SpecBuilder) -> None:
    rows: list[re.Match[str]] = []
    if inside := reader.take(r"(?s) here\.\n(.*?)# jobtui's runtime ends here\.\n"):
        rows = list(_ROW.finditer(inside[1]))
    settings: dict[str, str] = {}
    while line := reader.take(_SETTINGS) or reader.take(r"(export JOBTUI_PROJECT|jobtui_in_sandbox).*\n"):
        settings |= dict(word.partition("=")[::2] for word in _split(line[0], builder))
    reader.take(r"jobtui_tool\(\) \{\n(?:  .*\n)*\}\n")
    reader.take(r"\n")
    if reader.take(r"jobtui_row\(\) .*\n"):
        rows = reader.take_all(_ROW)
        reader.take(r"esac; \}\n")
    _add_rows(rows or _rows_beside(script, settings.get("jobtui_table", "")), builder)
    while opening := reader.take(r"jobtui_(\w+)\(\) \{\n"):
        _add_function(opening[1], reader, builder)
    reader.take(r"\n")
    for text in reader.take_all(_TEXT):
        if field := _FIELDS.get(text[1] or text[3]):
            builder.put(field, _as_written(text[2] or text[5] or "", builder))
    _add_settings(settings, builder)


def _add_function(name: str, reader: _Reader, builder: SpecBuilder) -> None:
    _add_surroundings(reader, builder)
    if inside := reader.take(rf"  jobtui_enter_folder ((?:{WORD} )??)\|\| exit\n"):
        builder.put("workdir", "".join(literals(inside[1])))
    if metric_files := reader.take(r"  jobtui_read (.*)\n"):
        builder.put("metrics.files", literals(metric_files[1]))
    if inputs := reader.take(rf"  jobtui_(?:stage|fetch|take_inputs) ((?:{WORD} )*?)\|\| exit\n"):
        builder.put("files.inputs", literals(inputs[1]))
    if kept := reader.take_all(rf"  jobtui_keep (\w+) ({WORD})\n"):
        builder.put("files.outputs", [{"path": "".join(literals(each[2])), "when": each[1]} for each in kept])
    line = reader.take(r'  (.*) "\$@"\n')
    if line and name == "torchrun":
        builder.put("mpi.options", line[1].removeprefix("torchrun").strip())
    elif line and not line[1].startswith("jobtui_on_each_node"):
        recover_launch(re.sub(r' --bind "\$jobtui_folder"| "\$\(if .*?fi\)"', "", line[1]), builder)
    reader.take(r"\}\n")


def _add_surroundings(reader: _Reader, builder: SpecBuilder) -> None:
    for export in reader.take_all(_EXPORT):
        builder.set_variable(export[1], "".join(literals(export[2])), builder.where)
    if secrets := reader.take(r"  jobtui_load_secrets \S+ ([\w ]+) \|\| exit\n"):
        builder.put("secrets", secrets[1].split())
    if workdir := reader.take(_WORKDIR):
        builder.put("workdir", "".join(literals(workdir[1])))


def _add_settings(settings: dict[str, str], builder: SpecBuilder) -> None:
    def length(name: str) -> str:
        seconds = settings.get(name, "")
        return str(Duration(seconds)) if seconds.isdecimal() and len(seconds) < 10 else ""

    builder.is_rendered_by_jobtui = True
    fields = {
        "stop_on_error": settings.get("jobtui_flags") and "false",
        "retry.attempts": settings.get("jobtui_retries"),
        "mpi.launcher": settings.get("jobtui_launcher"),
        "workers": settings.get("jobtui_workers"),
        "checkpoint.signal": settings.get("jobtui_checkpoint_signal"),
        "checkpoint.before": length("jobtui_checkpoint_before"),
        "checkpoint.exit_code": settings.get("jobtui_checkpoint_code"),
        "checkpoint.times": settings.get("jobtui_parts"),
    }
    for field, value in fields.items():
        if value:
            builder.put(field, value)
    if "jobtui_memory_pattern" in settings:
        builder.notes.add(
            builder.where, "retry", "the script tells of running out of memory; set retry.memory_multiplier"
        )
    if each := length("jobtui_task_time"):
        builder.notes.add(builder.where, "resources.time", f"this is a worker's time; each task had {each}")


def _rows_beside(script: Script, table: str) -> list[re.Match[str]]:
    rows: list[re.Match[str]] = []
    for number in count() if re.fullmatch(r"\w[\w.-]*", table) else ():
        path = script.path.with_name(f"{table}.{number}")
        if number and not os.path.isfile(path):
            break
        rows += _ROW.finditer(read_text(path, MAX_TABLE_BYTES))
    return rows


def _add_rows(rows: list[re.Match[str]], builder: SpecBuilder) -> None:
    builder.limits.cells.expect(sum(row[1].count("PARAM_") + 1 for row in rows), builder.where)
    tasks = [dict(word.removeprefix("PARAM_").partition("=")[::2] for word in _split(row[1], builder)) for row in rows]
    if tasks and tasks[0]:
        names = list(tasks[0])
        builder.add_rows(names, [tuple(task.get(name, "") for name in names) for task in tasks], builder.where)


def _split(words: str, builder: SpecBuilder) -> list[str]:
    try:
        return shlex.split(words)
    except ValueError:
        raise InputError(f"{builder.where}: the script's settings are damaged") from None
