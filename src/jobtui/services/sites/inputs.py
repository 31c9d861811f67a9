"""Looking for every task's inputs on the cluster before anything is queued, in one command."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import islice

from jobtui.model.errors import Problem
from jobtui.model.plan import Plan, Step
from jobtui.model.sheet import task_keys
from jobtui.model.units import counted
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code.snapshot import NAMES_SHOWN, some
from jobtui.services.data.input_paths import Wanted, as_shell_word, paths_of
from jobtui.services.submit.submission import Submission
from jobtui.transport.fresh import look

Keys = Callable[[Step], list[str]]  # what each of its tasks goes by, if not by its number
MOST_PATHS = 100_000
PATIENCE = 300  # seconds
_LIKE_A_PATH = re.compile(r"(?!\w+://)([^\n]*/[^\n]*|[^\s/]+\.[A-Za-z]\w*)")


def missing_inputs(cluster: Cluster, plan: Plan, base: str, has_upload: bool, keys: Keys) -> list[Problem]:
    """Those of `files.inputs`, and the values of a parameter that names files. `base` is where paths start from."""
    wanted: dict[str, Wanted] = {}
    for step in plan.steps:
        columns = [name for name, value in step.tasks.params(0).items() if _LIKE_A_PATH.fullmatch(value)]
        for pattern, each in islice(paths_of(cluster, step, base, has_upload, columns), 10 * MOST_PATHS):
            wanted.setdefault(pattern, each)
    patterns = list(wanted)[:MOST_PATHS]
    absent = _absent(cluster, patterns)
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for pattern in patterns:
        groups[wanted[pattern][:2]].append(pattern)
    problems, steps = [], {step.name: step for step in plan.steps}
    for (name, column), own in groups.items():
        missing = [wanted[pattern] for pattern in own if pattern in absent]
        # A column of which most files are absent names what the tasks are to write.
        if missing and (not column or 2 * len(missing) <= len(own)):
            problems.append(_problem(plan, steps[name], missing, keys))
    if len(wanted) > MOST_PATHS:
        problems.append(Problem("files.inputs", f"only the first {MOST_PATHS:,} paths were looked for", "note"))
    return problems


def _absent(cluster: Cluster, patterns: list[str]) -> set[str]:
    calls = "".join(f"seek {number} {as_shell_word(pattern)}\n" for number, pattern in enumerate(patterns))
    script = 'seek() { [ -e "$2" ] || jobtui_exists "$2" || echo "$1"; }\n' + calls
    return (
        {patterns[int(number)] for number in look(cluster.transport, script, timeout=PATIENCE).text.split()}
        if calls
        else set()
    )


def _problem(plan: Plan, step: Step, missing: list[Wanted], keys: Keys) -> Problem:
    names, column = keys(step), missing[0].column

    def described(each: Wanted) -> str:
        is_own = step.count > 1 and (column or each.as_given not in step.spec.files.inputs)
        task = names[each.position] if names else f"task {step.tasks.indices[each.position]}"
        return f"{each.as_given} ({task})" if is_own else each.as_given

    listed = some([described(each) for each in missing[:NAMES_SHOWN]] + [""] * (len(missing) - NAMES_SHOWN))
    verb = "is" if len(missing) == 1 else "are"
    message = (
        f"{counted(len(missing), 'path')}{f' in {column}' * bool(column)} {verb} not on {plan.profile.name}: {listed}"
    )
    field = f"steps.{step.name}." * bool(plan.spec.steps) + ("sweep" if column else "files.inputs")
    if step.spec.after:
        return Problem(field, f"{message}; an earlier step would have to make that", "warning")
    return Problem(field, message, "warning" if column else "error")


def missing_for(submission: Submission) -> list[Problem]:
    run = submission.run
    return missing_inputs(
        submission.cluster,
        submission.plan,
        run.base,
        run.has_upload,
        lambda step: task_keys(run, step.name, step.tasks),
    )
