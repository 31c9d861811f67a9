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


class GpuModel(Section, frozen=True):
    name: Annotated[str, about("Name", "Exactly as the scheduler has it: the gres type or DeviceName", "a100")] = ""
    aliases: Annotated[Words, about("Aliases", "Other names that users may write")] = ()
    memory: Annotated[Size | None, about("Memory", "From the catalogue if left out", "80G")] = None
    capability: Annotated[Version | None, about("Capability", "From the catalogue if left out", "8.0")] = None
    cuda: Annotated[Version | None, about("CUDA", "The newest version that its driver supports", "12.4")] = None
    request: Annotated[str, about("Request", "The feature or partition that selects it, if not its name")] = ""

    @classmethod
    def widen(cls, plain: Plain) -> Plain:
        return plain if isinstance(plain, dict) else {"name": plain}

    def answers_to(self, wanted: str) -> bool:
        return any(re.search(name_pattern(wanted), name, re.IGNORECASE) for name in (self.name, *self.aliases))


def _words(name: str) -> list[str]:
    return [word for word in re.findall(r"[a-z]+|[0-9]+", name.lower()) if word not in _VENDOR_WORDS]


@lru_cache(maxsize=1024)
def bare_name(name: str) -> str:
    """A name without case, vendor or punctuation: Quadro RTX 8000 is rtx8000."""
    return "".join(_words(name)) or name.lower()


@lru_cache(maxsize=1024)
def name_pattern(wanted: str) -> str:
    """A regular expression for the device names that `wanted` means: A40 is NVIDIA A40, but not RTX A4000."""
    words = _words(wanted) or ["(?!)"]
    if len(words) > 2 and words[-1] == "gb" and not {"sxm", "pcie"} & set(words):
        words.insert(-2, "(sxm[0-9]?|pcie)?")  # A100 80GB is also A100-SXM4-80GB
    # Ada, Ti and Super name other cards, where other endings only describe this one.
    return f"(^|[^a-z0-9]|[rg]tx){_GAP.join(words)}(?![a-z0-9]|{_GAP}(ada|ti|super))"


def matching(wanted: str, models: Sequence[GpuModel]) -> list[GpuModel]:
    """The models that `wanted` means. A whole name wins over an alias, and that over part of a name."""
    bare = bare_name(wanted)
    return (
        [model for model in models if bare_name(model.name) == bare]
        or [model for model in models if bare in map(bare_name, model.aliases)]
        or [model for model in models if model.answers_to(wanted)]
    )
