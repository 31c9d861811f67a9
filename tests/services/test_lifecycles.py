"""Random lives of one job, on a model of a scheduler that knows the truth, against what jobtui makes of them."""

import json
import random

import pytest
from msgspec.structs import replace

from jobtui.model.job import ACTIVE, FINAL, Job
from jobtui.model.profile import Profile
from jobtui.model.run import Run, StepRecord
from jobtui.schedulers.slurm.accounting import fold_attempts
from jobtui.services.cluster.connection import Cluster
from jobtui.services.status.tracking import TrackedRun
from jobtui.store.journal import Journal

SUBMITTED = 1_000_000
RUN = Run(1, "r-abc234", "r", SUBMITTED, steps=(StepRecord("job", 1),))
DIALECT = Cluster(Profile(scheduler="slurm")).scheduler


class Model:
    def __init__(self, rng):
        self.rng, self.now = rng, SUBMITTED
        self.counts_restarts, self.history_names_runs = rng.random() < 0.5, rng.random() < 0.5
        self.job = self.queued(restart=0)  # the truth
        self.is_listed = True
        self.lines, self.accounts, self.kept = [], [], []  # the task's, the history's and jobtui's, with restarts

    def queued(self, restart):
        return Job("7", "7", state="pending", native_state="PENDING", submitted=self.now, restart=restart, run=RUN.id)

    def play(self):
        self.now += self.rng.choice([6, 10, 300])
        if not self.is_listed:
            moves = [self.reuse_id]
        elif self.job.state == "pending":
            moves = [self.start] * 6 + [self.cancel, self.wipe]
        elif self.job.state == "running":
            moves = [self.exit, self.exit, self.cancel, self.time_out, self.preempt, self.lose_node, self.wipe]
        else:
            moves = [self.requeue, self.forget]
        self.rng.choice(moves)()

    def write(self, state):
        line = {"id": "7", "state": state, "started": self.job.started}
        line |= {} if state == "running" else {"ended": self.now}
        line |= {"restart": self.job.restart} if self.counts_restarts else {}
        self.lines.append((self.job.restart, line))

    def end(self, state, native_state, last_word=""):
        if last_word and self.job.started:
            self.write(last_word)
        self.job = replace(self.job, state=state, native_state=native_state, ended=self.now)
        account = replace(self.job, run=RUN.id if self.history_names_runs else "")
        self.accounts.append((self.job.restart, account if self.counts_restarts else replace(account, restart=None)))

    def start(self):
        self.job = replace(self.job, state="running", native_state="RUNNING", started=self.now)
        self.write("running")

    def exit(self):
        state = self.rng.choice(["completed", "failed"])
        self.end(state, state.upper(), last_word=state)

    def cancel(self):
        self.end("cancelled", "CANCELLED", last_word="unknown")

    def time_out(self):
        self.end("failed", "TIMEOUT", last_word="unknown")

    def preempt(self):
        self.end("failed", "PREEMPTED", last_word="unknown")
        self.job = self.queued(self.job.restart + 1)

    def lose_node(self):
        self.end("failed", "NODE_FAIL")
        if self.rng.random() < 0.5:
            self.job = self.queued(self.job.restart + 1)

    def requeue(self):
        restart, account = self.accounts.pop()
        self.accounts.append((restart, replace(account, state="pending", native_state="REQUEUED")))
        self.job = self.queued(restart + 1)

    def forget(self):
        self.is_listed = False

    def wipe(self):
        """The scheduler starts afresh."""
        self.job, self.is_listed = replace(self.job, state="unknown"), False

    def reuse_id(self):
        state = self.rng.choice(["completed", "failed"])
        other = Job("7", "7", name="other", state=state, native_state=state.upper(), submitted=self.now)
        restart = 0 if self.counts_restarts else None
        self.accounts.append((-1, replace(other, started=self.now, ended=self.now + 1, restart=restart)))

    def observe(self, lines, accounts):
        """What a new jobtui shows. `accounts` is None while the history is down."""
        journal = Journal(RUN, "")
        journal.batches, journal.last_submit = {"7": ("job", 0)}, SUBMITTED
        journal.add(job for _, job in self.kept)
        for node in self.rng.sample([0, 1], 2):  # attempts take turns on two nodes, each with a file of its own
            text = "".join(json.dumps(line) + "\n" for restart, line in lines if restart % 2 == node)
            journal.read_lines(f"{node}.jsonl", text.encode(), DIALECT)
        run = TrackedRun(journal, lists_every_task=True)
        run.see_queue([self.job] if self.is_listed else [], is_whole=True)
        folded = fold_attempts([job for _, job in accounts or ()])
        run.history = [job for job in run.own_accounts(folded) if job.state in FINAL]
        run.is_settled = accounts == self.accounts
        self.kept += [(job.restart, job) for job in run.unrecorded(run.queue)]
        return run.group()


@pytest.mark.parametrize("seed", range(10))
def test_what_is_shown_is_the_truth_or_is_not_known(seed):
    rng = random.Random(seed)
    for _ in range(200):
        model = Model(rng)
        for _ in range(12):
            model.play()
            if rng.random() < 0.5:
                check(model, rng)


def check(model, rng):
    def maybe_late(reports):
        return reports[: rng.randint(0, len(reports))] if rng.random() < 0.3 else reports

    lines, accounts = maybe_late(model.lines), None if rng.random() < 0.2 else maybe_late(model.accounts)
    shown, truth = model.observe(lines, accounts), model.job
    heard_of = {restart for restart, _ in (*lines, *(accounts or ()), *model.kept)}
    story = "\n".join(map(str, [truth, *lines, *(accounts or ["no history"]), "kept:", *model.kept]))
    if model.is_listed:
        assert (shown.state, shown.is_done) == (truth.state, truth.state not in ACTIVE), story
    elif truth.restart and truth.restart not in heard_of:  # no witness knows that there was another attempt
        assert shown.state not in ACTIVE, story
    elif accounts == model.accounts:
        assert (shown.state, shown.is_done) == (truth.state, True), story
    else:
        assert (shown.state, shown.is_done) in ((truth.state, truth.state != "unknown"), ("unknown", False)), story
