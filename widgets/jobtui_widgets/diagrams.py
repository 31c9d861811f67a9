"""A dependency graph and a two-axis grid, drawn as text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from rich.cells import cell_len, set_cell_size

from jobtui_widgets.toned import Toned, pairs

Line = list[tuple[str, str]]


def graph(nodes: Mapping[str, tuple[Sequence[str], Toned]]) -> list[Line]:
    """Each node is (its parents, its label), parents first. Edges run down lanes, as in a git log."""
    names = list(nodes)
    last_child = {parent: name for name, (parents, _) in nodes.items() for parent in parents}
    lanes: list[str | None] = []
    rows = []
    for name in names:
        parents = [lanes.index(parent) for parent in nodes[name][0] if parent in lanes]
        ending = [lane for lane in parents if last_child[lanes[lane] or ""] == name]
        if not ending and None not in lanes:
            lanes.append(None)
        own = min(ending) if ending else lanes.index(None)
        low, high = min([own, *parents]), max([own, *parents])
        drawn = ""
        for lane, holder in enumerate(lanes):
            corner = ("╰├" if lane == low else "╯┤" if lane == high else "┴┼")[lane not in ending]
            passing = "│" if holder else "─" if low < lane < high else " "
            drawn += ("●" if lane == own else corner if lane in parents else passing) + (
                "─" if low <= lane < high else " "
            )
        lanes = [None if lane in ending else holder for lane, holder in enumerate(lanes)]
        lanes[own] = name if name in last_child else None
        rows += [(drawn, pairs(nodes[name][1])), ("".join("│ " if holder else "  " for holder in lanes), [])]
    return [[(drawn.ljust(2 * len(lanes)), "muted"), *label] for drawn, label in rows[:-1]]


def grid(
    corner: str, rows: Sequence[str], columns: Sequence[str], cells: Mapping[tuple[str, str], Toned]
) -> list[Line]:
    side = min(24, max(map(cell_len, [corner, *rows])))
    texts = {key: pairs(cell) for key, cell in cells.items()}
    lengths = {key: sum(cell_len(words) for words, _ in text) for key, text in texts.items()}
    width = max(min(16, max(map(cell_len, columns))), *lengths.values(), 0) + 2
    lines = [
        [
            (
                set_cell_size(corner, side) + "  " + "".join(set_cell_size(name, width - 1) + " " for name in columns),
                "muted",
            )
        ]
    ]
    for row in rows:
        line = [(set_cell_size(row, side) + "  ", "muted")]
        for column in columns:
            line += [*texts.get((row, column), []), (" " * (width - lengths.get((row, column), 0)), "")]
        lines.append(line)
    return lines
