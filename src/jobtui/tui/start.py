"""Starting the TUI: its first query runs while Textual loads."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from jobtui.model.errors import InputError
from jobtui.services.feed.poller import Feed
from jobtui.services.submit import in_flight
from jobtui.store import last_profile, profiles
from jobtui.threads.courtesy import take_short_turns

if TYPE_CHECKING:
    from jobtui.model.people import Whose


def start_tui(profile: str | None, file: str = "", tab: str = "", whose: Whose | None = None) -> None:
    """It does not return. `tab` is shown first in place of the log, and `whose` jobs in place of the user's."""
    name = profile or last_profile.name_to_open()
    try:
        loaded = profiles.load(name)
    except profiles.Untrusted:
        loaded = None  # the TUI asks
    if not os.isatty(0):
        raise InputError("the TUI needs a terminal; `jobtui --help` lists the commands for scripts")
    feed = Feed(loaded) if loaded else None
    take_short_turns()
    if feed:
        feed.cluster.transport.await_client()  # Textual then loads during the round trips, and does not delay them
    from jobtui.tui.app import JobTui

    app = JobTui(feed, name, file, tab, whose)
    app.run()
    for line in in_flight.take(with_settled=False):
        print(f"interrupted: {line}", file=sys.stderr)
    sys.exit(app.return_code)
