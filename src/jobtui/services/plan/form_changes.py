"""What was edited in the full form, as changes to the template that filled it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher

from jobtui.model.answer_axes import parts_of
from jobtui.model.answered import Answer
from jobtui.model.errors import InputError, Problem
from jobtui.model.fields import Plain, edited, to_plain
from jobtui.model.spec import Spec
from jobtui.model.template import Template, answer_of, names_in, path_parts

_PIECE = re.compile(r""" *(?:\n *|(?:"[^"\n]*"|'[^'\n]*'|[^ \n])+)""")
_AXIS = re.compile(r"(steps\.\d+\.)?sweep\.[^.]+")


def form_changes(template: Template, answers: Mapping[str, Answer], before: Spec, after: Spec) -> dict[str, Plain]:
    """By dotted field. `before` is the template with these answers, and `after` the form."""
    axes = {name: axis for step in after.resolved_steps() for name, axis in step.sweep.items() if name in answers}
    now = {name: answer_of(axis) for name, axis in axes.items() if axis.values or axis.range}
    comparison = _Comparison(template, {**answers, **now})
    changes = dict(comparison.changes(template.body, to_plain(before), to_plain(after), ""))
    for name, choices in comparison.choices.items():
        changes[f"ask.{name}.choices"] = {
            choice: edited(Spec, {}, choices.get(choice, {})) for choice in template.questions[name].choices
        }
    return changes


class _Comparison:
    def __init__(self, template: Template, answers: Mapping[str, Answer]) -> None:
        self.template, self.answers = template, answers
        self.choices: dict[str, dict[str, dict[str, Plain]]] = {}  # a template's settings, where some have changed

    def changes(self, written: Plain, before: Plain, after: Plain, path: str) -> Iterator[tuple[str, Plain]]:
        """`written` is what the template has at this path."""
        name = path.rpartition(".")[2]
        if before == after or self._changes_a_choice(path, before, after):
            return
        if _AXIS.fullmatch(path) and name in path_parts(self.template):  # it follows from its path
            return
        if _AXIS.fullmatch(path) and not written and name in self.template.questions:
            yield from _default(name, after)
        elif (filler := self._filler(written)) and before and not isinstance(before, dict):
            yield from self._of_filled_field(filler, after, path)
        elif isinstance(before or {}, dict) and isinstance(after or {}, dict) and not _AXIS.fullmatch(path):
            before, after = before or {}, after or {}
            for key in before | after:
                inner = written.get(key) if isinstance(written, dict) else written if key in before else None
                yield from self.changes(inner, before.get(key), after.get(key), f"{path}.{key}".lstrip("."))
        elif path == "steps":
            yield from self._of_steps(before or [], after or [])
        else:
            yield path, self._merged(written, before, after, path) or ""

    def _filler(self, written: Plain) -> str:
        """The question whose answer is the whole of a value."""
        return next((name for name in self.answers if written == f"{{{name}}}"), "")

    def _of_filled_field(self, name: str, after: Plain, path: str) -> list[tuple[str, Plain]]:
        """The new value is the question's default, unless that would change another field too."""
        is_only_use = repr(self.template.body).count(f"{{{name}}}") == 1
        default = _default(name, after) if is_only_use or after == self.answers[name] else []
        return default or [(path, after or "")]

    def _of_steps(self, before: list[Plain], after: list[Plain]) -> Iterator[tuple[str, Plain]]:
        """A step is known by its name, or else by its place."""
        names, written = [step.get("name") for step in before], parts_of(self.template.body)[1:]
        is_alike = len(before) == len(after)
        places = [
            names.index(step.get("name")) if step.get("name") in names else n if is_alike else None
            for n, step in enumerate(after)
        ]
        without_answers = {f"sweep.{name}": "" for name in self.template.questions}
        steps = [
            edited(Spec, step, without_answers) if place is None else written[place]
            for step, place in zip(after, places, strict=True)
        ]
        if steps != written:
            yield "steps", steps
        for number, place in enumerate(places):
            if place is not None:
                yield from self.changes(written[place], before[place], after[number], f"steps.{number}")

    def _changes_a_choice(self, path: str, before: Plain, after: Plain) -> bool:
        """A field that the chosen answer sets is changed there, or it would go on winning."""
        for name, choices in self.template.settings.items():
            answer = self.answers.get(name, [])
            chosen = [
                each for each in ([answer] if isinstance(answer, str) else answer) if path in choices.get(each, {})
            ]
            for choice in chosen:
                own = self.choices.setdefault(name, {each: dict(settings) for each, settings in choices.items()})
                own[choice][path] = self._merged(choices[choice][path], before, after, path) or ""
            if chosen:
                return True
        return False

    def _merged(self, written: Plain, before: Plain, after: Plain, path: str) -> Plain:
        """The user's edit, made to a value in which answers had been filled in or left out."""
        if not written or written == before or not names_in(written) & set(self.template.questions):
            return after
        if all(isinstance(each, str) for each in (written, before, after)) and (
            (merged := _edit_of(written, before, after)) is not None
        ):
            return merged
        if isinstance(written, str) and re.fullmatch(r"\{\w+\}", written):
            return after
        message = "was changed where the template fills in an answer, so it is not saved; edit the template's file"
        raise InputError(Problem(path, message))


def _default(name: str, value: Plain) -> list[tuple[str, Plain]]:
    if not value or isinstance(value, dict):
        return []
    return [(f"ask.{name}.default", value[0] if isinstance(value, list) and len(value) == 1 else value)]


def _edit_of(written: str, before: str, after: str) -> str | None:
    """Both `written` and `after` differ from `before`, word by word. None if they do so in the same place."""
    base, edits = _words(before), []
    for other in map(_words, (written, after)):
        opcodes = SequenceMatcher(None, _compared(base), _compared(other), autojunk=False).get_opcodes()
        edits += [(start, end, other[a:b]) for tag, start, end, a, b in opcodes if tag != "equal"]
    text, done = "", 0
    for start, end, new in [*sorted(edits, key=lambda edit: edit[:2]), (len(base), len(base), [])]:
        if start < done:
            return None
        for run in base[done:start], new:
            text = _joined(text, "".join(run))
        done = end
    return text


def _words(text: str) -> list[str]:
    """Each with the spaces before it. A line's end is one too, and has the next line's indentation."""
    return _PIECE.findall(text)


def _compared(words: list[str]) -> list[str]:
    return [word.lstrip(" ") for word in words]


def _joined(text: str, more: str) -> str:
    """With one space between words, since an absent answer has left its spaces behind, or taken them along."""
    more, starts_line = more.lstrip(" "), not text.rpartition("\n")[2].strip()
    return text + more if starts_line or not more or more.startswith("\n") else f"{text} {more}"
