"""The executable, its arguments and its environment, as shell text."""

from __future__ import annotations

import posixpath
import re
from pathlib import Path

from jobtui.formats.builder import SpecBuilder
from jobtui.formats.htcondor import quoting
from jobtui.formats.htcondor.jobs import Jobs
from jobtui.formats.symbols import GAP
from jobtui.model.sweep import is_name


class Program:
    KEYS = ("executable", "arguments", "environment", "shell", "transfer_executable")

    def __init__(self, jobs: Jobs, builder: SpecBuilder, folder: Path) -> None:
        self.jobs, self.builder, self.folder, self.symbols = jobs, builder, folder, jobs.symbols
        self.inherited: set[str] = set()  # variables that are passed on under their own name
        self.exports_for_each_try: list[str] = []

    def where(self, key: str) -> str:
        return self.jobs.settings[key].where if key in self.jobs.settings else self.jobs.where

    def carry(self, transfers: str, native: dict[str, str]) -> None:
        """`transfers` is should_transfer_files, and `native` the commands that no field took."""
        builder = self.builder
        self.environment()
        if shell := self.jobs.text("shell"):
            builder.put("command", GAP.sub(lambda gap: self.shell_gap(gap[0]), shell), self.where("shell"))
        elif native.get("universe", "").lower() == "java":
            builder.put("command", self.java(native), self.where("executable"))
        elif executable := self.jobs.text("executable"):
            builder.put("command", self.command(self.locate(executable, transfers, native)), self.where("executable"))
        elif builder.get("container.image") and (arguments := self.command().strip()):
            builder.put("command", arguments)
            builder.notes.add(self.where("arguments"), "command", "put the image's entry point before these arguments")
        builder.ensure_command("the file names no executable")
        builder.put("command", "\n".join([*self.exports_for_each_try, builder.get("command")]))
        used = set(re.findall(r"\$\{?(\w+)", f"{builder.plain} {self.jobs.derived}")) | self.inherited
        if passed := [f"{name}='{source}'" for name, source in self.jobs.macros.passed.items() if name in used]:
            builder.put("native.htcondor", {"environment": f'"{" ".join(passed)}"'}, self.where("environment"))

    def java(self, native: dict[str, str]) -> str:
        """The executable is a class or jar file, and the first argument names the main class."""
        del native["universe"]
        self.builder.notes.add(self.where("universe"), "universe", "now a java command, which must be on PATH", "note")
        files = [self.jobs.text("executable"), *re.findall(r"[^\s,]+", native.pop("jar_files", ""))]
        inputs = [*filter(None, map(self.symbols.literal, files)), *(self.builder.get("files.inputs") or ())]
        self.builder.put("files.inputs", list(dict.fromkeys(inputs)), self.where("executable"))
        jars = dict.fromkeys(posixpath.basename(file) for file in files if file.endswith(".jar"))
        options = [*quoting.arguments(native.pop("java_vm_args", "")), "-cp", ":".join([".", *jars])]
        return self.command("java", *options)

    def shell_gap(self, gap: str) -> str:
        symbol = self.symbols.within(gap)[0]
        return symbol.text or symbol.shell.strip('"')

    def locate(self, executable: str, transfers: str, native: dict[str, str]) -> str:
        """HTCondor finds the executable from where condor_submit runs, and copies it unless told not to."""
        is_sent = self.jobs.text("transfer_executable").lower() not in ("false", "no", "f", "0")
        starts = self.jobs.fillings(executable[0]) or {self.symbols.source(executable)}  # it may differ between jobs
        is_relative = not all(start.startswith(("/", "$")) for start in starts)
        is_installed = all(re.match(r"/(usr|s?bin|cvmfs|opt)/", start) for start in starts)
        if not is_sent and self.builder.get("container.image"):
            return executable  # a program of the image
        if is_relative and (self.builder.get("workdir") or "initialdir" in native):
            executable = self.from_workdir(executable)
        needs_copy = is_relative or (transfers == "yes" and not is_installed)
        if is_sent and transfers != "no" and needs_copy:
            executable = self.as_input(executable)
        return f"./{executable}" if is_relative and "/" not in executable else executable

    def from_workdir(self, path: str) -> str:
        """A path from where condor_submit runs, for a job that starts in another folder."""
        workdir = self.builder.get("workdir")
        if workdir and not re.match(r"[/~]|.*\.\.", workdir):
            way_back = "../" * len(posixpath.normpath(workdir).split("/"))
            return posixpath.normpath(posixpath.join(way_back, path))
        self.builder.notes.add(self.where("executable"), "executable", "taken to be beside this file", "note")
        return posixpath.normpath(posixpath.join(self.folder.absolute(), path))

    def as_input(self, executable: str) -> str:
        """Makes it one of the job's inputs, if it can be. Gives the path by which the job then calls it."""
        source = self.symbols.literal(executable)
        if not source or "," in source:
            return executable
        inputs = [posixpath.normpath(source), *(self.builder.get("files.inputs") or ())]
        if self.builder.offer("files.inputs", list(dict.fromkeys(inputs))):
            return executable
        copy = self.base_name(executable)
        word = self.symbols.word(copy)
        self.builder.add_line("setup", f"[ -x {word} ] || chmod +x {word}")
        return copy

    def base_name(self, path: str) -> str:
        name = posixpath.basename(path)
        if any("/" in value for value in self.jobs.fillings(name)):
            return "./" + self.jobs.column("program", list(map(posixpath.basename, self.jobs.values("executable"))))
        return f"./{name}"

    def command(self, *start: str) -> str:
        word = self.symbols.word
        lists = self.jobs.split("arguments", quoting.arguments)
        program = list(map(word, start))
        if len({tuple(tuple(GAP.findall(text)) for text in words) for words in lists}) == 1:
            columns = (self.jobs.column(f"arg{n}", list(texts)) for n, texts in enumerate(zip(*lists, strict=True), 1))
            return " ".join([*program, *map(self.argument, columns)])
        # The jobs differ in how many arguments they have, so each gets its own as quoted shell text.
        quoted = self.jobs.column("args", [" ".join(map(word, words)) for words in lists])
        if start and not self.builder.get("name") and not GAP.search(start[0]):  # or the run would be named eval
            self.builder.put("name", Path(start[0]).stem)
        return f"eval set -- {word(quoted)}\n" + " ".join([*program, '"$@"'])

    def argument(self, text: str) -> str:
        """In the old quoting, a variable from the environment may hold several arguments."""
        is_old = "arguments" in self.jobs.settings and not self.jobs.settings["arguments"].value.startswith('"')
        is_inherited = len(text) == 1 and self.symbols.source(text).startswith("$ENV")
        return self.shell_gap(text) if is_old and is_inherited else self.symbols.word(text)

    def environment(self) -> None:
        where = self.where("environment")
        lists = self.jobs.split("environment", quoting.environment)
        tables = [dict(entry.partition("=")[::2] for entry in entries) for entries in lists]
        names = dict.fromkeys(name for table in tables for name in table)
        self.builder.limits.foreseen_work.add(len(names) * len(tables), where)
        if self.jobs.is_one_cluster:  # a later job adds to the first one's environment
            tables = [tables[0] | table for table in tables]
        for name in names:
            value = self.jobs.column(name, [table.get(name, "") for table in tables])
            if self.symbols.word(value) == f'"${name}"':
                self.inherited.add(name)
            elif self.jobs.macros.retry in value and is_name(name):  # setup may run only once for all the tries
                self.exports_for_each_try.append(f"export {name}={self.symbols.word(value)}")
            else:
                self.builder.export(name, value, self.symbols, where)
