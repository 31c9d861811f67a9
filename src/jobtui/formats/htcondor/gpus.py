"""The parts of a requirements expression that choose a GPU, as the choices of a spec."""

from __future__ import annotations

import re

from jobtui.formats.builder import SpecBuilder
from jobtui.model.classad import bare, operands
from jobtui.model.gpus import least_reported, name_pattern

MAX_TERMS = 200  # a longer expression stays as it is

_ATTRIBUTE = r"(?:target\.)?(?:cuda|gpus_)?"
_NAMED = re.compile(rf'{_ATTRIBUTE}DeviceName\s*(==|=\?=|!=|=!=)\s*"([^"\\,]+)"', re.IGNORECASE)
_MATCHED = re.compile(rf'(!?)regexp\("(\S{{1,500}})",\s*{_ATTRIBUTE}DeviceName,\s*"i"\)', re.IGNORECASE)
_COMPARED = re.compile(
    rf"{_ATTRIBUTE}(Capability|GlobalMemoryMb|DriverVersion|MaxSupportedVersion)\s*(>=|>|==)\s*(\d{{1,9}}(?:\.\d+)?)",
    re.IGNORECASE | re.ASCII,
)


def carry(expression: str, builder: SpecBuilder) -> str:
    """Gives what is left of the expression."""
    terms = operands(expression, "&&")
    if len(terms) > MAX_TERMS:
        return expression
    left = [term for term in terms if not _take([bare(choice) for choice in operands(term, "||")], builder)]
    _drop_implied_exclusion(builder)
    return expression if left == terms else " && ".join(left)


def _drop_implied_exclusion(builder: SpecBuilder) -> None:
    """Any other choice of GPU already rules out slices."""
    gpus = builder.get("resources.gpus") or {}
    others = [name for name in gpus.get("exclude", ()) if name != "MIG"]
    if others:
        gpus["exclude"] = others
    elif gpus.keys() - {"count", "exclude"}:
        gpus.pop("exclude", None)


def _size_that_reports(mebibytes: int) -> str:
    """A figure that jobtui wrote for a size is that size again."""
    sizes = range(mebibytes // 1024 + 1, mebibytes // 900 + 2)
    return next((f"{gb}G" for gb in sizes[:100] if least_reported(gb * 1024) == mebibytes), f"{mebibytes}M")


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


def _take(choices: list[str], builder: SpecBuilder) -> bool:
    """Whether a field now says the same as these alternatives."""
    models = [model for model in map(_model, choices) if model]
    if len(models) == len(choices):
        return _take_models(models, builder)
    tests = [(test[1].lower(), test[2], test[3]) for test in map(_COMPARED.fullmatch, choices) if test]
    if len(tests) < len(choices):
        return False
    if all((attribute, sign) == ("capability", "==") for attribute, sign, _ in tests):
        return _set_once("capability", [number for _, _, number in tests], builder)
    return len(tests) == 1 and _take_minimum(*tests[0], builder)


def _take_models(models: list[tuple[bool, str]], builder: SpecBuilder) -> bool:
    names = [name for _, name in models]
    if all(is_wanted for is_wanted, _ in models):
        return _set_once("models", names, builder)
    excluded = builder.get("resources.gpus.exclude") or []
    return len(names) == 1 and not builder.offer("resources.gpus.exclude", [*excluded, *names])


def _take_minimum(attribute: str, sign: str, number: str, builder: SpecBuilder) -> bool:
    if attribute == "globalmemorymb":
        if sign == "==" or not number.isdecimal():
            return False
        return _set_once("memory", _size_that_reports(int(number) + 1 if sign == ">" else int(number)), builder)
    if sign != ">=" or not re.fullmatch(r"\d+(\.\d)?", number):
        return False
    return _set_once("capability" if attribute == "capability" else "cuda", version(number), builder)


def _set_once(field: str, value: object, builder: SpecBuilder) -> bool:
    path = f"resources.gpus.{field}"
    return not builder.get(path) and not builder.offer(path, value)
