"""The parts of a requirements expression that choose a GPU, as the choices of a spec."""

from __future__ import annotations

import re

from jobtui.formats.draft import Draft
from jobtui.model.classad import bare, operands
from jobtui.model.gpus import name_pattern

MAX_TERMS = 200  # a longer expression stays as it is

_ATTRIBUTE = r"(?:target\.)?(?:cuda|gpus_)?"
_NAMED = re.compile(rf'{_ATTRIBUTE}DeviceName\s*(==|=\?=|!=|=!=)\s*"([^"\\,]+)"', re.IGNORECASE)
_MATCHED = re.compile(rf'(!?)regexp\("(\S{{1,500}})",\s*{_ATTRIBUTE}DeviceName,\s*"i"\)', re.IGNORECASE)
_COMPARED = re.compile(
    rf"{_ATTRIBUTE}(Capability|GlobalMemoryMb|DriverVersion|MaxSupportedVersion)\s*(>=|>|==)\s*(\d{{1,9}}(?:\.\d+)?)",
    re.IGNORECASE | re.ASCII,
)


def carry(expression: str, draft: Draft) -> str:
    """Gives what is left of the expression."""
    terms = operands(expression, "&&")
    if len(terms) > MAX_TERMS:
        return expression
    left = [term for term in terms if not _take([bare(choice) for choice in operands(term, "||")], draft)]
    return expression if left == terms else " && ".join(left)


def version(text: str) -> str:
    """HTCondor also codes 12.1 as 12010."""
    is_coded = re.fullmatch("[0-9]{4,5}", text)
    return f"{int(text) // 1000}.{int(text) % 1000 // 10}" if is_coded else text


def _model(term: str) -> tuple[bool, str] | None:
    """Whether the model is wanted, and its name."""
    if named := _NAMED.fullmatch(term):
        return "!" not in named[1], named[2]
    if matched := _MATCHED.fullmatch(term):  # a pattern counts only if it is the one that jobtui writes for a name
        words = re.sub(r"\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\]|\W", " ", matched[2]).split()
        name = re.sub(r"\b([A-Z]) (?=\d)", r"\1", " ".join(words).upper())
        return (not matched[1], name) if name_pattern(name) == matched[2] else None
    return None


def _take(choices: list[str], draft: Draft) -> bool:
    def offer(field: str, value: object) -> bool:
        path = f"resources.gpus.{field}"
        return not draft.get(path) and not draft.offer(path, value)

    models = [model for model in map(_model, choices) if model]
    if len(models) == len(choices) and all(is_wanted for is_wanted, _ in models):
        return offer("models", [name for _, name in models])
    if len(models) == len(choices) == 1:
        return not draft.offer("resources.gpus.exclude", [*(draft.get("resources.gpus.exclude") or ()), models[0][1]])
    tests = [(test[1].lower(), test[2], test[3]) for test in map(_COMPARED.fullmatch, choices) if test]
    if len(tests) == len(choices) and all(test[:2] == ("capability", "==") for test in tests):
        return offer("capability", [number for _, _, number in tests])
    if not len(tests) == len(choices) == 1:
        return False
    attribute, sign, number = tests[0]
    if attribute == "globalmemorymb" and sign != "==" and number.isdecimal():
        return offer("memory", f"{int(number) + (sign == '>')}M")
    is_version = attribute != "globalmemorymb" and re.fullmatch(r"\d+(\.\d)?", number)
    return bool(sign == ">=" and is_version) and offer(
        attribute if attribute == "capability" else "cuda", version(number)
    )
