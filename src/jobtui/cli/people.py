"""What `queue` and `history` share for listing other people's jobs."""

from __future__ import annotations

from collections.abc import Sequence

import click

from jobtui.cli import common
from jobtui.model.people import Person

user_option = click.option("--user", metavar="NAME", help="This user's jobs in place of yours, with their hours.")
account_option = click.option(
    "--account", metavar="NAME", help="Everyone's jobs in this account, with hours by person."
)


def hours(cpu: float, gpu: float) -> tuple[str, str]:
    return f"{cpu:.2f}", f"{gpu:.2f}" if gpu else ""


def print_people(people: Sequence[Person], of_queue: bool) -> None:
    """After the table of jobs. Of several people, the last row is their sum."""
    if not people:
        return
    counts = ["jobs", "running", "waiting"] if of_queue else ["jobs"]

    def row(name: str, some: Sequence[Person]) -> list[object]:
        totals = (sum(getattr(person, count) for person in some) for count in counts)
        return [name, *totals, *hours(sum(each.cpu_hours for each in some), sum(each.gpu_hours for each in some))]

    rows = [row(person.user, [person]) for person in people]
    click.echo()
    common.print_table(["user", *counts, "cpu-h", "gpu-h"], [*rows, row("(all)", people)] if rows[1:] else rows)
