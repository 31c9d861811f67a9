from itertools import pairwise

import pytest

from jobtui.tui.history import charts
from jobtui_widgets.chart import Bar, Chart, draw
from tests.records import ended_job, ended_run


def test_waits_are_by_model_and_partition_with_their_counts():
    places = [(600, "A40", "gpu"), (1800, "A40", "gpu"), (7000, "A40", "gpu"), (60, "", "cpu")]
    runs = [ended_run("a", ended_job(waited=wait, gpu_model=model, partition=part)) for wait, model, part in places]
    (chart,) = charts.waits(runs)
    assert [(bar.label, bar.spans[0][1]) for bar in chart.bars] == [
        ("A40 on gpu: 30m, 3 runs", 30),
        ("CPU on cpu: 1m, 1 run", 1),
    ]


def test_usage_shares_each_job_among_its_periods():
    runs = [ended_run("a", ended_job(day * 86400, ran=36 * 3600, cpus=4, gpus=day % 2)) for day in range(5)]
    totals = {chart.title[:9]: sum(span[1] for bar in chart.bars for span in bar.spans) for chart in charts.usage(runs)}
    assert totals == pytest.approx({"CPU-hours": 5 * 36 * 4, "GPU-hours": 2 * 36})


def test_a_timeline_shows_waiting_running_and_failure_without_colour():
    (chart,) = charts.timeline(ended_run("a", ended_job(0, 0, 50), ended_job(0, 50, 50, "failed")))
    first, second = (line.partition("┤")[2] for line in draw(chart, 62, 10)[1:3])
    assert first.count("▆") == pytest.approx(30, abs=1)
    assert second.startswith("╌" * 28)
    assert second.endswith("▒" * 28)


def test_the_one_failure_of_a_long_sweep_is_drawn():
    jobs = [ended_job(state="failed" if n == 17 else "completed") for n in range(400)]
    (chart,) = charts.timeline(ended_run("a", *jobs))
    assert [line.partition("┤")[0].strip() for line in draw(chart, 62, 9)[1:] if "▒" in line] == ["17"]


@pytest.mark.parametrize("size", [(10, 2), (30, 4), (30, 6), (76, 9), (140, 40)])
@pytest.mark.parametrize("is_upright", [False, True])
def test_a_chart_keeps_to_its_room(size, is_upright, capfd):
    lines = draw(Chart("t", [Bar(f"長い\x1b[31m{n}" * 9, [(0, n, "busy")]) for n in range(300)], "", is_upright), *size)
    assert 0 < len(lines) <= size[1]
    assert all(len(line) <= size[0] and line.isprintable() for line in lines[1:])
    assert "of 300 drawn" in lines[0]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("top", "height"), [(13, 7), (47, 9), (2.3, 12), (930, 20), (7, 13)])
def test_the_marks_of_an_upright_axis_are_evenly_spaced(top, height):
    lines = draw(Chart("t", [Bar("a", [(0, top, "busy")])], is_upright=True), 60, height)
    marked = [number for number, line in enumerate(lines) if "┤" in line]
    assert len({lower - upper for upper, lower in pairwise(marked)}) == 1
