from hypothesis import given
from hypothesis import strategies as st
from textual.app import App

from jobtui_widgets.diagrams import graph, grid
from jobtui_widgets.log import MAX_LINES, LogView
from jobtui_widgets.table import Column, LineTable, fit_columns
from jobtui_widgets.toned import bar, content


class Showing(App):
    def __init__(self, widget):
        super().__init__()
        self.widget = widget

    def compose(self):
        yield self.widget


def text_of(lines):
    return ["".join(words for words, _ in line).rstrip() for line in lines]


async def test_a_table_formats_only_the_rows_in_view():
    formatted = set()
    table = LineTable([Column("n", 10)], lambda n: formatted.add(n) or [str(n)], lambda n: n)
    async with Showing(table).run_test(size=(40, 10)) as pilot:
        table.show(range(1_000_000))
        await pilot.pause()
        table.action_move(10**9)
        await pilot.pause()
        assert "999999" in table.render_line(9).text
    assert len(formatted) < 40


async def test_the_cursor_and_marks_follow_their_rows():
    table = LineTable([Column("name", 10)], lambda name: [name], lambda name: name)
    async with Showing(table).run_test(size=(40, 10)):
        table.show(["a", "b", "c"])
        table.toggle_mark()
        table.show(["new", "c", "b", "a"])
        assert (table.current, table.marks) == ("b", {"a"})
        table.show(["new"])
        assert table.current == "new"


def test_columns_give_way_in_their_order():
    columns = [Column("name", 10, stretch=1), Column("time", 5, drop=1), Column("id", 5, drop=2)]
    assert [fit_columns(columns, room) for room in (30, 20, 12)] == [[16, 5, 5], [13, 5, 0], [12, 0, 0]]


@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=7).filter(any))
def test_a_bar_is_as_wide_as_asked_and_hides_no_share(amounts):
    parts = bar([(amount, "good") for amount in amounts], 10)
    assert sum(len(cells) for cells, _ in parts) == 10
    assert [bool(cells) for cells, _ in parts] == [True] * sum(map(bool, amounts))


@given(st.text())
def test_text_is_never_markup_or_control(text):
    shown = content(f"[bold]{text}\x1b]0;x\x07")
    assert shown.plain.startswith("[bold]")
    assert not shown.spans
    assert not {"\x1b", "\x07", "\r", "\x9b"} & set(shown.plain)


async def test_a_log_redraws_progress_across_chunks_and_stays_bounded():
    log = LogView()
    async with Showing(log).run_test(size=(40, 5)):
        for chunk in ("a\r\n10%\r", "50", "%\r100%\n\x1b[2Jdone\x1b]0;x\x07"):
            log.append(chunk)
        assert [log.render_line(y).text.rstrip() for y in range(3)] == ["a", "100%", "[2Jdone]0;x"]
        log.append("\nline" * 3 * MAX_LINES)
        assert len(log.lines) == MAX_LINES


def test_a_diamond_is_drawn_with_both_branches():
    nodes = {"a": ([], "a"), "b": (["a"], "b"), "c": (["a"], "c"), "d": (["b", "c"], "d")}
    assert text_of(graph(nodes)[::2]) == ["●   a", "├─● b", "● │ c", "●─╯ d"]


def test_a_grid_lines_its_cells_up_under_their_columns():
    lines = grid("lr", ["0.1", "1e-3"], ["0", "10"], {("0.1", "0"): "✓", ("1e-3", "10"): "✗"})
    assert text_of(lines) == ["lr    0   10", "0.1   ✓", "1e-3      ✗"]
