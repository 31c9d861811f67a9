"""Best means best, and a number is read rightly or not at all."""

import random

import pytest

from jobtui.formats.metrics.kinds import parser_for
from jobtui.policy.leaderboard import Board
from jobtui.tui.jobs.metrics.grid import Grades
from tests.routes import on


def series_of(text, name="log"):
    parser = parser_for(name, {}, 256)
    parser.take(f"{text}\n".encode())
    parser.finish()
    return parser.series


def last_values(text, name="log"):
    return {name: series.last for name, series in series_of(text, name).items()}


def board_of(*logs, **options):
    return Board({("job", n): series_of(log) for n, log in enumerate(logs)}, **options)


@on("local")
def test_a_failed_or_cancelled_task_is_never_best(route):
    command = "echo val_loss={loss}; case {loss} in 0.0) exit 1 ;; 0.1) touch ready; sleep 600 ;; esac"
    id = route.submit(command=command, sweep={"loss": ["0.0", "0.5", "0.1"]})
    route.wait_for(id, ["failed", "completed", "running"])
    route.run("cancel", id, "--yes")
    route.run("wait", id, status=1)
    rows = [line.split() for line in route.run("results", id, "--sort", "goal").stdout.splitlines()[1:]]
    assert (rows[0], [len(row) for row in rows[1:]]) == (["1", "completed", "0.5", "0.5", "best"], [4, 4])


def test_nor_does_it_colour_a_cell_of_the_grid():
    board = board_of("loss=0.0", "loss=0.5", unfit=frozenset({("job", 0)}))
    assert (Grades(board).cell([("job", 0)]), Grades(board).cell(list(board.metrics))) == ([], [("█0.5★ ", "good")])


@on("local")
@pytest.mark.parametrize("axis", [{"l2": ["0.1", "0.2"]}, {"rows": {"table": "t.csv"}}])
def test_a_parameter_is_never_the_goal(route, axis):
    (route.folder / "t.csv").write_text("l2\n0.1\n0.2\n")
    id = route.submit("--wait", command="echo l2={l2} accuracy={l2}5; echo l2={l2} accuracy={l2}6", sweep=axis)
    done = route.run("results", id)
    assert "goal: max accuracy" in done.stderr
    assert done.stdout.splitlines()[2].split() == ["1", "completed", "0.2", "0.26", "best"]


@pytest.mark.parametrize(
    ("logs", "parameters", "goal"),
    [
        (["iou_t=0.2\nmAP@.5 mAP@.5:.95: 100%"], "", None),
        (["iou_t=0.2\n  Class  Images  mAP@.5 mAP@.5:.95: 100%|███| 4/4 [00:01<00:00]"], "", None),
        (["l2=0.01 precision=16 target_loss=0.1 loss_gain=2.0 score_thresh=0.3\nacc=0.9"], "", "max acc"),
        (["max_error=0.1\nf1=0.5", "max_error=0.2\nf1=0.6"], "", "max f1"),
        (["loss=2.0 acc=0.5", "loss=2.0 acc=0.6"], "", "max acc"),
        (["reward=1.0 f1=0.5", "reward=2.0 f1=0.6"], "reward", "max f1"),
        (["Loss=1.0"], "loss", None),
        ([f"aux_loss: 0.{n}\nepoch 1 acc=0.{n}\nepoch 2 acc=0.{n}5" for n in (1, 2)], "", "max acc"),
        (["config: lr=0.1 label_smoothing_loss=0.1"], "", None),
        (["[INFO] Namespace(epochs=3, aux_loss=0.4)\nf1=0.5"], "", "max f1"),
        (["val_loss=0.9\nloss=0.5\nloss=0.4"], "", "min val_loss"),
        (["acc=0.5\nacc=0.6\nloss=0.3"], "", "min loss"),
        (["val_loss_epoch=0.3"], "", "min val_loss_epoch"),
        (["test/acc_top1: 0.3"], "", "max test/acc_top1"),
        (["loss_box=0.3\nloss_box=0.2"], "", "min loss_box"),
    ],
)
def test_a_setting_is_never_the_goal(logs, parameters, goal):
    assert board_of(*logs, parameters=frozenset(parameters.split())).goal == goal


def test_settings_crowd_out_no_metric():
    names = [f"{a}{b}" for a in "ghjkmn" for b in ("ab", "ac", "ad", "af", "ag", "ah", "aj", "ak", "al", "am")]
    log = "".join(f"{kind}_{name}=0.5\n" for name in names for kind in ("opt", "net")) + "gap=2.0\ngap=1.0\nloss=0.5"
    board = board_of(log)
    assert (board.names[:2], board.measures) == (["loss", "gap"], ["loss", "gap"])


UNCLEAR = r"1.134,5|1.0-100|3.2m|10⁻³|2.5\times10^{-1}|2.5*1e-3|0.000 012|1.2 M|1.2(3)e-4|-1.#IND".split("|")  # noqa: SIM905


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("loss: 2.5×10^-1", {"loss": 0.25}),
        ("loss: 2.5 x 10^(-1), acc=5·10⁻¹", {"loss": 0.25, "acc": 0.5}),
        ("loss = \u22120.5", {"loss": -0.5}),
        ("loss: 1 234.5", {}),
        ("loss: 9\nloss: 1 234.5", {}),
        ("loss: 1 234.5\nloss: 9", {"loss": 9}),
        ("mAP@.5:.95: 0.4", {"mAP@.5:.95": 0.4}),
        ("mAP@.5 mAP@.5:.95: 100%", {}),
        ("Set the environment variable HYDRA_FULL_ERROR=1 for a complete stack trace.", {}),
        ('loss=0.5\nTraceback:\n  File "a.py", line 3, in f\n    loss = 0\nValueError', {"loss": 0.5}),
        ("TOP1_ACC=99.5\nTOP1_ACC=100", {"TOP1_ACC": 100}),
        ("loss: \u20130.5", {"loss": -0.5}),
        *((f"loss=0.9\nloss: {number}", {}) for number in UNCLEAR),
        *((f"loss=0.9\n{line}", {}) for line in ('{"loss": "1,234.5"}', '{"loss": 0,25}', "| loss | 1,234.5 |")),
        ("VAL_LOSS=1", {"VAL_LOSS": 1}),
    ],
)
def test_a_number_in_a_log(text, wanted):
    assert last_values(text) == wanted


@pytest.mark.parametrize(
    ("name", "text", "wanted"),
    [
        ("m.jsonl", '{"loss": 9}\n{"loss": 0.5,}', {"loss": 0.5}),
        ("m.jsonl", '{"loss": 9},\n{"loss": 0.5},', {"loss": 0.5}),
        ("m.jsonl", '{"loss": 9, "acc": 1}\n{"loss": 0,5}', {"acc": 1}),
        ("m.csv", 'loss,acc\n9,1\n"1,234",2', {"acc": 2}),
        ("m.csv", "loss,acc\n9,1\n0,5,2", {}),
    ],
)
def test_the_last_row_of_a_file_is_read_or_no_earlier_one_stands_for_it(name, text, wanted):
    assert last_values(text, name) == wanted


@pytest.mark.parametrize("seed", range(200))
def test_however_a_number_is_spelt_no_other_is_read(seed):
    draw = random.Random(seed)
    value = round(draw.choice([-1, 1]) * draw.uniform(1, 9.99), 2) * 10 ** draw.randint(-3, 6)
    digits, power = f"{value:.2e}".split("e")
    grouped = f"{value:,.5f}"
    spellings = [
        *(f"{digits}{times}{int(power)}" for times in ("×10^", " x 10^", "*10**", " * 10^", " e", "D")),
        *(grouped.replace(",", mark) for mark in (",", " ", "'", "_", "\u202f")),
        grouped.replace(",", " ").replace(".", ","),
        f"{value / 1000:.8f}k",
    ]
    line = draw.choice(["loss: %s", "epoch 3 loss=%s acc=0.5", "step 7 | loss = %s | lr 0.1"]) % draw.choice(spellings)
    assert last_values(f"loss: 77\n{line}").get("loss", value) == pytest.approx(value), line


@on("htcondor")
def test_nor_is_a_task_that_is_held_for_its_time(route):
    command = "echo val_loss=0.{n}; [ {n} = 5 ] || sleep 600"
    id = route.submit("--wait", status=1, command=command, sweep={"n": [0, 5]}, resources={"time": "5s"})
    route.wait_for(id, ["held", "completed"])
    assert [line.endswith("best") for line in route.run("results", id).stdout.splitlines()[1:]] == [False, True]


@on("local")
def test_the_last_of_many_files_counts_and_no_older_row_stands_in(route):
    files = {"v9/m.csv": "loss\n9", "v10/m.csv": "loss\n10", "acc.csv": "step,acc\n1,0.9\n2,tensor(0.3)"}
    command = "mkdir v9 v10\n" + "\n".join(f"echo '{text}' >{path}" for path, text in files.items())
    metrics = {"files": ["v*/m.csv", "acc.csv", "late"]}
    id = route.submit("--wait", command=command, cleanup="echo f1=0.5 >late", metrics=metrics)
    assert route.json("results", id)[0]["metrics"] == {"loss": 10, "step": 2, "f1": 0.5}
