"""Job scripts as release 0.1 rendered them, with all their machinery inside."""

from __future__ import annotations

import re
import shlex

from jobtui.formats.builder import SpecBuilder
from jobtui.formats.jobscript.words import WORD, Script, literals, recover_launch, with_placeholders
from jobtui.formats.text import MAX_TABLE_BYTES, read_text
from jobtui.model.errors import InputError

_HEAD = re.compile(r"(?:#.*\n|export PATH HOME=.*\n|\n)*")
_TEXT = re.compile(r"\n*(\w+)_text\(\) \{ command -p cat <<'(END_*)'\n(.*?)\n\2\n\}\n", re.DOTALL)
_IDENTITY = re.compile(
    r'\n*export JOBTUI_JOB=".*"\n(?:(?:JOBTUI_RUN=|export JOBTUI_(?:RUN |INDEX=)|jobtui_task=).*\n)+'
)
_EXPORT = re.compile(rf"export (\w+)=({WORD})\n")
_PREPARATION = re.compile(
    rf"(?:cd -- (?P<workdir>{WORD}) \|\| exit\n)?(?:jobtui_workdir=.*\n)?"
    rf"(?:jobtui_stage\(\) \{{\n(?: .*\n)+\}}\n.*?jobtui_stage (?P<inputs>(?:{WORD} )+?)\|\| exit\n)?"
    r'(?:eval "\$\(setup_text\)"; .*\n)?\n'
)


def recover(script: Script, builder: SpecBuilder) -> bool:
    """Whether the script is one of ours. If so, what it holds is now in the builder."""
    text, texts = script.text, {}
    position = _HEAD.match(text).end()  # type: ignore[union-attr]
    while function := _TEXT.match(text, position):
        texts[function[1]], position = function[3], function.end()
    if not (identity := _IDENTITY.match(text, position)):
        return False
    position = identity.end()
    while export := _EXPORT.match(text, position):
        builder.set_variable(export[1], "".join(literals(export[2])), builder.where)
        position = export.end()
    exports, rest = text[identity.end() : position], text[position + 1 :]
    if "command" in texts:
        texts["command"] = texts["command"].removeprefix(exports) if "apptainer exec" in rest else texts["command"]
        _machinery(rest, builder)
        preparation = _PREPARATION.match(rest.partition("exit 143' TERM\n\n")[2])
    else:
        preparation = _PREPARATION.match(rest)
        texts["command"] = rest[preparation.end() if preparation else 0 :].removesuffix("\n")
    if preparation:
        builder.put("workdir", "".join(literals(preparation["workdir"] or "")))
        builder.put("files.inputs", literals(preparation["inputs"] or ""))
    for name in ("command", "setup", "cleanup", "node_setup"):
        builder.put(name.replace("node_", "mpi.node_"), with_placeholders(texts.get(name, "")))
    builder.ensure_command("the script has none")
    table = re.search(r'cat "\$JOBTUI_RUN/([\w.-]+)"', identity[0])
    _sweep(read_text(script.path.with_name(table[1]), MAX_TABLE_BYTES) if table else texts.get("tasks", ""), builder)
    return True


def _machinery(text: str, builder: SpecBuilder) -> None:
    if attempts := re.search(r'\[ "\$jobtui_attempt" -le (\d+) \]', text):
        builder.put("retry.attempts", attempts[1])
    kept = re.findall(
        rf'(?:"\$jobtui_status" (!?=) 0 \] && )?\(cd "[^"]+" && jobtui_keep ({WORD})\)$', text, re.MULTILINE
    )
    moments = {"=": "success", "!=": "failure", "": "always"}
    builder.put("files.outputs", [{"path": "".join(literals(path)), "when": moments[test]} for test, path in kept])
    launch = re.search(r'^ *(.+?) /\S+( -\w+)? -c "[^"]*\$\(command_text\)" <&0 &$', text, re.MULTILINE)
    recover_launch(launch[1] if launch else "", builder)
    if "tail -n 1000" in text:
        builder.notes.add(
            builder.where, "retry", "the script tells of running out of memory; set retry.memory_multiplier"
        )


def _sweep(table: str, builder: SpecBuilder) -> None:
    builder.limits.cells.expect(table.count("\n") + table.count("PARAM_"), builder.where)
    escapes = {"n": "\n", "r": "\r"}
    tasks = []
    for line in filter(None, table.split("\n")):
        words = re.findall(WORD, re.sub(r"\\(.)", lambda match: escapes.get(match[1], match[1]), line))
        try:
            tasks.append(dict(shlex.split(word)[0].removeprefix("PARAM_").partition("=")[::2] for word in words[1:]))
        except (ValueError, IndexError):
            raise InputError(f"{builder.where}: the script's table of tasks is damaged") from None
    if tasks and tasks[0]:
        builder.add_rows(
            list(tasks[0]), [tuple(task.get(name, "") for name in tasks[0]) for task in tasks], builder.where
        )
