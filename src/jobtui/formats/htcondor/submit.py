"""A submit file as a spec. A command leaves `native` only for a field that says the same."""

from __future__ import annotations

import itertools
import math
import posixpath
import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

from jobtui.formats import jobscript
from jobtui.formats.builder import Notes, SpecBuilder, is_address
from jobtui.formats.expression import Unknowable, evaluate
from jobtui.formats.htcondor import gpus
from jobtui.formats.htcondor.jobs import Jobs
from jobtui.formats.htcondor.macros import Macro, Macros, Table
from jobtui.formats.htcondor.program import Program
from jobtui.formats.htcondor.queue import Batch
from jobtui.formats.htcondor.statements import Line, Statements, numbered
from jobtui.model.units import Size

# Most commands may also be written as the job attribute that they set.
_SPELLINGS = {
    "requestcpus": "request_cpus", "requestmemory": "request_memory", "requestdisk": "request_disk",
    "requestgpus": "request_gpus", "requiregpus": "require_gpus", "jobbatchname": "batch_name", "args": "arguments",
    "env": "environment", "cmd": "executable", "initial_dir": "initialdir", "iwd": "initialdir", "prio": "priority",
    "jobprio": "priority", "notifyuser": "notify_user", "jobnotification": "notification",
    "shouldtransferfiles": "should_transfer_files", "transferinputfiles": "transfer_input_files",
    "transferinput": "transfer_input_files", "transferexecutable": "transfer_executable",
    "jobmaxretries": "max_retries", "node_count": "machine_count", "dockerimage": "docker_image",
    "containerimage": "container_image", "jobuniverse": "universe", "stdin": "input", "stdout": "output",
    "stderr": "error", "userlog": "log", "transferoutputfiles": "transfer_output_files",
    "whentotransferoutput": "when_to_transfer_output", "periodicremove": "periodic_remove",
    "periodicrelease": "periodic_release",
}  # fmt: skip
# A name that other lines use as a macro is only that, unless it is also one of these.
_COMMAND = re.compile(
    r"my\..*|(request|require|transfer|periodic|on_exit|stream|cron|deferral|docker|container|gpus|retry|want|use|job"
    r"|accounting|checkpoint|kill|allowed|concurrency|log|java|ec2|vm)_(?!(dir|name|id|file|path)$).*|max_(retries|idle"
    r"|materialize|transfer_\w+)|input|output|error|log|rank|requirements|universe|getenv|hold|priority|notification"
    r"|notify_user|batch_name|machine_count|initialdir|output_destination|x509userproxy|grid_resource|description"
    r"|should_transfer_files|when_to_transfer_output|success_exit_code|nice_user|executable|arguments|environment"
)
_OUR_FILE = re.compile(r"(^|/)(jobtui\.sh|job\.sh|job\.tasks\.[^/]+|jobtui-(carried|parcel|code|step)\.[^/]+)$")
_RESERVED = ("args", "queue", "include", "if", "else", "elif", "endif", "use")
_MAIL = {"always": ["begin", "end", "fail"], "complete": ["end", "fail"], "error": ["fail"]}


def read(path: Path, notes: Notes) -> SpecBuilder:
    lines = numbered(notes.limits.read(path, f"{path}:1"), path)
    return build_from(lines, path, Macros(notes), folder=path.parent)


def build_from(
    lines: Iterator[Line],
    path: Path,
    macros: Macros,
    *,
    folder: Path,
    first: Table | None = None,
    last: Table | None = None,
) -> SpecBuilder:
    """`folder` is where condor_submit would run. `first` and `last` are a DAG's settings, around the file's own."""
    notes, given = macros.notes, {"submit_file": Macro("SUBMIT_FILE", path.name, f"{path}:1")} | (first or {})
    macros.referenced |= {key for key in (*given, *(last or ())) if not _COMMAND.fullmatch(key)}
    statements = Statements(macros, folder, given, last)
    statements.run(lines)
    batches = _queued(statements, f"{path}:1")
    jobs = Jobs([_respelled(batch) for batch in batches], macros)
    builder = SpecBuilder(notes, jobs.settings["executable"].where if "executable" in jobs.settings else jobs.where)
    values = {key: setting.value for key, setting in jobs.settings.items()}
    holder = "input" if values.get("executable") == "/bin/sh" else "executable"  # ours, in a container, is on stdin
    in_arguments = values.get("arguments", "").partition(" ")[0] if holder == "input" else ""  # or in its sandbox
    script = jobscript.beside(folder, values.get(holder, in_arguments))
    if script and jobscript.recover(script, builder):
        jobs.parameters = {key: name.removeprefix("param_") for key, name in jobs.variables.items()}
        jobs.batches = [batch._replace(rows=()) for batch in jobs.batches]  # the script's table has the values
        commands = _Commands(jobs, builder)
        commands.drop_our_own()
        commands.left.pop(holder, None)
        commands.carry()
    else:
        program = Program(jobs, builder, folder)
        commands = _Commands(jobs, builder)
        commands.carry(program)
        jobs.add_sweep(builder)
    for setting in batches[-1].table.values():
        builder.warn_of_braces(setting.value, setting.where)
    return builder


def _queued(statements: Statements, start: str) -> list[Batch]:
    notes, batches = statements.notes, statements.batches
    if not batches:
        notes.add(start, "queue", "the file has no queue statement, so this is one job", "note")
        return [Batch(statements.table | statements.final, start)]
    for key, setting in statements.table.items():
        if batches[-1].table.get(key) is not setting and key not in statements.final:
            notes.add(setting.where, setting.name, "ignored, as it comes after the last queue statement")
    filled = [batch for batch in batches if batch.size or (batch.axis and batch.copies and len(batches) == 1)]
    for batch in batches:
        if not (batch.size or any(batch is other for other in filled[:1])):
            notes.add(batch.where, "queue", "left out: it queues no job that is known here")
    return filled or [Batch(batches[-1].table, batches[-1].where)]


def _respelled(batch: Batch) -> Batch:
    table = dict(batch.table)
    for other in filter(_SPELLINGS.__contains__, batch.table):
        usual = _SPELLINGS[other]
        is_used = _is_used(other, batch)
        if usual not in table and not (is_used and other in ("cmd", "args", "env")):
            table[usual] = table[other]._replace(name=usual)
        if not is_used:
            del table[other]
    return batch._replace(table=table, names=tuple("arguments" if _is_args(n, batch) else n for n in batch.names))


def _is_used(key: str, batch: Batch) -> bool:
    return any(f"({key}" in setting.value.lower() for setting in batch.table.values())


def _is_args(name: str, batch: Batch) -> bool:
    return name.lower() == "args" and "arguments" not in batch.table and not _is_used("args", batch)


def _whole(text: str) -> str:
    try:
        number = evaluate(text, whole_division=True)
    except Unknowable:
        return ""
    return str(number) if type(number) is int else ""


def _size(bare_unit: str) -> Callable[[str], str]:
    def convert(text: str) -> str:
        match = re.fullmatch(
            r"(\d{1,15}(?:\.\d{0,9})?)\s*(?:([kmgt])b?)?", _whole(text) or text, re.IGNORECASE | re.ASCII
        )
        return f"{match[1]}{match[2] or bare_unit}" if match else ""

    return convert


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


_FIELDS: dict[str, tuple[str, Callable[[str], str]]] = {
    "batch_name": ("name", _unquoted),
    "request_cpus": ("resources.cpus", _whole),
    "request_memory": ("resources.memory", _size("M")),
    "request_disk": ("resources.disk", _size("K")),
    "request_gpus": ("resources.gpus.count", _whole),
    "allowed_execute_duration": ("resources.time", lambda text: _whole(text) and f"{_whole(text)}s"),
    "accounting_group": ("placement.account", str),
    "priority": ("placement.priority", _whole),
    "max_retries": ("retry.attempts", lambda text: _whole(text).lstrip("0")),
    "max_materialize": ("throttle", _whole),
}
_GPU_FIELDS: dict[str, tuple[str, Callable[[str], str]]] = {
    "gpus_minimum_capability": ("resources.gpus.capability", str),
    "gpus_minimum_memory": ("resources.gpus.memory", _size("M")),
    "gpus_minimum_runtime": ("resources.gpus.cuda", gpus.version),
}


class _Commands:
    """The commands that no field has taken yet, with their macros expanded."""

    def __init__(self, jobs: Jobs, builder: SpecBuilder) -> None:
        self.jobs, self.builder, self.symbols = jobs, builder, jobs.symbols
        self.settings = jobs.settings | {
            key: Macro(name, "", jobs.where) for key, name in jobs.variables.items() if _COMMAND.fullmatch(key)
        }
        values = {setting.value for batch in jobs.batches for setting in batch.table.values()}
        mentioned = {name.lower() for value in values for name in re.findall(r"\$[A-Za-z]*\(\s*([\w.]+)", value)}
        is_macro = (mentioned | jobs.macros.referenced | {"process", "procid", "cluster"}).__contains__
        keys = [
            key for key in self.settings if key not in Program.KEYS and (_COMMAND.fullmatch(key) or not is_macro(key))
        ]
        jobs.foresee([*keys, *Program.KEYS])
        self.left = {key: jobs.text(key) for key in keys}

    def drop_our_own(self) -> None:
        for key in (
            "output",
            "error",
            "log",
            "my.jobtuitasks",
            "transfer_container",
            "erase_output_and_error_on_restart",
        ):
            if re.search(r"(^job\.|^step-|/logs/|/journal/)\S*(out|err|log)$|^false$|^\"", self.left.get(key, "")):
                del self.left[key]
        for key in [key for key in self.left if key.startswith(("jobtui_", "jobtui."))]:
            del self.left[key]
        if self.builder.get("workers") or self.builder.get("checkpoint.signal"):
            for key in ("on_exit_remove", "job_max_vacate_time", "when_to_transfer_output", "stream_output"):
                self.left.pop(key, None)
        if re.match(r"jobtui-|\.jobtui", self.left.get("transfer_output_files", "")):
            for key in ("transfer_output_files", "transfer_output_remaps", "when_to_transfer_output"):
                self.left.pop(key, None)
        if "transfer_input_files" in self.left:
            inputs = [name.strip() for name in self.left["transfer_input_files"].split(",")]
            self.left["transfer_input_files"] = ", ".join(name for name in inputs if not _OUR_FILE.search(name))
        if "environment" in self.settings:
            self.left["environment"] = self.jobs.text("environment")

    def fixed(self, key: str) -> str:
        """The value, if it is the same for every job and known now."""
        text = self.left.get(key, "")
        return "" if any(s.text != "$" for s in self.symbols.within(text)) else self.symbols.literal(text) or ""

    def move(self, key: str, field: str, value: object) -> bool:
        if value and not self.builder.offer(field, value):
            del self.left[key]
        return key not in self.left

    def move_simple(self, fields: dict[str, tuple[str, Callable[[str], str]]]) -> None:
        for key, (field, convert) in fields.items():
            if self.fixed(key):
                self.move(key, field, convert(self.fixed(key)))
            if self.left.get(key):
                message = f"kept under native.htcondor, as {field} takes only one plain value"
                self.builder.notes.add(self.settings[key].where, key, message, "note")

    def carry(self, program: Program | None = None) -> None:
        builder, left = self.builder, self.left
        self.move_simple(_FIELDS)
        if int(builder.get("resources.gpus.count") or 0):
            self.move_simple(_GPU_FIELDS)
            for key in ("require_gpus", "requirements"):
                if key in left:
                    left[key] = gpus.carry(left[key], builder)
            self.highest_capability()
        if transfers := {"true": "YES", "false": "NO"}.get(self.fixed("should_transfer_files").lower()):
            left["should_transfer_files"] = transfers
        self.mail()
        self.memory_retries()
        self.universe(is_ours=not program)
        self.folder_and_inputs()
        if program:
            program.carry(self.fixed("should_transfer_files").lower(), left)
        for key, text in left.items():
            if not re.fullmatch(r"[a-z_][\w.]*", key.removeprefix("my."), re.ASCII) or key in _RESERVED:
                builder.notes.add(self.settings[key].where, key, "left out: not the name of a submit command")
            elif text or key.startswith(("my.", "transfer_output")):
                name = re.sub(r"(?i)^my\.", "+", self.settings[key].name) if key.startswith("my.") else key
                value = " ".join(filter(None, map(str.strip, re.split(r"[\t\n]", self.symbols.source(text)))))
                builder.put("native.htcondor", {name: value}, self.settings[key].where)

    def highest_capability(self) -> None:
        """HTCondor skips gpus_maximum_capability once require_gpus, which the fields become, names Capability."""
        if self.left.get("gpus_maximum_capability") and self.builder.get("resources.gpus.capability"):
            self.settings.setdefault("require_gpus", self.settings["gpus_maximum_capability"])
            terms = (self.left.get("require_gpus"), f"Capability <= {self.left.pop('gpus_maximum_capability')}")
            self.left["require_gpus"] = " && ".join(f"({term})" for term in terms if term)

    def mail(self) -> None:
        events = _MAIL.get(self.fixed("notification").lower())
        # An address alone sends nothing in HTCondor, but would in a spec.
        if events and self.move("notification", "notify.events", events) and is_address(self.fixed("notify_user")):
            self.move("notify_user", "notify.email", self.fixed("notify_user"))

    def memory_retries(self) -> None:
        """A list of sizes that grow by one factor is a multiplier, which also works before HTCondor 25.2."""
        memory, listed = self.builder.get("resources.memory"), self.fixed("retry_request_memory")
        try:
            sizes = [Size.parse(size) for size in (memory or "", *map(_size("M"), re.split(r"\s*,\s*", listed)))]
        except ValueError:
            return
        factor = Fraction(sizes[1], sizes[0])
        is_ladder = all(b == min(math.ceil(a * factor), sizes[-1]) > a for a, b in itertools.pairwise(sizes))
        if is_ladder and self.move("retry_request_memory", "retry.memory_multiplier", f"{float(factor):.6g}"):
            self.builder.put("retry.memory_max", str(sizes[-1]))

    def image(self, *, is_ours: bool) -> bool:
        """Whether the job's image is now container.image."""
        key = "docker_image" if self.left.get("docker_image") else "container_image"
        image = self.symbols.literal(self.left.get(key, ""))
        if not image:
            return False
        is_file = key == "container_image" and "://" not in image
        if is_file and not re.search(r"^[/.]|\.sif$|/$", image):
            image = f"./{image}"  # a spec would take a bare name for a Docker image
        if not self.move(key, "container.image", image):
            return False
        if is_file and not is_ours and "transfer_container" not in self.left:
            self.builder.put("native.htcondor", {"transfer_container": "true"})  # HTCondor's default, but not a spec's
        return True

    def universe(self, is_ours: bool) -> None:
        builder, left, universe = self.builder, self.left, self.fixed("universe").lower()
        has_image = universe in ("", "vanilla", "docker", "container") and self.image(is_ours=is_ours)
        nodes = _whole(self.fixed("machine_count"))
        if universe == "parallel" and nodes != "1" and nodes and self.move("machine_count", "resources.nodes", nodes):
            builder.put("mpi.launcher", "srun")  # the one that starts the command on every node
            del left["universe"]
        elif universe == "vanilla" or (universe and has_image):
            del left["universe"]
        elif universe == "standard":
            del left["universe"]
            builder.notes.add(self.settings["universe"].where, "universe", "HTCondor no longer has it; now vanilla")

    def folder_and_inputs(self) -> None:
        def path(text: str) -> str | None:
            start = self.symbols.source(text[:1])
            return self.symbols.literal({"$ENV(HOME)": "~", "$ENV(PWD)": "."}.get(start, text[:1]) + text[1:])

        if folder := path(self.left.get("initialdir", "")):
            if posixpath.normpath(folder) == ".":
                del self.left["initialdir"]
            else:
                self.move("initialdir", "workdir", folder)
        text = self.left.get("transfer_input_files", "")
        inputs = [path(item.strip()) for item in _unquoted(text).split(",") if item.strip()]
        holds_lists = any("," in value or not value for value in self.jobs.fillings(text))
        # A trailing slash sends a folder's contents, which files.inputs does not.
        if text and not holds_lists and all(item and not item.endswith("/") for item in inputs):
            self.move("transfer_input_files", "files.inputs", inputs)
