"""The #SBATCH lines of a script, read as sbatch reads them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from jobtui.formats.draft import Notes

_VALUED = """A=account acctg-freq a=array batch bb bbf b=begin D=chdir cluster-constraint M=clusters comment
C=constraint container container-id S=core-spec cores-per-socket cpu-freq cpus-per-gpu c=cpus-per-task deadline
delay-boot d=dependency m=distribution e=error x=exclude export export-file extra B=extra-node-info gid gpu-bind
gpu-freq G=gpus gpus-per-node gpus-per-socket gpus-per-task gres gres-flags hint i=input J=job-name
kill-on-invalid-dep L=licenses mail-type mail-user mcs-label mem mem-bind mem-per-cpu mem-per-gpu mincpus network
F=nodefile w=nodelist N=nodes n=ntasks ntasks-per-core ntasks-per-gpu ntasks-per-node ntasks-per-socket open-mode
o=output p=partition power prefer priority profile q=qos reservation segment signal sockets-per-node switches
thread-spec threads-per-core t=time time-min tmp tres-bind tres-per-task uid wait-all-nodes wckey wrap"""
# These take a value only after an equals sign, if at all.
_FLAGS = """contiguous exclusive get-user-env h=help H=hold ignore-pbs nice k=no-kill no-requeue oom-kill-step
O=overcommit s=oversubscribe parsable propagate Q=quiet reboot requeue resv-ports spread-job stepmgr test-only usage
use-min-nodes v=verbose V=version W=wait"""
_TAKES_VALUE = {word.rpartition("=")[2]: group is _VALUED for group in (_VALUED, _FLAGS) for word in group.split()}
_SHORT = dict(re.findall(r"(\w)=(\S+)", f"{_VALUED} {_FLAGS}"))
_ALIASES = {"cluster": "clusters", "tasks-per-node": "ntasks-per-node", "workdir": "chdir", "share": "oversubscribe"}
_SEPARATORS = ("hetjob", "packjob", ":")  # between the components of a heterogeneous job
_PIECE = re.compile(r"""\\(.)|"((?:\\.|[^"\\])*)"?|'((?:\\.|[^'\\])*)'?|(\s+)|(#.*)|([^\\"'\s#]+)""")


class Option(NamedTuple):
    value: str
    where: str


class Script(NamedTuple):
    interpreter: str
    options: dict[str, Option]  # by long name, in the order of their last mention
    body: str
    body_line: int


def parse(text: str, source: str, notes: Notes) -> Script:
    notes.limits.work.add(3 * text.count("\n"), f"{source}:1")
    lines = text.lstrip("\n").split("\n")
    skipped = len(text) - len(text.lstrip("\n"))
    interpreter = lines[0].strip()[2:].strip() if lines[0].lstrip().startswith("#!") else ""
    start = next((n for n, line in enumerate(lines) if line.strip() and not line.lstrip().startswith("#")), len(lines))
    words: list[Option] = []
    for number, line in enumerate(lines):
        if "#" not in line:
            continue
        where = f"{source}:{skipped + number + 1}"
        directive = re.match(r"#(?:SBATCH|SLURM)(\s.*|-.*)", line)
        notes.limits.work.add(3 + (4 * len(line) if directive else 0), where)
        if directive and number < start:
            words += [Option(word, where) for word in _words(directive[1])]
        elif directive:
            notes.add(where, line.strip(), "ignored, as sbatch ignores directives after the first command")
        elif number < start and re.match(r"\s*#+!?\s*S ?BATCH\s+-", line, re.IGNORECASE):
            notes.add(where, line.strip(), "ignored: only a line that starts with #SBATCH is a directive", "note")
        elif number < start and re.match(r"#(PBS|BSUB)\s|#\$\s+-", line):
            notes.add(where, line.strip(), "left out: write it as an #SBATCH line")
    return Script(interpreter, _options(words, notes), "\n".join(lines[start:]).rstrip(), skipped + start + 1)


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


def _options(words: list[Option], notes: Notes) -> dict[str, Option]:
    options: dict[str, Option] = {}
    waiting = words[::-1]
    while waiting:
        word, where = waiting.pop()
        if word.lower() in _SEPARATORS:
            others = (":" if rest.value.lower() in _SEPARATORS else _quoted(rest.value) for rest in waiting[::-1])
            options["hetjob"] = Option(" ".join(others), where)
            notes.add(where, "hetjob", "the fields describe the first component; the others are under native", "note")
            break
        if long := re.fullmatch(r"--(\w[\w.-]*)(=?)(.*)", word, re.ASCII):
            name, has_value, value = _full_name(long[1]), bool(long[2]), long[3]
        elif word[:1] == "-" and word[1:2] in _SHORT:
            name, has_value, value = _SHORT[word[1]], len(word) > 2, word[2:]
            if 0 < len(value) < 1000 and not _TAKES_VALUE[name] and name != "no-kill":  # -Hv is two flags
                waiting.append(Option(f"-{value}", where))
                value = ""
        else:
            notes.add(where, word, "left out: not an sbatch option; a value with spaces needs quotes")
            continue
        if name not in _TAKES_VALUE:
            notes.add(where, f"--{name}", "not an option of sbatch itself; passed on for a site's plugin", "note")
        is_next_its = waiting and waiting[-1].where == where and not waiting[-1].value.startswith("-")
        if not has_value and waiting and _TAKES_VALUE.get(name, is_next_its):
            value = waiting.pop().value
        earlier = options.pop(name, None)
        if earlier and name == "mail-type":  # the one option that adds up
            value = f"{earlier.value},{value}"
        elif earlier and earlier.value != value:
            notes.add(earlier.where, f"--{name}", "replaced by a later line", "note")
        options[name] = Option(value, where)
    return options


def _quoted(word: str) -> str:
    return re.sub(r"""[\\"'#]""", r"\\\g<0>", word).join('""' if re.search(r"\s", word) else ("", ""))


def _full_name(typed: str) -> str:
    if typed in _TAKES_VALUE or typed in _ALIASES:
        return _ALIASES.get(typed, typed)
    matches = {_ALIASES.get(name, name) for name in (*_TAKES_VALUE, *_ALIASES) if name.startswith(typed)}
    return matches.pop() if len(matches) == 1 else typed
