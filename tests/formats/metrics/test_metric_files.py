import json
import math

import pytest

from jobtui.formats.metrics.kinds import parser_for


def read(name, data, size=10**9):
    """It is fed as a growing file is, `size` bytes at a time."""
    parser, rest = parser_for(f"/work/{name}", {}, 256), b""
    data = data.encode() if isinstance(data, str) else data
    for start in range(0, len(data), size):
        rest += data[start : start + size]
        whole = len(rest) if "tfevents" in name else max(rest.rfind(b"\n"), rest.rfind(b"\r")) + 1
        parser.take(rest[:whole], rest[whole:])
        rest = rest[whole:]
    parser.finish()
    return parser


def values(parser):
    return {name: [value for *_, value in series.points] for name, series in parser.series.items()}


WANTED = {"epoch": [1, 2], "loss": [0.5, 0.25]}
TABLES = {
    "clean": "epoch,loss\n1,0.5\n2,0.25\n",
    "windows": "\ufeffepoch,loss\r\n1,0.5\r\n\r\n2,0.25",
    "old mac": "epoch,loss\r1,0.5\r2,0.25\r",
    "semicolons": "sep=;\nepoch;loss\n1;0,5\n2;0,25\n",
    "tabs": "epoch\tloss\n1\t0.5\n2\t2.5E-01\n",
    "aligned": "# epoch   loss\n      1   0.5\n      2   0.25\n",
    "padded": "   epoch,   loss\n       1,    0.5\n       2,   0.25\n",
    "title": "Run 7, second try\nExported,2031\n\nepoch,loss\n1,0.5\n2,0.25\n",
    "title in cells": "My results,\n,\nepoch,loss\n1,0.5\n,\n2,0.25\nTotal,0.75\n",
    "units": "epoch,loss\n(n),(nats)\n1,0.5\n2,0.25\n",
    "pandas": ',epoch,loss,note\n0,1,0.5,"a, b"\n1,2,0.25,\n',
    "resumed": "epoch,loss\n1,0.5\nepoch,loss\n# again\n2,0.25\n",
    "markdown": "| epoch | loss |\n|---|---|\n| 1 | 0.5 |\n| 2 | 0.25 |\n",
    "a row a metric": "epoch,Tag,Value\n1,loss,0.5\n2,loss,0.25\n",
    "quoted": '"epoch","loss"\n"1","0,5"\n"2","0,25"\n',
}


@pytest.mark.parametrize("size", [1, 10**9])
@pytest.mark.parametrize("style", TABLES)
def test_a_table_as_people_save_it(style, size):
    parser = read("LOG.CSV", TABLES[style], size)
    assert (values(parser), parser.problem) == (WANTED, "")


def test_a_table_of_names_and_values():
    text = "metric,value\nloss,0.3\ntop1,0.7\ntop5,0.9\nmean reward,12\n"
    assert values(read("m.csv", text)) == {"loss": [0.3], "top1": [0.7], "top5": [0.9], "mean reward": [12]}


def test_thousands_marks():
    text = "n;m\n1.200,5;1.200\n1,200.5;1,200\n1 200;1,200,000\n"
    assert values(read("m.csv", text)) == {"n": [1200.5, 1200.5, 1200], "m": [1.2, 1.2, 1_200_000]}


def test_empty_cells_leave_the_last_value():
    assert values(read("m.csv", "step,loss,val\n1,0.5,\n1,,0.7\n2,0.4,\n")) == {
        "step": [1, 1, 2], "loss": [0.5, 0.4], "val": [0.7]
    }  # fmt: skip


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("m.csv", "1,0.5\n2,0.25\n", "no line of names"),
        ("m.csv", "epoch,loss\n1,0,5\n", "no line of names"),
        ("m.csv", "epoch,loss\n1,0.5\n2,0,25\n", "more values than the header"),
        ("m.csv", 'loss\n0.5\n"1,234"\n', "decimal comma or a thousands mark"),
        ("m.json", '{"loss": 0.5', "not JSON"),
        ("m.json", "[" * 100_000, "not JSON"),
        ("m.json", json.dumps({"loss": [0.125] * 200_000}), "larger than the limit"),
        ("m.jsonl", "loss=3\n", "no line of it is a JSON object"),
        ("a.tfevents.1", "this is some other file", "damaged"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_read_says_why(name, text, cause):
    assert cause in read(name, text).problem


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.jsonl", '{"epoch": 1, "loss": 0.5}\r\n\n{"cut\n{"epoch": 2, "loss": "0.25", "ok": true}'),
        ("m.json", '{"epoch": 1, "loss": 0.5}\n{"epoch": 2, "loss": 0.25}\n'),
        ("m.json", '\ufeff[{"epoch": 1, "loss": 0.5},\n {"epoch": 2, "loss": 0.25}]'),
        ("m.json", '{"epoch": [1, 2], "loss": [0.5, 0.25], "names": ["a"]}'),
        ("m.json", '{"log_history": [{"epoch": 1, "loss": 0.5}, {"epoch": 2, "loss": 0.25}], "best": null}'),
        ("log.txt", "epoch 1 loss=0.5\nepoch 2 loss=0.25\n"),
    ],
)
def test_the_shapes_of_json(name, text):
    assert values(read(name, text)) == WANTED


def test_inner_keys_are_named_by_their_path():
    assert values(read("m.json", '{"test": {"f1": 0.5}, "n": 3}')) == {"test/f1": [0.5], "n": [3]}


@pytest.mark.parametrize("size", [7, 10**9])
def test_tensorboard_events_from_a_real_writer(tmp_path, size):
    tensorboard = pytest.importorskip("tensorboardX")
    from tensorboardX.proto import summary_pb2, tensor_pb2

    with tensorboard.SummaryWriter(str(tmp_path / "events")) as writer:
        for step in range(3):
            writer.add_scalar("Loss/val", 0.3 / 10**step, step * 1000)
            writer.add_text("note", "x" * 70_000 * (step == 1), step)
            writer.add_histogram("weights", [1, 2, step], step)
        writer.add_scalar("broken", math.nan, 2000)
        tensor = tensor_pb2.TensorProto(dtype="DT_DOUBLE", double_val=[0.125])  # as TensorFlow 2 writes a scalar
        writer.file_writer.add_summary(summary_pb2.Summary(value=[{"tag": "acc", "tensor": tensor}]), 2000)
    [file] = (tmp_path / "events").iterdir()
    parser = read(file.name, file.read_bytes(), size)
    assert parser.series["Loss/val"].curve() == ("step", [(0, 0.3), (1000, 0.03), (2000, 0.003)])
    assert set(parser.series) == {"Loss/val", "broken", "acc", "step"} and not parser.problem
    assert math.isnan(parser.series["broken"].last) and parser.series["acc"].last == 0.125
    assert "validation/acc" in read(f"validation/{file.name}", file.read_bytes()).series
