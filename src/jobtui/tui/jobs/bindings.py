"""Every key of the Jobs screen, in the order in which the key bar offers them, and their groups in the help."""

from __future__ import annotations

from textual.binding import Binding, BindingType

from jobtui.tui.jobs.keys import ACTION_KEYS, TAB_KEYS

BINDINGS: list[BindingType] = [
    Binding("escape", "back", "Back", tooltip="Back: leave the pane, drop the filter or marks, fold"),
    Binding("enter", "unfold", "Tasks", tooltip="Unfold a run into its tasks, at the first failure"),
    Binding("f", "fix", "Fix", tooltip="Apply the fix that Why offers"),
    *(
        Binding(tab.key, f"tab('{name}')", name, tab.is_in_key_bar, tooltip=tab.tooltip)
        for name, tab in TAB_KEYS.items()
    ),
    Binding("c", "act('cancel')", "Cancel", tooltip="Cancel the marked jobs, or the one under the cursor"),
    Binding("r", "rerun(False)", "Rerun", tooltip="Rerun the failed tasks"),
    Binding("u", "act('release')", "Release", tooltip="Release held jobs"),
    Binding("h", "act('hold')", "Hold", tooltip="Hold jobs"),
    # Where these are not offered, they say why.
    Binding("f", "seek_fix", show=False),
    Binding("c", "insist('cancel')", show=False),
    Binding("u", "insist('release')", show=False),
    Binding("h", "insist('hold')", show=False),
    Binding("slash", "search", "Search", tooltip="Search the log, once it has the focus; n and N go on"),
    Binding("slash", "find", "Filter", tooltip="Filter (train state:fail label:k=v -word loss<0.5 nan)"),
    *(
        Binding(key, f"work('{key}')", each.label, bool(each.label), tooltip=each.tooltip)
        for key, each in ACTION_KEYS.items()
    ),
    Binding("R", "rerun(True)", "With more", tooltip="Rerun the failed tasks with more memory or time"),
    Binding("o", "swap_stream", "Stdout/err", tooltip="Switch the log between stdout and stderr"),
    Binding("asterisk", "app.all_clusters", show=False, tooltip="Show all your clusters, or only this one"),
    Binding("U", "others(False)", show=False, tooltip="Look at the jobs of another user, or of an account"),
    Binding("space", "mark", "Mark", tooltip="Mark or unmark the row"),
    Binding("s", "sort", "Sort", tooltip="Sort by the next column"),
    Binding("S", "reverse", show=False, tooltip="Reverse the order"),
    Binding("V", "mark_all", show=False, tooltip="Mark every row that the filter shows"),
    Binding("W", "wrap", show=False, tooltip="Wrap the log's long lines, or not"),
    Binding("z", "zoom", show=False, tooltip="Give the detail pane the whole screen, or not"),
]
HELP_GROUPS = {
    "The table": "enter escape slash s S space V asterisk y Y",
    "The detail pane": " ".join(tab.key for tab in TAB_KEYS.values()) + " z o W F",
    "Changing jobs": "c h u f M",
    "Running again": "r R e plus E",
    "Reaching its files and its node": "d D A P X",
    "Helping one another": "U H",
}
