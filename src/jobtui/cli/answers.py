"""A template's questions on the command line: listing them, and completing their answers."""

from __future__ import annotations

import glob
import os
from collections.abc import Sequence
from typing import Any

import click

from jobtui.model.answered import as_typed
from jobtui.model.errors import JobtuiError
from jobtui.model.question import PATH_KINDS, Question
from jobtui.model.template import Template, condition
from jobtui.model.text import one_line


def questions_as_plain(template: Template) -> dict[str, Any]:
    """The keys that a template has beside a spec's."""
    from jobtui.formats import yamlfile
    from jobtui.formats.template import OWN_KEYS

    entries = yamlfile.parse(template.text).body().items()
    return {key.strip().lower(): value for key, value in entries if key.strip().lower() in OWN_KEYS}


def usage_lines(name: str, template: Template) -> list[str]:
    required = [f"{key}=…" for key, question in template.questions.items() if question.is_required]
    width = max(map(len, template.questions))
    lines = [f"  {key:<{width}}  {_described(question)}" for key, question in template.questions.items()]
    return [" ".join(["jobtui submit", name, *required, "[NAME=VALUE]…"]), *lines]


def _described(question: Question) -> str:
    default = f"default {as_typed(question.default_answer)}" if question.default_answer else ""
    facts = [question.expects(), default or ("optional" if question.optional else "required"), condition(question)]
    return one_line("; ".join(filter(None, [*facts, " ".join(question.help.split())])))


def completions(context: click.Context, start: str, before: Sequence[str]) -> list[str]:
    """`before` are the words after the spec. Nothing is asked of the cluster, so paths are those of this machine."""
    from jobtui.services.plan.opening import open_template
    from jobtui.store import profiles

    try:
        named = context.params.get("profile") or context.find_root().params.get("profile")
        profile = profiles.load(named or profiles.default_name(), check_trust=False)
        spec = context.params.get("spec") or ""
        questions = open_template(spec, profile).template.questions if spec not in ("", "-") else {}
    except JobtuiError:
        return []
    if (cut := _name_cut_off(before)) in questions:
        return _open_ended(_values(questions[cut], start))
    name, equals, value = start.partition("=")
    if not equals:
        return _open_ended([f"{each}=" for each in questions if each.startswith(name)])
    return _open_ended([f"{name}={each}" for each in _values(questions[name], value)] if name in questions else [])


def _name_cut_off(before: Sequence[str]) -> str:
    """bash cuts a word at its = and replaces only the part after that."""
    second_last, last = ["", "", *before][-2:]
    if last == "=":
        return second_last
    return "" if second_last == "=" else last  # a word after an = is a value


def _open_ended(words: list[str]) -> list[str]:
    """A shell puts a space after the only match, so one that goes on gets a second."""
    return [*words, f"{words[0]}…"] if len(words) == 1 and words[0].endswith(("=", "/")) else words


def _values(question: Question, start: str) -> list[str]:
    if question.kind in PATH_KINDS:
        paths = sorted(glob.glob(glob.escape(start) + "*"))
        return [path + "/" * os.path.isdir(path) for path in paths if question.kind != "folder" or os.path.isdir(path)]
    given, comma, last = start.rpartition(",")
    options = ("yes", "no") if question.kind == "flag" else question.choices
    return [given + comma + each for each in options if each.startswith(last) and each not in given.split(",")]
