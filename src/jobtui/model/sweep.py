"""Sweeps: axes of named parameters, counted without being expanded."""

from __future__ import annotations

import itertools
import math
import random
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Annotated, NamedTuple

from jobtui.model.errors import InputError, Problem, did_you_mean
from jobtui.model.fields import Plain, Section, about, set_fields

MAX_TASKS = 1_000_000
Row = tuple[str, ...]

_DRAW_LENGTH = 20  # a float, written out
_DECIMAL = r"\s*(-?\d{1,18}(?:\.\d{1,18})?)\s*"
_RANGE = re.compile(rf"{_DECIMAL}\.\.{_DECIMAL}(?:\.\.{_DECIMAL})?")


class Span(str):
    """first..last or first..last..step, both ends included. Leading zeros on `first` pad every value."""

    @classmethod
    def parse(cls, text: str) -> Span:
        if not _RANGE.fullmatch(text):
            raise ValueError(f"{text!r} is not a range; write one like 0..4 or 0..100..5")
        span = cls(text.replace(" ", ""))
        span.size()
        return span

    def _bounds(self) -> tuple[Decimal, Decimal, Decimal]:
        first, last, *step = map(Decimal, self.split(".."))
        return first, last, step[0] if step else Decimal(1)

    def size(self) -> int:
        first, last, step = self._bounds()
        if not step or (last - first) * step < 0:
            raise ValueError(
                f"{self} never reaches {last}; a range that counts down needs a step like {first}..{last}..-1"
            )
        return int((last - first) / step) + 1

    def reaches_last(self) -> bool:
        first, last, step = self._bounds()
        return first + step * (self.size() - 1) == last

    def values(self) -> Iterator[str]:
        first, _, step = self._bounds()
        width = len(self.split("..")[0]) if re.match(r"0\d", self) else 0
        return (f"{first + step * n:f}".zfill(width) for n in range(self.size()))


def _log_uniform(generator: random.Random, low: float, high: float) -> float:
    return math.exp(generator.uniform(math.log(low), math.log(high)))


def _integer(generator: random.Random, low: float, high: float, step: float = 1) -> int:
    if any(number != int(number) for number in (low, high, step)):
        raise ValueError
    return generator.randrange(int(low), int(high) + (1 if step > 0 else -1), int(step))


DISTRIBUTIONS: dict[str, tuple[Callable[..., float], str]] = {
    "integer": (_integer, "low, high[, step]"),
    "uniform": (random.Random.uniform, "low, high"),
    "loguniform": (_log_uniform, "low, high"),
    "triangular": (random.Random.triangular, "low, high[, mode]"),
    "beta": (random.Random.betavariate, "alpha, beta"),
    "exponential": (random.Random.expovariate, "rate"),
    "gamma": (random.Random.gammavariate, "shape, scale"),
    "gauss": (random.Random.gauss, "mean, deviation"),
    "lognormal": (random.Random.lognormvariate, "mu, sigma"),
    "pareto": (random.Random.paretovariate, "alpha"),
    "weibull": (random.Random.weibullvariate, "scale, shape"),
}


class Distribution(str):
    """A call such as uniform(0, 1)."""

    @classmethod
    def parse(cls, text: str) -> Distribution:
        distribution = cls(text)
        name = distribution._name()
        if name not in DISTRIBUTIONS:
            raise ValueError(f"{name!r} is not a distribution{did_you_mean(name, DISTRIBUTIONS)}")
        try:
            distribution.sampler(random.Random(0))()
        except (TypeError, ValueError, InputError):
            raise ValueError(f"cannot draw from {text}; write {name}({DISTRIBUTIONS[name][1]})") from None
        return distribution

    def _name(self) -> str:
        return re.sub(r"[-_\s]", "", self.partition("(")[0]).lower()

    def sampler(self, generator: random.Random) -> Callable[[], float]:
        draw, signature = DISTRIBUTIONS[self._name()]
        numbers = [float(number) for number in self.partition("(")[2].removesuffix(")").split(",")]
        if not all(abs(number) < 1e100 for number in numbers) or len(numbers) <= signature.split("[")[0].count(","):
            raise ValueError

        def sample() -> float:
            try:
                return draw(generator, *numbers)
            except ArithmeticError:
                raise InputError(Problem("sweep", f"{self} draws numbers too large to write")) from None

        return sample


class Axis(Section, frozen=True):
    """One entry of a sweep. Its key names the parameters, with commas between several."""

    values: Annotated[Row, about("List", "One task for each value", "0.1, 1e-3", text=True)] = ()
    range: Annotated[Span | None, about("Range", "first..last[..step], both ends included", "0..4")] = None
    rows: Annotated[
        tuple[Row, ...], about("Rows", "Values that change together", "small, 64; large, 16", text=True)
    ] = ()
    table: Annotated[
        str, about("CSV table", "A table on this machine; its header names the parameters", "params.csv")
    ] = ""
    files: Annotated[
        str, about("Files", "A pattern on the cluster; also gives NAME_name and NAME_stem", "data/*.csv")
    ] = ""
    repeat: Annotated[int | None, about("Repeat", "This many copies, numbered from 0", "5", ge=1)] = None
    combinations: Annotated[Row, about("Combinations", "Every choice of one value per name", "a, b, c", text=True)] = ()
    permutations: Annotated[Row, about("Permutations", "Every order of one value per name", "a, b, c", text=True)] = ()
    command: Annotated[
        str, about("Generator", "A command on the cluster that prints a row a line", "ls data", text=True)
    ] = ""
    random: Annotated[
        tuple[Distribution, ...], about("Random", "One distribution per name", "loguniform(1e-5, 1e-2)", text=True)
    ] = ()
    count: Annotated[int | None, about("Draws", "How many random draws", "20", ge=1)] = None
    seed: Annotated[int | None, about("Seed", "Repeats the draws; recorded if blank")] = None
    replacement: Annotated[bool | None, about("Repeats", "A combination may hold a value twice")] = None
    exclude: Annotated[Row, about("Except", "Patterns of files to leave out", "*.tmp")] = ()
    key: Annotated[Row, about("Key", "Columns that name a row; else the first", "sample")] = ()
    columns: Annotated[Row, about("Columns", "Only these are read, and each must be there", "sample, reads")] = ()

    @classmethod
    def widen(cls, plain: Plain) -> Plain:
        if isinstance(plain, dict):
            draws = plain.get("random")
            if isinstance(draws, list) and all(isinstance(draw, str) for draw in draws):
                draws = ",".join(draws)  # YAML cuts [uniform(0, 1)] at the comma
            return plain | {"random": re.findall(r"[^,\s][^)]*\)?", draws)} if isinstance(draws, str) else plain
        if isinstance(plain, list):
            return {"rows" if plain and isinstance(plain[0], list) else "values": plain}
        if ".." in str(plain)[1:] and re.fullmatch(r"[\d\s.-]+", str(plain)):
            return {"range": plain}
        if "," in str(plain):
            raise ValueError(f"write a list as [{plain:.80}], or one value as [{plain!r:.80}]")
        return {"values": plain}

    def shorten(self, plain: dict[str, Plain]) -> Plain:
        return plain[self.kind] if list(plain) in (["values"], ["range"], ["rows"]) else plain

    @property
    def kind(self) -> str:
        return next((name for name in set_fields(self) if name in KINDS), "")


KINDS = ("values", "range", "rows", "table", "files", "repeat", "combinations", "permutations", "command", "random")
OPTIONS = {
    "random": ("count", "seed"),
    "combinations": ("replacement",),
    "files": ("exclude",),
    "table": ("key", "columns"),
}
EXTERNAL = ("table", "files", "command")  # a service turns these into rows before anything is counted


def names_of(key: str) -> Row:
    return tuple(name.strip() for name in key.split(","))


def is_name(text: str) -> bool:
    """Whether it can name a parameter or a shell variable."""
    return text.isascii() and text.isidentifier()


def axis_fault(key: str, axis: Axis) -> str:
    """Why this axis cannot be expanded, or nothing."""
    kind = axis.kind
    if not kind:
        return "has no values"
    if extra := set(set_fields(axis)) - {kind, *OPTIONS.get(kind, ())}:
        return f"{kind} does not go with {', '.join(sorted(extra))}"
    if kind == "table":  # its header has the names
        return ""
    return _name_fault(names_of(key)) or _shape_fault(key, axis)


def _name_fault(names: Row) -> str:
    for name in names:
        if not is_name(name):
            return f"{name!r} cannot name a parameter; use letters, digits and _"
        if name == "index":
            return "{index} is the task's number; give the parameter another name"
    return ""


def _shape_fault(key: str, axis: Axis) -> str:
    """Why the axis does not give one value for each name, or nothing."""
    names, kind = names_of(key), axis.kind
    if kind in ("values", "range", "repeat", "files") and len(names) > 1:
        return f"{len(names)} names need rows of {len(names)} values each, like [[a, 1], [b, 2]]"
    for number, row in enumerate(axis.rows, 1):
        if len(row) != len(names):
            return f"row {number} should have one value for each of {', '.join(names)}, but has {len(row)}"
    if kind == "random" and len(axis.random) != len(names):
        return f"needs one distribution for each of {', '.join(names)}"
    if kind == "random" and not axis.count:
        return "needs `count`: how many draws"
    if kind not in EXTERNAL and not axis_size(key, axis):
        return f"has fewer values than its {len(names)} names"
    return ""


def axis_size(key: str, axis: Axis) -> int:
    length = len(names_of(key))
    if axis.combinations:
        return math.comb(len(axis.combinations) + (length - 1 if axis.replacement else 0), length)
    if axis.permutations:
        return math.perm(len(axis.permutations), length)
    return axis.range.size() if axis.range else axis.count or axis.repeat or len(axis.values or axis.rows)


def axis_rows(key: str, axis: Axis) -> Iterable[Row]:
    length = len(names_of(key))
    if axis.combinations:
        choose = itertools.combinations_with_replacement if axis.replacement else itertools.combinations
        return choose(axis.combinations, length)
    if axis.permutations:
        return itertools.permutations(axis.permutations, length)
    if axis.random:
        generator = random.Random(axis.seed)
        samplers = [distribution.sampler(generator) for distribution in axis.random]
        return (tuple(str(sample()) for sample in samplers) for _ in range(axis.count or 0))
    if axis.range:
        return zip(axis.range.values())
    if axis.repeat:
        return zip(map(str, range(axis.repeat)))
    return axis.rows or zip(axis.values)


def task_count(sweep: Mapping[str, Axis]) -> int:
    return math.prod(axis_size(key, axis) for key, axis in sweep.items())


def countable_axes(sweep: Mapping[str, Axis]) -> dict[str, Axis]:
    """The axes that are sound and need nothing from outside the spec."""
    return {key: axis for key, axis in sweep.items() if axis.kind not in EXTERNAL and not axis_fault(key, axis)}


def written_length(sweep: Mapping[str, Axis]) -> int:
    """About how many characters all the tasks' parameters take, each written as `name=value `."""
    names = sum(len(f"{name}= ") for key in sweep for name in names_of(key))
    values = sum(_mean_row_length(key, axis) for key, axis in sweep.items())
    return task_count(sweep) * math.ceil(names + values)


def _mean_row_length(key: str, axis: Axis) -> float:
    if axis.rows:
        return sum(map(len, itertools.chain.from_iterable(axis.rows))) / len(axis.rows)
    if listed := axis.values or axis.combinations or axis.permutations:
        value_length = sum(map(len, listed)) / len(listed)
    elif axis.range:
        value_length = max(map(len, axis.range.split("..")))
    else:
        value_length = len(str(axis.repeat)) if axis.repeat else _DRAW_LENGTH
    return value_length * len(names_of(key))


class Tasks(NamedTuple):
    """The parameters of a step's tasks. A rerun holds a subset, so each row keeps its own index."""

    names: Row
    indices: list[int]
    rows: list[Row]

    def params(self, position: int) -> dict[str, str]:
        return dict(zip(self.names, self.rows[position], strict=True))

    def varying(self) -> list[int]:
        """The positions of the parameters that tell tasks apart; of all, if none does."""
        every = range(len(self.names))
        return [n for n in every if any(row[n] != self.rows[0][n] for row in self.rows)] or list(every)


def latest_tables(submissions: Sequence[Mapping[str, Tasks]]) -> dict[str, Tasks]:
    """By step. A later submission's row replaces the one with its index, and new ones come last."""
    latest = dict(submissions[0]) if submissions else {}
    for step, first in latest.items() if len(submissions) > 1 else ():
        tables = (each[step] for each in submissions if step in each)
        rows = {index: row for table in tables for index, row in zip(table.indices, table.rows, strict=True)}
        latest[step] = Tasks(first.names, list(rows), list(rows.values()))
    return latest


def expand(sweep: Mapping[str, Axis], limit: int = MAX_TASKS) -> Tasks:
    """The first `limit` tasks of a sweep without external axes. No sweep at all is one task."""
    axes = [itertools.islice(axis_rows(key, axis), limit) for key, axis in sweep.items()]
    rows = [sum(parts, ()) for parts in itertools.islice(itertools.product(*axes), limit)]
    return Tasks(tuple(name for key in sweep for name in names_of(key)), list(range(len(rows))), rows)


PLACEHOLDER = re.compile(r"(?<!\$)\{([A-Za-z_]\w*)\}", re.ASCII)


def with_values(text: str, values: Mapping[str, str]) -> str:
    """A {name} that has no value stays as it is."""
    return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), text)
