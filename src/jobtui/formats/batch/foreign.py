"""What PBS and LSF scripts share. No job goes to either, so a setting becomes a field or is reported."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from jobtui.formats.batch.script import Directive, Script
from jobtui.formats.builder import SpecBuilder, is_address
from jobtui.formats.portability import needs_of
from jobtui.model.spec import Spec

NOT_UNDERSTOOD = "its value is not understood"
UNLIKE_NODES = "all of a spec's nodes are alike"
NO_FIELD = "a spec has no field for it"
LOGS = "jobtui keeps a task's output with its run; see `jobtui logs`"
START_TIME = "set schedule.not_before"
DEPENDENCY = "make the jobs steps of one spec, with `after`"
WHOLE_ENVIRONMENT = "a Slurm job gets the environment of the submit anyway; on HTCondor, set what it needs in env"

_STARTS_RANKS = re.compile(r"^[^#\n]*\b(mpirun|mpiexec|aprun|jsrun|srun)\b", re.MULTILINE)
_ITEM = re.compile(r"""(?:'[^']*'|"[^"]*"|[^,])+""")


class Setting(NamedTuple):
    """An option, or one part of an option's value."""

    name: str  # as the script spells it: -q, -l walltime
    value: str
    where: str


class Settings:
    """A script's settings that no field has taken yet."""

    def __init__(self, builder: SpecBuilder) -> None:
        self.builder = builder
        self._left: dict[str, Setting] = {}

    def add(self, setting: Setting) -> None:
        earlier = self._left.get(setting.name)
        if earlier and earlier.value != setting.value:
            self.leave_out(earlier, "a later one sets it again")
        self._left[setting.name] = setting

    def take(self, name: str) -> Setting | None:
        return self._left.pop(name, None)

    def read(self, name: str, convert: Callable[[str], int]) -> int:
        """Takes a setting as a number. 0 if it is not there, or `convert` gives 0 for it."""
        setting = self.take(name)
        number = convert(setting.value) if setting else 0
        if setting and not number and setting.value != "0":
            self.leave_out(setting, NOT_UNDERSTOOD)
        return number

    def move(self, name: str, field: str, convert: Callable[[str], object] = str) -> None:
        if setting := self.take(name):
            self.put(setting, field, convert(setting.value))

    def put(self, setting: Setting, field: str, value: object) -> None:
        objection = self.builder.offer(field, value) if value else NOT_UNDERSTOOD
        if objection:
            self.leave_out(setting, objection)

    def leave_out(self, setting: Setting, reason: str) -> None:
        self.builder.notes.add(setting.where, f"{setting.name} {setting.value}".strip(), f"left out: {reason}")

    def leave_out_the_rest(self, reasons: Mapping[str, str]) -> None:
        for setting in self._left.values():
            self.leave_out(setting, reasons.get(setting.name, NO_FIELD))


def options_of(directives: list[Directive], attached: re.Pattern[str]) -> Iterator[Setting]:
    """Each option with the words up to the next. `attached` cuts one like -n4 into its name and value."""
    for words, where in directives:
        groups: list[list[str]] = []
        for word in words:
            if joined := attached.fullmatch(word):
                groups.append([joined[1], joined[2]])
            elif re.match("--?[A-Za-z]", word) or not groups:
                groups.append([word])
            else:
                groups[-1].append(word)
        yield from (Setting(name, " ".join(values), where) for name, *values in groups)


def items_of(text: str) -> list[str]:
    """Cut at the commas that are outside quotes."""
    return [item.strip() for item in _ITEM.findall(text) if item.strip()]


def mebibytes(number: str, unit: str) -> int:
    """Rounded up. `unit` is k, m, g or t, or nothing for bytes."""
    power = ("", "k", "m", "g", "t").index(unit.lower())
    return math.ceil(Fraction(number) * Fraction(1024) ** (power - 2))


class Layout(NamedTuple):
    """A job's processors."""

    nodes: int = 1
    ranks_per_node: int = 1
    cpus_per_rank: int = 1

    @property
    def cpus_per_node(self) -> int:
        return self.ranks_per_node * self.cpus_per_rank


def carry_layout(layout: Layout, script: Script, builder: SpecBuilder) -> None:
    """Both schedulers count slots, whether for ranks or threads; only the script tells which they are."""
    if layout.nodes == 1 and not _STARTS_RANKS.search(script.body):
        layout = Layout(cpus_per_rank=layout.cpus_per_node)
    counts = {"nodes": layout.nodes, "tasks_per_node": layout.ranks_per_node, "cpus": layout.cpus_per_rank}
    for field, count in counts.items():
        if count > 1:
            builder.put(f"resources.{field}", str(count))
    if layout.ranks_per_node > 1 and layout.nodes == 1:
        builder.put("resources.nodes", "1")


def carry_mail(events: list[str], addresses: Setting | None, settings: Settings) -> None:
    settings.builder.put("notify.events", events)
    if addresses and not events:
        settings.leave_out(addresses, "the script asks for no mail at its start or end")
    elif addresses:
        is_sound = all(map(is_address, addresses.value.split(",")))
        settings.put(addresses, "notify.email", is_sound and addresses.value)


def carry_environment(item: Setting, settings: Settings) -> None:
    """`item` holds NAME=value, or a NAME to pass on."""
    name, has_value, value = item.value.partition("=")
    if not has_value:
        settings.leave_out(item, WHOLE_ENVIRONMENT)
        return
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    settings.builder.set_variable(name, value[1:-1] if is_quoted else value, item.where)


def mentions(script: Script, variable: str) -> bool:
    return bool(re.search(rf"\b{variable}\b", script.body))


def supply_variables(
    script: Script, builder: SpecBuilder, *, known: Mapping[str, object], later: Mapping[str, str]
) -> None:
    """The scheduler's variables that the script reads. `later` holds shell words, for those known only in the job."""
    for name, value in known.items():
        if value and mentions(script, name):
            builder.set_variable(name, str(value), builder.where)
    for name, word in later.items():
        if mentions(script, name):
            builder.add_line("setup", f"export {name}={word}")


def supply_host_file(script: Script, builder: SpecBuilder, *, variable: str, layout: Layout) -> None:
    """A file that names each rank's host, as mpirun reads it."""
    if not mentions(script, variable):
        return
    hosts = "uname -n" if layout.nodes == 1 else "scontrol show hostnames"
    repeated = f"awk '{{ for (n = 0; n < {layout.ranks_per_node}; n++) print }}'"
    builder.add_line("setup", f'export {variable}="$(mktemp)"\n{hosts} | {repeated} >"${variable}"')
    builder.add_line("cleanup", f'rm -f "${variable}"')


def warn_of_what_is_missing(builder: SpecBuilder, scheduler: str) -> None:
    """The scheduler's commands and variables that the script uses, and that nothing here stands in for."""
    spec = Spec(command=builder.get("command"), setup=builder.get("setup") or "", env=builder.get("env") or {})
    for problem in needs_of(spec, scheduler):
        builder.notes.add(builder.where, problem.field, problem.message)
