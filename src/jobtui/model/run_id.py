"""A run's id: the plain letters of its name, and six random ones."""

from __future__ import annotations

import os
import re


def is_run_id(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z0-9][\w-]*-[a-z0-9]{6}", text, re.ASCII))


def slug_of(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:24].rstrip("-") or "job"


def name_part(run_id: str) -> str:
    return run_id.rpartition("-")[0]


def new_run_id(name: str) -> str:
    return f"{slug_of(name)}-" + "".join("abcdefghjkmnpqrstuvwxyz234567890"[byte % 32] for byte in os.urandom(6))
