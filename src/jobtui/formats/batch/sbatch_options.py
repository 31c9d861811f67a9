"""The options in a script's #SBATCH lines, read as sbatch reads them."""

from __future__ import annotations

import re
from typing import NamedTuple

from jobtui.formats.batch.script import Dialect, Directive
from jobtui.formats.builder import Notes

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
DIALECT = Dialect(tool="sbatch", prefix="#SBATCH", directive=re.compile(r"#(?:SBATCH|SLURM)(\s.*|-.*)"))


class Option(NamedTuple):
    value: str
    where: str


Options = dict[str, Option]  # by long name, in the order of their last mention


def read_options(directives: list[Directive], notes: Notes) -> Options:
    options: Options = {}
    # The next word is the last. An option's value may stand on the following line.
    waiting = [Option(word, where) for words, where in directives for word in words][::-1]
    while waiting:
        word, where = waiting[-1]
        if word.lower() in _SEPARATORS:
            options["hetjob"] = Option(_other_components(waiting[-2::-1]), where)
            notes.add(where, "hetjob", "the fields describe the first component; the others are under native", "note")
            break
        name, value = _take_option(waiting)
        if not name:
            notes.add(where, word, "left out: not an sbatch option; a value with spaces needs quotes")
            continue
        if name not in _TAKES_VALUE:
            notes.add(where, f"--{name}", "not an option of sbatch itself; passed on for a site's plugin", "note")
        earlier = options.pop(name, None)
        if earlier and name == "mail-type":  # the one option that adds up
            value = f"{earlier.value},{value}"
        elif earlier and earlier.value != value:
            notes.add(earlier.where, f"--{name}", "replaced by a later line", "note")
        options[name] = Option(value, where)
    return options


def _take_option(waiting: list[Option]) -> tuple[str, str]:
    """The next option's long name and value. No name if the next word is not an option."""
    word, where = waiting.pop()
    if long := re.fullmatch(r"--(\w[\w.-]*)(=?)(.*)", word, re.ASCII):
        name, has_value, value = _full_name(long[1]), bool(long[2]), long[3]
    elif word[:1] == "-" and word[1:2] in _SHORT:
        name, has_value, value = _SHORT[word[1]], len(word) > 2, word[2:]
        if 0 < len(value) < 1000 and not _TAKES_VALUE[name] and name != "no-kill":  # -Hv is two flags
            waiting.append(Option(f"-{value}", where))
            value = ""
    else:
        return "", ""
    if has_value or not waiting:
        return name, value
    looks_like_its_value = waiting[-1].where == where and not waiting[-1].value.startswith("-")
    if _TAKES_VALUE.get(name, looks_like_its_value):
        value = waiting.pop().value
    return name, value


def _other_components(words: list[Option]) -> str:
    return " ".join(":" if word.lower() in _SEPARATORS else _quoted(word) for word, _ in words)


def _quoted(word: str) -> str:
    escaped = re.sub(r"""[\\"'#]""", r"\\\g<0>", word)
    return f'"{escaped}"' if re.search(r"\s", word) else escaped


def _full_name(typed: str) -> str:
    if typed in _TAKES_VALUE or typed in _ALIASES:
        return _ALIASES.get(typed, typed)
    matches = {_ALIASES.get(name, name) for name in (*_TAKES_VALUE, *_ALIASES) if name.startswith(typed)}
    return matches.pop() if len(matches) == 1 else typed
