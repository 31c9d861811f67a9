import random

import pytest

from jobtui.model.errors import InputError
from jobtui.model.group import Task
from jobtui.model.job import Job
from jobtui.model.profile import Profile
from jobtui.model.run import Run
from jobtui.policy.buffering import may_hold_back_output
from jobtui.services.cluster.connection import Cluster
from jobtui.services.results import log_search
from tests.routes import CLUSTERS, on


@pytest.fixture
def search(tmp_path):
    def in_logs(contents, text, lines_per_log=20, state="completed"):
        logs = []
        for number, data in enumerate(contents):
            path = tmp_path / f"it's a:{number} $log*"
            if data is not None:
                path.write_bytes(data)
            logs.append(log_search.Log(Task("", number, number, Job("1", state=state)), False, str(path)))
        return log_search.search(cluster, logs, text, lines_per_log)

    cluster = Cluster.named("local")
    yield in_logs
    cluster.close()


def places(found):
    return [(match.log.task.number, match.line, match.text) for match in found.matches]


def test_the_text_is_only_text(search):
    draw = random.Random(3)
    for _ in range(30):
        text = "".join(draw.choices("-e.*[]\\'\"$()`;%é :", k=draw.randint(3, 8)))
        assert places(search([b"other\n", f"other\nsee {text}!".encode()], text)) == [(1, 2, f"see {text}!")]


def test_progress_bars_binary_bytes_and_huge_lines(search):
    logs = [b"1%\r2% NaN\r3%\r\n", b"\xff\x00\nloss nan\x00\n", b"x" * 10**6 + b"nan" + b"y" * 10**6, None]
    bar, binary, huge = places(search(logs, "nan"))
    assert (bar, binary) == ((0, 1, "2% NaN"), (1, 2, "loss nan"))
    assert "xnany" in huge[2] and len(huge[2]) == 500


def test_what_is_left_out_is_said(search, monkeypatch):
    monkeypatch.setattr(log_search, "MOST_LOGS", 2)
    found = search([b"a\n" * 5] * 3 + [b"", None], "a", lines_per_log=2, state="running")
    assert (len(found.matches), found.summary) == (4, "10 lines in 2 of 5 tasks")
    assert [words[:22] for words in found.caveats] == [
        "only the first 2 logs ",
        "only the first lines o",
        "2 running tasks with n",
    ]


def test_a_log_on_its_node_gives_the_same_lines_as_one_on_the_login_node(search, monkeypatch):
    data = b"1%\r2% NaN\r3%\r\nfine\n" + b"x" * 900 + b"nan" + b"y" * 900
    cluster = Cluster.named("local")
    monkeypatch.setattr(cluster.scheduler, "running_output", lambda job, stderr, size: data)
    found = log_search.with_node_logs(cluster, search([None], "nan", state="running"), "nan", 20)
    assert (places(found), found.caveats) == (places(search([data], "nan")), [])


@pytest.mark.parametrize("text", ["", "two\nlines", "x" * 201])
def test_text_that_grep_would_misread_is_refused(search, text):
    with pytest.raises(InputError):
        search([b"a"], text)


@on(*CLUSTERS)
def test_logs_grep_reads_both_streams_of_every_task(route):
    id = route.submit("--wait", command="echo loss {n}; [ {n} = 1 ] || echo LOSS diverged >&2", sweep={"n": "1..2"})
    found = [(each["index"], each["stream"], each["text"]) for each in route.json("logs", id, "--grep", "Loss")]
    assert found == [(0, "stdout", "loss 1"), (1, "stdout", "loss 2"), (1, "stderr", "LOSS diverged")]
    assert route.run("logs", id, "--grep", "diverged", "--task", 0, status=1).stdout == ""


@pytest.mark.parametrize(
    ("spec", "is_hinted"),
    [
        ({"command": "python train.py -u x"}, True),
        ({"command": "srun ./train.py"}, True),
        ({"command": "torchrun --nproc 2 -m train"}, True),
        ({"command": "python3 -u train.py"}, False),
        ({"command": "python -B -Ou train.py"}, False),
        ({"command": "python train.py", "env": {"PYTHONUNBUFFERED": "1"}}, False),
        ({"command": "./simulate"}, False),
        ({"steps": [{"name": "other", "command": "true"}, {"name": "fit", "command": "python fit.py"}]}, True),
    ],
)
def test_buffering_is_suspected_of_python_only(spec, is_hinted):
    run = Run(1, "a", "a", 0, spec=spec)
    assert may_hold_back_output(Job("1", state="running"), "fit", run, Profile()) == is_hinted
    assert not may_hold_back_output(Job("1", state="completed"), "fit", run, Profile())
