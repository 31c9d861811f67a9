"""Reading a run's metrics: what is fetched, and in how many commands."""

import json
import math
import time

import pytest

from jobtui.model.group import Group
from jobtui.model.job import Job
from jobtui.model.profile import Profile
from jobtui.model.run import Run, StepRecord
from jobtui.services.cluster.connection import Cluster
from jobtui.services.results.metrics import reader, run
from jobtui.services.results.metrics.own_files import OldFilesParser
from jobtui.services.results.metrics.reader import MetricReader
from jobtui.services.results.metrics.results import read_board
from jobtui.services.status.selection import Selection


class Sweep:
    """A run's files without its jobs. It notes the bytes that each command brings."""

    def __init__(self, folder, values, **metrics):
        self.cluster, self.workdir = Cluster(Profile("here", scheduler="local", runs=str(folder))), folder / "a [b]"
        self.record = Run(
            1, "fit-aaaaaa", "fit", 1, spec={"metrics": metrics}, base=str(self.workdir),
            steps=(StepRecord("job", len(values), is_sweep=True),),
        )  # fmt: skip
        self.folder = folder / "local" / self.record.id
        self.write(self.folder / "params/job.json", json.dumps({"names": ["x"], "rows": [[x] for x in values]}))
        self.answers, self.said, real = [], [], self.cluster.transport.run

        def counting(*arguments, **options):
            result = real(*arguments, **options)
            self.answers.append(len(result.stdout))
            return result

        assert self.cluster.transport.login
        self.cluster.transport.run = counting
        self.become("running")

    def become(self, state, ended=None):
        jobs = [Job(f"7_{n}", "7", n, state=state, started=1, ended=ended) for n in range(self.record.steps[0].count)]
        self.group = Group(self.record.id, {"job": jobs}, [], self.record, str(self.folder))

    def write(self, path, text, mode="a"):
        (self.workdir / path).parent.mkdir(parents=True, exist_ok=True)
        with (self.workdir / path).open(mode) as file:
            file.write(text)

    def log(self, task, text, mode="a"):
        self.write(self.folder / f"logs/7_{task}.out", text, mode)

    def last(self, name, whole=False):
        self.answers.clear()
        self.board = read_board(self.cluster, Selection(self.group), whole, self.said.append)
        return [self.board.value(task.key, name) for task in self.group.tasks()]


def steps(count):
    return "".join(f"step {n} loss={1 / (n + 1):.6f}\n" for n in range(count))


def test_a_refresh_is_one_command_that_brings_only_what_is_new(tmp_path):
    sweep = Sweep(tmp_path, "abc", files=["{x}.csv"])
    for task in range(3):
        sweep.log(task, steps(5000))
    sweep.write("b.csv", "acc\n" + "0.5\n" * 1000)
    assert sweep.last("loss") == [0.0002] * 3
    board = sweep.board
    assert sweep.last("acc") == [None, 0.5, None] and sweep.answers == [0] and sweep.board is board
    sweep.log(1, "loss=nan\n")
    sweep.write("b.csv", "0.75\n")
    assert sweep.last("acc")[1] == 0.75 and len(sweep.answers) == 1 and sweep.answers[0] < 800
    assert sweep.board.broken == {("job", 1): "loss"} and sweep.board.ranking == [("job", 0), ("job", 2)]
    sweep.become("completed", ended=time.time() - 1000)
    sweep.last("loss")
    assert math.isnan(sweep.last("loss")[1]) and sweep.answers == []


def test_of_many_long_logs_only_the_ends_are_read_unless_they_lack_a_metric(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "READ_WHOLE", 100_000)
    monkeypatch.setattr(reader, "FIRST_LOOK", 20_000)
    sweep = Sweep(tmp_path, range(20))
    for task in range(20):
        sweep.log(task, f"width={task}\n{steps(8000)}val_loss=9\nval_loss={task}\n{steps(100)}")
    assert sweep.last("val_loss") == list(range(20))
    assert sum(sweep.answers) < 20 * len(steps(8000)) / 3 and "--whole" in sweep.said[0]
    assert sweep.last("width", whole=True) == list(range(20))


def test_a_log_that_starts_again_or_outruns_the_reader_shows_no_stale_value(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MOST_FIRST_REACH", 1024)
    sweep = Sweep(tmp_path, "a")
    sweep.log(0, "acc=0.5\n")
    assert sweep.last("acc") == [0.5]
    sweep.log(0, "acc=0.75\n" + steps(5000))
    assert sweep.last("acc") == [0.75]
    sweep.log(0, "loss=3", "w")
    assert sweep.last("acc") == sweep.last("loss") == [None]
    sweep.become("completed")
    assert sweep.last("loss") == [3]


@pytest.mark.parametrize("file", ["out/{x}/m.json", "./out/{x}/*.json", "o?t/{x}/[l-n].json"])
def test_a_parameter_in_a_path_stays_text_and_a_rewritten_file_is_read_again(tmp_path, file):
    values = ["*", "a b", "$(touch hacked)'", "[a]"]
    sweep = Sweep(tmp_path, values, files=[file], goal="max score")
    for score in (0, 5):
        for n, value in enumerate(values):
            sweep.write(f"out/{value}/m.json", json.dumps({"score": score + n}, indent=1), "w")
        assert sweep.last("score") == [score + n for n in range(4)]
    assert sweep.board.best == ("job", 3) and not list(tmp_path.rglob("hacked"))


def test_a_folder_of_tensorboard_files_from_a_task_that_resumed(tmp_path):
    tensorboard = pytest.importorskip("tensorboardX")
    sweep = Sweep(tmp_path, "ab", files=["runs/{x}"])
    for part, values in enumerate([{1: 4, 2: 3}, {3: 2, 4: 1}]):
        with tensorboard.SummaryWriter(str(sweep.workdir / "runs/b/version_0"), filename_suffix=f".{part}") as writer:
            for step, value in values.items():
                writer.add_scalar("val/loss", value, step)
        assert sweep.last("val/loss") == [None, value]
    assert sweep.board.series(("job", 1), "val/loss").curve() == ("step", [(1, 4), (2, 3), (3, 2), (4, 1)])


def test_a_missing_file_or_goal_is_named(tmp_path):
    sweep = Sweep(tmp_path, "a", files=["typo.csv"], goal="min val_loss")
    sweep.log(0, "loss=1\n")
    sweep.become("completed")
    sweep.last("loss")
    assert "no metric file that a task wrote at" in sweep.said[0] and "no task has given val_loss" in sweep.said[1]


def test_of_too_many_tasks_a_screen_reads_those_in_view_and_calls_none_the_best(tmp_path):
    sweep = Sweep(tmp_path, range(150))
    for task in range(150):
        sweep.log(task, f"loss={task}\n")
    for task in (5, 7):
        board = sweep.cluster.shared(MetricReader).read(sweep.group, {("job", task): 0}, max_age=60, most_tasks=100)
    assert list(board.metrics) == [("job", 5), ("job", 7)] and board.best is None
    assert sweep.last("loss") == list(range(150)) and sweep.board.best == ("job", 0) and len(sweep.answers) == 2


def test_a_file_of_the_same_size_that_is_written_within_the_second_is_not_the_old_one():
    old = OldFilesParser()
    old.take(b"1 12 1700000000.2500000000 m.json\n", b"")
    assert [old.lists("/task/m.json", 12, time) for time in (1700000000.25, 1700000000.0, 1700000000.75)] == [
        True,
        True,
        False,
    ]
