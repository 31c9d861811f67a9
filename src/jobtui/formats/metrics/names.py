"""What a name says of the number beside it."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal

from jobtui.model.goal import counter_in, usual_direction, words_of

Kind = Literal["measure", "counter", "noise", "other"]
HELD_OUT = frozenset({"val", "valid", "validation", "validate", "eval", "evaluation", "test", "testing", "dev"})
PHASES = HELD_OUT | {"train", "training"}
_MEASURES = re.compile(r"lr|learning rate|(grad|g) ?norm|entropy|kl|elbo|residual|energy|objective|cost")
_CLOCKS = r"""\w*time(stamp|out)?|ts|date|eta|elapsed|remaining|duration|wall|took|second|minute|hour|sec|ms|
    speed|throughput|per|[fwuitsq]ps|t?flop|flos"""
_SETTINGS = r"""pid|[ug]?id|jobid|job|task|rank|node|port|host|seed|version|v|line|code|status|errno|signal|exit|
    size|bsz|wpb|worker|thread|proc|process|core|cpu|gpu|device|cuda|mem|memory|byte|[kmg]i?b|param|parameter|
    python|torch|pytorch|tensorflow|numpy|gcc|driver|patience|verbose|progress|trial|attempt|fold"""
_NOISE = re.compile(rf"({_CLOCKS}|{_SETTINGS})s?|\d*(st|nd|rd|th)", re.VERBOSE)
_CLOCK = re.compile(r"\w*time|eta|seconds?|secs?|ms")
_OTHER_NOISE = re.compile(
    r""".*/(s|sec|it|step) | (max|num|n|total|warmup)[_ ](epoch|step|iter)s? | epochs | batch | [Dd]ata
    | to|from|of|at|in|is|by | [A-Z]+_[A-Z_]+""",
    re.VERBOSE,
)


@lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind:
    """A measure is surely a metric, and noise surely is not."""
    words = words_of(name)
    if counter_in(name):
        return "counter"
    if usual_direction(name) and not _CLOCK.fullmatch(words[-1]):
        return "measure"
    if not words or any(map(_NOISE.fullmatch, words)) or _OTHER_NOISE.fullmatch(name):
        return "noise"
    return "measure" if _MEASURES.fullmatch(" ".join(words)) else "other"


@lru_cache(maxsize=4096)
def in_phase(name: str, phase: str) -> str:
    """On a line about validation, `loss` is not the training loss."""
    words = words_of(name)
    is_plain = usual_direction(name) and PHASES.isdisjoint(words)
    return f"{phase}_{name}".lower() if phase and is_plain else name
