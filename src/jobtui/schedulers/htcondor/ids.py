"""HTCondor's ids: a cluster 8, its job 8.3, and either of them @SCHEDD."""

from __future__ import annotations

import re

from jobtui.model.job import JobId


def read_id(text: str) -> JobId | None:
    match = re.fullmatch(r"(\d+)(?:\.(\d+))?(?:@(.+))?", text, re.ASCII)
    if not match:
        return None
    return JobId(group=match[1], index=int(match[2]) if match[2] else None, place=match[3] or "")
