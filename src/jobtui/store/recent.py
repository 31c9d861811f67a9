"""Which runs were submitted lately. Asking again costs the file system the same, however many old runs there are."""

from __future__ import annotations

import shlex

from jobtui.model.run_folder import CLAIMED, CLEANED, SUBMITTED, UNSENT
from jobtui.model.run_id import is_run_id
from jobtui.store.runs import RunStore


class RecentRuns:
    def __init__(self, limit: int, days: int) -> None:
        self._limit, self._days = limit, days
        self._stamp = ""  # of the folder that holds the runs, which changes when one comes or goes
        self._submitted: list[str] = []
        self._unsent: list[str] = []  # they may yet be submitted, which that folder would not show
        self.cleaned: set[str] = set()  # those of which only the record is left

    def ids(self, store: RunStore, fresh: bool = False) -> list[str]:
        """Newest first. `fresh` trusts nothing from an earlier call."""
        has_news = [f'[ "$stamp" != {shlex.quote("" if fresh else self._stamp)} ]']
        has_news += [f"jobtui_exists ./{id}/{SUBMITTED}" for id in self._unsent]
        # Renaming a file to `submitted` dates the run's folder too, so an older folder need not be entered.
        script = f"""stamp="$(date -r . +%s.%N) $(ls -ld .)"
{" || ".join(has_news)} || exit 0
echo "$stamp"
find -L . -maxdepth 2 ! -name . ! -mtime -{self._days} -prune -o \\
  \\( -name {SUBMITTED} -o -name {UNSENT} -o -name {CLAIMED} -o -name {CLEANED} \\) -exec ls -t {{}} + || [ $? = 1 ]"""
        if lines := store.in_root(script).text.splitlines():
            self._stamp = lines[0]
            found = [(id, name) for id, _, name in (line[2:].partition("/") for line in lines[1:]) if is_run_id(id)]
            self._submitted = [id for id, name in found if name == SUBMITTED][: self._limit]
            self._unsent = [id for id, name in found if name in (UNSENT, CLAIMED)][: self._limit]
            self.cleaned = {id for id, name in found if name == CLEANED}
        return self._submitted
