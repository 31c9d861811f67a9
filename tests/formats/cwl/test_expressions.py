import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.formats.cwl.expressions import Expressions
from jobtui.formats.expression import Unknowable

NAMES = {"inputs": {"reads": {"class": "File", "basename": "a.b.BAM"}, "n": 4, "none": None}}
LIBRARY = [
    "var stem = function(file) { return file.basename.split('.')[0] }; // it's short",
    "function total(items) { for (;;) {} }",
]


def value(text):
    return Expressions().interpolate(text, NAMES, LIBRARY)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("${ if (inputs.none) return 1; else if (inputs.n > 3) { return 2 } return 3 }", 2),
        ("${ var name = 'x'; /* } */ name += inputs.n; // don't\n return [name, name.length]; }", ["x4", 2]),
        ("${ if (inputs.none != null) { throw 'no' } }", None),
        ("${ return {class: 'File', 'path': stem(inputs.reads)} }", {"class": "File", "path": "a"}),
        (r"$(/\.bam$/i.test(inputs.reads.basename) ? '-b' : '-s') $(inputs.n / 2 / 1)", "-b 2"),
        (r"$(inputs.reads.basename.replace(/^(\w)\.[^/]*$/, '$1.bai'))", "a.bai"),
        ("$(inputs.reads.basename.substring(0, inputs.reads.basename.lastIndexOf('.')))", "a.b"),
        ("a=$({b: 'é', a: [1]})", 'a={"a": [1], "b": "é"}'),
        (r"\$(a) $(')')", "$(a) )"),
    ],
)
def test_values(text, expected):
    assert value(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "$(total([1]))",
        "${ while (true) {} }",
        "${ throw 'no' }",
        "${ function f() { return f() + f() } return f() }",
        "${ var a = [1];" + "a = [a, a];" * 99 + "return a }",
        "${ var a = 9;" + "a = a * a;" * 99 + "return a }",
        f"$(/(a+)+$/.test('{'a' * 50}b'))",
        f"$(/a*a*a*a*a*a*a*b/.test('{'a' * 200}'))",
    ],
)
def test_what_has_no_quick_answer(text):
    with pytest.raises(Unknowable):
        value(text)


TOKENS = "var a = += ; if else return function stem inputs . n { } ( ) [ ] , : 1 'x' /a/ / test replace"


@given(st.lists(st.sampled_from(TOKENS.split())))
def test_any_text_gives_a_value_or_is_unknowable(tokens):
    with contextlib.suppress(Unknowable):
        assert not callable(value(f"${{ {' '.join(tokens)} }}"))
