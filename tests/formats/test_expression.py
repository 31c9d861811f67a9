import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.formats.expression import Unknowable, evaluate

NAMES = {"file": {"class": "File", "basename": "a.b.c"}, "items": [1, 2], "none": None}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2 * -3 - 7 % 4", -8),
        ("Math.ceil(7 / 2)", 4),
        ("none ? none.x : items[1] + 'x'", "2x"),
        ("none || items.length >= 2 && !false", True),
        ("file.basename.split('.').slice(0, -1).join('_')", "a_b"),
    ],
)
def test_values(text, value):
    assert evaluate(text, NAMES) == value


@pytest.mark.parametrize("text", ["file.size", "'a' * 9", "1 / 0", "items.__class__", "'a'.format()", "1 1", "(" * 200])
def test_what_it_cannot_know(text):
    with pytest.raises(Unknowable):
        evaluate(text, NAMES)


TOKENS = "1 9e99 'a' file items none Math . min join length ( ) [ ] , + * / ? : ! =="


@given(st.lists(st.sampled_from(TOKENS.split())))
def test_any_text_gives_a_value_or_is_unknowable(tokens):
    with contextlib.suppress(Unknowable):
        assert not callable(evaluate(" ".join(tokens), NAMES))
