"""One table of cases, through the screen's rule (policy/outcome.py) and the helpers' (runtime/outcome.sh)."""

import json
import random
import subprocess
from collections import Counter
from datetime import timezone
from pathlib import Path
from typing import NamedTuple

import pytest

from jobtui.model.profile import Profile
from jobtui.model.run import Run, StepRecord
from jobtui.schedulers import runtime
from jobtui.schedulers.slurm import accounting
from jobtui.schedulers.slurm.parse import FIELD
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.assemble import Witnesses, assemble
from jobtui.store.journal import Journal

RUN = "r-abc234"
SCHEDULERS = {name: Cluster(Profile(scheduler=name)).scheduler for name in ("slurm", "htcondor")}


class Case(NamedTuple):
    """A run of one step. Its jobs are those of array or cluster 7."""

    states: str
    words: tuple = ()  # the lines of the journal
    sacct: tuple = ()  # (id, state, start, end)
    events: tuple = ()  # (number, process, text) of HTCondor's event log
    lines: tuple = ()  # what workers wrote of packed tasks
    workers: int = 0
    is_cancelled: bool = False

    @property
    def scheduler(self):
        return "htcondor" if self.events else "slurm"

    @property
    def count(self):
        return len(self.states.split())

    def name_of(self, id):
        """A row that has the array's own id is a placeholder."""
        return "allocation" if id == "7" else "job"


def word(state, started=100, id="7_0", **more):
    ended = {} if state == "running" else {"ended": started + 10, "exit_code": int(state == "failed"), "attempts": 1}
    return {"id": id, "state": state, "started": started, "restart": 0} | ended | more


def said(state, started=100, id="7_0"):
    return id, state, started, started and state != "RUNNING" and started + 10


def line(position, state, started=100, worker="7_0", **more):
    return {"id": f"{RUN}.job_{position}", "state": state, "started": started, "worker": worker} | more


def removed(reason, has_started=True):
    return *([(1, 0, "Job executing on host")] if has_started else []), (9, 0, f"Job was aborted.\n\t{reason}")


def exited(code, process=0):
    return (1, process, "Job executing"), (
        5,
        process,
        f"Job terminated.\n\t(1) Normal termination (return value {code})",
    )


OWN_POLICY = "The job attribute PeriodicRemove expression '{}' evaluated to TRUE"
ON_NODE = line(0, "completed", worker="7.0", on_node=2_000_000_000)
CASES = {
    "both say completed": Case("completed", [word("completed")], [said("COMPLETED")]),
    "no accounts are kept": Case("completed failed", [word("completed"), word("failed", id="7_1")]),
    "the accounts lag": Case("completed", [word("completed")], [said("RUNNING")]),
    "the accounts lack a task's index": Case(
        "completed failed", [word("completed"), word("failed", id="7_1")], [said("FAILED", id="7")]
    ),
    "it ends within a grace time": Case("completed", [word("completed")], [said("PREEMPTED")]),
    "it is stopped by a preemption": Case("failed", [word("unknown")], [said("PREEMPTED")]),
    "an earlier attempt completed": Case("failed", [word("completed", 9)], [said("PREEMPTED")]),
    "a pipe hid a kill for memory": Case("failed", [word("completed")], [said("OUT_OF_MEMORY")]),
    "a second try had memory enough": Case("completed", [word("completed", attempts=2)], [said("OUT_OF_MEMORY")]),
    "the second try failed too": Case("failed", [word("failed", attempts=2)], [said("OUT_OF_MEMORY")]),
    "it ran out of time": Case("failed", [word("unknown")], [said("TIMEOUT")]),
    "it was cancelled as it ended": Case("cancelled", [word("failed")], [said("CANCELLED by 2001")]),
    "its node failed": Case("failed", [word("running")], [said("NODE_FAIL")]),
    "its script never ran": Case("failed", [], [said("FAILED")]),
    "it was requeued by hand": Case("completed", [word("failed"), word("completed", 300, restart=1)], [said("FAILED")]),
    "it fell silent": Case("unknown", [word("running")]),
    "it fell silent in a cancelled run": Case("cancelled", [word("running")], is_cancelled=True),
    "jobtui noted its cancel": Case("cancelled", [{"id": "7_0", "group": "7", "index": 0, "state": "cancelled"}]),
    "a kept verdict outlasts the accounts": Case(
        "failed", [word("unknown"), word("failed", native_state="TIMEOUT", group="7", index=0, name='a"state":"x')]
    ),
    "tasks were cancelled as they waited": Case(
        "completed cancelled cancelled", [word("completed")], [said("CANCELLED by 1", None, "7_[1-2%1]")]
    ),
    "exit codes": Case("completed failed", events=(*exited(0), *exited(3, process=1))),
    "removed by its user": Case("cancelled", events=removed("via condor_rm (by user alice)")),
    "removed by DAGMan": Case("cancelled", events=removed("DAG Abort: DAG is exiting and writing rescue file.")),
    "removed by its own policy": Case("failed", events=removed(OWN_POLICY.format("NumJobStarts > 0"))),
    "removed by the site": Case("failed", events=removed("Job removed by SYSTEM_PERIODIC_REMOVE")),
    "removed for a hold": Case("failed", events=removed(OWN_POLICY.format("member(HoldReasonCode, {3})"))),
    "too late to start": Case("cancelled", events=removed(OWN_POLICY.format("JobStatus == 1 && time() > 5"), False)),
    "removed after its exit": Case("completed", events=(*exited(0), *removed("OtherJobRemoveRequirements", False))),
    "packed tasks end": Case(
        "completed failed", [word("failed")], [said("FAILED")], (), [line(0, "completed"), line(1, "failed")], 1
    ),
    "their worker is killed": Case(
        "completed failed failed", [], [said("TIMEOUT")], (), [line(0, "completed"), line(1, "running")], 1
    ),
    "their worker is cancelled": Case("cancelled cancelled", [], [said("CANCELLED by 1")], (), [line(0, "running")], 1),
    "one was cancelled before its worker died": Case(
        "cancelled failed", [], [said("NODE_FAIL")], (), [line(0, "running"), line(0, "cancelled", 0, "")], 1
    ),
    "results stay on a lost node": Case("failed", events=removed("by the site"), lines=[ON_NODE], workers=1),
    "results come home with their worker": Case("completed", events=exited(1), lines=[ON_NODE], workers=1),
}


def files_of(case):
    log = "".join(f"{n:03} (007.{at:03}.000) 2026-01-01 00:00:00 {text}\n...\n" for n, at, text in case.events)
    return {
        "ids": "7 job 0\n",
        "journal/node.jsonl": "".join(json.dumps(each, separators=",:") + "\n" for each in case.words),
        "journal/node.tasks": "".join(json.dumps(each, separators=",:") + "\n" for each in case.lines),
        "journal/events.log": log,
    }


def on_the_screen(case):
    scheduler, files = SCHEDULERS[case.scheduler], {name: text.encode() for name, text in files_of(case).items()}
    step = StepRecord("job", case.count, is_sweep=True, workers=case.workers)
    journal = Journal(Run(1, RUN, "r", 1, steps=(step,)), "")
    journal.read_ids("ids", files["ids"])
    journal.read_lines("jsonl", files["journal/node.jsonl"], scheduler)
    journal.read_tasks("tasks", files["journal/node.tasks"])
    journal.read_events("log", files["journal/events.log"], scheduler, timezone.utc)
    blank = dict.fromkeys(accounting.FIELDS, "") | {"ExitCode": "0:0"}
    rows = [
        blank
        | {"JobID": id, "State": state, "Start": str(start), "End": str(end), "NodeList": "n" if start else ""}
        | {"JobName": case.name_of(id)}
        for id, state, start, end in case.sacct
    ]
    history = accounting.parse_accounting("".join(FIELD.join(row.values()) + "\n" for row in rows), accounting.FIELDS)
    marks = {"cancelled"} if case.is_cancelled else set()
    told = {"records": journal.records, "packed": journal.packed, "history": history, "marks": marks}
    return [task.job.state for task in assemble(Witnesses(journal.run, "", journal.batches, **told)).tasks()]


def on_the_cluster(case, shell="sh"):
    """Each task's state, and the notice's counts."""
    Path("journal").mkdir(exist_ok=True)
    Path("cancelled").touch() if case.is_cancelled else Path("cancelled").unlink(missing_ok=True)
    for name, text in files_of(case).items():
        Path(name).write_text(text)
    rows = [f"{id}|{state}|0:0|{start}|{end}||{case.name_of(id)}\n" for id, state, start, end in case.sacct]
    Path("sacct").write_text("".join(rows))
    script = f"""run=$PWD
{runtime.submit_runtime(f"{case.scheduler}/submit.sh", f"{case.scheduler}/accounts.sh")}
tool() {{ [ "$1" != sacct ] || cat sacct; }}
task_count={case.count} packed_steps={f"job:{case.count}" if case.workers else ""}
outcomes && count_outcomes && echo "$counts" """
    done = subprocess.run([shell, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    *lines, counts = done.stdout.splitlines()
    tasks = {int(words[2]): words[3] for words in map(str.split, lines) if words[0] == "task"}
    numbers = Counter({part.split()[1]: int(part.split()[0]) for part in counts.split(", ")})
    return [tasks.get(position) for position in range(case.count)], +numbers


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_both_rules_give_the_right_outcome(case):
    states = case.states.split()
    assert on_the_screen(case) == states
    for shell in ("sh", "bash"):
        assert on_the_cluster(case, shell) == (states, Counter(states))


def drawn(seed):
    draw = random.Random(seed)
    natives = ["COMPLETED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY", "PREEMPTED", "CANCELLED by 1", "NODE_FAIL", "RUNNING"]
    words, sacct, jobs = [], [], draw.randint(1, 3)
    for id in (f"7_{index}" for index in range(jobs)):
        starts = [100 + draw.choice([1, 200]) * restart for restart in range(draw.randint(1, 2))]
        for restart, started in enumerate(starts):
            state = draw.choice(["completed", "failed", "running", "unknown", "pending"])
            words.append(word(state, started, id, restart=restart, attempts=draw.randint(1, 2)))
        sacct += [said(draw.choice(natives), draw.choice(starts), id)] * (draw.random() < 0.8)
    case = Case("? " * jobs, words, sacct, is_cancelled=draw.random() < 0.15)
    if draw.random() < 0.5:
        return case
    ends = ["completed", "failed", "running", "pending", "cancelled"]
    lines = [
        line(draw.randrange(4), draw.choice(ends), 100 + n, draw.choice([f"7_{draw.randrange(jobs)}"] * 4 + [""]))
        for n in range(draw.randrange(6))
    ]
    return case._replace(states="? " * 4, lines=lines, workers=jobs)


@pytest.mark.slow
def test_they_agree_on_seeded_cases():
    for seed in range(400):
        states = on_the_screen(case := drawn(seed))
        assert on_the_cluster(case) == (states, Counter(states)), case
