"""The parts of a requirements expression that choose a GPU, as the choices of a spec."""

from __future__ import annotations

import re

from jobtui.formats.draft import Draft
from jobtui.model.gpus import name_pattern

_ATTRIBUTE = r"(?:target\.)?(?:cuda|gpus_)?"
_NAMED = re.compile(rf'{_ATTRIBUTE}DeviceName\s*(==|=\?=|!=|=!=)\s*"([^"\\,]+)"', re.IGNORECASE)
_MATCHED = re.compile(rf'(!?)regexp\("(\S{{1,500}})",\s*{_ATTRIBUTE}DeviceName,\s*"i"\)', re.IGNORECASE)
_COMPARED = re.compile(
    rf"{_ATTRIBUTE}(Capability|GlobalMemoryMb|DriverVersion|MaxSupportedVersion)\s*(>=|>|==)\s*(\d{{1,9}}(?:\.\d+)?)",
    re.IGNORECASE | re.ASCII,
)
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|&&|\|\||=\?=|[(){}\[\]?]')


def carry(expression: str, draft: Draft) -> str:
    """Gives what is left of the expression."""
    terms = _operands(expression, "&&")
    left = [term for term in terms if not _take([_bare(choice) for choice in _operands(term, "||")], draft)]
    return expression if left == terms else " && ".join(left)


def version(text: str) -> str:
    """HTCondor also codes 12.1 as 12010."""
    is_coded = re.fullmatch("[0-9]{4,5}", text)
    return f"{int(text) // 1000}.{int(text) % 1000 // 10}" if is_coded else text


def _outermost(text: str) -> list[re.Match[str]]:
    found, depth = [], 0
    for token in _TOKEN.finditer(text):
        depth -= token[0] in ")}]"
        if not depth:
            found.append(token)
        depth += token[0] in "({["
    return found


def _bare(text: str) -> str:
    for _ in range(20):
        text = text.strip()
        if [(token[0], token.start()) for token in _outermost(text)] != [("(", 0), (")", len(text) - 1)]:
            break
        text = text[1:-1]
    return text


def _operands(text: str, sign: str, depth: int = 0) -> list[str]:
    inside = _bare(text)
    tokens = _outermost(inside)
    cuts = [token for token in tokens if token[0] == sign]
    if not cuts or depth > 5 or any(token[0] in ("?", "||") and token[0] != sign for token in tokens):
        return [text.strip()]
    edges = [0, *(edge for cut in cuts for edge in cut.span()), len(inside)]
    parts = (inside[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return [operand for part in parts for operand in _operands(part, sign, depth + 1)]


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
