"""A dependency graph and a two-axis grid, drawn as text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from jobtui_widgets.toned import Toned, pairs

Line = list[tuple[str, str]]


class _Junction(NamedTuple):
    """The lanes that meet in a node's row."""

    own: int
    parents: list[int]
    ending: list[int]  # those of the parents that have no later child


def graph(nodes: Mapping[str, tuple[Sequence[str], Toned]]) -> list[Line]:
    """Each node is (its parents, its label), parents first. Edges run down lanes, as in a git log."""
    last_child = {parent: name for name, (parents, _) in nodes.items() for parent in parents}
    lanes: list[str | None] = []  # the node whose edges run down each; None where it is free
    rows: list[tuple[str, Line]] = []
    for name, (parents, label) in nodes.items():
        parent_lanes = {parent: lanes.index(parent) for parent in parents if parent in lanes}
        ending = [lane for parent, lane in parent_lanes.items() if last_child[parent] == name]
        own = min(ending) if ending else _free_lane(lanes)
        junction = _Junction(own, parents=list(parent_lanes.values()), ending=ending)
        rows.append((_node_row(lanes, junction), pairs(label)))
        for lane in ending:
            lanes[lane] = None
        lanes[own] = name if name in last_child else None
        rows.append((_row_between(lanes), []))
    return [[(drawn.ljust(2 * len(lanes)), "muted"), *label] for drawn, label in rows[:-1]]


def _free_lane(lanes: list[str | None]) -> int:
    """It adds one if all are taken."""
    if None not in lanes:
        lanes.append(None)
    return lanes.index(None)


def _node_row(lanes: Sequence[str | None], junction: _Junction) -> str:
    joined = [junction.own, *junction.parents]
    left, right = min(joined), max(joined)
    drawn = ""
    for lane, holder in enumerate(lanes):
        if lane == junction.own:
            drawn += "●"
        elif lane in junction.parents:
            if_ending, if_going_on = ("╰", "├") if lane == left else ("╯", "┤") if lane == right else ("┴", "┼")
            drawn += if_ending if lane in junction.ending else if_going_on
        elif holder:
            drawn += "│"
        else:
            drawn += "─" if left < lane < right else " "
        drawn += "─" if left <= lane < right else " "
    return drawn


def _row_between(lanes: Sequence[str | None]) -> str:
    return "".join("│ " if holder else "  " for holder in lanes)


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
