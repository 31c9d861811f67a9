"""Which rows the Jobs screen lists, and what it calls them: one cluster's, all clusters', or one run from History."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jobtui.model.group import Group
from jobtui.model.job import ACTIVE, Job, State
from jobtui.model.summary import RunSummary
from jobtui.policy.summary import summary_of
from jobtui.services.feed.poller import Feed
from jobtui.tui.common.cells import count_words
from jobtui.tui.jobs.runs_table import Row
from jobtui_widgets.toned import Toned, joined


class Scope(NamedTuple):
    feeds: Sequence[Feed]  # that of the open profile first
    unreadable: Mapping[str, str] = {}  # why a profile has no feed
    visited: Group | None = None  # a run of the open profile, which is then the only row
    began_unfolded: bool = False  # the visit did

    @property
    def has_several(self) -> bool:
        return len(self.feeds) > 1

    def rows(self) -> list[Row]:
        if group := self.visited:
            if group.run:  # the poll has any later news of it
                group = self.feeds[0].latest.groups.get(group.id, group)
            return [Row(self.feeds[0], summary_of(group), group)]
        rows: list[Row] = []
        for feed in self.feeds:
            overview = feed.latest
            rows += [Row(feed, entry, overview.groups.get(entry.id)) for entry in overview.rows]
        return rows

    def title(self, rows: Sequence[Row]) -> Toned:
        """It counts every row, so call it in a thread."""
        counts: Counter[State] = Counter(row.entry.state for row in rows if isinstance(row.entry, Job))
        counts = sum((row.entry.counts for row in rows if isinstance(row.entry, RunSummary)), counts)
        name = "From History" if self.visited else "Jobs on all clusters" if self.has_several else "Jobs"
        if all(feed.latest.remembered for feed in self.feeds):
            name += " from last time"
        return joined([[(name, "strong")], count_words(Counter({state: counts[state] for state in ACTIVE}))], " · ")

    def empty_text(self) -> list[Toned]:
        cluster, overview = self.feeds[0].cluster, self.feeds[0].latest
        name = cluster.profile.name
        if self.has_several:
            return [[("No cluster has listed any jobs", "muted")]]
        if not overview.asked:
            return [[(f"Cannot reach {name}" if overview.error else f"Asking {name}…", "muted")]]
        where = "" if cluster.scheduler.traits.is_cluster else "Jobs run on this machine until you add a cluster."
        keys = [("n", "compose a job"), ("3", "start from a template"), ("a", "add a cluster")]
        return [
            [(f"No jobs on {name}", "strong")],
            *([[(where, "muted")]] if where else []),
            "",
            *([(key, "key"), (f"  {text:<21}", "")] for key, text in keys),
        ]
