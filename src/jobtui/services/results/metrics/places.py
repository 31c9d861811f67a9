"""Where the spec's metric files are, for one task."""

from __future__ import annotations

import fnmatch
import glob
import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from jobtui.formats.metrics.kinds import BY_SUFFIX, EVENTS
from jobtui.model.group import Task
from jobtui.model.metrics import Metrics
from jobtui.model.run import FolderKind, Run
from jobtui.model.run_folder import METRICS, OUTPUTS, TASKS
from jobtui.model.spec import Files
from jobtui.model.sweep import PLACEHOLDER
from jobtui.services.cluster.connection import Cluster
from jobtui.services.data.input_paths import as_shell_word

_IN_A_FOLDER = [f"{'/*' * depth}/*{EVENTS}*" for depth in range(3)]


class Place:
    """An absolute path, in which * ? and [ ] match as in the shell, and [*] is a star."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern

    @cached_property
    def shell_word(self) -> str:
        return as_shell_word(self.pattern)

    @cached_property
    def shell_words(self) -> list[str]:
        """With the folders that a wildcard names, which must be opened before a fixed name in them can be trusted."""
        above = re.fullmatch(r"(.*[*?\]][^/]*)/[^*?[]*", self.pattern)
        return [Place(above[1]).shell_word + "/", self.shell_word] if above else [self.shell_word]

    @cached_property
    def start(self) -> str:
        """What every match starts with."""
        return re.split(r"[*?[]", self.pattern)[0]

    def matches(self, path: str) -> bool:
        return path.count("/") == self.pattern.count("/") and fnmatch.fnmatchcase(path, self.pattern)


class FileFinder:
    """For one step of a run."""

    def __init__(self, cluster: Cluster, run: Run, step: str) -> None:
        self.cluster, self.run = cluster, run
        self.metrics = run.section(Metrics, "metrics", step)
        own = next((each for each in run.spec.get("steps", ()) if each.get("name") == step), run.spec)
        self._workdir = own.get("workdir") or run.spec.get("workdir") or cluster.profile.defaults.workdir
        self._base = next((each.base for each in run.steps if each.name == step), "") or run.base
        self._keeps_outputs = bool(run.section(Files, "files", step).outputs)
        self.kind: FolderKind = next((each.keeping.folder for each in run.steps if each.name == step), "")
        self._folder = glob.escape(cluster.runs.folder(run.id))

    def live(self, task: Task, params: Mapping[str, str]) -> list[Place]:
        """A task that was killed leaves its folder as it is, or a fetch closes it."""
        workdir, bases = _filled(glob.escape(self._workdir), task, params), [glob.escape(self._base)]
        if self.kind == "own":
            bases = [f"{self._folder}/{TASKS}/{task.step}/{task.number}/{name}" for name in ("project", "written")]
        folders = [self.cluster.absolute(workdir, base) for base in bases]
        paths = (self.cluster.absolute(file, folder) for folder in folders for file in self._files(task, params))
        return [place for path in dict.fromkeys(paths) for place in _file_or_folder(path)]

    def fixed_folder(self, task: Task) -> str:
        return f"{self._folder}/{METRICS}/{task.step}/{task.number}"

    def fixed(self, task: Task, params: Mapping[str, str]) -> list[Place]:
        """Under their own paths, with __ for .. as in runtime/results.sh. A run without such copies has outputs."""
        files = [self.cluster.absolute(file, "") for file in self._files(task, params)]
        paths = [self.fixed_folder(task) + re.sub(r"/\.\.(?=/)", "/__", f"/{file}") for file in files]
        if self._keeps_outputs and not self.kind:
            inside = [task.step if self.run.is_workflow else "", str(task.number) if params else ""]
            outputs = posixpath.join(self._folder, OUTPUTS, *inside)
            paths += [posixpath.join(outputs, file) for file in files if not file.startswith("/")]
        return [place for path in paths for place in _file_or_folder(path)]

    def _files(self, task: Task, params: Mapping[str, str]) -> list[str]:
        return [_filled(file, task, params) for file in self.metrics.files]


def _filled(text: str, task: Task, params: Mapping[str, str]) -> str:
    values = {"index": str(task.number), **params}
    return PLACEHOLDER.sub(lambda name: glob.escape(values.get(name[1], name[0])), text)


def _file_or_folder(pattern: str) -> Iterator[Place]:
    """A folder stands for the TensorBoard files in it."""
    pattern = re.sub(r"/(\.?/)+", "/", pattern).rstrip("/")
    yield Place(pattern)
    if posixpath.splitext(pattern)[1].lower() not in BY_SUFFIX and EVENTS not in posixpath.basename(pattern):
        yield from (Place(pattern + ending) for ending in _IN_A_FOLDER)
