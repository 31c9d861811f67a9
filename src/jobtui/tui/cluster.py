"""The Cluster screen: what is free, and the profiles."""

from __future__ import annotations

import time
from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding

from jobtui.model.errors import JobtuiError
from jobtui.model.gpus import GpuModel
from jobtui.model.inventory import GpuStock, PartitionStock
from jobtui.model.profile import Profile
from jobtui.model.spec import Gpus, Placement, Resources, Spec
from jobtui.model.text import one_line
from jobtui.model.units import Size
from jobtui.services.compose import Source
from jobtui.services.feed import Feed
from jobtui.services.watch import Snapshot
from jobtui.store import profiles
from jobtui.store.catalogue import with_catalogue
from jobtui.store.folders import Found
from jobtui.tui.background import in_thread, task
from jobtui.tui.cells import ORIGINS, duration
from jobtui.tui.page import Page
from jobtui_widgets.table import Column, LineTable
from jobtui_widgets.toned import Toned, bar, content

REFRESH_AFTER = 120  # seconds, while the screen is in view


class Listed(NamedTuple):
    file: Found
    about: str


def _free(free: int, total: int, text: str) -> Toned:
    return [*bar([(free, "good"), (total - free, "faint")], 8), (f" {text}", "" if free else "warn")]


def _listed(file: Found) -> Listed:
    try:
        profile = profiles.load(file.name, check_trust=False)
    except JobtuiError as error:
        return Listed(file, f"broken: {error}")
    return Listed(
        file,
        f"{profile.scheduler} on {profile.ssh.host}"
        if profile.ssh.host
        else profile.description or profile.scheduler or "",
    )


class ClusterScreen(Page):
    DEFAULT_CSS = "ClusterScreen { layout: vertical; }"
    BINDINGS = [
        Binding("enter", "compose_job", "Compose for it", tooltip="Compose a job for this GPU model or partition"),
        Binding("enter", "switch", "Switch", tooltip="Switch to the profile under the cursor"),
        Binding("tab", "app.focus_next", "Next list", tooltip="Go to the next list"),
        Binding("a", "app.add_cluster", "Add cluster"),
        Binding("r,ctrl+r", "refresh", "Refresh", tooltip="Ask the cluster again"),
        Binding("escape", "app.go('jobs')", show=False, tooltip="Back to Jobs"),
    ]

    def __init__(self, feed: Feed) -> None:
        super().__init__(feed)
        gpu_columns = [
            Column("Model", 20, 1),
            Column("Free", 18),
            Column("Memory", 6, right=True),
            Column("CC", 4, right=True),
            Column("Partitions", 10, 6, drop=1),
        ]
        node_columns = [
            Column("Partition", 10, 1),
            Column("Nodes", 5, right=True),
            Column("CPUs free", 19),
            Column("Memory free", 21),
            Column("Limit", 6, 6, drop=1),
        ]
        profile_columns = [Column("Profile", 15), Column("From", 8, drop=1), Column("", 20, 1)]
        self.gpus: LineTable[GpuStock] = LineTable(gpu_columns, self._gpu_cells, lambda stock: stock.name)
        self.partitions: LineTable[PartitionStock] = LineTable(
            node_columns, self._partition_cells, lambda stock: stock.name
        )
        self.profiles: LineTable[Listed] = LineTable(profile_columns, self._profile_cells, lambda row: row.file.name)
        for table, title in ((self.gpus, "GPUs"), (self.partitions, "CPUs and memory"), (self.profiles, "Profiles")):
            table.add_class("pane")
            table.border_title = content([(title, "strong")])
        self.gpus.display = False
        self._models: dict[str, GpuModel] = {}
        self._asked = 0.0

    def compose(self) -> ComposeResult:
        yield from (self.gpus, self.partitions, self.profiles)

    def _gpu_cells(self, stock: GpuStock) -> list[Toned]:
        model = self._models[stock.name]
        free = _free(stock.free, stock.total, f"{stock.free} of {stock.total}")
        return [
            stock.name or "any",
            free,
            model.memory.rounded() if model.memory else "",
            model.capability or "",
            [(", ".join(stock.partitions), "muted")],
        ]

    def _partition_cells(self, stock: PartitionStock) -> list[Toned]:
        memory = "/".join(
            f"{size / 2**20:.1f}T" if size >= 2**20 else Size(size - size % 1024 if size > 10240 else size).rounded()
            for size in (stock.memory_free, stock.memory)
        )
        cpus = _free(stock.cpus_free, stock.cpus, f"{stock.cpus_free}/{stock.cpus}")
        return [
            stock.name or "all",
            str(stock.nodes),
            cpus,
            _free(stock.memory_free, stock.memory, memory),
            duration(stock.time_limit),
        ]

    def _profile_cells(self, row: Listed) -> list[Toned]:
        is_open = row.file.name == self.cluster.profile.name
        name = [(f"● {row.file.name}", "key")] if is_open else f"  {row.file.name}"
        return [
            name,
            [(ORIGINS[row.file.origin], "muted")],
            [(row.about, "bad" if row.about.startswith("broken") else "muted")],
        ]

    def enter(self) -> None:
        (self.gpus if self.gpus.display else self.partitions).focus()
        self._list_profiles()
        self._take_stock()

    def show_snapshot(self, snapshot: Snapshot) -> None:
        if self.display and not snapshot.error and time.monotonic() - self._asked > REFRESH_AFTER:
            self._take_stock()

    @task
    async def _list_profiles(self) -> None:
        rows = await in_thread(
            lambda: [_listed(file) for file in sorted(profiles.available(), key=lambda f: f.origin == "shipped")]
        )
        self.profiles.show(rows, None if self.profiles.rows else self.cluster.profile.name)

    @task
    async def _take_stock(self) -> None:
        profile, error = self.cluster.profile, self.feed.latest.error
        self.partitions.placeholder = [[(f"Asking {profile.name}…", "muted")]]
        try:
            if error:  # leave logging in to the poller
                raise JobtuiError(error)
            self._asked = time.monotonic()
            inventory = await in_thread(self.cluster.scheduler.inventory)
            profile = (await in_thread(self.feed.discovered)).profile
        except JobtuiError as failure:
            self.partitions.placeholder = [[(f"Cannot ask {profile.name}", "bad")], [(one_line(str(failure)), "muted")]]
            self.partitions.border_subtitle = content([("stale" * bool(self.partitions.rows), "bad")])
            self.partitions.refresh()
            return
        named = with_catalogue(Profile(gpus=tuple(GpuModel(stock.name) for stock in inventory.gpus))).gpus
        self._models = {model.name: model for model in (*named, *profile.gpus)}
        is_first = not self.partitions.rows
        self.gpus.display = bool(inventory.gpus)
        self.gpus.show(inventory.gpus)
        self.partitions.show(inventory.partitions)
        self.partitions.border_subtitle = time.strftime("as of %H:%M")
        if is_first and inventory.gpus and self.partitions.has_focus:
            self.gpus.focus()

    def action_refresh(self) -> None:
        self.feed.watcher.hurry()
        self._take_stock()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"compose_job": not self.profiles.has_focus, "switch": self.profiles.has_focus}.get(action, True)

    async def action_compose_job(self) -> None:
        if self.gpus.has_focus and (gpu := self.gpus.current):
            await self.jobtui.compose_from(
                Source(Spec(resources=Resources(gpus=Gpus(1, (gpu.name,) * bool(gpu.name)))))
            )
        elif partition := self.partitions.current:
            await self.jobtui.compose_from(Source(Spec(placement=Placement(partition.name))))

    def action_switch(self) -> None:
        if row := self.profiles.current:
            self.jobtui.switch_profile(row.file.name)

    async def on_line_table_opened(self) -> None:
        await self.run_action("switch" if self.profiles.has_focus else "compose_job")
