"""GPU models, and matching what a user calls one to what a site calls it."""

from __future__ import annotations

import re
from typing import Annotated

from jobtui.model.fields import Plain, Section, about
from jobtui.model.spec import Words
from jobtui.model.units import Size, Version

_VENDOR_WORDS = {"nvidia", "geforce", "tesla", "quadro", "amd", "radeon", "instinct"}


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


def name_pattern(wanted: str) -> str:
    """A regular expression for the device names that `wanted` means: A40 is NVIDIA A40, but not RTX A4000."""
    words = [word for word in re.findall(r"[a-z]+|[0-9]+", wanted.lower()) if word not in _VENDOR_WORDS]
    return "(^|[^a-z0-9])" + "[^a-z0-9]*".join(words or ["(?!)"]) + "($|[^a-z0-9])"
