"""Python keeps what it prints to a file until some kilobytes have gathered, so a job at work can look dead."""

from __future__ import annotations

import re

from jobtui.model.job import Job
from jobtui.model.profile import Profile
from jobtui.model.run import Run

HINT = "Python holds back what it prints to a file. Run it with -u, or set PYTHONUNBUFFERED=1, to see it at once."
_PYTHON = re.compile(r"\b(python[\d.]*|torchrun|accelerate|deepspeed)(\s|$)|\.py\b")
_UNBUFFERED = re.compile(r"\bpython[\d.]*\s+(-[A-Za-z]+\s+)*?-[A-Za-z]*u|PYTHONUNBUFFERED")


def may_hold_back_output(job: Job, step: str, run: Run | None, profile: Profile) -> bool:
    """Of another tool's job, only the name of its program is known."""
    spec = run.spec if run else {}
    spec = spec | next((each for each in spec.get("steps", ()) if each.get("name") == step), {})
    command = str(spec.get("command") or job.command)
    around = [spec.get("setup"), spec.get("env"), run and run.spec.get("env"), profile.job_setup, profile.defaults.env]
    return job.state == "running" and bool(_PYTHON.search(command)) and not _UNBUFFERED.search(f"{command} {around}")
