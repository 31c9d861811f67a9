"""A DAG as the steps of a spec. Splices and sub-DAGs are written out in place."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from jobtui.formats.draft import Draft, Notes, refuse
from jobtui.formats.htcondor import submit
from jobtui.formats.htcondor.macros import Macros, Setting, Table, key_of
from jobtui.formats.htcondor.queue import is_file
from jobtui.formats.htcondor.statements import MAX_INCLUDES, Line, logical, numbered
from jobtui.formats.text import read_text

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


def read(path: Path, notes: Notes) -> Draft:
    top = Draft(notes, f"{path}:1")
    _Dag(top, Macros(notes), path.parent, "").load(path, 0).add_steps("", 0)
    if not top.steps:
        refuse(top.where, "holds no JOB")
    top.put("name", path.stem)
    return top


class _Dag:
    def __init__(self, top: Draft, macros: Macros, root: Path, folder: str) -> None:
        self.top, self.macros, self.notes, self.root, self.folder = top, macros, top.notes, root, folder
        self.nodes: dict[str, _Node] = {}
        self.descriptions: dict[str, list[Line]] = {}
        self.later: list[Line] = []  # these may name a node that is defined further down

    def load(self, path: Path, depth: int) -> _Dag:
        if depth > MAX_INCLUDES:
            refuse(f"{path}:1", f"DAG files nest deeper than the limit of {MAX_INCLUDES}")
        content = read_text(path)
        self.macros.spend(100 + len(content) // 20, f"{path}:1")
        lines = numbered(content, path)
        for text, where in logical(lines):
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
            self.nodes[name] = _Node(name, keyword, source, rest, where)

    def named(self, name: str, where: str) -> list[_Node]:
        if name.upper() == "ALL_NODES":
            self.macros.spend(len(self.nodes), where)
            return list(self.nodes.values())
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
            for node in self.named(words[1], where):
                for name, value in _VARIABLE.findall(text):
                    value = re.sub(r'\\(["\\])', r"\1", value)
                    (node.last if keywords[2] == "APPEND" else node.first)[key_of(name)] = Setting(name, value, where)
        elif keyword in ("RETRY", "PRIORITY", "ABORT-DAG-ON") and len(words) > 2:
            path = {"RETRY": "retry.attempts", "PRIORITY": "placement.priority"}.get(keyword, "on_failure")
            for node in self.named(words[1], where):
                node.fields[path] = Setting(keyword, "stop" if path == "on_failure" else words[2], where)
            if path == "on_failure" or words[3:]:
                self.notes.add(where, keyword, "now holds for any failure, whatever its exit code")
        else:
            self.notes.add(where, words[0], f"left out: {_REASONS.get(keyword, 'a spec has nothing like it')}")

    def add_steps(self, prefix: str, depth: int) -> list[Draft]:
        for text, where in self.later:
            self.apply(text, where)
        made = {name: self.steps_of(node, prefix, depth) for name, node in self.nodes.items()}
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

    def steps_of(self, node: _Node, prefix: str, depth: int) -> list[Draft]:
        options = [word.upper() for word in node.words]
        own = node.words[options.index("DIR") + 1] if "DIR" in options[:-1] else ""
        folder = posixpath.join(self.folder, own).rstrip("/")
        path, step = self.root / folder / node.source, Draft(self.notes, node.where)
        if node.kind in _BESIDE:
            self.notes.add(node.where, node.kind, "left out: no step runs alongside the others until they end")
            return []
        if {"NOOP", "DONE"} & set(options):
            step.put("command", "true")
            self.notes.add(node.where, node.name, "is NOOP or DONE, so its step does nothing", "note")
        elif node.source not in self.descriptions and not is_file(path):
            step.ensure_command(f"{node.source} is not a file on this machine")
        elif node.kind in ("SPLICE", "SUBDAG"):
            inner = _Dag(self.top, self.macros, self.root, folder).load(path, depth + 1)
            return inner.add_steps(f"{prefix}{node.name}-", depth + 1)
        else:
            step = self.job(node, path, folder)
        self.top.add_step(prefix + node.name, step)
        return [step]

    def job(self, node: _Node, path: Path, folder: str) -> Draft:
        lines = self.descriptions.get(node.source) or list(numbered(read_text(path), path))
        self.macros.spend(len(lines), node.where)
        values = [setting.value for setting in (node.first | node.last).values()] + [text for text, _ in lines]
        if any("$(retry)" in value.lower() for value in values):
            self.notes.add(node.where, "$(RETRY)", "is now 0 on every try")
        given = {"job": Setting("JOB", node.name, node.where), "retry": Setting("RETRY", "0", node.where)}
        if node.source in self.descriptions:
            has_queue = any(text.strip().lower().startswith("queue") for text, _ in lines)
            lines = lines if has_queue else [*lines, ("queue", node.where)]
        step = submit.draft_of(iter(lines), path, self.root / folder, self.macros, given | node.first, node.last)
        if folder and not (step.get("workdir") or "").startswith("~"):
            step.put("workdir", posixpath.join(folder, step.get("workdir") or "").rstrip("/"), node.where)
        return step
