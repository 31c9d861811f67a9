"""Which metric makes one task better than another."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import lru_cache

COUNTERS = ("global_step", "num_updates", "step", "iteration", "iter", "round", "epoch")  # the best x axis first
_DIRECTION = re.compile(r"(min|max)(?:imi[sz]e|imum)?:?", re.IGNORECASE)
_LOWER_IS_BETTER = re.compile(r".*loss|m?err(or)?|ppl|perplexity|r?mse|mae|mape|nll|wer|cer|fid|bpc|l[12]")
_HIGHER_IS_BETTER = re.compile(
    r"acc(uracy)?\d*|prec|top\d|f1|auc|auroc|map\d*|m?iou|dice|bleu|rouge\w*|r2|psnr|ssim|ndcg|"
    r"precision|recall|reward|score"
)
_SETTINGS = frozenset({"scale", "weight", "coef", "threshold", "reg", "lambda", "code"})  # as in loss_scale
_HELD_OUT = ("test", "dev", "eval", "valid", "validation", "val")  # the last is the best to judge by
# The words that may follow a measure in a result's name, and those that lead the name of a setting.
_AFTER_A_MEASURE = re.compile(
    r"\d+|test|dev|eval|val(id(ation)?)?|train(ing)?|cv|oof|holdout|epoch|step|mean|avg|average|median|m[ai]cro|"
    r"weighted|samples|total|final|last|best|all|overall|rate|at|[bml]|pct|percent|ema|value"
)
_BEFORE_A_SETTING = re.compile(r"target|goal|desired|min|max|use|stop(ping)?|init(ial)?|lambda|num|n|tol")


class Goal(str):
    """`min NAME` or `max NAME`."""

    @classmethod
    def parse(cls, text: str) -> Goal:
        """The direction may also come last, or be left out where the name tells it."""
        words = text.split()
        for at in (0, -1):
            if len(words) > 1 and (direction := _DIRECTION.fullmatch(words[at])):
                del words[at]
                return cls(f"{direction[1].lower()} {' '.join(words)}")
        if len(words) == 1 and (usual := usual_direction(text)):
            return cls(f"{usual} {text}")
        raise ValueError(f"{text!r} is not a goal; write min or max and a metric, like min val_loss")

    @property
    def metric(self) -> str:
        return self[4:]

    @property
    def sign(self) -> int:
        """A value times this is lower the better it is."""
        return 1 if self.startswith("min") else -1

    def among(self, names: Collection[str]) -> Goal:
        """With its metric spelled as the program prints it."""
        return Goal(self[:4] + (as_printed(self.metric, names) or self.metric))


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """R^2 and R² are both r2."""
    return tuple(re.findall(r"[^\W_]+", name.lower().replace("^", "").replace("²", "2")))


@lru_cache(maxsize=4096)
def counter_in(name: str) -> str:
    """The one of COUNTERS that it spells, or nothing."""
    plain = "_".join(words_of(name.rpartition("/")[2]))
    return plain if plain in COUNTERS else ""


def as_printed(name: str, names: Collection[str]) -> str | None:
    """The one of `names` that is meant: val_loss also finds Val/Loss."""
    if name in names:
        return name
    return next((other for other in names if words_of(other) == words_of(name)), None)


@lru_cache(maxsize=4096)
def usual_direction(name: str) -> str:
    """min, max, or nothing if the name does not tell."""
    words = words_of(name)
    if not _SETTINGS.isdisjoint(words):
        return ""
    if any(map(_LOWER_IS_BETTER.fullmatch, words)):
        return "min"
    return "max" if any(map(_HIGHER_IS_BETTER.fullmatch, words)) else ""


@lru_cache(maxsize=4096)
def is_held_out(name: str) -> bool:
    return not set(words_of(name)).isdisjoint(_HELD_OUT)


def names_a_setting(name: str) -> bool:
    """Whether a name with a measure in it may be that of a setting: iou_t, loss_gain, target_acc, a bare l2."""
    words = words_of(name)
    measures = [at for at, word in enumerate(words) if usual_direction(word)]
    if not measures:
        return False
    is_penalty = all(words[at] in ("l1", "l2") for at in measures) and set(words).isdisjoint((*_HELD_OUT, "train"))
    ends_as_a_result = all(map(_AFTER_A_MEASURE.fullmatch, words[measures[-1] + 1 :]))
    return is_penalty or not ends_as_a_result or any(map(_BEFORE_A_SETTING.fullmatch, words[: measures[0]]))


@lru_cache(maxsize=4096)
def merit(name: str) -> tuple[bool, int, bool, bool, int]:
    """Orders metrics by how well they judge a task: held-out data first, then a loss, then the plainest name."""
    words, direction = words_of(name), usual_direction(name)
    held_out = max((rank for rank, word in enumerate(_HELD_OUT, 1) if word in words), default=0)
    return not direction, -held_out, "best" in words, direction != "min", len(words)


def default_goal(names: Collection[str]) -> Goal | None:
    """None where no name tells whether more is better."""
    name = min(names, key=merit, default="")
    return Goal(f"{direction} {name}") if (direction := usual_direction(name)) else None
