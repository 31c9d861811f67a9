"""What a run's scripts say of its secrets: their names, and the files that secrets.sh reads.

A plan's step names all of them in `secrets`, also those whose values are in its `env`.
"""

from __future__ import annotations

import shlex
from collections.abc import Mapping

from jobtui.model.plan import Plan, Step
from jobtui.model.run_folder import HAS_SECRETS
from jobtui.schedulers.placeholders import as_word, variables_for

_FILE = ".jobtui-secrets."  # then the step, as in secrets.sh


def file_of(step: Step) -> str:
    """In the run's folder; empty for a step without secrets."""
    return _FILE + step.name if step.spec.secrets else ""


def open_env(step: Step) -> dict[str, str]:
    """What its script may hold."""
    return {name: value for name, value in step.spec.env.items() if name not in step.spec.secrets}


def names_in(plan: Plan) -> list[str]:
    return list(dict.fromkeys(name for step in plan.steps for name in step.spec.secrets))


def are_kept_by(plan: Plan) -> bool:
    """Whether the run must delete any when it ends. Beside files that stand alone, they are the user's own."""
    return bool(plan.folder and names_in(plan))


def unsetting(plan: Plan) -> str:
    """sh text for before the scheduler is called."""
    names = " ".join(names_in(plan))
    return names and f"unset {names} # the scheduler would keep them with the job"


def loading(step: Step) -> str:
    """sh text that exports the step's secrets, or exits. It is empty for a step without any."""
    names = step.spec.secrets
    return f"jobtui_load_secrets {shlex.join([step.name, *names])} || exit" if names else ""


def forgetting(folder: str) -> str:
    """sh text that deletes a run's secrets."""
    return f"rm -f {shlex.quote(folder)}/{_FILE}* && rm -f {shlex.quote(folder)}/{HAS_SECRETS}"


def file_text(step: Step, values: Mapping[str, str]) -> str:
    """A value of `env` may hold a task's parameters."""
    variables = variables_for(step.tasks.names)
    return "".join(
        f"{name}={as_word(value, variables) if name in step.spec.env else shlex.quote(value)}\n"
        for name, value in values.items()
    )
