"""The feeds of the user's other clusters, open while Jobs shows all of them."""

from __future__ import annotations

from jobtui.model.profile import Profile
from jobtui.services.cluster.connection import Cluster
from jobtui.services.feed.poller import Feed


class OtherFeeds:
    """One that is put away asks its cluster nothing more, but keeps its login for the next time."""

    def __init__(self) -> None:
        self.open: dict[str, Feed] = {}
        self._logged_in: dict[str, Cluster] = {}

    def start(self, profile: Profile) -> Feed:
        kept = self._logged_in.pop(profile.name, None)
        if kept and kept.profile.ssh != profile.ssh:
            kept.close()
            kept = None
        feed = self.open[profile.name] = Feed(profile, kept)
        return feed

    def put_away(self) -> None:
        for name, feed in self.open.items():
            feed.watcher.stop()
            self._logged_in[name] = feed.cluster
        self.open = {}

    def close(self) -> None:
        for feed in self.open.values():
            feed.close()
        for cluster in self._logged_in.values():
            cluster.close()
        self.open, self._logged_in = {}, {}
