"""Workload files: a model as our YAML or Cook's settings, a schedule as our JSON or Cook's EDN."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from jobtui.formats import yamlfile
from jobtui.formats.text import read_text
from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import Plain, read_partly
from jobtui.model.workload import MAX_JOBS, Arrival, Model, generate

MAX_PROBLEMS = 5
MAX_EDN_VALUES = 400_000
_OUR_NAMES = {
    "duration-seconds": "duration",
    "user-profiles": "users",
    "usernames": "names",
    "seconds-between-jobs": "gap",
    "job-duration": "duration",
    "job-memory": "memory",
    "job-cpu": "cpus",
    "at-ms": "at",
    "cpu": "cpus",
}


def read_schedule(path: Path, seed: int) -> list[Arrival]:
    """The file's jobs in order of time; from a model, those that this seed gives."""
    text = read_text(path)
    start = re.sub(r"(?m)^\s*;.*", "", text).lstrip()
    if path.suffix.lower() == ".edn" or re.match(r"\{\s*:", start):
        return _from_cook(_edn(text, path), path, seed)
    if start.startswith("[") or (path.suffix.lower() == ".json" and start[:1] not in "{"):
        return _arrivals(((f"job {n}", job) for n, job in enumerate(_json(text, path), 1)), path)
    document = yamlfile.parse(text, str(path))
    model = document.read(Model)
    _refuse(document.locate(model.problems()))
    return generate(model, seed)


def as_records(jobs: Iterable[Arrival]) -> list[dict[str, Any]]:
    return [
        {
            key: int(value) if isinstance(value, float) and value % 1 == 0 else value
            for key, value in asdict(job).items()
        }
        for job in jobs
    ]


def as_json(jobs: Iterable[Arrival]) -> str:
    """A line for each job, which keeps the longest schedule within the limit on a file's size."""
    return "[\n" + ",\n".join(map(json.dumps, as_records(jobs))) + "\n]\n"


def _refuse(problems: Sequence[Problem]) -> None:
    if problems:
        raise InputError(*problems[:MAX_PROBLEMS])


def _json(text: str, path: Path) -> list[Plain]:
    try:
        plain = json.loads(text, parse_float=lambda number: number.removesuffix(".0"), parse_int=str)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply for a schedule") from None
    return plain if isinstance(plain, list) else [plain]


def _edn(text: str, path: Path) -> Plain:
    import edn_format

    def plain(value: object) -> Plain:
        if isinstance(value, Mapping):
            return {str(plain(key)).lower(): plain(item) for key, item in value.items()}
        if isinstance(value, Sequence | frozenset) and not isinstance(value, str):
            return list(map(plain, sorted(value, key=str) if isinstance(value, frozenset) else value))
        return None if value is None else value.name if isinstance(value, edn_format.Keyword) else str(value)

    # Parsing takes seconds a megabyte, so what is too long is refused before it.
    if text.count(":at-ms") > MAX_JOBS or len(re.findall(r"[^\s,[\]{}()]+|[{(\[]", text)) > MAX_EDN_VALUES:
        raise InputError(f"{path}: more than the limit of {MAX_JOBS:,} jobs or {MAX_EDN_VALUES:,} values")
    try:
        values = list(map(plain, edn_format.loads_all(text, write_ply_tables=False)))
    except NotImplementedError as error:  # a tag, as in Cook's job_schedule.edn, which is a database's schema
        raise InputError(f"{path}: neither Cook's settings nor a schedule: {str(error)[:100]}") from None
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        token: Any = error.args[0] if error.args else ""
        line = f":{text.count(chr(10), 0, token.lexpos) + 1}" if hasattr(token, "lexpos") else ""
        fault = f"unexpected {token.value}" if line else str(error).replace("EOF Reached", "a bracket is not closed")
        raise InputError(f"{path}{line}: not valid EDN: {' '.join(fault.split())[:120]}") from None
    if len(values) != 1 or not isinstance(values[0], dict):
        raise InputError(f"{path}: expected one map, {{:sim-model ...}} or {{:users ...}}")
    return values[0]


def _ours(plain: Plain) -> Plain:
    if isinstance(plain, dict):
        return {_OUR_NAMES.get(key, key): _ours(item) for key, item in plain.items() if key != "docker-tendency"}
    return list(map(_ours, plain)) if isinstance(plain, list) else plain


def _as_written(plain: Plain, field: str) -> str:
    """One of our dotted paths, under the names that the file has, or would have, for it."""
    words: list[str] = []
    for word in filter(None, field.split(".")):
        entries = plain if isinstance(plain, dict) else {str(n): item for n, item in enumerate(plain or ())}
        fitting = [key for key in (*entries, *_OUR_NAMES) if _OUR_NAMES.get(key, key) == word.replace("_", "-")]
        if word == "duration" and not entries.keys() & set(fitting):
            fitting = ["job-duration" if words else "duration-seconds"]
        words.append(next(iter(fitting), word.replace("_", "-")))
        plain = entries.get(words[-1])
    return ".".join(words)


def _from_cook(top: dict[str, Plain], path: Path, seed: int) -> list[Arrival]:
    if "sim-model" in top or "user-profiles" in top:
        body = top.get("sim-model", top)
        model, problems = read_partly(Model, _ours(body))
        _refuse([replace(p, field=_as_written(body, p.field), where=str(path)) for p in problems or model.problems()])
        return generate(model, seed)
    users = top.get("users")
    if not isinstance(users, list):
        raise InputError(f"{path}: neither Cook's settings (:sim-model) nor a schedule (:users)")
    entries = []
    for number, user in enumerate(users, 1):
        if not (isinstance(user, dict) and user.get("username") and isinstance(user.get("jobs"), list)):
            raise InputError(f"{path}: user {number} needs :username and :jobs")
        for position, job in enumerate(user["jobs"], 1):
            named = _ours(job) | {"user": user["username"]} if isinstance(job, dict) else job
            entries.append((f"job {position} of {user['username']}", named))
    return [replace(job, at=job.at / 1000) for job in _arrivals(entries, path)]


def _arrivals(entries: Iterable[tuple[str, Plain]], path: Path) -> list[Arrival]:
    entries = list(entries)
    if len(entries) > MAX_JOBS:
        raise InputError(f"{path}: {len(entries):,} jobs; the limit is {MAX_JOBS:,}")
    jobs: dict[str, Arrival] = {}
    for where, plain in entries:
        job, problems = read_partly(Arrival, plain)
        lacking = [name for name in ("at", "user", "name", "duration") if getattr(job, name) in (-1, "")]
        problems = problems or [Problem(name, "is required") for name in lacking]
        if job.name in jobs:
            problems.append(Problem("name", f"two jobs are named {job.name}; replays are compared by name"))
        _refuse([replace(problem, where=f"{path}: {where}") for problem in problems])
        jobs[job.name] = job
    return sorted(jobs.values(), key=lambda job: job.at)
