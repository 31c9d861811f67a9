"""The fingerprints of a run's inputs: taking them as its folder is made, and reading them."""

from __future__ import annotations

import json
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from jobtui.model.plan import Plan
from jobtui.policy.secrets import without_credentials
from jobtui.services.cluster.connection import Cluster
from jobtui.services.data.input_paths import as_shell_word, paths_of
from jobtui.transport.fresh import FUNCTIONS

NAMES, PRINTS = "inputs.json", "inputs.list"  # in the run's folder
MOST_PATTERNS = 2000


class Inputs(NamedTuple):
    """What a run's tasks name, apart from the files of its upload."""

    patterns: Sequence[str] = ()
    addresses: Sequence[str] = ()
    has_more: bool = False

    @classmethod
    def of(cls, cluster: Cluster, plan: Plan, has_upload: bool) -> Inputs:
        steps = [step for step in plan.steps if step.spec.files.inputs]
        patterns: dict[str, None] = {}
        for pattern, _ in (each for step in steps for each in paths_of(cluster, step, plan.base, has_upload)):
            patterns[pattern] = None
            if len(patterns) > MOST_PATTERNS:
                break
        addresses = (source for step in steps for source in step.spec.files.inputs if "://" in source)
        shown = dict.fromkeys(without_credentials(re.split("[?#]", address)[0]) for address in addresses)
        return cls(list(islice(patterns, MOST_PATTERNS)), list(shown), len(patterns) > MOST_PATTERNS)

    @classmethod
    def read(cls, record: bytes) -> Inputs | None:
        with suppress(ValueError, TypeError):
            return cls(**json.loads(record))
        return None

    def entries(self) -> dict[str, str]:
        """For the run's folder."""
        return {NAMES: json.dumps(self._asdict()) + "\n"} if self.patterns or self.addresses else {}

    def script(self) -> str:
        """sh text for the run's new folder. A job is worth more than its record, so it never fails."""
        return f"(\n{_script(self.patterns)}\n) >{PRINTS} || :\n" if self.patterns else ""


def _script(patterns: Sequence[str]) -> str:
    calls = "".join(f"seek {number} {as_shell_word(pattern)}\n" for number, pattern in enumerate(patterns))
    return f"{FUNCTIONS}{Path(__file__).with_suffix('.sh').read_text()}matches() {{\n{calls}}}\nfingerprints"


class Print(NamedTuple):
    size: int
    status: str  # what any write changes; empty where a write may have left it as it was
    changed: float
    digest: str = ""  # of a small file


class Found(NamedTuple):
    """What one pattern matched."""

    files: dict[str, Print]
    is_complete: bool


class Prints(NamedTuple):
    taken: int  # when, by the cluster's clock
    by_pattern: dict[str, Found]  # without those that matched nothing

    @classmethod
    def now(cls, cluster: Cluster, patterns: Sequence[str]) -> Prints:
        return cls.read(cluster.transport.run(_script(patterns)).stdout if patterns else b"", patterns)

    @classmethod
    def read(cls, record: bytes, patterns: Sequence[str]) -> Prints:
        text = os.fsdecode(record)
        taken = int(found[1]) if (found := re.match(r"time (\d+)\n", text)) else 0
        digests = {path: digest for digest, path in re.findall(r"(?m)^sum (\w+) (/.*)$", text)}
        stats = re.findall(r"(?m)^stat (\d+) (\d+ \S+) (\d+\.?\d*) (/.*)$", text)
        files = {
            path: Print(int(size), _status(rest, changed, taken), float(changed), digests.get(path, ""))
            for size, rest, changed, path in stats
        }
        below: dict[str, dict[str, Print]] = defaultdict(dict)
        for path, each in files.items():
            folder = path
            while folder != (folder := posixpath.dirname(folder)):
                below[folder][path] = each
        has_all = f"\nall {len(stats)}\n" in text
        by_pattern: dict[str, Found] = {}
        for kind, number, path in re.findall(r"(?m)^(file|folder) (\d+) (/.*)$", text):
            own = below[path.rstrip("/")] if kind == "folder" else {path: files[path]} if path in files else {}
            for pattern in patterns[int(number) : int(number) + 1]:
                before = by_pattern.get(pattern, Found({}, True))
                before.files.update(own)
                is_complete = has_all if kind == "folder" else bool(own)
                by_pattern[pattern] = Found(before.files, before.is_complete and is_complete)
        return cls(taken, by_pattern)


def _status(inode_and_time: str, changed: str, taken: int) -> str:
    """Where times are whole seconds, a second write within the same one leaves no trace."""
    is_doubtful = float(changed).is_integer() and float(changed) >= taken - 2
    return "" if is_doubtful else f"{inode_and_time} {changed}"
