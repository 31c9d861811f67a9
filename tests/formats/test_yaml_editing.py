import random
import re

import pytest

from jobtui.formats import yamlfile
from jobtui.formats.yaml_editing import commented, rewritten, with_comments_changed

TEXT = """\
# c1 héading 🙂
version: 1
base: &base   # c2
  cpus: 007
  lr: &lr 0.10  # c3
      # c4

# c5
sweep: {a: [1e-3, no, ~], b: "x # y", rate: *lr}  # c6
tall: [
  one,  # c7
  {two: 2},
]
empty:
none: {}
command: |  # c8
  echo one # not a comment

  echo two

folded: >-
  some
  words
steps:
# c9
- name: first  # c10
  resources:
    <<: *base  # c11
    memory: 1G
- name: second
  # c12
  resources: *base
  setup: |+
    kept

- - nested  # c13
  - 'it''s'
1: 2023-13-45
last: {<<: [*base], cpus: 2}
# c14
"""
WORDS = [
    "0.10",
    "007",
    "no",
    "1e-3",
    "",
    "a: b",
    "{x}",
    "# x",
    "- x",
    "é",
    "a\nb\n",
    " a\nb",
    "a\n\n",
    "\n",
    "'\"",
    "a,b",
]


def parsed(text):
    return yamlfile.parse(text).plain


def invented(chance, depth=0):
    kind = chance.randrange(5 if depth < 2 else 3)
    if kind < 3:
        return chance.choice(WORDS)
    items = [invented(chance, depth + 1) for _ in range(chance.randrange(3))]
    return items if kind == 3 else {chance.choice(WORDS[:9]): item for item in items}


def mutated(plain, chance, rate):
    if isinstance(plain, str):
        return plain
    entries = []
    for key, value in plain.items() if isinstance(plain, dict) else enumerate(plain):
        if chance.random() < rate:
            entries.append((f"new{chance.randrange(1000)}", invented(chance)))
        if chance.random() > rate:
            entries.append((key, invented(chance) if chance.random() < rate else mutated(value, chance, rate)))
    return dict(entries) if isinstance(plain, dict) else [value for _, value in entries]


@pytest.mark.parametrize("rate", [0.02, 0.1, 0.3])
def test_any_change_parses_as_wanted_and_keeps_every_comment_and_the_order(rate):
    for seed in range(60):
        chance, text = random.Random(seed), TEXT
        for _ in range(2):
            after = mutated(parsed(text), chance, rate)
            text = rewritten(text, after)
            assert parsed(text) == after, seed
            assert list(parsed(text)) == list(after), seed
            assert sorted(re.findall(r"# c\d+", text)) == sorted(re.findall(r"# c\d+", TEXT)), seed
            assert text.endswith("\n# c14\n") or not after, seed


@pytest.mark.parametrize(
    ("text", "after", "expected"),
    [
        ("a:   1   # one\nb: 0.10\n", "{b: 0.10, a: 2}", "a:   2   # one\nb: 0.10\n"),
        ("a: 1  # one\nb: 2\n", "b: 2", "# one\nb: 2\n"),
        ("a: 1\n# of c\nc: 3", "{z: 0, a: 1, b: 2, c: 3}", "z: 0\na: 1\nb: 2\n# of c\nc: 3\n"),
        ("a: {x: 007, y: no}  # one\n", "a: {x: 007, z: '{n}'}", "a: {x: 007, z: '{n}'}  # one\n"),
        ("a: &n 1\nb: *n\n", "{a: 2, b: 2}", "a: &n 2\nb: *n\n"),
        ("a: &n 1\nb: *n\n", "{a: 2, b: 1}", "a: &n 2\nb: 1\n"),
        ("a: &n {x: 1}\nb:\n  <<: *n\n", "{a: {x: 1}, b: {x: 1, y: 2}}", "a: &n {x: 1}\nb:\n  <<: *n\n  y: 2\n"),
        ("a: &n {x: 1}\nb:\n  <<: *n\n", "b: {x: 1}", "b:\n  x: 1\n"),
        ("s:\n- name: a\n- name: b  # B\n  n: 1\n", "s: [{name: b, n: 2}]", "s:\n- name: b  # B\n  n: 2\n"),
        ("a: x  # one\n   # two\nb: 1\n", '{a: "x\\ny\\n", b: 1}', "# two\na: |  # one\n  x\n  y\nb: 1\n"),
        ("\ufeffa: 1\r\nb: 2 # two\r\n", "{a: 3, b: 2}", "a: 3\nb: 2 # two\n"),
        ("# only\n", "a: 1", "# only\na: 1\n"),
        ("&k a: 1 # one\nb: *k\n", "b: a", "# one\nb: a\n"),
    ],
)
def test_only_what_changes_is_written_afresh(text, after, expected):
    assert rewritten(text, parsed(after)) == expected


def test_changing_comments_changes_no_value():
    changed = with_comments_changed(TEXT, str.upper)
    assert parsed(changed) == parsed(TEXT)
    assert len(re.findall(r"# C\d+", changed)) == 14


def test_a_new_comment_goes_on_its_fields_line_unless_one_is_there():
    text = "a:\n  b: {c: 1}\n  d: 2 # old\ne: two\n  lines\n"
    assert commented(text, dict.fromkeys(["a.b.c", "a.d", "e", "f"], "new")) == text.replace("}", "} # new")
