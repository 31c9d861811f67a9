"""The shell code that a run carries with it. Its parts are the .sh files here and in each scheduler's folder."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

NODE_FILE, SUBMIT_FILE = "jobtui.sh", "jobtui-submit.sh"
WORKER_GOES_ON = 75  # the exit code of a worker that is to be queued again
STOPPED_FOR_TIME = 76  # that of a job without shared files which has stopped itself just before its time limit
FRESH = "../../transport/fresh.sh"
FOLDER_PARTS = (FRESH, "files.sh", "given.sh", "folder.sh", "spare.sh", "data.sh")
TASK_PARTS = (
    "strict.sh", "task.sh", *FOLDER_PARTS, "results.sh", "memory.sh", "processes.sh", "ranks.sh", "checkpoint.sh",
    "following.sh", "worker.sh", "usage.sh", "gpus.sh", "secrets.sh", "shelf.sh", "moving.sh", "prepared.sh",
)  # fmt: skip
BEGINS, ENDS = "# jobtui's runtime begins here.\n", "# jobtui's runtime ends here.\n"  # where it is inside a script

_SCHEDULERS = Path(__file__).parent.parent
# In a trap, as when a task ends, older versions of bash give these the status from before the trap.
_BARE_ENDING = re.compile(r"(?m)(\|\||&&|;|then|^) +(return|exit)(?=;| +;;| +#|$)")
_MACHINERY = re.compile(
    r"jobtui(-\w+)?\.sh|.*\.tasks\.\d+|(helper|build)-\d+\.sbatch|local\.json|(carry|packs|parcels)/.*|notice\.url|followers"
)


@cache
def shell_file(*paths: str) -> str:
    """These files of the schedulers package as one text, without the linter's remarks."""
    text = "\n".join((_SCHEDULERS / path).read_text() for path in paths)
    return re.sub(r"(?m)^ *# shellcheck .*\n", "", text)


def node_runtime(*own_parts: str) -> str:
    return _BARE_ENDING.sub(r"\g<0> $?", shell_file(*(f"runtime/{part}" for part in TASK_PARTS), *own_parts))


def submit_runtime(*own_parts: str) -> str:
    """What submitting a run needs, and its helpers."""
    return shell_file(*(f"runtime/{part}" for part in (FRESH, "outcome.sh", "secrets.sh", "notice.sh")), *own_parts)


def folder_functions(run_folder: str, *own_parts: str) -> str:
    """What a login node needs to work on the files of a run's tasks. `run_folder` is a shell word."""
    parts = shell_file(*(f"runtime/{part}" for part in FOLDER_PARTS), *own_parts)
    return f"{parts}\nJOBTUI_RUN={run_folder} jobtui_path=$PATH jobtui_has_folder=1\njobtui_know_tools\n"


def worth_reading(files: dict[str, str]) -> dict[str, str]:
    """A run's files without those that are the same for every run, are mere data, or are secret."""
    inside = re.compile(f"{re.escape(BEGINS)}.*{re.escape(ENDS)}", re.DOTALL)
    return {
        name: inside.sub("# (jobtui's runtime is here)\n", text)
        for name, text in files.items()
        if not _MACHINERY.fullmatch(name)
    }
