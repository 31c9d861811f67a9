"""Cutting a ClassAd expression into its terms, without evaluating it."""

from __future__ import annotations

import re

_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|&&|\|\||=\?=|[(){}\[\]?]')


def _outermost(text: str) -> list[re.Match[str]]:
    found, depth = [], 0
    for token in _TOKEN.finditer(text):
        depth -= token[0] in ")}]"
        if not depth:
            found.append(token)
        depth += token[0] in "({["
    return found


def bare(text: str) -> str:
    for _ in range(20):
        text = text.strip()
        if [(token[0], token.start()) for token in _outermost(text)] != [("(", 0), (")", len(text) - 1)]:
            break
        text = text[1:-1]
    return text


def operands(text: str, sign: str, depth: int = 0) -> list[str]:
    inside = bare(text)
    tokens = _outermost(inside)
    cuts = [token for token in tokens if token[0] == sign]
    if not cuts or depth > 5 or any(token[0] in ("?", "||") and token[0] != sign for token in tokens):
        return [text.strip()]
    edges = [0, *(edge for cut in cuts for edge in cut.span()), len(inside)]
    parts = (inside[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return [operand for part in parts for operand in operands(part, sign, depth + 1)]
