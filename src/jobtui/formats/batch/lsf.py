"""An LSF script as a spec."""

from __future__ import annotations

import math
import re
from pathlib import Path

from jobtui.formats.batch import foreign
from jobtui.formats.batch.foreign import Layout, Setting, Settings
from jobtui.formats.batch.script import Array, Dialect, Script, carry_array, carry_body, parse_script, whole_number
from jobtui.formats.builder import Notes, SpecBuilder
from jobtui.formats.text import read_text

_DIALECT = Dialect(tool="bsub", prefix="#BSUB", directive=re.compile(r"#BSUB(\s.*|-.*)"), reads_past_first_command=True)
# Many options have several letters, so only these can be told from a value that touches them.
_ATTACHED = re.compile(r"(-[nWM](?=\d)|-[RqP]|-J(?!d$))(.+)")
_SECTION = re.compile(r"\b(rusage|span|affinity)\[([^][]*)\]")
_SIZE = re.compile(r"(\d{1,15}(?:\.\d{1,9})?) ?(?:([kmgt])b?)?(?:/(job|host|task))?", re.IGNORECASE | re.ASCII)
_MAIL_EVENTS = {"-B": ["begin"], "-N": ["end", "fail"], "-Ne": ["fail"]}
_REASONS = {
    **dict.fromkeys(("-o", "-oo", "-e", "-eo"), foreign.LOGS),
    "-b": foreign.START_TIME,
    "-w": foreign.DEPENDENCY,
    "-M": "resources.memory holds what rusage reserves, and is the limit too",
}


def read(path: Path, notes: Notes) -> SpecBuilder:
    script = parse_script(read_text(path), str(path), _DIALECT, notes)
    builder = SpecBuilder(notes, script.body_where)
    settings = _settings(script, builder)
    carry_body(script, builder)
    builder.put("name", path.name)
    array = _name_and_array(settings)
    settings.move("-q", "placement.partition", lambda queues: ",".join(queues.split()))
    settings.move("-P", "placement.account")
    settings.move("-cwd", "workdir", lambda folder: "" if re.search("[%$]", folder) else folder)
    settings.move("-W", "resources.time", _run_limit)
    if settings.take("-x"):
        builder.put("resources.exclusive", "true")
    events = [event for option, events in _MAIL_EVENTS.items() if settings.take(option) for event in events]
    foreign.carry_mail(list(dict.fromkeys(events)), settings.take("-u"), settings)
    layout = _layout(settings)
    foreign.carry_layout(layout, script, builder)
    _memory_and_disk(settings, layout)
    _gpus(settings, layout)
    _variables(script, builder, layout=layout, array=array)
    for option, field in (("-E", "setup"), ("-Ep", "cleanup")):
        if command := settings.take(option):
            builder.add_line(field, command.value)
    settings.leave_out_the_rest(_REASONS)
    foreign.warn_of_what_is_missing(builder, "lsf")
    return builder


def _settings(script: Script, builder: SpecBuilder) -> Settings:
    settings = Settings(builder)
    for option in foreign.options_of(script.directives, _ATTACHED):
        if option.name == "-R":
            _add_requirement(option, settings)
        elif option.name == "-env":
            for item in foreign.items_of(option.value):
                foreign.carry_environment(option._replace(value=item), settings)
        else:
            settings.add(option)
    return settings


def _add_requirement(option: Setting, settings: Settings) -> None:
    """rusage[mem=4G,tmp=1G] becomes the settings `rusage mem` and `rusage tmp`."""
    if "{" in option.value:  # groups of slots, each with its own needs
        settings.leave_out(option, foreign.UNLIKE_NODES)
        return
    for section, content in _SECTION.findall(option.value):
        for item in filter(None, map(str.strip, re.split("[,:]", content))):
            key, _, value = item.replace("(", "=", 1).removesuffix(")").partition("=")  # affinity has core(4)
            settings.add(Setting(f"{section} {key.strip()}", value.strip(), option.where))
    if rest := _SECTION.sub("", option.value).strip():
        settings.leave_out(option._replace(value=rest), foreign.NO_FIELD)


def _name_and_array(settings: Settings) -> Array | None:
    """-J name[1-10:2,20]%5"""
    option = settings.take("-J")
    if not option:
        return None
    name, is_array, rest = option.value.partition("[")
    settings.builder.put("name", name.strip(), option.where)
    if not is_array:
        return None
    indices = rest.replace("]", "", 1).replace(" ", "")
    array = carry_array(indices, option.where, settings.builder, variable="LSB_JOBINDEX")
    if not array:
        settings.leave_out(option, "it holds no list of indices, so this is one job")
    return array


def _run_limit(text: str) -> str:
    """[hours:]minutes"""
    match = re.fullmatch(r"(?:(\d{1,9}):)?(\d{1,9})", text, re.ASCII)
    return f"{match[1] or 0}h{match[2]}m" if match else ""


def _layout(settings: Settings) -> Layout:
    builder = settings.builder
    tasks = _tasks(settings)
    cpus = settings.read("affinity core", whole_number) or settings.read("affinity thread", whole_number) or 1
    nodes = settings.read("-nnodes", whole_number) or settings.read("span hosts", whole_number)
    if per_node := settings.read("span ptile", whole_number):
        nodes = nodes or math.ceil(tasks / per_node)
    if not nodes and tasks > 1:
        message = f"its {tasks} slots are now on one node; set resources.nodes to spread them"
        builder.notes.add(builder.where, "-n", message, "note")
    nodes = nodes or 1
    return Layout(nodes=nodes, ranks_per_node=math.ceil(tasks / nodes), cpus_per_rank=cpus)


def _tasks(settings: Settings) -> int:
    """-n least[,most]"""
    option = settings.take("-n")
    if not option:
        return 1
    least, _, most = option.value.partition(",")
    if not whole_number(least):
        settings.leave_out(option, foreign.NOT_UNDERSTOOD)
    elif most:
        settings.builder.notes.add(option.where, "-n", f"now asks for the least, {least}", "note")
    return whole_number(least) or 1


def _memory_and_disk(settings: Settings, layout: Layout) -> None:
    if memory := settings.take("rusage mem") or settings.take("-M"):
        _carry_size(memory, "resources.memory", settings, layout)
    if disk := settings.take("rusage tmp"):
        _carry_size(disk, "resources.disk", settings, layout)


def _carry_size(setting: Setting, field: str, settings: Settings, layout: Layout) -> None:
    """Unless the script says so, its site decides the unit, and whether the amount is for a host or a slot."""
    match = _SIZE.fullmatch(setting.value)
    if not match:
        settings.leave_out(setting, foreign.NOT_UNDERSTOOD)
        return
    number, unit, scope = match[1], match[2], (match[3] or "").lower()
    size = foreign.mebibytes(number, unit or "m")
    per_node = {"task": size * layout.ranks_per_node, "job": math.ceil(size / layout.nodes)}.get(scope, size)
    settings.put(setting, field, f"{per_node}M")
    doubts = []
    if not unit:
        doubts.append("as MB, though an LSF site may count in KB or GB")
    if not scope and layout.ranks_per_node > 1:
        doubts.append(f"as for a whole node, though an LSF site may mean each of its {layout.ranks_per_node} slots")
    if doubts:
        settings.builder.notes.add(setting.where, setting.name, f"taken {', and '.join(doubts)}; check {field}")


def _gpus(settings: Settings, layout: Layout) -> None:
    """-gpu num=2/task:gmodel=V100:gmem=16G, or the older rusage[ngpus_physical=2]"""
    settings.move("rusage ngpus_physical", "resources.gpus.count")
    option = settings.take("-gpu")
    if not option:
        return
    parts = Settings(settings.builder)
    settings.builder.put("resources.gpus.count", "1")
    for part in option.value.split(":"):
        key, _, value = part.strip().partition("=")
        if key not in ("", "-"):
            parts.add(Setting(f"-gpu {key}", value, option.where))
    parts.move("-gpu num", "resources.gpus.count", lambda text: _gpus_per_node(text, layout))
    parts.move("-gpu gmodel", "resources.gpus.models", lambda model: [model])
    if memory := parts.take("-gpu gmem"):
        _carry_size(memory, "resources.gpus.memory", parts, Layout())
    parts.leave_out_the_rest({})


def _gpus_per_node(text: str, layout: Layout) -> str:
    number, _, scope = text.partition("/")
    count = whole_number(number) * (layout.ranks_per_node if scope == "task" else 1)
    return str(count) if count else ""


def _variables(script: Script, builder: SpecBuilder, *, layout: Layout, array: Array | None) -> None:
    slots = layout.nodes * layout.ranks_per_node
    name = builder.get("name")
    known = {
        "LSB_JOBNAME": f"{name}[{{{array.parameter}}}]" if array else name,
        "LSB_QUEUE": builder.get("placement.partition"),
        "LSB_DJOB_NUMPROC": slots,
        "LSB_MAX_NUM_PROCESSORS": slots,
    }
    if array:
        known |= {"LSB_JOBINDEX_END": array.indices[-1], "LSB_JOBINDEX_STEP": array.step}
    else:
        known |= {"LSB_JOBINDEX": "0"}
    later = {"LSB_JOBID": '"$JOBTUI_JOB"', "LS_SUBCWD": '"$PWD"', "LS_EXECCWD": '"$PWD"'}
    foreign.supply_variables(script, builder, known=known, later=later)
    foreign.supply_host_file(script, builder, variable="LSB_DJOB_HOSTFILE", layout=layout)
    if builder.get("workdir") and foreign.mentions(script, "LS_SUBCWD"):
        builder.notes.add(builder.where, "LS_SUBCWD", "now holds workdir, not the folder of the submit", "note")
