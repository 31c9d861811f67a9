"""Sizes, lengths of time, moments and versions, read as people type them."""

from __future__ import annotations

import math
import re
from datetime import datetime
from fractions import Fraction

_NUMBER = r"(\d{1,15}(?:\.\d{0,9})?|\.\d{1,9})"
_SECONDS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_TIME_PART = rf"{_NUMBER}\s*(w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"


class Size(int):
    """Whole mebibytes, rounded up. Both schedulers mean powers of 1024 by G and GB."""

    @classmethod
    def parse(cls, text: str) -> Size:
        match = re.fullmatch(rf"{_NUMBER}\s*(?:([kmgt])(?:i?b)?)?", " ".join(text.split()), re.IGNORECASE | re.ASCII)
        if not match:
            raise ValueError(f"{text!r} is not a size; write one like 32G, 1.5 GB or 512M")
        if not match[2]:
            raise ValueError(f"{match[1]} needs a unit: {match[1]}G or {match[1]}M?")
        size = math.ceil(Fraction(match[1]) * Fraction(1024) ** ("kmgt".index(match[2].lower()) - 1))
        if not 0 < size < 2**40:
            raise ValueError("must be more than zero" if size == 0 else f"{text} is more than any machine has")
        return cls(size)

    def __str__(self) -> str:
        for unit, scale in (("T", 1024**2), ("G", 1024)):
            if self >= scale and self % (scale // 4) == 0:
                return f"{self / scale:.15g}{unit}"
        return f"{int(self)}M"

    def rounded(self) -> str:
        """For display only: 3.1G."""
        return f"{self / 1024:.1f}".removesuffix(".0") + "G" if self >= 1024 else f"{int(self)}M"


class Duration(int):
    """Whole seconds."""

    @classmethod
    def parse(cls, text: str) -> Duration:
        typed = text.strip().lower()
        if clock := re.fullmatch(r"(?:(\d{1,6})-)?(\d{1,6}):(\d\d?):(\d\d?)", typed):
            seconds = sum(int(part or 0) * _SECONDS[unit] for part, unit in zip(clock.groups(), "dhms", strict=True))
        elif re.fullmatch(f"(?:{_TIME_PART})+", typed):
            seconds = math.ceil(sum(Fraction(n) * _SECONDS[unit[0]] for n, unit in re.findall(_TIME_PART, typed)))
        elif re.fullmatch(_NUMBER, typed):
            raise ValueError(f"{typed} needs a unit: {typed}h, {typed}m or {typed}s?")
        elif short := re.fullmatch(r"(\d+):(\d\d)", typed):
            raise ValueError(f"{typed} is ambiguous: {short[1]}h{short[2]}m or {short[1]}m{short[2]}s?")
        else:
            raise ValueError(f"{text!r} is not a length of time; write one like 90m, 1d12h or 12:00:00")
        if not 0 < seconds < 2**31:
            raise ValueError("must be more than zero" if seconds == 0 else f"{text} is longer than any cluster lasts")
        return cls(seconds)

    def _parts(self) -> list[str]:
        minutes, seconds = divmod(int(self), 60)
        hours, minutes = divmod(minutes, 60)
        days, hours = divmod(hours, 24)
        return [f"{n}{unit}" for n, unit in zip((days, hours, minutes, seconds), "dhms", strict=True) if n]

    def __str__(self) -> str:
        return "".join(self._parts()) or "0s"

    def rounded(self) -> str:
        """For display only: the largest unit and the next. 1h50s would be misread."""
        return str(Duration(self - self % (3600 if self >= 86400 else 60 if self >= 3600 else 1)))


class Moment(str):
    """A date and time as typed. Without a zone it is in the zone of the machine that jobtui runs on."""

    @classmethod
    def parse(cls, text: str) -> Moment:
        moment = cls(text.strip())
        try:
            moment.epoch()
        except (ValueError, OverflowError):
            raise ValueError(f"{text!r} is not a date; write the year first, like 2027-01-31 18:00") from None
        return moment

    def epoch(self) -> int:
        date = re.sub(r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)", lambda m: f"{m[1]}-{m[2]:0>2}-{m[3]:0>2}", self.upper())
        date = re.sub(r"(?<=[ T])(\d:\d\d)", r"0\1", re.sub(r"\s*(Z|UTC)$", "+00:00", date))
        return int(datetime.fromisoformat(date).timestamp())


class Version(str):
    """major.minor, compared as a pair so that 12.10 comes after 12.9."""

    @classmethod
    def parse(cls, text: str) -> Version:
        if not re.fullmatch(r"\d{1,3}(\.\d{1,3})?", text.strip(), re.ASCII):
            raise ValueError(f"{text!r} is not a version; write one like 7.5 or 12.0")
        return cls(text.strip())

    @property
    def pair(self) -> tuple[int, int]:
        major, _, minor = self.partition(".")
        return int(major), int(minor or 0)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def byte_size(count: int) -> str:
    """For display only: 310B, 25K, 1.5M."""
    power = min(max(count.bit_length() - 1, 0) // 10, 4)
    amount = count / 1024**power
    return f"{amount:.{1 if amount < 10 else 0}f}".removesuffix(".0") + "BKMGT"[power]


def hours_of(kind: str, hours: float) -> str:
    """Like 1.5 GPU-hours. It is an upper bound, so it is rounded up."""
    rounded = math.ceil(round(hours * 10, 6)) / 10
    return f"{rounded:,.10g} {kind}-hour{'' if rounded == 1 else 's'}"
