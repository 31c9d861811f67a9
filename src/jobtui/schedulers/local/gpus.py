"""This machine's GPUs, which local runs take turns at."""

from __future__ import annotations

import os
import re
import subprocess
from functools import cache
from typing import NamedTuple


class Gpus(NamedTuple):
    names: list[str]
    variable: str = "CUDA_VISIBLE_DEVICES"
    order: dict[str, str] = {}  # what makes CUDA number them as nvidia-smi does

    def environment(self, given: list[str]) -> dict[str, str]:
        return {self.variable: ",".join(given), **self.order}


@cache
def visible_gpus() -> Gpus:
    """Those that the user has chosen in the environment, or else all that nvidia-smi lists."""
    for variable in ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"):
        if variable in os.environ:
            return Gpus(re.findall(r"(?<![\w/-])\w[\w/-]*", os.environ[variable]), variable)
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return Gpus([])
    return Gpus(re.findall(r"(?m)^GPU (\d+):", listing), order={"CUDA_DEVICE_ORDER": "PCI_BUS_ID"})
