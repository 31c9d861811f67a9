"""What the schedulers' scripts have in common: directives in comments, a body to run, and an array."""

from __future__ import annotations

import itertools
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jobtui.formats.builder import Notes, SpecBuilder, unused
from jobtui.model.sweep import PLACEHOLDER

_PIECE = re.compile(r"""\\(.)|"((?:\\.|[^"\\])*)"?|'((?:\\.|[^'\\])*)'?|(\s+)|(#.*)|([^\\"'\s#]+)""")
_SPAN = re.compile(r"(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?", re.ASCII)
_ANY_DIRECTIVE = re.compile(r"#(SBATCH|PBS|BSUB)\s|#\$\s+-")
_LOGIN_FILES = "source /etc/profile; [ ! -f ~/.bash_profile ] || source ~/.bash_profile"


class Dialect(NamedTuple):
    """How one scheduler finds its directives."""

    tool: str
    prefix: str
    directive: re.Pattern[str]  # its group holds the options
    reads_past_first_command: bool = False


class Directive(NamedTuple):
    words: list[str]
    where: str


class Script(NamedTuple):
    interpreter: str
    directives: list[Directive]
    body: str
    body_where: str


def parse_script(text: str, source: str, dialect: Dialect, notes: Notes) -> Script:
    notes.limits.work.add(3 * text.count("\n"), f"{source}:1")
    lines = text.lstrip("\n").split("\n")
    first_number = 1 + len(text) - len(text.lstrip("\n"))
    body_start = next((n for n, line in enumerate(lines) if _is_command(line)), len(lines))
    directives = []
    for position, line in enumerate(lines):
        if "#" not in line:
            continue
        where, is_in_head = f"{source}:{first_number + position}", position < body_start
        directive = dialect.directive.match(line)
        notes.limits.work.add(3 + (4 * len(line) if directive else 0), where)
        if directive and (is_in_head or dialect.reads_past_first_command):
            directives.append(Directive(list(_words(directive[1])), where))
        elif directive:
            notes.add(where, line.strip(), f"ignored, as {dialect.tool} ignores directives after the first command")
        elif is_in_head:
            _note_lookalike(line, where, dialect, notes)
    first_line = lines[0].strip()
    return Script(
        interpreter=first_line[2:].strip() if first_line.startswith("#!") else "",
        directives=directives,
        body="\n".join(lines[body_start:]).rstrip(),
        body_where=f"{source}:{first_number + body_start}",
    )


def _is_command(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _note_lookalike(line: str, where: str, dialect: Dialect, notes: Notes) -> None:
    keyword = " ?".join(dialect.prefix.removeprefix("#"))
    if re.match(rf"\s*#+!?\s*{keyword}\s+-", line, re.IGNORECASE):
        notes.add(where, line.strip(), f"ignored: only a line that starts with {dialect.prefix} is a directive", "note")
    elif _ANY_DIRECTIVE.match(line):
        notes.add(where, line.strip(), f"left out: write it with {dialect.prefix}")


def _words(line: str) -> Iterator[str]:
    word: str | None = None
    for escaped, double, single, space, comment, plain in _PIECE.findall(line + " "):
        if not space and not comment:
            word = (word or "") + escaped + re.sub(r"\\(.)", r"\1", double + single) + plain
        elif word is not None:
            yield word
            word = None
    if word is not None:
        yield word.rstrip()


def carry_body(script: Script, builder: SpecBuilder) -> None:
    """The body becomes the command."""
    words = script.interpreter.split()
    if words and words[0].endswith("/env"):
        words = [word for word in words[1:] if word != "-S"]
    if not words or posixpath.basename(words[0]) in ("bash", "sh", "dash"):
        command = _with_shell_flags(script.body, words[1:], builder)
    else:
        command = _through_interpreter(script)
    builder.put("command", command if script.body else "")
    builder.warn_of_braces(command, builder.where)
    builder.ensure_command("the script has none")
    without_single_quoted = re.sub(r"'[^']*'", "", script.body)
    if re.search(r"\$\{?[1-9@]", without_single_quoted):
        builder.notes.add(builder.where, "command", "if it reads arguments, give them in setup: set -- ...", "note")


def _with_shell_flags(body: str, flags: list[str], builder: SpecBuilder) -> str:
    for flag, following in itertools.pairwise([*flags, ""]):
        if flag == "--login" or re.match(r"-\w*l", flag):
            builder.add_line("setup", _LOGIN_FILES)
        if not re.fullmatch(r"-\w+", flag):
            continue
        if letters := "".join(re.findall("[aeEfuvx]", flag)):
            body = f"set -{letters}\n{body}"
        if following and flag.endswith("o"):
            body = f"set -o {following}\n{body}"
        elif following and flag.endswith("O"):
            body = f"shopt -s {following}\n{body}"
    return body


def _through_interpreter(script: Script) -> str:
    end = unused("END_OF_SCRIPT", set(script.body.split("\n")))
    # A real file, since a script may read itself again, as Python's worker processes do.
    save = f"script=$(mktemp) && trap 'rm -f \"$script\"' EXIT && cat >\"$script\" <<'{end}'"
    return f'{save}\n{script.body}\n{end}\n{script.interpreter} "$script" "$@"'


class Array(NamedTuple):
    parameter: str
    indices: Sequence[int]

    @property
    def step(self) -> int:
        return self.indices.step if isinstance(self.indices, range) else 1


def carry_array(text: str, where: str, builder: SpecBuilder, *, variable: str) -> Array | None:
    """Indices like 1,5-9:2%3 become a sweep, and `variable` holds each task's. None if the text is not that."""
    listed, _, throttle = text.partition("%")
    spans = _spans(listed)
    if not spans or not re.fullmatch("[0-9]{0,9}", throttle):
        return None
    count = sum(map(len, spans))
    builder.limits.tasks.add(count, where)
    name = unused("task_id", set(PLACEHOLDER.findall(builder.get("command") or "")))
    indices: Sequence[int]
    if len(spans) == 1:
        indices = spans[0]
        step = f"..{spans[0].step}" if spans[0].step > 1 else ""
        builder.put("sweep", {name: f"{indices[0]}..{indices[-1]}{step}"})
    else:
        builder.limits.cells.expect(count, where)
        indices = sorted(set(itertools.chain(*spans)))
        builder.add_rows([name], [(str(index),) for index in indices], where)
    builder.put("throttle", throttle.lstrip("0"), where)
    builder.set_variable(variable, f"{{{name}}}", where)
    return Array(name, indices)


def _spans(listed: str) -> list[range]:
    spans = []
    for part in listed.split(","):
        match = _SPAN.fullmatch(part)
        span = match and range(int(match[1]), int(match[2] or match[1]) + 1, int(match[3] or 1))
        if not span:
            return []
        spans.append(span)
    return spans


def whole_number(text: str) -> int:
    """0 if it is not one."""
    return int(text) if re.fullmatch("[0-9]{1,9}", text) else 0
