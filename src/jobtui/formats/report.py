"""Rows of measures as CSV or JSON, for a spreadsheet or a script."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec.structs import asdict

from jobtui.model.group import Group
from jobtui.model.measures import Measures, ended_at, jobs_of, measure
from jobtui.model.text import one_line

# Where a spreadsheet would see a formula begin. In many languages it splits cells at semicolons.
_FORMULA_START = re.compile(r'(?:^|(?<=;))(?=[\s"]*[=+@-])')
_NUMBER = re.compile(r"-\d+(\.\d+)?([eE][+-]?\d+)?", re.ASCII)
COLUMNS = (
    "id",
    "name",
    "state",
    "template",
    "labels",
    "submitted",
    "gpu_model",
    "partition",
    *Measures.__struct_fields__,
)


def run_record(group: Group) -> dict[str, object]:
    jobs, run = jobs_of(group), group.run
    measured = {
        key: round(value, 4) if isinstance(value, float) else value for key, value in asdict(measure(jobs)).items()
    }
    return {
        "id": group.id,
        "name": group.name,
        "state": group.state,
        "template": run.template if run else "",
        "labels": run.labels if run else {},
        "submitted": group.submitted,
        "gpu_model": ",".join(sorted({job.gpu_model for job in jobs} - {""})),
        "partition": ",".join(sorted({job.partition for job in jobs} - {""})),
        **measured,
        "ended": ended_at(group) or None,
        **({"owner": group.lead.owner} if group.lead.owner else {}),
    }


def as_json(groups: Sequence[Group]) -> str:
    return json.dumps(list(map(run_record, groups)), indent=2) + "\n"


def as_csv(groups: Sequence[Group], with_owners: bool = False) -> str:
    text, columns = io.StringIO(), (*COLUMNS, "owner") if with_owners else COLUMNS
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([_cell(key, record[key]) for key in columns] for record in map(run_record, groups))
    return text.getvalue()


def _cell(key: str, value: object) -> object:
    if key in ("submitted", "ended") and isinstance(value, int):
        return datetime.fromtimestamp(value).astimezone().isoformat()
    if isinstance(value, Mapping):
        value = " ".join(f"{name}={text}" for name, text in value.items())
    return _as_text(value) if isinstance(value, str) else value


def as_cell(text: str) -> str:
    """A spreadsheet takes it for text, or for the number that it is."""
    return text if _NUMBER.fullmatch(text) else _as_text(text)


def _as_text(text: str) -> str:
    return _FORMULA_START.sub("'", one_line(text))
