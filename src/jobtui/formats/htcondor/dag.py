"""A DAG as the steps of a spec. Splices and sub-DAGs are written out in place."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from jobtui.formats.draft import Draft, Notes
from jobtui.formats.htcondor import submit
from jobtui.formats.htcondor.macros import Macros, Setting, Table, key_of
from jobtui.formats.htcondor.queue import is_file
from jobtui.formats.htcondor.statements import MAX_INCLUDES, Line, logical, numbered
from jobtui.formats.limits import refuse

_REASONS = {
    "SCRIPT": "a step runs nothing on the submit machine; use setup, cleanup or another step",
    "MAXJOBS": "throttle limits one step's tasks, not a group of steps",
    "CATEGORY": "throttle limits one step's tasks, not a group of steps",
}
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
    fields: dict[str, Setting] = field(default_factory=dict)
    parents: list[str] = field(default_factory=list)
    folder: str = ""
    content: _Dag | list[Line] | None = None  # a DAG, or a submit description

    @property
    def options(self) -> list[str]:
        return [word.upper() for word in self.words]


def read(path: Path, notes: Notes) -> Draft:
    top = Draft(notes, f"{path}:1")
    _Dag(top, Macros(notes), path.parent, "").load(path, 0).prepare(0).add_steps("")
    if not top.steps:
        refuse(top.where, "holds no JOB")
    top.put("name", path.stem)
    return top


class _Dag:
    def __init__(self, top: Draft, macros: Macros, root: Path, folder: str) -> None:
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
            split = keywords.index("CHILD")
            parents = [node for name in words[keywords.index("PARENT") + 1 : split] for node in self.named(name, where)]
            for child in (node for name in words[split + 1 :] for node in self.named(name, where)):
                self.macros.spend(10 * len(parents), where)
                child.parents += [parent.name for parent in parents]
            for parent in parents if keyword == "WEAK" else ():
                parent.fields["on_failure"] = Setting(keyword, "continue", where)
        elif keyword == "VARS" and len(words) > 2:
            pairs = ((name, re.sub(r'\\(["\\])', r"\1", value)) for name, value in _VARIABLE.findall(text))
            settings = {key_of(name): Setting(name, value, where) for name, value in pairs}
            for node in self.named(words[1], where):
                self.limits.settings.add(len(settings), where)
                (node.last if keywords[2] == "APPEND" else node.first).update(settings)
        elif keyword in ("RETRY", "PRIORITY", "ABORT-DAG-ON") and len(words) > 2:
            path = {"RETRY": "retry.attempts", "PRIORITY": "placement.priority"}.get(keyword, "on_failure")
            for node in self.named(words[1], where):
                node.fields[path] = Setting(keyword, "stop" if path == "on_failure" else words[2], where)
            if path == "on_failure" or words[3:]:
                self.notes.add(where, keyword, "now holds for any failure, whatever its exit code")
        else:
            self.notes.add(where, words[0], f"left out: {_REASONS.get(keyword, 'a spec has nothing like it')}")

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

    def add_steps(self, prefix: str) -> list[Draft]:
        made = {name: self.steps_of(node, prefix) for name, node in self.nodes.items()}
        for name, node in self.nodes.items():
            if node.kind == "FINAL":
                node.parents = [other for other in self.nodes if other != name]
                self.notes.add(node.where, "FINAL", "now runs after the others only if they succeed; see on_failure")
            after = [step.get("name") for parent in node.parents for step in made[parent]]
            for step in made[name]:
                self.macros.spend(len(after), node.where)
                step.put("after", list(dict.fromkeys([*(step.get("after") or ()), *after])))
                for path, setting in node.fields.items():
                    step.put(path, setting.value, setting.where)
        return [step for steps in made.values() for step in steps]

    def steps_of(self, node: _Node, prefix: str) -> list[Draft]:
        step = Draft(self.notes, node.where)
        if node.kind in _BESIDE:
            self.notes.add(node.where, node.kind, "left out: no step runs alongside the others until they end")
            return []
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

    def job(self, node: _Node, lines: list[Line]) -> Draft:
        values = [setting.value for setting in (node.first | node.last).values()] + [text for text, _ in lines]
        if any("$(retry)" in value.lower() for value in values):
            self.notes.add(node.where, "$(RETRY)", "is now 0 on every try")
        given = {"job": Setting("JOB", node.name, node.where), "retry": Setting("RETRY", "0", node.where)}
        folder = self.root / node.folder
        step = submit.draft_of(iter(lines), folder / node.source, folder, self.macros, given | node.first, node.last)
        if node.folder and not (step.get("workdir") or "").startswith("~"):
            step.put("workdir", posixpath.join(node.folder, step.get("workdir") or "").rstrip("/"), node.where)
        return step
