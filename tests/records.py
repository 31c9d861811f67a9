"""Ended runs for tests of what is counted and shown: in memory, or as the local scheduler's records."""

import time

import msgspec

from jobtui.model.group import Group
from jobtui.model.job import Job
from jobtui.model.run import ONLY_STEP, RECORD_VERSION, Run, StepRecord
from jobtui.model.run_id import new_run_id

LONG_AGO = int(time.time()) - 10 * 86400


def ended_job(at=0, waited=10, ran=100, state="completed", **fields):
    """Submitted `at` seconds after LONG_AGO."""
    start = LONG_AGO + at + waited
    times = {"submitted": LONG_AGO + at, "started": start, "ended": start + ran}
    return Job(**{"id": "1", "group": "1", "state": state, "native_state": "ended"} | times | fields)


def ended_run(name, *jobs, **fields):
    steps = (StepRecord(ONLY_STEP, len(jobs)),)
    run = Run(RECORD_VERSION, new_run_id(name), name, min(job.submitted for job in jobs), steps=steps, **fields)
    return Group(run.id, {ONLY_STEP: list(jobs)}, [], run)


def record(home, *groups):
    """Where the profile `local` finds them."""
    for group in groups:
        folder = home / ".local/state/jobtui/runs/local" / group.id
        (folder / "journal").mkdir(parents=True)
        jobs = [
            msgspec.structs.replace(job, id=f"{group.id}_{n}", group=group.id, index=n, step=ONLY_STEP)
            for n, job in enumerate(group.steps[ONLY_STEP])
        ]
        (folder / "journal/local.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(jobs))
        (folder / "run.json").write_bytes(msgspec.json.encode(group.run))
        (folder / "submitted").touch()
