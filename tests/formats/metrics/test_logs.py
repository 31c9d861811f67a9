import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.formats.metrics.log import LogParser
from jobtui.model.goal import default_goal
from jobtui.model.series import MOST_METRICS, MOST_POINTS


def parsed(text, **patterns):
    parser = LogParser(patterns)
    parser.take(text.encode() + b"\n")
    return parser


def last(text, **patterns):
    return {name: series.last for name, series in parsed(text, **patterns).series.items()}


PRINTED = {
    "equals": ("loss=0.3", {"loss": 0.3}),
    "colon": ("loss: 3e-2, acc: -.5", {"loss": 0.03, "acc": -0.5}),
    "bars": ("| epoch 3 | loss 0.3 | gap 1.5 |", {"epoch": 3, "loss": 0.3, "gap": 1.5}),
    "spaces": ("step 7 loss 0.3 gap 1.5 drift 2.5", {"step": 7, "loss": 0.3, "gap": 1.5, "drift": 2.5}),
    "any name": ("wins=3 n_clusters: 4, temperature: 0.5", {"wins": 3, "n_clusters": 4, "temperature": 0.5}),
    "alone": ("magnetisation 0.75", {"magnetisation": 0.75}),
    "full stop": ("Done. Final accuracy: 0.91.", {"accuracy": 0.91}),
    "logger": ("2031-04-05 10:11:12,345 - train - INFO - loss=0.3 (12.5 it/s)", {"loss": 0.3}),
    "colour": ("accuracy \x1b[32m91.5%\x1b[0m", {"accuracy": 91.5}),
    "tensor": ("loss: tensor(0.25, device='cuda:0', grad_fn=<NllLossBackward0>)", {"loss": 0.25}),
    "json": ('{"step": 5, "val": {"loss": 0.5}, "time": 17, "tag": "a", "v": [1]}', {"step": 5, "val/loss": 0.5}),
    "numpy": ("scores {'f1': np.float64(0.8), 'ok': True}", {"f1": 0.8}),
    "keras 2": (
        "Epoch 2/9\n50/50 [======] - 3s 61ms/step - loss: 0.41 - accuracy: 0.87 - val_loss: 0.52 - lr: 1.0000e-04",
        {"Epoch": 2, "loss": 0.41, "accuracy": 0.87, "val_loss": 0.52, "lr": 1e-4},
    ),
    "keras 3": (
        "\b\b\b\r\x1b[1m 7/50\x1b[0m \x1b[32m━━\x1b[0m \x1b[1m4s\x1b[0m 9ms/step - accuracy: 0.31 - loss: 1.9\b\b",
        {"accuracy": 0.31, "loss": 1.9},
    ),
    "keras checkpoint": ("Epoch 3: val_loss improved from 0.61 to 0.52, saving model to m.keras", {}),
    "lightning": (
        "Epoch 4:  52%|█████▏    | 26/50 [00:03<00:02,  8.31it/s, v_num=17, train_loss=0.412, val_acc=0.880]",
        {"Epoch": 4, "train_loss": 0.412, "val_acc": 0.88},
    ),
    "lightning test": ("│         test_acc          │    0.9125     │", {"test_acc": 0.9125}),
    "tqdm": ("Training:  10%|█   | 1/10 [00:01<00:09,  1.02s/it, loss=2.1]\r 20%|██| 2/10 [loss=1.7]", {"loss": 1.7}),
    "trainer": (
        " 5%|▌| 5/99 [00:05<01:35]{'loss': 1.25, 'grad_norm': 2.5, 'learning_rate': 4.5e-05, 'epoch': 0.16}",
        {"loss": 1.25, "grad_norm": 2.5, "learning_rate": 4.5e-5, "epoch": 0.16},
    ),
    "trainer, evaluating": (
        "{'eval_loss': '0.75', 'eval_runtime': 3.2, 'eval_samples_per_second': 99.1, 'eval_steps_per_second': 4.0}",
        {"eval_loss": 0.75},
    ),
    "trainer, at the end": (
        "  eval_accuracy   =     0.8431\n  eval_runtime    = 0:00:03.21",
        {"eval_accuracy": 0.8431},
    ),
    "xgboost": (
        "[1]\ttrain-logloss:0.30518\tvalidation_0-auc:0.97000",
        {"iteration": 1, "train-logloss": 0.30518, "validation_0-auc": 0.97},
    ),
    "xgboost folds": ("[1]\ttest-rmse:0.25540+0.00779", {"iteration": 1, "test-rmse": 0.2554}),
    "lightgbm": (
        "[2]\ttraining's l2: 0.163939\tvalid_1's binary_logloss: 0.519443",
        {"iteration": 2, "training_l2": 0.163939, "valid_1_binary_logloss": 0.519443},
    ),
    "catboost": (
        "12:\tlearn: 0.41\ttest: 0.45\tbest: 0.44 (11)\ttotal: 812ms\tremaining: 1m 5s",
        {"iteration": 12, "learn": 0.41, "test": 0.45, "best": 0.44},
    ),
    "fairseq": (
        "2031-01-02 03:04:05 | INFO | train_inner | epoch 002:  50 / 900 loss=7.5, ppl=181.02, wps=5100, ups=1.9, "
        "wpb=2700, bsz=96, num_updates=950, lr=0.0002, gnorm=1.25, train_wall=26, gb_free=9.5, wall=501",
        {"epoch": 2, "loss": 7.5, "ppl": 181.02, "num_updates": 950, "lr": 0.0002, "gnorm": 1.25},
    ),
    "fairseq, validating": (
        "| epoch 002 | valid on 'valid' subset | loss 6.5 | nll_loss 5.25 | wps 9000.5 | num_updates 1800",
        {"epoch": 2, "valid_loss": 6.5, "valid_nll_loss": 5.25, "num_updates": 1800},
    ),
    "timm": (
        "Train: 3 [  50/1251 (  4%)]  Loss: 5.12 (5.31)  Time: 0.412s, 2485.10/s  (0.450s, 2275.55/s)  "
        "LR: 1.000e-03  Data: 0.011 (0.042)",
        {"Loss": 5.12, "LR": 0.001},
    ),
    "timm, validating": (
        "Test: [  48/48]  Time: 0.101 (0.320)  Loss:  1.5000 (1.2500)  Acc@1:  60.000 ( 71.250)",
        {"test_loss": 1.25, "test_acc@1": 71.25},
    ),
    "pytorch example": (
        "Train Epoch: 1 [640/60000 (1%)]\tLoss: 0.75\nTest set: Average loss: 0.05, Accuracy: 9800/10000 (98%)",
        {"Epoch": 1, "Loss": 0.75, "test_loss": 0.05, "test_accuracy": 98},
    ),
    "brackets": ("Epoch [2/5], Step [100/600], Loss: 0.25", {"Epoch": 2, "Step": 100, "Loss": 0.25}),
    "two words": (
        "step 250: train loss 1.9, val loss 2.1, time 35.2ms",
        {"step": 250, "train_loss": 1.9, "val_loss": 2.1},
    ),
    "phases": (
        "Train Loss: 0.5 Acc: 0.8 | Val Loss: 0.6 Acc: 0.7",
        {"train_loss": 0.5, "train_acc": 0.8, "val_loss": 0.6, "val_acc": 0.7},
    ),
    "parts of a loss": ("loss: 0.3, box loss: 0.1, cls loss: 0.2", {"loss": 0.3, "box_loss": 0.1, "cls_loss": 0.2}),
    "errors in words": (
        "Mean Squared Error: 9\nRoot mean squared error: 3.0\nR2 score: 0.8",
        {"mean_squared_error": 9, "root_mean_squared_error": 3, "r2_score": 0.8},
    ),
    "squares": ("R^2: 0.91, chi^2=3.2\nval R² = 0.8", {"R^2": 0.91, "chi^2": 3.2, "val_r²": 0.8}),
    "thousands": ("step 999 | loss 999.5\nstep 12,000 | loss 1,234.5", {"step": 12000, "loss": 1234.5}),
    "commas that settle nothing": ("loss=1,234 hidden: 128,256,512 step 1,2345", {}),
    "prose after it": ("loss=0.1 it's falling", {"loss": 0.1}),
    "when": ("Validation loss after epoch 3: 0.25", {"epoch": 3, "validation_loss": 0.25}),
    "where": ("Accuracy on test set: 0.9\nloss (val): 0.4", {"test_accuracy": 0.9, "val_loss": 0.4}),
    "scikit-learn": ("Iteration 12, loss = 0.125", {"Iteration": 12, "loss": 0.125}),
    "megatron": (
        " iteration 10/ 500 | elapsed time per iteration (ms): 912.5 | learning rate: 1.5E-05 | lm loss: 7.5E+00 |",
        {"iteration": 10, "learning_rate": 1.5e-5, "lm_loss": 7.5},
    ),
    "baselines": ("|    ep_rew_mean     | 21.5     |\n|    fps     | 900 |", {"ep_rew_mean": 21.5}),
}
NOISE = """Started at 2031-04-05 10:11:12
date: 2031-04-05
Date: 05/04/2031 start=10:11
Mon Apr 5 10:11:12 UTC 2031
timestamp=1933150272 elapsed=12.5 eta: 0:01:02
speed: 153.2 samples/s, throughput=99.5, tokens/s: 1200.5, rate: 12.5 it/s
 45%|████▌     | 45/100 [00:04<00:05, 10.02it/s]
Downloading: 45%
Epoch 1/10
Python 3.11.7
Ubuntu 22.04
torch 2.1
| NVIDIA-SMI 535.104.05   Driver Version: 535.104.05   CUDA Version: 12.2 |
listening on 127.0.0.1:8080 pid=4242 rank=0 world_size=4 seed: 7
SLURM_JOB_ID=812 OMP_NUM_THREADS=4
Using device cuda:0
Loaded 5000 images in 3.5 s
Took 3.5 seconds
Number of samples: 5000
Total params: 1,234,567
  Num examples = 500
  Total optimization steps = 100
  "hidden_dropout_prob": 0.1,
memory: 1.5 GB, copied: 12MiB
saved to runs/lr=0.1/model.pt
see http://example.org/run?x=5&y=2
Namespace(dropout=0.1, lr=0.01)
  File "train.py", line 42, in <module>
    loss = 0.5 * error
train.py:12: UserWarning: alpha=0.5 is ignored
slurmstepd: error: Detected 1 oom_kill event in StepId=12.batch
Error: 404
exit code 1
[LightGBM] [Warning] No further splits with positive gain, best gain: -inf
[LightGBM] [Info] Start training from score -0.120144
level: info
{"level": "info", "ts": 1933150272.5}
Test loss / accuracy: 0.3 / 0.9
wrote ckpt/epoch=3-val_loss=0.25.ckpt
commit 3e51a7f
hash=12e45f"""


@pytest.mark.parametrize("style", PRINTED)
def test_what_programs_print(style):
    text, wanted = PRINTED[style]
    assert last(text) == wanted


def test_dates_speeds_and_stray_numbers_are_no_metrics():
    assert {line: found for line in NOISE.splitlines() if (found := last(line))} == {}


@pytest.mark.parametrize("text", ["loss=nan", "loss: NaN", "loss -nan", "{'loss': nan}", '{"loss": NaN}'])
def test_nan_is_a_value(text):
    assert math.isnan(last(f"loss=1\n{text}")["loss"])


def test_the_goal_prefers_held_out_data_and_a_loss():
    assert default_goal(["loss", "accuracy", "val_accuracy", "val_loss", "best_val_loss"]) == "min val_loss"
    assert default_goal(["epoch", "loss_scale", "Acc@1"]) == "max Acc@1"
    assert default_goal(["epoch", "gap"]) is None


def test_patterns_find_what_is_not_found_alone():
    text = "the gap is 0.25.\nthe gap is wide\nsolved 7 of 9"
    assert last(text, gap=r"gap is (\S+)", both=r"(?P<won>\d+) of (?P<all>\d+)") == {"gap": 0.25, "won": 7, "all": 9}


def test_half_a_line_counts_only_as_a_whole_bar_or_at_the_end():
    parser = LogParser()
    parser.take(b"loss=0.5\n", b"loss=1.5")  # of 1.5e-3
    assert parser.series["loss"].last == 0.5
    parser.take(b"loss=1.5e-3\r", b"9/9 [00:01, loss=0.001]")
    parser.take(b"9/9 [00:01, loss=0.001]\n", b"loss=0.0005")
    parser.finish()
    assert [value for *_, value in parser.series["loss"].points] == [0.5, 0.0015, 0.001, 0.0005]


def test_a_long_log_keeps_its_shape_its_rare_lines_and_few_points():
    parser = LogParser()
    for start in range(0, 100_000, 5000):
        lines = [f"step {n} loss={1 / (n + 1):.8f}\n" for n in range(start, start + 5000)]
        lines[77] += f"top1={start}\ntop5={start + 1}\n"
        parser.take("".join(lines).encode())
    axis, curve = parser.series["loss"].curve()
    assert (axis, curve[0], curve[-1]) == ("step", (0, 1), (99_999, 1e-5))
    assert len(curve) <= MOST_POINTS and len({step // 5000 for step, _ in curve}) == 20
    assert (parser.series["top1"].last, parser.series["top5"].last) == (95_000, 95_001)


def test_a_flood_of_names_leaves_room_for_a_loss():
    names = ["q" + "".join(random.Random(n).choices("xyz", k=12)) for n in range(500)]
    parser = parsed("".join(f"{name}=1.5\n" for name in names) + "loss=2")
    assert len(parser.series) <= MOST_METRICS and parser.series["loss"].last == 2 and "too many" in parser.problem


def test_a_restart_replaces_the_steps_that_it_repeats_but_an_epoch_does_not():
    def curve(steps):
        return parsed("\n".join(f"step={step} loss={n}" for n, step in enumerate(steps))).series["loss"].curve()

    assert curve([1, 2, 3, 4, 4, 5]) == ("step", [(1, 0), (2, 1), (3, 2), (4, 4), (5, 5)])
    assert curve([1, 2, 1, 2]) == ("line", [(1, 0), (2, 1), (3, 2), (4, 3)])


@given(st.lists(st.sampled_from([*"{}[]'\":=, |%/.-\t\r\n1e", "loss", "val ", "nan", "0.5", "٣", "\x1b[", "step"])))
def test_no_text_is_an_error(pieces):
    assert all(isinstance(value, float) for value in last("".join(pieces)).values())


@given(st.floats(allow_nan=False), st.sampled_from(["loss=%r", "loss: %r, x", "a | loss %r | b", "{'loss': %r}"]))
def test_any_number_comes_back_exactly(number, form):
    assert last(form % number) == {"loss": number}


@pytest.mark.parametrize("name", ["R2", "R^2", "R²"])
def test_r_squared_is_a_goal_however_it_is_spelt(name):
    assert default_goal(last(f"{name}: 0.9")) == f"max {name}"
