"""An sbatch script as a spec. An option leaves `native` only for a field that says the same."""

from __future__ import annotations

import itertools
import posixpath
import re
from collections.abc import Callable
from pathlib import Path

from jobtui.formats import jobscript
from jobtui.formats.draft import Draft, Notes, is_address, unused
from jobtui.formats.sbatch.directives import Option, Script, parse
from jobtui.formats.text import read_text
from jobtui.model.units import Size

Options = dict[str, Option]
_ABOUT_SUBMITTING = ("help", "usage", "version", "wait", "parsable", "quiet", "verbose", "test-only", "wrap")
_ALSO_IN_ALL = {"invalid_depend", "requeue", "stage_out"}
_GPU = re.compile(r"(?:gres[/:])?gpu(?::(?!\d+$)([^:,]+))?(?::(\d{1,6}))?")


def read(path: Path, notes: Notes) -> Draft:
    text = read_text(path)
    script = parse(text, str(path), notes)
    draft, options = Draft(notes, f"{path}:{script.body_line}"), dict(script.options)
    if jobscript.recover(jobscript.Script(text, path), draft):
        _drop_our_own(options, draft)
    else:
        _command(script, path, draft)
    for name, option in list(options.items()):
        if not option.value and name in (*_FIELDS, "mail-user") and name not in ("exclusive", "nice"):
            notes.add(options.pop(name).where, f"--{name}", "left out: it has no value", "note")
        elif name in _ABOUT_SUBMITTING:
            notes.add(options.pop(name).where, f"--{name}", "left out: it is about running sbatch, not about the job")
        elif name in _FIELDS:
            field, convert = _FIELDS[name]
            if (value := convert(option.value)) and not draft.offer(field, value):
                del options[name]
    for carry in (_gpus, _memory, _mail, _exports):
        carry(options, draft)
    _array(options, draft, script.body)
    for name, option in options.items():
        if re.fullmatch("[a-z][a-z0-9-]+", name):
            draft.put("native.slurm", {name: option.value}, option.where)
        else:
            notes.add(option.where, f"--{name}", "left out: not the name of an option")
    return draft


def _drop_our_own(options: Options, draft: Draft) -> None:
    """What jobtui wrote for the sweep, the folder and the logs of a run."""
    if "array" in options and draft.get("sweep"):
        draft.put("throttle", options.pop("array").value.partition("%")[2])
    for name, option in list(options.items()):
        is_our_log = name in ("output", "error") and re.search(r"/logs/%(A_%a|j)\.(out|err)$", option.value)
        if is_our_log or (name == "chdir" and draft.get("workdir")):
            del options[name]


def _count(text: str) -> str:
    return text if re.fullmatch("[0-9]{1,9}", text) else ""


def _size(text: str) -> str:
    match = re.fullmatch(r"([0-9]{1,15})(?:([kmgt])b?)?", text, re.IGNORECASE)
    return f"{match[1]}{match[2] or 'M'}" if match else ""


def _time(text: str) -> str:
    match = re.fullmatch(r"(?:(\d{1,9})-)?(\d{1,9})(?::(\d{1,9}))?(?::(\d{1,9}))?", text, re.ASCII)
    if not match:
        return ""
    units = "dhms" if match[1] or match[4] else "dms"  # without days, 10 is minutes and 10:30 minutes and seconds
    return "".join(f"{number}{unit}" for number, unit in zip(match.groups(), units, strict=False) if number)


_FIELDS: dict[str, tuple[str, Callable[[str], str]]] = {
    "job-name": ("name", str),
    "chdir": ("workdir", str),
    "cpus-per-task": ("resources.cpus", _count),
    "mem": ("resources.memory", _size),
    "tmp": ("resources.disk", _size),
    "time": ("resources.time", _time),
    "nodes": ("resources.nodes", _count),
    "ntasks-per-node": ("resources.tasks_per_node", _count),
    "exclusive": ("resources.exclusive", lambda text: "" if text else "true"),
    "partition": ("placement.partition", str),
    "account": ("placement.account", str),
    "qos": ("placement.qos", str),
    "nice": ("placement.priority", lambda text: f"-{text}" if _count(text).strip("0") else ""),
}


def _command(script: Script, path: Path, draft: Draft) -> None:
    words = script.interpreter.split()
    words = [word for word in words[1:] if word != "-S"] if words and words[0].endswith("/env") else words
    body = script.body
    if not words or posixpath.basename(words[0]) in ("bash", "sh", "dash"):
        for flag, following in itertools.pairwise([*words[1:], ""]):
            if flag == "--login" or re.match(r"-\w*l", flag):
                draft.add_line("setup", "source /etc/profile; [ ! -f ~/.bash_profile ] || source ~/.bash_profile")
            if letters := "".join(re.findall("[aeEfuvx]", flag if re.fullmatch(r"-\w+", flag) else "")):
                body = f"set -{letters}\n{body}"
            if re.fullmatch(r"-\w*[oO]", flag) and following:
                body = f"{'set -o' if flag.endswith('o') else 'shopt -s'} {following}\n{body}"
    elif body:
        end = unused("END_OF_SCRIPT", set(body.split("\n")))
        # A real file, since a script may read itself again, as Python's worker processes do.
        saved = f"script=$(mktemp) && trap 'rm -f \"$script\"' EXIT && cat >\"$script\" <<'{end}'"
        body = f'{saved}\n{body}\n{end}\n{script.interpreter} "$script" "$@"'
        draft.put("name", path.stem)
    draft.put("command", body if script.body else "")
    draft.warn_of_braces(body, draft.where)
    draft.ensure_command("the script has none")
    if re.search(r"\$\{?[1-9@]", re.sub(r"'[^']*'", "", script.body)):
        draft.notes.add(draft.where, "command", "if it reads arguments, give them in setup: set -- ...", "note")


def _tasks_per_node(options: Options, draft: Draft) -> int | None:
    """Only where the options fix it."""
    if per_node := draft.get("resources.tasks_per_node"):
        return int(per_node)
    tasks = _count(options["ntasks"].value) if "ntasks" in options else ""
    if not tasks:
        return None if {"nodes", "ntasks", "ntasks-per-gpu", "ntasks-per-socket"} & set(options) else 1
    nodes = int(draft.get("resources.nodes") or (tasks == "1"))
    return -(-int(tasks) // nodes) if nodes else None


def _gpus(options: Options, draft: Draft) -> None:
    nodes, tasks = int(draft.get("resources.nodes") or 1), _tasks_per_node(options, draft)
    asked = [name for name in ("gres", "gpus-per-node", "gpus", "gpus-per-task", "tres-per-task") if name in options]
    for name in asked:
        value, where = options[name]
        items = (
            value.replace("=", ":").split(",")
            if name in ("gres", "tres-per-task")
            else [f"gpu:{item}" for item in value.split(",")]
        )
        gpus = [match for item in items if (match := _GPU.fullmatch(item))]
        if not gpus or (name.endswith("per-task") and not tasks):
            continue
        count = sum(int(gpu[2] or 1) for gpu in gpus)
        count = -(-count // nodes) if name == "gpus" else count * (tasks or 1) if name.endswith("per-task") else count
        if not count or draft.offer("resources.gpus.count", str(count)):
            continue
        draft.put("resources.gpus.models", [gpu[1] for gpu in gpus if gpu[1]], where)
        is_per_node = name in ("gres", "gpus-per-node") or (name == "gpus" and nodes == tasks == 1)
        if len(items) == len(asked) == 1 and is_per_node and value == value.lower():  # a field ignores case
            del options[name]
        else:
            _note_both(draft, name, where, "resources.gpus")
        return


def _memory(options: Options, draft: Draft) -> None:
    cpus = int(draft.get("resources.cpus") or 1) * (_tasks_per_node(options, draft) or 1)
    for name, times in (("mem-per-cpu", cpus), ("mem-per-gpu", int(draft.get("resources.gpus.count") or 0))):
        size = _size(options[name].value) if name in options else ""
        if size and not draft.get("resources.memory") and not draft.offer("resources.memory", size):
            del draft.plain["resources"]["memory"]
            if not draft.offer("resources.memory", f"{Size.parse(size) * times}M"):
                _note_both(draft, name, options[name].where, "resources.memory")


def _note_both(draft: Draft, name: str, where: str, field: str) -> None:
    message = f"kept under native.slurm, where it overrides {field}; that field holds the amount for one node"
    draft.notes.add(where, f"--{name}", message, "note")


def _mail(options: Options, draft: Draft) -> None:
    if "mail-type" not in options:  # an address alone sends nothing in Slurm, but would in a spec
        return
    kinds = set(options["mail-type"].value.lower().split(","))
    events = [event for event in ("begin", "end", "fail") if kinds & {event, "all"}]
    draft.put("notify.events", events)
    if events and "mail-user" in options and is_address(options["mail-user"].value):
        draft.put("notify.email", options.pop("mail-user").value)
    if events:
        others = (kinds | (_ALSO_IN_ALL if "all" in kinds else set())) - {*events, "all", "none"}
        where = options.pop("mail-type").where
        options |= {"mail-type": Option(",".join(sorted(others)).upper(), where)} if others else {}


def _exports(options: Options, draft: Draft) -> None:
    first, *rest = options["export"].value.split(",") if "export" in options else [""]
    if first.upper() == "ALL" and all(re.fullmatch(r"[A-Za-z_]\w*=[^'\"]*", item, re.ASCII) for item in rest):
        where = options.pop("export").where
        for item in rest:
            draft.set_variable(*item.partition("=")[::2], where)


def _array(options: Options, draft: Draft, body: str) -> None:
    if "array" not in options:
        return
    value, where = options["array"]
    listed, _, throttle = value.strip("[]").partition("%")
    parts = [
        re.fullmatch(r"(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?", part, re.ASCII) for part in listed.split(",")
    ]
    ranges = [range(int(part[1]), int(part[2] or part[1]) + 1, int(part[3] or 1)) for part in parts if part]
    if len(ranges) < len(parts) or not all(ranges) or (throttle and not _count(throttle)):
        draft.notes.add(where, "--array", f"{value} is not a list of indices; passed on as it is")
        return
    draft.limits.tasks.add(sum(map(len, ranges)), where)
    draft.limits.cells.expect(sum(map(len, ranges)) if ranges[1:] else 0, where)
    del options["array"]
    name = unused("task_id", set(re.findall(r"(?<!\$)\{(\w+)\}", body)))
    ids = ranges[0] if len(ranges) == 1 else sorted({number for span in ranges for number in span})
    step = ids.step if isinstance(ids, range) else 1
    if isinstance(ids, range):
        draft.put("sweep", {name: f"{ids[0]}..{ids[-1]}{f'..{step}' if step > 1 else ''}"})
    else:
        draft.add_rows([name], [(str(number),) for number in ids], where)
    draft.put("throttle", throttle.lstrip("0"), where)
    draft.set_variable("SLURM_ARRAY_TASK_ID", f"{{{name}}}", where)
    for variable, number in (("MIN", ids[0]), ("MAX", ids[-1]), ("STEP", step), ("COUNT", len(ids))):
        if f"SLURM_ARRAY_TASK_{variable}" in body:
            draft.set_variable(f"SLURM_ARRAY_TASK_{variable}", str(number), where)
    if ids[-1] != len(ids) - 1:
        message = "now a sweep: the script sees the same SLURM_ARRAY_TASK_ID, but the queue and %a count from 0"
        draft.notes.add(where, "--array", message, "note")
