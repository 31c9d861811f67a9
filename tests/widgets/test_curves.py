import math
import random

from rich.cells import cell_len

from jobtui_widgets.curves import Curve, Scale, draw_curves, sparkline


def text(lines):
    return ["".join(words for words, _ in line) for line in lines]


def test_a_sparkline_spans_its_values_or_the_range_given():
    assert sparkline(range(8), 20) == "▁▂▃▄▅▆▇█"
    assert sparkline([0, 0, 7, 7], 2) == "▁█"
    assert sparkline([0.0, 0.3, 9], 5, low=0, high=1) == "▁▃█"
    assert sparkline([2, 1, math.nan, math.inf], 5) == "█▁××"
    assert sparkline([], 5) == ""


def test_a_curve_runs_from_corner_to_corner_and_a_nan_leaves_a_gap():
    assert text(draw_curves([Curve([(0, 1), (7, 0)])], 6, 4)) == ["1┤⠑⢄  ", "0┤  ⠑⢄", " └────", "  0  7"]
    assert text(draw_curves([Curve([(0, 1), (3, math.nan), (7, 0)])], 6, 4))[:2] == ["1┤⠁   ", "0┤   ⢀"]


def test_any_numbers_fit_the_box():
    chance = random.Random(1)
    numbers = [0, -1, 1e-320, 1.7e308, -1.7e308, 3, math.nan, math.inf]
    for _ in range(300):
        points = [(n, chance.choice(numbers)) for n in range(chance.randrange(6))]
        lines = text(draw_curves([Curve(points)], 30, 8, y=Scale(is_logarithmic=chance.random() < 0.5)))
        assert len(lines) == 8 and max(map(cell_len, lines)) == 30
        assert len(sparkline([y for _, y in points], 3)) == min(3, len(points))
