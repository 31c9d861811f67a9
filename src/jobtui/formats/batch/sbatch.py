"""An sbatch script as a spec. An option leaves `native` only for a field that says the same."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from pathlib import Path

from jobtui.formats import jobscript
from jobtui.formats.batch.sbatch_options import DIALECT, Option, Options, read_options
from jobtui.formats.batch.script import carry_array, carry_body, parse_script
from jobtui.formats.builder import Notes, SpecBuilder, is_address
from jobtui.formats.text import read_text
from jobtui.model.units import Size

_ABOUT_SUBMITTING = ("help", "usage", "version", "wait", "parsable", "quiet", "verbose", "test-only", "wrap")
_ALSO_IN_ALL = {"invalid_depend", "requeue", "stage_out"}
_GPU_OPTIONS = ("gres", "gpus-per-node", "gpus", "gpus-per-task", "tres-per-task")
# With one of these, only Slurm knows how many CPUs or GPUs a node gives the job.
_OPEN_COUNTS = {"nodes", "cpus-per-task", "cpus-per-gpu", "mincpus", "exclusive", "overcommit", "hint", "tres-per-task"}
_OPEN_COUNTS |= {"ntasks-per-node", "ntasks-per-core", "ntasks-per-socket", "ntasks-per-gpu", "threads-per-core"}
_GPU = re.compile(r"(?:gres[/:])?gpu(?::(?!\d+$)([^:,]+))?(?::(\d{1,6}))?")


def read(path: Path, notes: Notes) -> SpecBuilder:
    text = read_text(path)
    script = parse_script(text, str(path), DIALECT, notes)
    builder, options = SpecBuilder(notes, script.body_where), read_options(script.directives, notes)
    if jobscript.recover(jobscript.Script(text, path), builder):
        _drop_our_own(options, builder)
    else:
        carry_body(script, builder)
    builder.put("name", path.name)  # as Slurm names a job without --job-name
    _simple_fields(options, builder)
    _gpus(options, builder)
    _memory(options, builder, script.body)
    _mail(options, builder)
    _exports(options, builder)
    _array(options, builder, script.body)
    for name, option in options.items():
        if re.fullmatch("[a-z][a-z0-9-]+", name):
            builder.put("native.slurm", {name: option.value}, option.where)
        else:
            notes.add(option.where, f"--{name}", "left out: not the name of an option")
    return builder


def _simple_fields(options: Options, builder: SpecBuilder) -> None:
    for name, (value, where) in list(options.items()):
        needs_value = name in (*_FIELDS, "mail-user") and name not in ("exclusive", "nice")
        if needs_value and not value:
            builder.notes.add(where, f"--{name}", "left out: it has no value", "note")
            del options[name]
        elif name in _ABOUT_SUBMITTING:
            builder.notes.add(where, f"--{name}", "left out: it is about running sbatch, not about the job")
            del options[name]
        elif name in _FIELDS:
            field, convert = _FIELDS[name]
            if (converted := convert(value)) and not builder.offer(field, converted):
                del options[name]


def _drop_our_own(options: Options, builder: SpecBuilder) -> None:
    """What jobtui wrote for the sweep, the folder and the logs of a run."""
    if "array" in options and builder.get("sweep"):
        builder.put("throttle", options.pop("array").value.partition("%")[2])
    for name, option in list(options.items()):
        is_our_log = name in ("output", "error") and re.search(r"/logs/%(A_%a|j)\.(out|err)$", option.value)
        if is_our_log or (name == "chdir" and builder.get("workdir")):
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


def _tasks_per_node(options: Options, builder: SpecBuilder) -> int | None:
    """Only where the options fix it."""
    if per_node := builder.get("resources.tasks_per_node"):
        return int(per_node)
    tasks = _count(options["ntasks"].value) if "ntasks" in options else ""
    if not tasks:
        return None if {"nodes", "ntasks", "ntasks-per-gpu", "ntasks-per-socket"} & set(options) else 1
    if nodes := builder.get("resources.nodes"):
        return math.ceil(int(tasks) / int(nodes))
    return 1 if tasks == "1" else None


def _gpus(options: Options, builder: SpecBuilder) -> None:
    nodes, tasks = int(builder.get("resources.nodes") or 1), _tasks_per_node(options, builder)
    asked = [name for name in _GPU_OPTIONS if name in options]
    for name in asked:
        value, where = options[name]
        items = _resource_items(name, value)
        gpus = [match for item in items if (match := _GPU.fullmatch(item))]
        count = _gpus_per_node(name, sum(int(gpu[2] or 1) for gpu in gpus), nodes=nodes, tasks=tasks)
        if not count or builder.offer("resources.gpus.count", str(count)):
            continue
        builder.put("resources.gpus.models", [gpu[1] for gpu in gpus if gpu[1]], where)
        is_per_node = name in ("gres", "gpus-per-node") or (name == "gpus" and nodes == tasks == 1)
        if len(items) == len(asked) == 1 and is_per_node and value == value.lower():  # a field ignores case
            del options[name]
        else:
            _note_both(builder, name, where, "resources.gpus")
        return


def _gpus_per_node(name: str, count: int, *, nodes: int, tasks: int | None) -> int:
    """0 where that is not known."""
    if name == "gpus":
        return math.ceil(count / nodes)
    return count * (tasks or 0) if name.endswith("per-task") else count


def _resource_items(name: str, value: str) -> list[str]:
    """Each as --gres would spell it."""
    if name in ("gres", "tres-per-task"):
        return value.replace("=", ":").split(",")
    return [f"gpu:{item}" for item in value.split(",")]


def _memory(options: Options, builder: SpecBuilder, body: str) -> None:
    """Memory for each CPU or GPU becomes memory for a node. The option stays where that may not be the same."""
    cpus = int(builder.get("resources.cpus") or 1) * (_tasks_per_node(options, builder) or 1)
    gpus = int(builder.get("resources.gpus.count") or 0)
    for name, count in (("mem-per-cpu", cpus), ("mem-per-gpu", gpus)):
        each = _mebibytes(options[name].value) if name in options else 0
        if not each or builder.get("resources.memory") or builder.offer("resources.memory", f"{each * count}M"):
            continue
        where = options[name].where
        if _is_node_total_exact(name, options, builder, body):
            del options[name]
            total = Size(each * count)
            builder.notes.add(where, f"--{name}", f"now resources.memory: {total} in all on a node", "note")
        else:
            _note_both(builder, name, where, "resources.memory")


def _mebibytes(text: str) -> int:
    try:
        return Size.parse(_size(text))
    except ValueError:
        return 0


def _is_node_total_exact(name: str, options: Options, builder: SpecBuilder, body: str) -> bool:
    if builder.get("resources.exclusive") or (_OPEN_COUNTS | {"hetjob"}) & set(options):
        return False
    if re.search("SLURM_MEM_PER_(CPU|GPU)", body):
        return False
    nodes, tasks = int(builder.get("resources.nodes") or 1), _tasks_per_node(options, builder)
    is_spread_freely = "ntasks" in options and nodes > 1 and not builder.get("resources.tasks_per_node")
    if is_spread_freely or (tasks is None and "ntasks" in options):
        return False
    if (tasks or 1) > 1 and re.search(r"\bsrun\b.*&\s*$", body, re.MULTILINE):
        return False  # under --mem each of these steps takes all the memory, so they would run one by one
    if name == "mem-per-gpu":
        return not set(_GPU_OPTIONS) & set(options)
    return bool(builder.get("resources.cpus")) or not builder.get("resources.gpus")  # a site may add CPUs to a GPU


def _note_both(builder: SpecBuilder, name: str, where: str, field: str) -> None:
    message = f"kept under native.slurm, where it overrides {field}; that field holds the amount for one node"
    builder.notes.add(where, f"--{name}", message, "note")


def _mail(options: Options, builder: SpecBuilder) -> None:
    if "mail-type" not in options:  # an address alone sends nothing in Slurm, but would in a spec
        return
    kinds = set(options["mail-type"].value.lower().split(","))
    events = [event for event in ("begin", "end", "fail") if kinds & {event, "all"}]
    builder.put("notify.events", events)
    if events and "mail-user" in options and is_address(options["mail-user"].value):
        builder.put("notify.email", options.pop("mail-user").value)
    if events:
        others = (kinds | (_ALSO_IN_ALL if "all" in kinds else set())) - {*events, "all", "none"}
        where = options.pop("mail-type").where
        if others:
            options["mail-type"] = Option(",".join(sorted(others)).upper(), where)


def _exports(options: Options, builder: SpecBuilder) -> None:
    first, *rest = options["export"].value.split(",") if "export" in options else [""]
    if first.upper() == "ALL" and all(re.fullmatch(r"[A-Za-z_]\w*=[^'\"]*", item, re.ASCII) for item in rest):
        where = options.pop("export").where
        for item in rest:
            builder.set_variable(*item.partition("=")[::2], where)


def _array(options: Options, builder: SpecBuilder, body: str) -> None:
    if "array" not in options:
        return
    value, where = options["array"]
    array = carry_array(value.strip("[]"), where, builder, variable="SLURM_ARRAY_TASK_ID")
    if not array:
        builder.notes.add(where, "--array", f"{value} is not a list of indices; passed on as it is")
        return
    del options["array"]
    indices = array.indices
    for variable, number in (("MIN", indices[0]), ("MAX", indices[-1]), ("STEP", array.step), ("COUNT", len(indices))):
        if f"SLURM_ARRAY_TASK_{variable}" in body:
            builder.set_variable(f"SLURM_ARRAY_TASK_{variable}", str(number), where)
    if indices[-1] != len(indices) - 1:
        message = "now a sweep: the script sees the same SLURM_ARRAY_TASK_ID, but the queue and %a count from 0"
        builder.notes.add(where, "--array", message, "note")
