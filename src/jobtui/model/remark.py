"""What the runtime notes of a job that the scheduler cannot know."""

from __future__ import annotations

from msgspec import Struct

from jobtui.model.cause import Cause


class Remark(Struct, frozen=True, gc=False):
    """One line of a journal/*.remarks file."""

    id: str  # the job's, without its place
    started: int = 0
    written: int = 0
    job_exit_code: int | None = None  # what the scheduler was told, which may stand for a cause
    exit_code: int | None = None  # the program's own
    cause: Cause = ""
    unanswered_part: int | None = None
