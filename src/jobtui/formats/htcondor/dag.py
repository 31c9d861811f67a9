"""A DAG as the steps of a spec. Splices and sub-DAGs are written out in place."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from jobtui.formats.builder import Notes, SpecBuilder
from jobtui.formats.htcondor import submit
from jobtui.formats.htcondor.macros import Macro, Macros, Table, key_of
from jobtui.formats.htcondor.nodescripts import NodeScript, parse_script_line, step_for
from jobtui.formats.htcondor.queue import is_file
from jobtui.formats.htcondor.statements import MAX_INCLUDES, Line, logical, numbered
from jobtui.formats.limits import refuse

_REASONS = {
    "MAXJOBS": "throttle limits one step's tasks, not a group of steps",
    "CATEGORY": "throttle limits one step's tasks, not a group of steps",
}
_FIELDS = {"RETRY": "retry.attempts", "PRIORITY": "placement.priority", "ABORT-DAG-ON": "on_failure"}
_BESIDE = ("SERVICE", "PROVISIONER")
_VARIABLE = re.compile(r'(?<![+\w.])([+\w.]+)\s*=\s*"((?:\\.|[^"\\])*)"')


@dataclass
class _Node:
    name: str
    kind: str
    source: str
    words: list[str]  # what follows the source: DIR, NOOP, DONE
    where: str
    first: Table = field(default_factory=dict)
    last: Table = field(default_factory=dict)
    fields: dict[str, Macro] = field(default_factory=dict)
    parents: list[str] = field(default_factory=list)
    scripts: dict[str, NodeScript] = field(default_factory=dict)  # PRE and POST
    folder: str = ""
    content: _Dag | list[Line] | None = None  # a DAG, or a submit description

    @property
    def options(self) -> list[str]:
        return [word.upper() for word in self.words]


def read(path: Path, notes: Notes) -> SpecBuilder:
    top = SpecBuilder(notes, f"{path}:1")
    dag = _Dag(top, Macros(notes, is_for_dag=True), root=path.parent, folder="")
    dag.load(path, depth=0).prepare(depth=0).add_steps(prefix="")
    if not top.steps:
        refuse(top.where, "holds no JOB")
    top.put("name", path.stem)
    return top


class _Dag:
    def __init__(self, top: SpecBuilder, macros: Macros, root: Path, folder: str) -> None:
        self.top, self.macros, self.notes, self.root, self.folder = top, macros, top.notes, root, folder
        self.limits = top.limits
        self.nodes: dict[str, _Node] = {}
        self.descriptions: dict[str, list[Line]] = {}
        self.later: list[Line] = []  # these may name a node that is defined further down

    def load(self, path: Path, depth: int) -> _Dag:
        if depth > MAX_INCLUDES:
            refuse(f"{path}:1", f"DAG files nest deeper than the limit of {MAX_INCLUDES}")
        lines = numbered(self.limits.read(path, f"{path}:1"), path)
        for text, where in logical(lines):
            self.macros.spend(30 + len(text) // 2, where)
            keyword, *words = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', text)] or [""]
            keyword, words = keyword.upper(), words[keyword.upper() == "SUBDAG" :]
            if keyword in ("JOB", "NODE", "FINAL", "SPLICE", "SUBDAG", "SUBMIT-DESCRIPTION", *_BESIDE):
                self.define(keyword, words, where, lines)
            elif keyword == "INCLUDE" and words and is_file(included := self.root / self.folder / words[0]):
                self.load(included, depth + 1)
            else:
                self.later.append((text, where))
        return self

    def define(self, keyword: str, words: list[str], where: str, lines: Iterator[Line]) -> None:
        if len(words) < 2:
            refuse(where, f"{keyword} needs a name and a file")
        name, source, *rest = words
        if source == "{" or source.startswith("@="):
            closer, source = "}" if source == "{" else f"@{source[2:]}", name
            self.descriptions[name] = []
            for line in lines:
                if line[0].lstrip().startswith(closer):
                    rest += line[0].split()[1:]
                    break
                self.descriptions[name].append(line)
        if keyword != "SUBMIT-DESCRIPTION":
            if name in self.nodes:
                refuse(where, f"there are two nodes named {name}")
            self.limits.steps.add(1, where)
            self.nodes[name] = _Node(name, keyword, source, rest, where)

    def named(self, name: str, where: str) -> list[_Node]:
        if name.upper() == "ALL_NODES":
            self.macros.spend(len(self.nodes), where)
            return [node for node in self.nodes.values() if node.kind not in ("SPLICE", "FINAL", *_BESIDE)]
        if name not in self.nodes:
            refuse(where, f"there is no node named {name}")
        return [self.nodes[name]]

    def apply(self, text: str, where: str) -> None:
        words = text.split() or [""]
        keywords = [word.upper() for word in words]
        keyword = keywords[0]
        if "PARENT" in keywords[:2] and "CHILD" in keywords:
            child = keywords.index("CHILD")
            parents = words[keywords.index("PARENT") + 1 : child]
            self.link(parents, words[child + 1 :], where, is_weak=keyword == "WEAK")
        elif keyword == "VARS" and len(words) > 2:
            self.set_variables(words[1], text, where, is_appended=keywords[2] == "APPEND")
        elif keyword in _FIELDS and len(words) > 2:
            self.set_field(keyword, words[1:], where)
        elif keyword == "SCRIPT":
            self.attach(parse_script_line(words, where, self.notes))
        else:
            self.notes.add(where, words[0], f"left out: {_REASONS.get(keyword, 'a spec has nothing like it')}")

    def link(self, parent_names: list[str], child_names: list[str], where: str, *, is_weak: bool) -> None:
        parents = [node for name in parent_names for node in self.named(name, where)]
        for child in (node for name in child_names for node in self.named(name, where)):
            self.macros.spend(10 * len(parents), where)
            child.parents += [parent.name for parent in parents]
        if is_weak:
            for parent in parents:
                parent.fields["on_failure"] = Macro("WEAK", "continue", where)

    def set_variables(self, node_name: str, text: str, where: str, *, is_appended: bool) -> None:
        pairs = ((name, re.sub(r'\\(["\\])', r"\1", value)) for name, value in _VARIABLE.findall(text))
        settings = {key_of(name): Macro(name, value, where) for name, value in pairs}
        for node in self.named(node_name, where):
            self.limits.settings.add(len(settings), where)
            (node.last if is_appended else node.first).update(settings)

    def set_field(self, keyword: str, words: list[str], where: str) -> None:
        node_name, value, *exit_codes = words
        is_abort = keyword == "ABORT-DAG-ON"
        for node in self.named(node_name, where):
            node.fields[_FIELDS[keyword]] = Macro(keyword, "stop" if is_abort else value, where)
        if is_abort or exit_codes:
            self.notes.add(where, keyword, "now holds for any failure, whatever its exit code")

    def attach(self, script: NodeScript) -> None:
        if script.kind not in ("PRE", "POST"):
            self.notes.add(script.where, f"SCRIPT {script.kind}", "left out: only PRE and POST scripts become steps")
            return
        for node in self.named(script.node, script.where):
            node.scripts[script.kind] = script._replace(node=node.name)

    def prepare(self, depth: int) -> _Dag:
        """Read every file before any node is worked out, so that what is too large is refused at once."""
        for text, where in self.later:
            self.apply(text, where)
        for node in self.nodes.values():
            own = node.words[node.options.index("DIR") + 1] if "DIR" in node.options[:-1] else ""
            node.folder = posixpath.join(self.folder, own).rstrip("/")
            path = self.root / node.folder / node.source
            if node.kind in _BESIDE or {"NOOP", "DONE"} & set(node.options):
                continue
            if lines := self.descriptions.get(node.source):
                self.limits.settings.add(len(lines), node.where)
                self.macros.spend(sum(len(text) for text, _ in lines) // 50, node.where)
                has_queue = any(text.strip().lower().startswith("queue") for text, _ in lines)
                node.content = lines if has_queue else [*lines, ("queue", node.where)]
            elif is_file(path) and node.kind in ("SPLICE", "SUBDAG"):
                node.content = _Dag(self.top, self.macros, self.root, node.folder).load(path, depth + 1)
                node.content.prepare(depth + 1)
            elif is_file(path):
                node.content = list(numbered(self.limits.read(path, node.where), path))
        return self

    def add_steps(self, prefix: str) -> list[SpecBuilder]:
        made = {name: self.steps_of(node, prefix) for name, node in self.nodes.items()}
        for name, node in self.nodes.items():
            if node.kind == "FINAL":
                node.parents = [other for other in self.nodes if other != name]
                self.notes.add(node.where, "FINAL", "now runs after the others only if they succeed; see on_failure")
            parents = [step for parent in node.parents for step in made[parent]]
            self.wait(made[name], parents, node.where)
        return [step for steps in made.values() for step in steps]

    def wait(self, steps: list[SpecBuilder], parents: list[SpecBuilder], where: str) -> None:
        names = [parent.get("name") for parent in parents]
        for step in steps:
            self.macros.spend(len(names), where)
            step.put("after", list(dict.fromkeys([*(step.get("after") or ()), *names])))

    def steps_of(self, node: _Node, prefix: str) -> list[SpecBuilder]:
        """The node's PRE script, its own steps and its POST script, each waiting for those before it."""
        if node.kind in _BESIDE:
            self.notes.add(node.where, node.kind, "left out: no step runs alongside the others until they end")
            return []
        before = self.script_steps(node, "PRE", prefix)
        own = self.own_steps(node, prefix)
        after = self.script_steps(node, "POST", prefix)
        for path, setting in node.fields.items():
            for step in own if path == "retry.attempts" else [*before, *own, *after]:
                step.put(path, setting.value, setting.where)
        if after:
            self.let_post_script_judge(node, own)
        for step in before:
            if step.get("on_failure") == "continue":  # or the job would run after its PRE script failed
                step.put("on_failure", "block")
        self.wait(own, before, node.where)
        self.wait(after, [*before, *own], node.where)
        return [*before, *own, *after]

    def script_steps(self, node: _Node, kind: str, prefix: str) -> list[SpecBuilder]:
        if kind not in node.scripts or "DONE" in node.options:
            return []
        retry = node.fields.get("retry.attempts")
        step = step_for(
            node.scripts[kind],
            self.notes,
            folder=node.folder,
            max_retries=retry.value if retry else "0",
            has_pre_script="PRE" in node.scripts,
        )
        self.top.add_step(f"{prefix}{node.name}-{kind.lower()}", step)
        return [step]

    def let_post_script_judge(self, node: _Node, own: list[SpecBuilder]) -> None:
        """In DAGMan it runs whatever became of the job, and its own outcome is the node's."""
        script = node.scripts["POST"]
        if script.reads_exit_code or isinstance(node.content, _Dag):
            message = "now runs only after a success, so $RETURN is always 0; a step cannot learn another's exit code"
            self.notes.add(script.where, "SCRIPT POST", message)
            if own and own[0].get("on_failure") == "continue":
                own[0].put("on_failure", "block")
        else:
            own[0].put("on_failure", "continue")

    def own_steps(self, node: _Node, prefix: str) -> list[SpecBuilder]:
        step = SpecBuilder(self.notes, node.where)
        if isinstance(node.content, _Dag):
            return node.content.add_steps(f"{prefix}{node.name}-")
        if node.content:
            step = self.job(node, node.content)
        elif {"NOOP", "DONE"} & set(node.options):
            step.put("command", "true")
            self.notes.add(node.where, node.name, "is NOOP or DONE, so its step does nothing", "note")
        else:
            step.ensure_command(f"{node.source} is not a file on this machine")
        self.top.add_step(prefix + node.name, step)
        return [step]

    def job(self, node: _Node, lines: list[Line]) -> SpecBuilder:
        first = {"job": Macro("JOB", node.name, node.where)} | node.first
        folder = self.root / node.folder
        step = submit.build_from(
            iter(lines), folder / node.source, self.macros, folder=folder, first=first, last=node.last
        )
        if node.folder and not (step.get("workdir") or "").startswith("~"):
            step.put("workdir", posixpath.join(node.folder, step.get("workdir") or "").rstrip("/"), node.where)
        return step
