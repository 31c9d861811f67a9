"""Reading a job script that jobtui rendered, so that importing it gives the command and not its wrapper."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from jobtui.formats.draft import Draft
from jobtui.formats.text import MAX_TABLE_BYTES, read_text
from jobtui.model.errors import InputError

_WORD = r"""(?:'[^']*'|"[^"]*"|[^\s'"])+"""
_HEAD = re.compile(r"(?:#.*\n|export PATH HOME=.*\n|\n)*")
_TEXT = re.compile(r"\n*(\w+)_text\(\) \{ command -p cat <<'(END_*)'\n(.*?)\n\2\n\}\n", re.DOTALL)
_IDENTITY = re.compile(
    r'\n*export JOBTUI_JOB=".*"\n(?:(?:JOBTUI_RUN=|export JOBTUI_(?:RUN |INDEX=)|jobtui_task=).*\n)+'
)
_EXPORT = re.compile(rf"export (\w+)=({_WORD})\n")
_PREPARATION = re.compile(
    rf"(?:cd -- (?P<workdir>{_WORD}) \|\| exit\n)?(?:jobtui_workdir=.*\n)?"
    rf"(?:jobtui_stage\(\) \{{\n(?: .*\n)+\}}\n.*?jobtui_stage (?P<inputs>(?:{_WORD} )+?)\|\| exit\n)?"
    r'(?:eval "\$\(setup_text\)"; .*\n)?\n'
)
_PARAMETER = r"\$\{(?:PARAM_(\w+)|JOBTUI_INDEX)\}"


class Script(NamedTuple):
    text: str
    path: Path


def beside(folder: Path, name: str) -> Script | None:
    path = folder / name
    try:
        return Script(read_text(path), path) if name.endswith(".sh") and os.path.isfile(path) else None
    except InputError:
        return None


def recover(script: Script, draft: Draft) -> bool:
    """Whether the script is one of ours. If so, what it holds is now in the draft."""
    text, texts = script.text, {}
    draft.limits.work.add(len(text) // 200, draft.where)
    position = _HEAD.match(text).end()  # type: ignore[union-attr]
    while function := _TEXT.match(text, position):
        texts[function[1]], position = function[3], function.end()
    if not (identity := _IDENTITY.match(text, position)):
        return False
    position = identity.end()
    while export := _EXPORT.match(text, position):
        draft.set_variable(export[1], "".join(_literals(export[2])), draft.where)
        position = export.end()
    exports, rest = text[identity.end() : position], text[position + 1 :]
    if "command" in texts:
        texts["command"] = texts["command"].removeprefix(exports) if "apptainer exec" in rest else texts["command"]
        _machinery(rest, draft)
        preparation = _PREPARATION.match(rest.partition("exit 143' TERM\n\n")[2])
    else:
        preparation = _PREPARATION.match(rest)
        texts["command"] = rest[preparation.end() if preparation else 0 :].removesuffix("\n")
    if preparation:
        draft.put("workdir", "".join(_literals(preparation["workdir"] or "")))
        draft.put("files.inputs", _literals(preparation["inputs"] or ""))
    for name in ("command", "setup", "cleanup", "node_setup"):
        draft.put(name.replace("node_", "mpi.node_"), _with_placeholders(texts.get(name, "")))
    draft.ensure_command("the script has none")
    table = re.search(r'cat "\$JOBTUI_RUN/([\w.-]+)"', identity[0])
    _sweep(read_text(script.path.with_name(table[1]), MAX_TABLE_BYTES) if table else texts.get("tasks", ""), draft)
    return True


def _placeholder(match: re.Match[str]) -> str:
    return f"{{{match[1] or 'index'}}}"


def _with_placeholders(text: str) -> str:
    if "<<" not in text and "$'" not in text:  # then the quotes right around one are the shell's, and add nothing
        text = re.sub(rf"""(?<![\\$])'"{_PARAMETER}"'""", _placeholder, text)
        text = re.sub(rf'(?<![\\$])"{_PARAMETER}"', _placeholder, text)
    return re.sub(_PARAMETER, _placeholder, text)


def _literals(words: str) -> list[str]:
    """The reverse of the renderer's quoting: single quotes hold text, and double quotes a ' or a parameter."""

    def unquote(piece: re.Match[str]) -> str:
        return piece[1] if piece[2] is None else re.sub(_PARAMETER, _placeholder, piece[2])

    return [re.sub(r"""'([^']*)'|"([^"]*)\"""", unquote, word) for word in re.findall(_WORD, words)]


def _machinery(text: str, draft: Draft) -> None:
    if attempts := re.search(r'\[ "\$jobtui_attempt" -le (\d+) \]', text):
        draft.put("retry.attempts", attempts[1])
    kept = re.findall(
        rf'(?:"\$jobtui_status" (!?=) 0 \] && )?\(cd "[^"]+" && jobtui_keep ({_WORD})\)$', text, re.MULTILINE
    )
    moments = {"=": "success", "!=": "failure", "": "always"}
    draft.put("files.outputs", [{"path": "".join(_literals(path)), "when": moments[test]} for test, path in kept])
    launch = re.search(r'^ *(.+?) /\S+( -\w+)? -c "[^"]*\$\(command_text\)" <&0 &$', text, re.MULTILINE)
    launcher, has_image, container = (launch[1] if launch else "").partition("apptainer exec")
    if has_image and (words := re.findall(_WORD, container)):
        draft.put("container.image", "".join(_literals(words.pop())))
        mounts = re.compile(rf" ?--bind ({_WORD})")
        options = " ".join(word for word in words if word != "--nv")
        draft.put("container.mounts", _literals(" ".join(mounts.findall(options))))
        draft.put("container.options", mounts.sub("", options))
    layouts = r"srun --export=ALL(?: --cpus-per-task=\d+)?|mpirun -np \d+ (?:--map-by \S+|-perhost \d+|-ppn \d+)"
    if layout := re.match(layouts, launcher):
        kinds = {"srun": "srun", "--map-by": "openmpi", "-perhost": "intelmpi", "-ppn": "mpich"}
        draft.put("mpi.launcher", next(kind for sign, kind in kinds.items() if sign in layout[0]))
        draft.put("mpi.options", launcher[layout.end() :].strip())
    elif launcher.strip():
        draft.notes.add(draft.where, "mpi", f"left out: {launcher.strip()[:60]}; set mpi.launcher")
    if "tail -n 1000" in text:
        draft.notes.add(draft.where, "retry", "the script tells of running out of memory; set retry.memory_multiplier")


def _sweep(table: str, draft: Draft) -> None:
    draft.limits.cells.expect(table.count("\n") + table.count("PARAM_"), draft.where)
    escapes = {"n": "\n", "r": "\r"}
    tasks = []
    for line in filter(None, table.split("\n")):
        words = re.findall(_WORD, re.sub(r"\\(.)", lambda match: escapes.get(match[1], match[1]), line))
        try:
            tasks.append(dict(shlex.split(word)[0].removeprefix("PARAM_").partition("=")[::2] for word in words[1:]))
        except (ValueError, IndexError):
            raise InputError(f"{draft.where}: the script's table of tasks is damaged") from None
    if tasks and tasks[0]:
        draft.add_rows(list(tasks[0]), [tuple(task.get(name, "") for name in tasks[0]) for task in tasks], draft.where)
