"""Macros and macro functions. What is known only at submission or later is left as a gap."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from jobtui.formats.builder import Notes, identifier, unused
from jobtui.formats.expression import MAX_TEXT, Unknowable, Value, as_text, evaluate
from jobtui.formats.limits import refuse
from jobtui.formats.symbols import Symbol, Symbols

MAX_DEPTH = 60

_OPENING = re.compile(
    r"\$(\$|ENV|INT|REAL|STRING|EVAL|CHOICE|SUBSTR|BASENAME|DIRNAME|RANDOM_CHOICE|RANDOM_INTEGER|F[fpdnxbqauw]*|)\("
)
_REFERENCE = re.compile(r"\$\(([\w.]+)(?::([^()]*))?\)")
_BRACKET = re.compile("[()]")
_FROM_THE_SITE = re.compile(
    r"arch|opsys\w*|is(linux|windows)|spool|year|month|day|submit_time|condor(version|platform)|(full_)?hostname"
    r"|tilde|subsystem|ip(v[46])?_address|p?pid|real_[ug]id|username|dagmanjobid|dag_status|failed_count"
)


class Macro(NamedTuple):
    name: str  # as typed
    value: str
    where: str


Table = dict[str, Macro]  # by `key_of` the name


class PerJob(Exception):
    """The text cannot be written once for all jobs, with gaps; it must be worked out for each."""


def key_of(name: str) -> str:
    return f"my.{name[1:].lower()}" if name.startswith("+") else name.lower()


class Macros:
    def __init__(self, notes: Notes, *, is_for_dag: bool = False) -> None:
        self.notes, self.symbols, self.spend = notes, Symbols(), notes.limits.work.add
        self.is_for_dag = is_for_dag
        self.retry = self.symbols.gap(Symbol("$(RETRY)", '"$((JOBTUI_ATTEMPT - 1))"'))  # DAGMan counts from 0
        self.referenced: set[str] = set()
        self.passed: dict[str, str] = {}  # environment variable -> what HTCondor must set it to for the job's shell
        cluster = self.symbols.gap(Symbol("$(Cluster)", '"$JOBTUI_JOB"'))
        self.built_in = {
            "dollar": self.symbols.gap(Symbol("$(DOLLAR)", "'$'", "$")),
            "cluster": cluster,
            "clusterid": cluster,
            "node": self.symbols.gap(Symbol("$(Node)", '"${_CONDOR_PROCNO:-$SLURM_PROCID}"')),
        }

    def define(self, table: Table, name: str, value: str, where: str) -> None:
        """A macro that names itself means its earlier value; any other is looked up when a job is queued."""
        key = key_of(name)
        earlier = table[key].value if key in table else ""
        if f"$({key}" in value.lower() and (earlier or key not in ("process", "procid", *self.built_in)):
            self.spend(10 + len(value) // 3, where)
            if value.lower().count(f"$({key}") * len(earlier) > MAX_TEXT:
                refuse(where, f"{name} grows past the limit of {MAX_TEXT:,} characters")
            value = _REFERENCE.sub(lambda use: (earlier or use[2] or "") if use[1].lower() == key else use[0], value)
        if len(value) > 10 * MAX_TEXT:
            refuse(where, f"{name} is longer than the limit of {10 * MAX_TEXT:,} characters")
        self.spend(1 + len(value) // 100, where)
        table[key] = Macro(name, value, where)

    def expand(
        self, text: str, where: str, table: Table, variables: Mapping[str, str | None], *, is_for_shell: bool = False
    ) -> str:
        """A variable whose value is None differs between jobs and has no gap, so using it raises PerJob."""
        return _Expansion(self, table, variables, where, is_for_shell=is_for_shell).text(text, 0)

    def evaluate(self, text: str, where: str, names: Mapping[str, Value] = {}) -> Value:
        self.spend(15 + 4 * min(len(text), 1000), where)
        return evaluate(text, names, whole_division=True)

    def later(self, source: str, variable: str, where: str, otherwise: str = "") -> str:
        """HTCondor works it out, and the job's shell gets it through the environment."""
        self.spend(10 + len(self.passed), where)
        variable = next((name for name, old in self.passed.items() if old == source), "") or unused(
            identifier(variable)[:40], self.passed
        )
        self.passed[variable] = source
        return self.symbols.gap(Symbol(source, f'"${{{variable}-${otherwise}}}"' if otherwise else f'"${variable}"'))


class _Expansion:
    def __init__(
        self, macros: Macros, table: Table, variables: Mapping[str, str | None], where: str, *, is_for_shell: bool
    ) -> None:
        self.is_for_shell = is_for_shell
        self.macros, self.table, self.variables, self.where = macros, table, variables, where
        self.known: dict[str, str] = {}

    def text(self, text: str, depth: int) -> str:
        if depth > MAX_DEPTH:
            refuse(self.where, f"macros name each other, or nest deeper than the limit of {MAX_DEPTH}")
        result, position = "", 0
        while (opening := _OPENING.search(text, position)) and (end := _closing(text, opening.end())):
            self.macros.spend(12 + (end - opening.end()) // 2, self.where)
            inner = self.text(text[opening.end() : end - 1], depth + 1)
            result += text[position : opening.start()] + self.call(opening[1], inner, depth + 1)
            position = end
            if len(result) > MAX_TEXT:
                refuse(self.where, f"expands past the limit of {MAX_TEXT:,} characters")
        self.macros.spend(1 + (len(result) + len(text)) // 50, self.where)
        return result + text[position:]

    def lookup(self, name: str, depth: int) -> str | None:
        key = key_of(name.strip())
        self.macros.referenced.add(key)
        if key in self.variables:
            if (value := self.variables[key]) is None:
                raise PerJob
            return self.text(value, depth + 1)
        if key in self.table and key not in ("cluster", "clusterid"):
            if key not in self.known:
                self.known[key] = self.text(self.table[key].value, depth + 1)
            return self.known[key]
        if key == "node" and (self.lookup("universe", depth) or "").strip().lower() != "parallel":
            return None
        if key == "retry" and self.macros.is_for_dag:
            return self.retry_number()
        if key == "jobid":
            return self.text("$(Cluster).$(Process)", depth + 1)
        if _FROM_THE_SITE.fullmatch(key):
            return self.macros.later(f"$({name})", f"CONDOR_{name.upper()}", self.where)
        return self.macros.built_in.get(key)

    def retry_number(self) -> str:
        if self.is_for_shell:
            return self.macros.retry
        self.macros.notes.add(
            self.where, "$(RETRY)", "is 0 here on every try; only the command and its variables count"
        )
        return "0"

    def call(self, function: str, inner: str, depth: int) -> str:
        source = f"${function}({self.macros.symbols.source(inner)})"
        name = inner.partition(":")[0]
        if not function:
            return self.reference(inner, source, depth)
        if function == "ENV":
            return self.from_environment(name, source)
        if function == "$":
            return self.macros.later(source, f"MATCH_{name}", self.where)
        if function.startswith("RANDOM"):
            return self.macros.later(source, function, self.where)
        return self.computed(function, inner, source, depth)

    def reference(self, inner: str, source: str, depth: int) -> str:
        """$(name) or $(name:default)"""
        symbols = self.macros.symbols
        name, has_default, default = inner.partition(":")
        if not re.fullmatch(r"[\w./+]+", name):
            if symbols.has_parameter(name):
                raise PerJob
            return f"$({inner})"
        value = self.lookup(name, depth)
        if value and has_default and len(value) == 1 and symbols.has_parameter(value):
            raise PerJob  # it may be empty for some jobs
        if value is None and not has_default and name != "nothing":
            self.macros.notes.add(self.where, source, "is not set in the file, so it is empty; fill in its value")
        return value or default

    def from_environment(self, name: str, source: str) -> str:
        self.macros.notes.add(self.where, source, "its value is not copied; it is read at submission", "note")
        if name == "PWD" or self.overrides(name):  # the job's own variable of that name holds something else
            return self.macros.later(source, f"SUBMIT_{name}", self.where, otherwise=identifier(name))
        return self.macros.later(source, name, self.where)

    def computed(self, function: str, inner: str, source: str, depth: int) -> str:
        """$INT(name, format) and the other functions of a macro's value"""
        macros = self.macros
        first, *rest = (part.strip() for part in inner.split(","))
        value = self.lookup(first, depth)
        value = first if value is None else value
        if function == "CHOICE" and len(rest) == 1:
            rest = [part.strip() for part in (self.lookup(rest[0], depth) or rest[0]).split(",")]
        if macros.symbols.has_parameter(inner + value):
            raise PerJob
        try:
            if macros.symbols.literal(value) is not None:
                return self.apply(function, value, rest)
        except (Unknowable, ArithmeticError, LookupError, TypeError, ValueError):
            pass
        if first.lower() in ("cluster", "clusterid"):
            return macros.later(source, f"CONDOR_{function}", self.where)
        macros.notes.add(self.where, source, "cannot be worked out here, so the value stands in its place; check it")
        return value

    def overrides(self, name: str) -> bool:
        text = self.table["environment"].value if "environment" in self.table else ""
        self.macros.spend(len(text) // 5, self.where)
        values = re.findall(r"""\b(\w+)=([^\s;"]*)""", text) if f"{name}=" in text else []
        return any(key == name and value.strip("'") != f"$ENV({name})" for key, value in values)

    def apply(self, function: str, value: str, rest: list[str]) -> str:
        self.macros.spend(20, self.where)
        if function[0] in "FBD":
            return _file_name({"BASENAME": "nx", "DIRNAME": "p"}.get(function, function[1:]), value, self.where)
        if function == "SUBSTR":
            tail = value[int(rest[0]) :]
            return tail[: int(rest[1])] if rest[1:] else tail
        is_text = function == "STRING" and not value.startswith('"')
        result = value if is_text else self.macros.evaluate(value, self.where)
        if function == "CHOICE":
            return rest[int(result)]
        style = ",".join(rest) or {"INT": "%d", "REAL": "%.16G"}.get(function, "%s")
        if re.search(r"\d{4}", style):
            raise ValueError
        return style % {"INT": int, "REAL": float}.get(function, as_text)(result)


def _closing(text: str, position: int) -> int:
    depth = 1
    for bracket in _BRACKET.finditer(text, position):
        depth += 1 if bracket[0] == "(" else -1
        if not depth:
            return bracket.end()
    return 0


def _file_name(options: str, path: str, where: str) -> str:
    """$Fnx(path) and its like; each letter is an option."""
    path = path.strip('"')
    if "f" in options:
        path = posixpath.join(Path(where.rpartition(":")[0]).parent.absolute(), path)
    if "u" in options:
        path = path.replace("\\", "/")
    elif "w" in options:
        path = path.replace("/", "\\")
    if set(options) & set("pdnx"):
        path = _parts_of(path, options)
    if "q" not in options:
        return path
    return f"'{path}'" if "a" in options else f'"{path}"'


def _parts_of(path: str, options: str) -> str:
    """p is the whole folder, each d one level of it, n the stem and x the extension. b drops a slash or dot."""
    *folders, name = re.split(r"(?<=[/\\])", path)
    stem, extension = posixpath.splitext(name)
    if "p" not in options:
        folders = folders[-options.count("d") :] if "d" in options else []
    folder = "".join(folders)
    if "b" in options and "n" not in options:
        folder, extension = folder if "x" in options else folder[:-1], extension[1:]
    return folder + (stem if "n" in options else "") + (extension if "x" in options else "")
