"""The names in a run's folder. docs/architecture.md says what each holds.

The shell files spell them out, and tests/model/test_run_folder.py ties those to these.
"""

from __future__ import annotations

RECORD = "run.json"
PARAMS = "params"
IDS = "ids"
PLACE = "place"
JOURNAL = "journal"
LOGS = "logs"
OUTPUTS = "jobtui-outputs"  # also in an HTCondor sandbox, beside the user's own files
USAGE = "usage"
CODE = "code"
TASKS = "tasks"
METRICS = "metrics"
FINAL_METRICS = "metrics.jsonl"
PACKS = "packs"
PREPARED = "prepared"  # a link for each thing that the run needs of the shelf
BUILD_ENVIRONMENT = f"{PREPARED}/environment"
CANCEL_MARKS = "jobtui-cancelled"  # in a pack's folder, and in a worker's sandbox
NOTICE_TROUBLE = "noticed/trouble"
TURNS = f"{JOURNAL}/turn."  # then a number and .jsonl
EXTENSIONS = f"{JOURNAL}/extensions.jsonl"  # in place of those, in an earlier release

# Submitting takes the claim, which is a folder, and renames one file from UNSENT to CLAIMED to SUBMITTED.
CLAIM = "claim"
UNSENT, CLAIMED, SUBMITTED = "unsent", "claimed", "submitted"
SUBMIT_OUTPUT = "output"

# Marks: files that tell by being there.
CANCELLED = "cancelled"
ACCOUNTED = "accounted"  # the scheduler's history has told of every job of a native file
HAS_SECRETS = "has-secrets"  # their files have yet to be deleted
FETCHED = "fetched"
CLEANED = "cleaned"
MOVING, MOVED = "moving", "moved"


def params_file(step: str) -> str:
    return f"{PARAMS}/{step}.json"


def turn_file(number: int) -> str:
    return f"{TURNS}{number}.jsonl"
