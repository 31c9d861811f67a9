"""A CWL tool as a spec, and a workflow's tools as its steps."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from jobtui.formats.builder import Notes, SpecBuilder, parents_first
from jobtui.formats.cwl import requirements
from jobtui.formats.cwl.commandline import Scope, command_line, included, text_of
from jobtui.formats.cwl.document import Documents, short
from jobtui.formats.cwl.values import Values
from jobtui.formats.entries import Branch
from jobtui.formats.expression import Value
from jobtui.formats.limits import refuse

MAX_NESTING = 8
_REDIRECTIONS = {"stdin": "<", "stdout": ">", "stderr": "2>"}
_PATH_TYPES = ("File", "Directory", "stdout", "stderr")
_NOTHING_LIKE_IT = "a spec has nothing like it"
_DESCRIPTIVE = """cwlVersion class id doc label intent $namespaces $schemas format streamable type symbols name items
InlineJavascriptRequirement ShellCommandRequirement SubworkflowFeatureRequirement StepInputExpressionRequirement
MultipleInputFeatureRequirement ScatterFeatureRequirement out outputSource loadListing default"""
_REASONS = {
    **dict.fromkeys(_DESCRIPTIVE.split(), ""),
    **dict.fromkeys(
        ("coresMax", "ramMax", "tmpdirMax", "outdirMax", "cudaDeviceCountMax", "deviceCountMax"),
        "a scheduler takes one amount, and gets the minimum",
    ),
    **dict.fromkeys(("successCodes", "temporaryFailCodes", "permanentFailCodes"), "only exit code 0 is success"),
    **dict.fromkeys(("dockerFile", "dockerLoad", "dockerImport"), "build the image and name it in container.image"),
    "SoftwareRequirement": "load the packages in setup",
    "scatter": "the step runs once, on the whole list; write a sweep",
    "when": "the step always runs",
    "secondaryFiles": "they are expected beside their main file",
}


class _Levels(NamedTuple):
    """What a process inherits: the innermost of each class, and any requirement before any hint."""

    hints: dict[str, Branch]
    required: dict[str, Branch]


def read(path: Path, notes: Notes, job_order: Path | None = None) -> SpecBuilder:
    importer = _Importer(notes, f"{path}:1")
    root = importer.documents.load(path, f"{path}:1")
    process = importer.documents.process(root)
    given = dict(Branch.load(job_order).items()) if job_order else {}
    declared = importer.documents.keyed(process["inputs"], "id")
    for name in given.keys() - declared.keys() - {"$namespaces", "$schemas", "cwl:tool", "id"}:
        given[name].lose(notes, f"left out: {path.name} has no such input")
    importer.count(process, inherited=0, depth=0)
    importer.run(process, given, _Levels({}, {}), name=path.stem, after=[], depth=0)
    for document in importer.documents.roots.values():
        for key, entry in document.items() if isinstance(document.plain, dict) else ():
            if ":" in key:  # metadata such as s:author
                entry.take()
        document.report_unused(notes, _REASONS, _NOTHING_LIKE_IT)
    top = importer.top
    if len(top.steps) == 1:
        top.plain = top.steps.pop().plain
    if not top.steps:
        top.ensure_command("the file holds no command-line tool")
    name = short(process["id"].text("main")).removesuffix(".cwl")
    top.put("name", path.stem if name == "main" else name)
    return top


class _Importer:
    def __init__(self, notes: Notes, where: str) -> None:
        self.notes, self.documents, self.values = notes, Documents(), Values(notes)
        self.top = SpecBuilder(notes, where)

    def count(self, process: Branch, inherited: int, depth: int) -> None:
        """Before any step is worked out, so that what is too large is refused at once."""
        if depth > MAX_NESTING:
            refuse(process.where, f"workflows nest deeper than the limit of {MAX_NESTING}")
        steps = self.documents.keyed(process["steps"], "id") if process["class"].text() == "Workflow" else {}
        self.notes.limits.steps.add(len(steps), process.where)
        self.notes.limits.settings.add(inherited + process.size - process["steps"].size, process.where)
        inherited += process["requirements"].size + process["hints"].size
        for step in steps.values():
            self.count(self.documents.process(step["run"]), inherited, depth + 1)

    def run(
        self, process: Branch, given: dict[str, Value], levels: _Levels, *, name: str, after: list[str], depth: int
    ) -> tuple[dict[str, Value], list[str]]:
        """Add the steps of a process. Gives the outputs that can be named beforehand, and the steps' names."""
        levels = self.inherit(levels, process)
        needs = requirements.Requirements(process[""], levels.hints | levels.required)
        for entry in needs["SchemaDefRequirement"]["types"]:
            for schema in self.documents.imported(entry):
                self.values.named_types[short(schema["name"].text())] = schema
        declared = self.documents.keyed(process["inputs"], "id")
        inputs = {key: self.input(key, entry, given.get(key)) for key, entry in declared.items()}
        library = [included(code, self.notes) for code in needs["InlineJavascriptRequirement"]["expressionLib"]]
        scope = Scope(self.values, inputs, library)
        kind = process["class"].text()
        if kind == "Workflow":
            return self.workflow(process, scope, levels, prefix=f"{name}-" if depth else "", after=after, depth=depth)
        if kind != "CommandLineTool":
            process.take()
            self.notes.add(process.where, name, f"left out: {kind or 'a process without a class'} has no command")
            return {}, after
        step = SpecBuilder(self.notes, process.where)
        requirements.apply(needs, self.documents, scope, step)
        outputs = self.tool(process, declared, scope, step, uses_shell="ShellCommandRequirement" in needs)
        step.put("after", after)
        return outputs, [self.top.add_step(name, step)]

    def inherit(self, levels: _Levels, holder: Branch) -> _Levels:
        own = (self.documents.keyed(holder[key], "class") for key in ("hints", "requirements"))
        merged = []
        for outer, inner in zip(levels, own, strict=True):
            for name, entry in inner.items():
                if name in outer:
                    outer[name].take()
                is_bare = not isinstance(entry.plain, dict) or set(entry.plain) <= {"class"}
                if reason := _REASONS.get(name, _NOTHING_LIKE_IT if is_bare and name != "OutOfMemoryRetry" else ""):
                    self.notes.add(entry.where, name, f"left out: {reason}")
                    entry.take()
                entry["class"].take()
            merged.append(outer | inner)
        return _Levels(*merged)

    def input(self, name: str, declared: Branch, given: Value) -> Value:
        kinds = self.values.alternatives(declared)
        for candidate in (given, declared["default"]):
            value = self.values.typed(candidate, kinds) if isinstance(candidate, Branch) else candidate
            if value is not None:
                return dict(value) if isinstance(value, dict) else value
        if not kinds or any(kind.name == "null" for kind in kinds):
            return None
        if kinds[0].name in ("boolean", "record"):
            self.notes.add(declared.where, name, "has no value, so its options are left out; give a job order")
            return None
        return self.values.asked_for(name, kinds[0], declared.where)

    def tool(
        self, tool: Branch, declared: dict[str, Branch], scope: Scope, step: SpecBuilder, *, uses_shell: bool
    ) -> dict[str, Value]:
        command = command_line(tool, declared, scope, uses_shell)
        streams = {name: text_of(scope.required(tool[name])) for name in _REDIRECTIONS if tool[name]}
        for name, entry in declared.items():
            if "stdin" in (entry.plain, entry["type"].plain):
                streams["stdin"] = text_of(scope.names["inputs"][name])
        outputs = self.outputs(tool["outputs"], scope, step, streams=streams)
        if command:
            step.put("command", _guarded(_redirected(command, streams, scope, uses_shell=uses_shell)))
        step.ensure_command("the tool runs its image's own command, which jobtui cannot see")
        return outputs

    def outputs(
        self, declared: Branch, scope: Scope, step: SpecBuilder, *, streams: dict[str, str]
    ) -> dict[str, Value]:
        """Has the step keep them, and gives those whose path is known. One of type stdout adds a file to `streams`."""
        named: dict[str, Value] = {}
        kept = []
        folder = f"{scope.names['runtime']['outdir']}/"
        for name, entry in self.documents.keyed(declared, "id").items():
            kinds = [kind.name for kind in self.values.alternatives(entry) if kind.name != "null"]
            only_kind = kinds[0] if len(kinds) == 1 else ""
            patterns = _patterns(entry["outputBinding"]["glob"], scope)
            if only_kind in ("stdout", "stderr"):
                path = streams.setdefault(only_kind, f"{name}.{only_kind}")
                patterns = [path] if path else []
            kept += [scope.symbols.source(pattern.removeprefix(folder)) for pattern in patterns]
            is_one_path = len(patterns) == 1 and not re.search(r"[*?\[]", patterns[0])
            if is_one_path and not entry["outputBinding"]["outputEval"] and only_kind in _PATH_TYPES:
                named[name] = self.values.file(patterns[0])
        step.put("files.outputs", list(dict.fromkeys(kept)), declared.where)
        return named

    def workflow(
        self, flow: Branch, scope: Scope, levels: _Levels, *, prefix: str, after: list[str], depth: int
    ) -> tuple[dict[str, Value], list[str]]:
        steps = self.documents.keyed(flow["steps"], "id")
        links = {name: self.documents.keyed(step["in"], "id") for name, step in steps.items()}
        wiring = _Wiring(steps, scope.names["inputs"])
        parents = {name: wiring.steps_behind(own.values()) for name, own in links.items()}
        made: dict[str, list[str]] = {}
        for name in parents_first(parents, flow.where):
            given = self.step_inputs(links[name], wiring, scope)
            waits = list(dict.fromkeys(after + [step for parent in parents[name] for step in made[parent]]))
            process, inner = self.documents.process(steps[name]["run"]), self.inherit(levels, steps[name])
            outputs, made[name] = self.run(process, given, inner, name=prefix + name, after=waits, depth=depth + 1)
            wiring.known |= {(name, key): value for key, value in outputs.items()}
        results = self.documents.keyed(flow["outputs"], "id")
        for result in results.values():
            result.take()
        named = {key: wiring.value_of(result, "outputSource") for key, result in results.items()}
        return named, list(dict.fromkeys(step for names in made.values() for step in names))

    def step_inputs(self, links: dict[str, Branch], wiring: _Wiring, scope: Scope) -> dict[str, Value]:
        given = {key: wiring.value_of(link) for key, link in links.items()}
        for key, link in links.items():
            if given[key] is None:
                given[key] = self.values.typed(link["default"], [])
        before_expressions = Scope(self.values, dict(given), scope.library)
        for key, link in links.items():
            if link["valueFrom"]:
                given[key] = before_expressions.optional(link["valueFrom"], given[key])
        return given


class _Wiring:
    """What flows between a workflow's steps. A source is a step and its output; the workflow's inputs have no step."""

    def __init__(self, steps: Container[str], inputs: dict[str, Value]) -> None:
        self.steps = steps
        self.known = {("", name): value for name, value in inputs.items()}

    def sources(self, link: Branch, key: str = "source") -> Iterator[tuple[str, str]]:
        for item in link[key] if isinstance(link.plain, dict) else link:
            *owners, name = item.text().lstrip("#").split("/")
            yield owners[-1] if owners and owners[-1] in self.steps else "", name

    def steps_behind(self, links: Iterable[Branch]) -> list[str]:
        return list(dict.fromkeys(step for link in links for step, _ in self.sources(link) if step))

    def value_of(self, link: Branch, key: str = "source") -> Value:
        """None unless every source is known."""
        values = [self.known.get(source) for source in self.sources(link, key)]
        if not values or None in values:
            return None
        return values[0] if len(values) == 1 else values


def _patterns(globs: Branch, scope: Scope) -> list[str]:
    values = [scope.optional(glob) for glob in globs]
    return [text_of(item) for value in values for item in (value if isinstance(value, list) else [value]) if item]


def _redirected(command: str, streams: dict[str, str], scope: Scope, *, uses_shell: bool) -> str:
    redirections = [f"{_REDIRECTIONS[name]} {scope.symbols.word(path)}" for name, path in streams.items()]
    if uses_shell and redirections and re.search(r"[|&;<>#\n]", command):  # they are for the whole script
        command = f"(\n{command}\n)"
    return " ".join([command, *redirections])


def _guarded(command: str) -> str:
    """It stops on an unset input of which it only takes a part, such as the base name."""
    unguarded = {name for name in re.findall(r'"\.?\$\{(\w+)[%#]', command) if f"{name}:?" not in command}
    return "".join(f': "${{{name}:?}}"\n' for name in sorted(unguarded)) + command
