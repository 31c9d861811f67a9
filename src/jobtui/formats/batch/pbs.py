"""A Torque or PBS Pro script as a spec."""

from __future__ import annotations

import math
import re
from pathlib import Path

from jobtui.formats.batch import foreign
from jobtui.formats.batch.foreign import Layout, Setting, Settings
from jobtui.formats.batch.script import Array, Dialect, Script, carry_array, carry_body, parse_script, whole_number
from jobtui.formats.builder import Notes, SpecBuilder
from jobtui.formats.text import read_text

_DIALECT = Dialect(tool="qsub", prefix="#PBS", directive=re.compile(r"\s*#PBS(\s.*|-.*)"))
_ATTACHED = re.compile(r"(-[A-Za-z])(.+)")
_MAIL_EVENTS = {"b": "begin", "e": "end", "a": "fail", "f": "fail"}
_INDEX_VARIABLES = {"-t": "PBS_ARRAYID", "-J": "PBS_ARRAY_INDEX"}  # Torque's, and PBS Pro's
_REASONS = {
    **dict.fromkeys(("-o", "-e", "-j", "-k"), foreign.LOGS),
    **dict.fromkeys(("-l vmem", "-l pvmem"), "it limits virtual memory; set resources.memory"),
    "-a": foreign.START_TIME,
    "-V": foreign.WHOLE_ENVIRONMENT,
    "-W depend": foreign.DEPENDENCY,
}


def read(path: Path, notes: Notes) -> SpecBuilder:
    script = parse_script(read_text(path), str(path), _DIALECT, notes)
    builder = SpecBuilder(notes, script.body_where)
    settings = _settings(script, builder)
    if shell := settings.take("-S"):
        script = script._replace(interpreter=re.split("[@,]", shell.value)[0] or script.interpreter)
    carry_body(script, builder)
    builder.put("name", path.name)
    settings.move("-N", "name")
    _placement(settings)
    _mail(settings)
    _folder(script, settings)
    layout = _resources(settings)
    foreign.carry_layout(layout, script, builder)
    _variables(script, settings, layout=layout, array=_array(settings))
    settings.leave_out_the_rest(_REASONS)
    foreign.warn_of_what_is_missing(builder, "pbs")
    return builder


def _settings(script: Script, builder: SpecBuilder) -> Settings:
    settings = Settings(builder)
    for option in foreign.options_of(script.directives, _ATTACHED):
        if option.name == "-v":
            for item in foreign.items_of(option.value):
                foreign.carry_environment(option._replace(value=item), settings)
        elif option.name in ("-l", "-W") and option.value:
            for item in foreign.items_of(option.value):
                key, _, value = item.partition("=")
                settings.add(Setting(f"{option.name} {key}", value, option.where))
        else:
            settings.add(option)
    return settings


def _placement(settings: Settings) -> None:
    settings.move("-q", "placement.partition", lambda queue: "" if "@" in queue else queue)
    settings.move("-l qos", "placement.qos")
    settings.move("-p", "placement.priority")
    settings.move("-A", "placement.account")
    if not settings.builder.get("placement.account") and (project := settings.take("-P")):
        settings.put(project, "placement.account", project.value)
        settings.builder.notes.add(project.where, "-P", "the project is taken as the account", "note")


def _mail(settings: Settings) -> None:
    points, addresses = settings.take("-m"), settings.take("-M")
    letters = "a" if addresses else ""  # PBS tells of an abort unasked
    if points and re.fullmatch("[abef]+|n", points.value):
        letters = points.value
    elif points:
        settings.leave_out(points, foreign.NOT_UNDERSTOOD)
    events = dict.fromkeys(event for letter, event in _MAIL_EVENTS.items() if letter in letters)
    foreign.carry_mail(list(events), addresses, settings)


def _folder(script: Script, settings: Settings) -> None:
    builder = settings.builder
    settings.move("-w", "workdir")
    settings.move("-d", "workdir")
    if builder.get("workdir") and foreign.mentions(script, "PBS_O_WORKDIR"):
        builder.notes.add(builder.where, "PBS_O_WORKDIR", "now holds workdir, not the folder of the submit", "note")
    elif not builder.get("workdir") and not re.search(r"\bcd\b", script.body):
        builder.notes.add(builder.where, "workdir", "PBS starts a job in your home; for that, set this to ~", "note")


def _resources(settings: Settings) -> Layout:
    settings.move("-l walltime", "resources.time", _walltime)
    settings.move("-l file", "resources.disk", lambda text: _size(text) and f"{_size(text)}M")
    if settings.take("-n"):
        settings.builder.put("resources.exclusive", "true")
    is_packed = _place(settings)
    if select := settings.take("-l select"):
        layout = _chunks(select, settings, is_packed=is_packed)
    elif nodes := settings.take("-l nodes"):
        layout = _nodes(nodes, settings)
    else:
        layout = _processors(settings)
    # Outside a chunk, these are for the whole job.
    gpus = settings.read("-l ngpus", whole_number) or settings.read("-l gpus", whole_number)
    _put_per_node(settings, "resources.gpus.count", math.ceil(gpus / layout.nodes))
    memory = math.ceil(settings.read("-l mem", _size) / layout.nodes)
    if not (memory or settings.builder.get("resources.memory")):
        memory = settings.read("-l pmem", _size) * layout.cpus_per_node
    _put_per_node(settings, "resources.memory", memory, unit="M")
    return layout


def _put_per_node(settings: Settings, field: str, amount: int, unit: str = "") -> None:
    if amount:
        settings.builder.put(field, f"{amount}{unit}")


def _place(settings: Settings) -> bool:
    """Whether all the chunks go on one node."""
    place = settings.take("-l place")
    if not place:
        return False
    words = place.value.split(":")
    for word in words:
        if word in ("excl", "exclhost"):
            settings.builder.put("resources.exclusive", "true")
        elif word not in ("pack", "scatter", "free", "shared"):
            settings.leave_out(place._replace(value=word), foreign.NO_FIELD)
    return "pack" in words


def _first_group(request: Setting, settings: Settings) -> tuple[int, Settings]:
    """Of a request like 2:ncpus=4:mem=1gb+1:ncpus=8, how many of the first kind, and what each of them has."""
    first, _, others = request.value.partition("+")
    if others:
        settings.leave_out(request._replace(value=f"+{others}"), foreign.UNLIKE_NODES)
    words = first.split(":")
    count = whole_number(words.pop(0)) if whole_number(words[0]) else 1
    parts = Settings(settings.builder)
    for word in words:
        key, _, value = word.partition("=")
        parts.add(Setting(key, value, request.where))
    return count, parts


def _chunks(select: Setting, settings: Settings, *, is_packed: bool) -> Layout:
    """PBS Pro's request."""
    chunks, parts = _first_group(select, settings)
    nodes, chunks_per_node = (1, chunks) if is_packed else (chunks, 1)
    ranks = parts.read("mpiprocs", whole_number) or 1
    cpus = parts.read("ncpus", whole_number) or ranks
    _put_per_node(settings, "resources.memory", parts.read("mem", _size) * chunks_per_node, unit="M")
    _put_per_node(settings, "resources.gpus.count", parts.read("ngpus", whole_number) * chunks_per_node)
    if threads := parts.read("ompthreads", whole_number):
        settings.builder.set_variable("OMP_NUM_THREADS", str(threads), select.where)
    parts.leave_out_the_rest({})
    if nodes > 1:
        settings.builder.notes.add(select.where, "-l select", f"each of the {nodes} chunks is now a node", "note")
    return Layout(nodes=nodes, ranks_per_node=ranks * chunks_per_node, cpus_per_rank=math.ceil(cpus / ranks))


def _nodes(request: Setting, settings: Settings) -> Layout:
    """Torque's request."""
    nodes, parts = _first_group(request, settings)
    layout = Layout(nodes=nodes, ranks_per_node=parts.read("ppn", whole_number) or 1)
    _put_per_node(settings, "resources.gpus.count", parts.read("gpus", whole_number))
    parts.leave_out_the_rest({})
    return layout


def _processors(settings: Settings) -> Layout:
    """A request that names no nodes."""
    if cpus := settings.read("-l ncpus", whole_number):
        return Layout(cpus_per_rank=cpus)
    ranks = settings.read("-l procs", whole_number) or 1
    if ranks > 1:
        message = f"its {ranks} processors are now on one node; set resources.nodes to spread them"
        settings.builder.notes.add(settings.builder.where, "-l procs", message, "note")
    return Layout(ranks_per_node=ranks)


def _walltime(text: str) -> str:
    """[[[days:]hours:]minutes:]seconds"""
    if not re.fullmatch(r"\d{1,9}(:\d{1,9}){0,3}(\.\d{1,9})?", text, re.ASCII):
        return ""
    numbers = text.split(":")
    return "".join(number + unit for number, unit in zip(numbers, "dhms"[-len(numbers) :], strict=True))


def _size(text: str) -> int:
    """In MiB. A bare number is bytes, and a word is eight of them."""
    match = re.fullmatch(r"(\d{1,15}(?:\.\d{1,9})?)([kmgt]?)([bw]?)", text.lower(), re.ASCII)
    return foreign.mebibytes(match[1], match[2]) * (8 if match[3] == "w" else 1) if match else 0


def _array(settings: Settings) -> Array | None:
    for option, variable in _INDEX_VARIABLES.items():
        if not (request := settings.take(option)):
            continue
        if array := carry_array(request.value, request.where, settings.builder, variable=variable):
            settings.move("-W max_run_subjobs", "throttle")
            return array
        settings.leave_out(request, "it is not a list of indices, so this is one job")
    return None


def _variables(script: Script, settings: Settings, *, layout: Layout, array: Array | None) -> None:
    builder = settings.builder
    index = f"{{{array.parameter}}}" if array else ""
    known = {
        "PBS_JOBNAME": builder.get("name"),
        "PBS_QUEUE": builder.get("placement.partition"),
        "PBS_O_QUEUE": builder.get("placement.partition"),
        "PBS_ENVIRONMENT": "PBS_BATCH",
        "PBS_NUM_NODES": layout.nodes,
        "PBS_NUM_PPN": layout.cpus_per_node,
        "PBS_NP": layout.nodes * layout.cpus_per_node,
        "NCPUS": layout.cpus_per_rank if builder.get("resources.tasks_per_node") else layout.cpus_per_node,
        **dict.fromkeys(_INDEX_VARIABLES.values(), index),
    }
    later = {
        "PBS_O_WORKDIR": '"$PWD"',
        "PBS_O_HOME": '"$HOME"',
        "PBS_O_PATH": '"$PATH"',
        "PBS_O_LOGNAME": '"$(id -un)"',
        # Scripts name their scratch folders by it, so each task needs its own.
        "PBS_JOBID": f'"${{JOBTUI_JOB}}[{index}]"' if array else '"$JOBTUI_JOB"',
        "PBS_ARRAY_ID": '"${JOBTUI_JOB}[]"',
    }
    foreign.supply_variables(script, builder, known=known, later=later)
    foreign.supply_host_file(script, builder, variable="PBS_NODEFILE", layout=layout)
