"""What the Why, Usage, Script and Map tabs say. Each may block on the cluster."""

from __future__ import annotations

import itertools
import shlex
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from textual.content import Content

from jobtui.formats import yamlfile
from jobtui.model.group import Group, Task, overall
from jobtui.model.job import Job, State
from jobtui.model.sweep import Tasks
from jobtui.model.text import one_line
from jobtui.model.units import Size
from jobtui.policy.diagnose import REMEDIES, Diagnosis
from jobtui.services import logs, why
from jobtui.services.cluster import Cluster
from jobtui.services.rerun import recorded_spec
from jobtui.tui.cells import LOOKS, count_marks, duration, progress_bar, state_cell
from jobtui.tui.highlight import listing
from jobtui_widgets.diagrams import graph, grid
from jobtui_widgets.toned import Toned, content, facts, gauge, joined

MAX_GRID_SIDE = 60


def make(
    tab: str, cluster: Cluster, group: Group, task: Task | None, is_whole: bool, params: Mapping[str, Tasks], turn: int
) -> tuple[Content, Diagnosis | None]:
    if tab == "Why":
        diagnosis = why.explain(cluster, group, None if is_whole else task)
        return _lines(_why(diagnosis)), diagnosis
    if tab == "Script":
        return listing(_files(cluster, group)), None
    if tab == "Map":
        return _lines(_map(group, task, params, turn)), None
    job = logs.with_details(cluster, task.job) if task else group.lead
    values = params[task.step].params(task.position) if task and task.step in params else {}
    return _lines(_usage(group, job, values, logs.log_path(cluster, job, group.folder, False))), None


def _lines(lines: Sequence[Toned]) -> Content:
    return Content("\n").join(map(content, lines))


def _why(diagnosis: Diagnosis) -> list[Toned]:
    lines: list[Toned] = [[(diagnosis.headline, "strong")]]
    if diagnosis.waiting_helps is not None:
        lines.append([("Waiting will help.", "good") if diagnosis.waiting_helps else ("Waiting will not help.", "bad")])
    if diagnosis.advice:
        lines += ["", diagnosis.advice]
    if diagnosis.remedy:
        changes = ", ".join(f"{field.rpartition('.')[2]} = {value}" for field, value in diagnosis.fix.items())
        lines += ["", [("f", "key"), (f" {REMEDIES[diagnosis.remedy]}{': ' * bool(changes)}", ""), (changes, "busy")]]
    return [*lines, "", *([(detail, "muted")] for detail in diagnosis.details)]


def _share(used: float | None, asked: float | None, used_text: str, asked_text: str) -> Toned:
    if used is None or not asked:
        return f"{used_text} used" if used is not None else f"{asked_text} requested" if asked else ""
    return gauge(used / asked, f"{used_text} of {asked_text}")


def _moment(epoch: int | None) -> str:
    return time.strftime("%a %Y-%m-%d %H:%M:%S", time.localtime(epoch)) if epoch else ""


def _usage(group: Group, job: Job, params: Mapping[str, str], log: str) -> list[Toned]:
    elapsed, run = job.elapsed(time.time()), group.run
    busy = job.cpu_seconds / elapsed if job.cpu_seconds is not None and elapsed else None
    waited = f"  waited {duration(max(0, job.started - job.submitted))}" if job.started and job.submitted else ""
    named: dict[str, Toned] = {
        "Time": _share(elapsed, job.time_limit, duration(elapsed), duration(job.time_limit)),
        "Memory": _share(
            job.memory_used, job.memory, Size(job.memory_used or 0).rounded(), Size(job.memory or 0).rounded()
        ),
        "CPUs": _share(busy, job.cpus, f"{busy or 0:.1f}", str(job.cpus)),
        "GPUs": f"{job.gpus} {job.gpu_model}" if job.gpus else "",
        "State": joined(
            [
                state_cell(job.state),
                [(job.native_state * (job.native_state.lower() != job.state), "muted")],
                job.reason,
            ],
            " · ",
        ),
        "Exit": f"signal {job.signal}" if job.signal else "" if job.exit_code is None else f"code {job.exit_code}",
        "Attempts": str(job.attempts) if (job.attempts or 0) > 1 else "",
        "Params": " ".join(f"{name}={value}" for name, value in params.items()),
        "Job": job.id,
        "Run": run.id + (f", a rerun of {run.rerun_of}" if run.rerun_of else "") if run else "",
        "Labels": " ".join(f"{key}={value}" for key, value in run.labels.items()) if run else "",
        "Where": joined([job.partition, job.node], " · "),
        "Submitted": _moment(job.submitted or group.submitted),
        "Expected": _moment(job.expected_start),
        "Started": [(_moment(job.started), ""), (waited, "muted")],
        "Ended": _moment(job.ended),
        "Folder": job.workdir,
        "Log": log,
    }
    return facts(named)


def _files(cluster: Cluster, group: Group) -> dict[str, str]:
    if not group.run:
        return {"as a spec": yamlfile.dump(recorded_spec(cluster, group))}
    script = f"""cd {shlex.quote(group.folder)} || exit
for f in native/* job.dag *.sub *.sbatch job.sh step-*.sh; do
  [ -f "$f" ] && printf '%s\\0' "$f" && head -c 40000 "$f" && printf '\\0'
done"""
    parts = cluster.transport.run(script).text.split("\0")
    spec = {"spec": yamlfile.dump_plain(group.run.spec)} if group.run.steps else {}
    return spec | dict(list(zip(parts[::2], parts[1::2], strict=False))[:20])


def _map(group: Group, task: Task | None, params: Mapping[str, Tasks], turn: int) -> list[Toned]:
    lines: list[Toned] = []
    if group.run and len(group.run.steps) > 1:
        width = max(map(len, group.steps))
        nodes = {
            step.name: (step.after, _step_label(step.name.ljust(width), group.step_counts[step.name]))
            for step in group.run.steps
        }
        lines += [*graph(nodes), ""]
    step = task.step if task and task.step in params else next(iter(params), None)
    if step is not None:
        lines += _grid(group, step, params[step], turn)
    return lines or [[("A map shows a sweep as a grid, or a workflow as a graph. This job is neither.", "muted")]]


def _step_label(name: str, counts: Counter[State]) -> Toned:
    state = overall(counts)
    many = [*progress_bar(counts, 10), (" ", ""), *count_marks(counts)] if counts.total() > 1 else []
    return [(f"{name}  ", "strong"), (f"{state:<10}", LOOKS[state][1]), *many]


def _grid(group: Group, step: str, table: Tasks, turn: int) -> list[Toned]:
    """Two axes at a time; a cell sums up the tasks that differ in the others."""
    choices: list[tuple[int, ...]] = list(itertools.combinations(table.varying(), 2)) or [tuple(table.varying())]
    axes = choices[turn % len(choices)]
    cells: dict[tuple[str, str], Counter[State]] = defaultdict(Counter)
    for row, job in zip(table.rows, group.steps[step], strict=True):
        cells[one_line(row[axes[0]]), one_line(row[axes[1]]) if axes[1:] else ""][job.state] += 1
    sides = [list(dict.fromkeys(key[side] for key in cells)) for side in (0, 1)]
    rows, columns = (side[:MAX_GRID_SIDE] for side in sides)
    drawn = {
        key: count_marks(counts) if counts.total() > 1 else [LOOKS[overall(counts)]]
        for key in itertools.product(rows, columns)
        if (counts := cells.get(key))
    }
    legend = joined(
        [[(f"{mark} {state}", tone)] for state, (mark, tone) in LOOKS.items() if group.step_counts[step][state]], "  "
    )
    notes = [
        "g shows other axes" * (len(choices) > 1),
        f"the first {MAX_GRID_SIDE} values of each" * (sides != [rows, columns]),
    ]
    corner = " ╲ ".join(table.names[axis] for axis in axes)
    return [*grid(corner, rows, columns, drawn), "", legend, [("; ".join(filter(None, notes)), "muted")]]
