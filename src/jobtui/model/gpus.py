"""GPU models, and matching what a user calls one to what a site calls it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated

from jobtui.model.fields import Plain, Section, about
from jobtui.model.spec import Words
from jobtui.model.units import Size, Version

_VENDOR_WORDS = {"nvidia", "geforce", "tesla", "quadro", "amd", "radeon", "instinct"}
_GAP = "[^a-z0-9]*"
# Over a name's words: MIG, a profile such as 3g.20gb, or its first half after a card that can be sliced.
_SLICE = re.compile(r"\b(mig|slice|[1-7] g [0-9]+|(?:(?<=[ahb] [1238]00 )|(?<=a 30 ))[1-7] g)\b")
_SIZE_WITH_UNIT = re.compile(r"(?:(?<![a-z0-9])|(?<=[0-9]00))([1-9][0-9]{0,2}) ?gb?(?![a-z0-9])")  # also a10080gb
_SIZE_AFTER_CARD = re.compile(r"(?<![a-z0-9])[a-z]{1,2}[0-9]{2,4}[a-z]?[_.-]([1-9][0-9]{1,2})(?![a-z0-9])")  # v100-32
_SLICE_SIZE = re.compile(r"[1-7]g[^a-z0-9]?([1-9][0-9]{0,2})")  # 3g.20gb
_HOST_MEMORY = re.compile(r"(?<=gh200)[ _-]?(120|240|480) ?gb?")  # a Grace Hopper is named for its CPU's memory
_SIZED_NAME = re.compile(r"(.*[a-z0-9])[ _-]+([1-9][0-9]{0,2}) ?gb?", re.IGNORECASE)

UNNAMED = "unnamed"  # the model of GPUs that Slurm has no name for, on a cluster where others have one
# The sizes in which cards are sold, in GB.
CARD_SIZES = (
    4, 5, 6, 8, 10, 11, 12, 16, 20, 24, 32, 40, 48, 64, 80, 94, 96, 128, 141, 144, 180, 186, 192, 256, 270, 279,
    288,
)  # fmt: skip


class GpuModel(Section, frozen=True):
    name: Annotated[str, about("Name", "Exactly as the scheduler has it: the gres type or DeviceName", "a100")] = ""
    aliases: Annotated[Words, about("Aliases", "Other names that users may write")] = ()
    memory: Annotated[Size | None, about("Memory", "From the catalogue if left out", "80G")] = None
    capability: Annotated[Version | None, about("Capability", "From the catalogue if left out", "8.0")] = None
    cuda: Annotated[Version | None, about("CUDA", "The newest version that its driver supports", "12.4")] = None
    request: Annotated[str, about("Request", "The gres type, feature or partition, if not its name")] = ""
    feature: Annotated[str, about("Feature", "The node feature that picks this size of the card", "gpu80")] = ""
    slice: Annotated[bool | None, about("Slice", "true for a part of a card; from its name if left out")] = None

    @classmethod
    def widen(cls, plain: Plain) -> Plain:
        return plain if isinstance(plain, dict) else {"name": plain}

    @property
    def is_slice(self) -> bool:
        return names_a_slice(self.name) if self.slice is None else self.slice

    @property
    def scheduler_name(self) -> str:
        return self.request or self.name

    def answers_to(self, wanted: str) -> bool:
        return any(re.search(name_pattern(wanted), name, re.IGNORECASE) for name in (self.name, *self.aliases))


def _words(name: str) -> list[str]:
    return [word for word in re.findall(r"[a-z]+|[0-9]+", name.lower()) if word not in _VENDOR_WORDS]


@lru_cache(maxsize=1024)
def bare_name(name: str) -> str:
    """A name without case, vendor or punctuation: Quadro RTX 8000 is rtx8000."""
    return "".join(_words(name)) or name.lower()


@lru_cache(maxsize=1024)
def names_a_slice(name: str) -> bool:
    return bool(_SLICE.search(" ".join(_words(name))))


def size_in_name(name: str) -> Size | None:
    """The GPU memory that a name states, as a100-80gb and a100_80 do."""
    name = _HOST_MEMORY.sub("", name.lower())
    sizes = [int(gb) for gb in _SLICE_SIZE.findall(name) or _SIZE_WITH_UNIT.findall(name)]
    sizes = sizes or [int(gb) for gb in _SIZE_AFTER_CARD.findall(name) if int(gb) in CARD_SIZES]
    return Size(sizes[-1] * 1024) if sizes else None


def card_and_size(name: str) -> tuple[str, Size | None]:
    """A100 80GB is the card A100 in the size 80G. A slice's name stays whole."""
    sized = _SIZED_NAME.fullmatch(name)
    if not sized or names_a_slice(name):
        return name, None
    return sized[1], Size(int(sized[2]) * 1024)


def least_reported(size: int) -> int:
    """The fewest MiB that a driver reports for a card of this size. A size that is no whole number of GB is exact."""
    if size % 1024:
        return size
    # Error correction and the driver keep up to a tenth, which must not let in the next smaller card.
    next_smaller = max((gb * 1024 for gb in CARD_SIZES if gb * 1024 < size), default=0)
    return max(size * 9 // 10, next_smaller) + 1


@lru_cache(maxsize=1024)
def name_pattern(wanted: str) -> str:
    """A regular expression for the device names that hold `wanted`: A40 is NVIDIA A40, but not RTX A4000."""
    words = _words(wanted) or ["(?!)"]
    text = " ".join(words)
    if part := _SLICE.search(text):
        card, rest = text[: part.start()].split(), text[part.start() :].split()
        if not card:
            return f"(^|[^0-9]){_GAP.join(rest)}(?![a-z0-9])"
        return f"(^|[^a-z0-9]){_GAP.join(card)}(.*[^0-9])?{_GAP.join(rest)}(?![a-z0-9])"
    if len(words) > 2 and words[-1] == "gb" and not {"sxm", "pcie"} & set(words):
        words.insert(-2, "(sxm[0-9]?|pcie)?")  # A100 80GB is also A100-SXM4-80GB
    # These endings name other cards, where the rest only describe this one.
    others = "ada|ti|super|pro|blackwell" if re.fullmatch("(rtx )?[2-6][05]00", text) else "ada|ti|super"
    return f"(^|[^a-z0-9]|[rg]tx){_GAP.join(words)}(?![a-z0-9]|{_GAP}({others}))"


def matching(wanted: str, models: Sequence[GpuModel]) -> list[GpuModel]:
    """The models that `wanted` means. A whole name wins over an alias, and that over part of a name."""
    bare = bare_name(wanted)
    if same_name := [model for model in models if bare_name(model.name) == bare]:
        return same_name
    if same_alias := [model for model in models if bare in map(bare_name, model.aliases)]:
        return same_alias
    if names_a_slice(wanted):
        return [model for model in models if model.is_slice and _is_such_a_slice(model, wanted)]
    cards = [model for model in models if not model.is_slice]  # a slice's name holds its card's
    return [model for model in cards if model.answers_to(wanted) or _is_card_in_size(model, wanted)]


def _is_such_a_slice(model: GpuModel, wanted: str) -> bool:
    """MIG alone is any slice and A100 MIG any slice of that card, whether or not the site's name says MIG."""
    rest = " ".join(word for word in _words(wanted) if word not in ("mig", "slice"))
    return not rest or model.answers_to(wanted) or model.answers_to(rest)


def _is_card_in_size(model: GpuModel, wanted: str) -> bool:
    """H100 80GB is also the model h100, if that has 80G."""
    card, size = card_and_size(wanted)
    if not size or not model.memory:
        return False
    return model.answers_to(card) and least_reported(size) <= model.memory <= size
