"""A CWL tool as a spec, and a workflow's tools as its steps."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from jobtui.formats.cwl import requirements
from jobtui.formats.cwl.commandline import Scope, command_line, included, text_of
from jobtui.formats.cwl.document import Documents, short
from jobtui.formats.cwl.values import Values
from jobtui.formats.draft import Draft, Notes, parents_first
from jobtui.formats.entries import Entry
from jobtui.formats.expression import Value
from jobtui.formats.limits import refuse

MAX_NESTING = 8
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

    hints: dict[str, Entry]
    required: dict[str, Entry]


def read(path: Path, notes: Notes, job_order: Path | None = None) -> Draft:
    importer = _Importer(notes, f"{path}:1")
    root = importer.documents.load(path, f"{path}:1")
    process = importer.documents.process(root)
    given = dict(Entry.load(job_order).items()) if job_order else {}
    declared = importer.documents.keyed(process["inputs"], "id")
    for name in given.keys() - declared.keys() - {"$namespaces", "$schemas", "cwl:tool", "id"}:
        given[name].lose(notes, f"left out: {path.name} has no such input")
    importer.count(process, 0, 0)
    importer.run(process, given, _Levels({}, {}), path.stem, [], 0)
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
        self.top = Draft(notes, where)

    def count(self, process: Entry, inherited: int, depth: int) -> None:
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
        self, process: Entry, given: dict[str, Value], levels: _Levels, name: str, after: list[str], depth: int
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
            return self.workflow(process, scope, levels, f"{name}-" if depth else "", after, depth)
        if kind != "CommandLineTool":
            process.take()
            self.notes.add(process.where, name, f"left out: {kind or 'a process without a class'} has no command")
            return {}, after
        step = Draft(self.notes, process.where)
        requirements.apply(needs, self.documents, scope, step)
        outputs = self.tool(process, declared, scope, "ShellCommandRequirement" in needs, step)
        step.put("after", after)
        return outputs, [self.top.add_step(name, step)]

    def inherit(self, levels: _Levels, holder: Entry) -> _Levels:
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

    def input(self, name: str, declared: Entry, given: Value) -> Value:
        kinds = self.values.alternatives(declared)
        for candidate in (given, declared["default"]):
            value = self.values.typed(candidate, kinds) if isinstance(candidate, Entry) else candidate
            if value is not None:
                return dict(value) if isinstance(value, dict) else value
        if not kinds or any(kind.name == "null" for kind in kinds):
            return None
        if kinds[0].name in ("boolean", "record"):
            self.notes.add(declared.where, name, "has no value, so its options are left out; give a job order")
            return None
        return self.values.asked_for(name, kinds[0], declared.where)

    def tool(
        self, tool: Entry, declared: dict[str, Entry], scope: Scope, uses_shell: bool, step: Draft
    ) -> dict[str, Value]:
        command = command_line(tool, declared, scope, uses_shell)
        streams = {name: text_of(scope.required(tool[name])) for name in ("stdin", "stdout", "stderr") if tool[name]}
        for name, entry in declared.items():
            if "stdin" in (entry.plain, entry["type"].plain):
                streams["stdin"] = text_of(scope.names["inputs"][name])
        outputs: dict[str, Value] = {}
        kept = []
        for name, entry in self.documents.keyed(tool["outputs"], "id").items():
            kinds = [kind.name for kind in self.values.alternatives(entry) if kind.name != "null"]
            globs = [scope.optional(item) for item in entry["outputBinding"]["glob"]]
            if kinds in (["stdout"], ["stderr"]):
                globs = [streams.setdefault(kinds[0], f"{name}.{kinds[0]}")]
            globs = [text_of(item) for glob in globs for item in (glob if isinstance(glob, list) else [glob]) if item]
            kept += [scope.symbols.source(glob.removeprefix(f"{scope.names['runtime']['outdir']}/")) for glob in globs]
            is_named = (
                len(globs) == 1 and not re.search(r"[*?\[]", globs[0]) and not entry["outputBinding"]["outputEval"]
            )
            if is_named and kinds in (["File"], ["Directory"], ["stdout"], ["stderr"]):
                outputs[name] = self.values.file(globs[0])
        step.put("files.outputs", list(dict.fromkeys(kept)), tool["outputs"].where)
        if command:
            signs = {"stdin": "<", "stdout": ">", "stderr": "2>"}
            redirections = [f"{signs[name]} {scope.symbols.word(path)}" for name, path in streams.items()]
            if uses_shell and redirections and re.search(r"[|&;<>#\n]", command):  # they are for the whole script
                command = f"(\n{command}\n)"
            command = " ".join([command, *redirections])
            unguarded = {name for name in re.findall(r'"\.?\$\{(\w+)[%#]', command) if f"{name}:?" not in command}
            step.put("command", "".join(f': "${{{name}:?}}"\n' for name in sorted(unguarded)) + command)
        step.ensure_command("the tool runs its image's own command, which jobtui cannot see")
        return outputs

    def workflow(
        self, flow: Entry, scope: Scope, levels: _Levels, prefix: str, after: list[str], depth: int
    ) -> tuple[dict[str, Value], list[str]]:
        steps = self.documents.keyed(flow["steps"], "id")
        links = {name: self.documents.keyed(step["in"], "id") for name, step in steps.items()}
        known = {("", name): value for name, value in scope.names["inputs"].items()}

        def sources(link: Entry, key: str = "source") -> list[tuple[str, str]]:
            paths = [
                item.text().lstrip("#").split("/") for item in (link[key] if isinstance(link.plain, dict) else link)
            ]
            return [(path[-2] if len(path) > 1 and path[-2] in steps else "", path[-1]) for path in paths]

        def value_of(link: Entry, key: str = "source") -> Value:
            found = [known.get(source) for source in sources(link, key)]
            return found[0] if len(found) == 1 else None if None in found else found or None

        parents = {
            name: list(dict.fromkeys(step for link in own.values() for step, _ in sources(link) if step))
            for name, own in links.items()
        }
        made: dict[str, list[str]] = {}
        for name in parents_first(parents, flow.where):
            given = {key: value_of(link) for key, link in links[name].items()}
            for key, link in links[name].items():
                given[key] = self.values.typed(link["default"], []) if given[key] is None else given[key]
            own = Scope(self.values, dict(given), scope.library)
            for key, link in links[name].items():
                given[key] = own.optional(link["valueFrom"], given[key]) if link["valueFrom"] else given[key]
            waits = list(dict.fromkeys(after + [step for parent in parents[name] for step in made[parent]]))
            process, inner = self.documents.process(steps[name]["run"]), self.inherit(levels, steps[name])
            outputs, made[name] = self.run(process, given, inner, prefix + name, waits, depth + 1)
            known |= {(name, key): value for key, value in outputs.items()}
        results = self.documents.keyed(flow["outputs"], "id")
        for result in results.values():
            result.take()
        named = {key: value_of(result, "outputSource") for key, result in results.items()}
        return named, list(dict.fromkeys(step for names in made.values() for step in names))
