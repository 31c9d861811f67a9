"""The metrics in a task's output."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from jobtui.formats.metrics.base import UNREADABLE, Parser, Record
from jobtui.formats.metrics.lines import NUMBER, numbers_in
from jobtui.formats.metrics.names import kind_of
from jobtui.model.goal import counter_in, is_held_out, usual_direction
from jobtui.model.series import MOST_POINTS, Series
from jobtui.threads.courtesy import give_way

LONGEST_LINE = 10_000  # characters; the rest of a longer one is not looked at
_ALIKE_AT_END = 64  # lines that differ only in digits may still differ in their names, as top1 and top5 do
_VALUE_DIGITS = re.compile(rb"\d(?<![\w@/]\d)(?<![A-Za-z]-\d)\d*")
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\b\0]+")
_FRAME = re.compile(rb'  File ".*", line \d')  # of a traceback
_LISTS_SETTINGS = re.compile(
    rb"(?i)(^|[]:-] )(\w+ )?(config(uration)?|cfg|arg(ument)?s|h?param(eter)?s|hyper-?param(eter)?s|settings|options): "
    rb"|Namespace\("
)
_IS_NUMBER = re.compile(NUMBER).fullmatch


class LogParser(Parser):
    def __init__(self, patterns: Mapping[str, str] = {}, most_points: int = MOST_POINTS) -> None:
        super().__init__(most_points)
        self._patterns = {name: re.compile(pattern) for name, pattern in patterns.items()}
        self._lines = 0
        self._lines_of_settings: set[float] = set()
        self._epoch: dict[str, float] = {}  # from a line of its own, which heads the lines under it

    def read(self, data: bytes, unfinished: bytes, has_ended: bool) -> None:
        # A progress bar has no line end until its next update. Any other line may be cut in mid-number.
        if has_ended or unfinished.rstrip().endswith((b"]", b"}")):
            data += unfinished
        data = data.replace(b"\r", b"\n")
        self.keep(self._records(data))
        self._lines += data.count(b"\n")
        self._mark_settings()

    def _mark_settings(self) -> None:
        """They stand on a line such as `config: …`, or once and without a step before the first curve begins."""
        curves = (series for name, series in self.series.items() if series.size > 1 and usual_direction(name))
        start = min((series.numbers[0] for series in curves), default=0)

        def is_setting(name: str, series: Series) -> bool:
            line, step, _ = series.numbers[-3:]
            is_early = series.size == 1 and line < start and math.isnan(step)
            return (is_early or line in self._lines_of_settings) and not is_held_out(name)

        self.series = {name: each._replace(is_setting=is_setting(name, each)) for name, each in self.series.items()}

    def _records(self, data: bytes) -> Iterator[Record]:
        lines = data.split(b"\n")
        matched = self._matches(lines) if self._patterns else {}
        for place in sorted({*sample(data, 1 if self.is_skimming else self.most_points // 2), *matched}):
            give_way()
            is_source_code = place > 0 and _FRAME.match(lines[place - 1]) and lines[place].startswith(b"    ")
            numbers = {} if is_source_code else numbers_in(_text(lines[place]))
            if numbers and _LISTS_SETTINGS.search(lines[place][:200]):
                self._lines_of_settings.add(self._lines + place + 1)
            if place in matched or any(kind_of(name) != "counter" for name in numbers):
                has_epoch = any(counter_in(name) == "epoch" for name in numbers)
                yield self._lines + place + 1, ({} if has_epoch else self._epoch) | numbers | matched.get(place, {})
            elif epoch := {name: value for name, value in numbers.items() if counter_in(name) == "epoch"}:
                self._epoch = epoch

    def _matches(self, lines: list[bytes]) -> dict[int, dict[str, float]]:
        """What the spec's patterns find, by line."""
        found: dict[int, dict[str, float]] = defaultdict(dict)
        for place, line in enumerate(map(_text, lines)):
            for name, pattern in self._patterns.items():
                if match := pattern.search(line):
                    for group, text in (match.groupdict() or {name: match[1]}).items():
                        if _IS_NUMBER(number := (text or "").strip(" ,;%").removesuffix(".")):
                            found[place][group] = float(number)
                        elif re.search(r"\d", number):
                            found[place][group] = UNREADABLE
        return found


def sample(data: bytes, count: int) -> list[int]:
    """The lines worth parsing, in order: of those that differ only in digits, about `count` and the last.

    So a long log costs little, and yet a rare line, the first NaN and each metric's last value are never missed.
    """
    alike: dict[bytes, list[int]] = defaultdict(list)
    for place, shape in enumerate(data.translate(None, b"0123456789").split(b"\n")):
        if shape:
            alike[shape].append(place)
    kept: set[int] = set()
    lines = data.split(b"\n")
    for places in alike.values():
        by_names = {_VALUE_DIGITS.sub(b"", lines[place]): place for place in places[-_ALIKE_AT_END:]}
        kept.update(places[:: math.ceil(len(places) / count)], by_names.values())
    return sorted(kept)


def _text(line: bytes) -> str:
    return _ESCAPE.sub("", line[:LONGEST_LINE].decode(errors="replace"))
