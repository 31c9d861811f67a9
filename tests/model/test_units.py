import contextlib
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.model.sweep import Distribution, Span
from jobtui.model.text import last_line, one_line, printable
from jobtui.model.units import Duration, Moment, Size, Version


@pytest.mark.parametrize(
    ("text", "mebibytes"),
    [("32G", 32768), ("16 GB", 16384), ("1.5gb", 1536), (" 512M ", 512), ("2GiB", 2048), ("1T", 2**20), ("1k", 1),
     (".5G", 512), ("16\xa0GB", 16384)],
)  # fmt: skip
def test_sizes(text, mebibytes):
    assert Size.parse(text) == mebibytes


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90m", 5400), ("1d12h", 129600), ("12:00:00", 43200), ("1-12:00:00", 129600), ("2 hours 30 min", 9000),
     ("1.5H", 5400), ("1w", 604800), ("100:00:00", 360000)],
)  # fmt: skip
def test_lengths_of_time(text, seconds):
    assert Duration.parse(text) == seconds


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        (Size, "32", "needs a unit: 32G or 32M"),
        (Size, "0G", "more than zero"),
        (Size, "-1G", "not a size"),
        (Size, "1,5G", "not a size"),
        (Size, "999999999999T", "more than any machine"),
        (Duration, "12", "12h, 12m or 12s"),
        (Duration, "12:30", "ambiguous: 12h30m or 12m30s"),
        (Duration, "9999w", "longer than any cluster"),
        (Moment, "01/02/2037", "write the year first"),
        (Moment, "2037-02-30", "not a date"),
        (Version, "12.0.1", "not a version"),
    ],
)
def test_a_refusal_says_what_to_write(kind, text, message):
    with pytest.raises(ValueError, match=message):
        kind.parse(text)


def test_dates_in_each_spelling_that_is_not_ambiguous():
    morning = time.mktime((2037, 1, 5, 9, 30, 0, 0, 0, -1))
    spellings = ("2037-01-05 09:30", "2037/1/5 9:30", "2037.01.05T09:30:00", "2037-1-5t9:30")
    assert {Moment.parse(text).epoch() for text in spellings} == {morning}
    assert Moment.parse("2037-01-01 00:00Z").epoch() == Moment.parse("2037-01-01T02:00+02:00").epoch() == 2114380800


def test_versions_compare_as_pairs():
    assert Version.parse("12.10").pair > Version.parse("12.9").pair > Version.parse("12").pair


@given(st.integers(1, 2**31 - 1))
def test_what_is_written_reads_back(number):
    assert Size.parse(str(Size(number))) == Duration.parse(str(Duration(number))) == number


PIECES = [*"0199.,:-+ ()eEgGmMbhdwTZ/²٣\n", "..", "2037-01-01", "uniform(", "pareto(", "integer(", "1e99", "nan", "inf"]


@pytest.mark.parametrize("kind", [Size, Duration, Moment, Version, Span, Distribution])
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join) | st.text(max_size=10))
def test_any_text_is_refused_or_means_the_same_when_written_again(kind, text):
    value = None
    with contextlib.suppress(ValueError):
        value = kind.parse(text)
    assert value is None or kind.parse(str(value)) == value


def test_escape_codes_do_not_reach_the_terminal():
    text = "\x1b]0;title\x07\x1b[2Ja\x1b[31mb\x9b\u202e\nc\rd"
    assert (one_line(text), printable(text), last_line(text)) == ("ab   c d", "ab\ncd", "d")
    assert last_line("no such option\n--------\n") == "no such option"
    assert printable(text, keep_colours=True) == "a\x1b[31mb\nc\rd"
