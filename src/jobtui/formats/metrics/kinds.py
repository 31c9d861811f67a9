"""A file's name tells how to read it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import PurePosixPath

from jobtui.formats.metrics.base import Parser
from jobtui.formats.metrics.csv_files import CsvParser
from jobtui.formats.metrics.json_files import JsonLinesParser, JsonParser
from jobtui.formats.metrics.log import LogParser
from jobtui.formats.metrics.names import PHASES
from jobtui.formats.metrics.tensorboard import EventsParser

EVENTS = "tfevents"  # in the name of each of TensorBoard's files
BY_SUFFIX: dict[str, type[Parser]] = {
    ".json": JsonParser,
    ".jsonl": JsonLinesParser,
    ".ndjson": JsonLinesParser,
    ".csv": CsvParser,
    ".tsv": CsvParser,
    ".dat": CsvParser,
}


def holds_events(path: str) -> bool:
    return EVENTS in path.rpartition("/")[2]


def parser_for(path: str, patterns: Mapping[str, str], most_points: int) -> Parser:
    """A file of no known kind is read as a log."""
    file = PurePosixPath(path)
    if holds_events(path):
        parser = EventsParser(most_points)
        folder = file.parent.name
        parser.prefix = f"{folder}/" if folder.rpartition("_")[2].lower() in PHASES else ""
        return parser
    kind = BY_SUFFIX.get(file.suffix.lower())
    return kind(most_points) if kind else LogParser(patterns, most_points)
