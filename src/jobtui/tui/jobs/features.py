"""The tabs, notes and actions of the Jobs screen. It loads after the first frame, with the other screens."""

from __future__ import annotations

from jobtui.tui.common import copying
from jobtui.tui.jobs import actions, cleaning, comparing, extending, inside, looking_up, moving, reporting, tries
from jobtui.tui.jobs.context import RunAction
from jobtui.tui.jobs.last_errors import LastErrors
from jobtui.tui.jobs.metrics.best import BestSoFar
from jobtui.tui.jobs.notes import NoteSource
from jobtui.tui.jobs.tabs.base import Tab
from jobtui.tui.jobs.tabs.log import LogTab
from jobtui.tui.jobs.tabs.map import MapTab
from jobtui.tui.jobs.tabs.metrics import MetricsTab
from jobtui.tui.jobs.tabs.script import ScriptTab
from jobtui.tui.jobs.tabs.usage import UsageTab
from jobtui.tui.jobs.tabs.why import WhyTab
from jobtui.tui.jobs.url_notes import UrlNotes
from jobtui.tui.jobs.usage_notes import UsageNotes

# By their titles in `keys.TAB_KEYS`.
TABS: dict[str, type[Tab]] = {
    "Log": LogTab,
    "Why": WhyTab,
    "Metrics": MetricsTab,
    "Usage": UsageTab,
    "Script": ScriptTab,
    "Map": MapTab,
}
# In the order in which their notes stand on a row.
NOTE_SOURCES: tuple[type[NoteSource], ...] = (LastErrors, UsageNotes, UrlNotes, BestSoFar)
# By their keys in `keys.ACTION_KEYS`.
ACTIONS: dict[str, RunAction] = {
    "e": actions.edit,
    "d": actions.fetch,
    "plus": extending.extend,
    "A": inside.attach,
    "P": inside.forward,
    "D": comparing.diff,
    "X": cleaning.clean,
    "F": looking_up.search_logs,
    "H": reporting.report,
    "y": copying.copy_id,
    "Y": looking_up.copy_path,
    "M": moving.move,
    "E": tries.show_tries,
}
