"""The Cluster screen: what is free, who holds the rest, how many wait, and the profiles."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from jobtui.model.errors import JobtuiError
from jobtui.model.gpus import GpuModel
from jobtui.model.inventory import GpuStock, Inventory, PartitionStock
from jobtui.model.profile import Profile
from jobtui.model.spec import Gpus, Placement, Resources, Spec
from jobtui.model.units import Size
from jobtui.services.explain.starts.probes import NODES_LAST
from jobtui.services.feed.cached import Cached, Dated, Warn
from jobtui.services.feed.poller import Feed
from jobtui.services.plan.compose import Source
from jobtui.store import profiles
from jobtui.store.catalogue import with_catalogue
from jobtui.store.folders import Found
from jobtui.tui.cluster.crowd import Crowd, crowd_of
from jobtui.tui.cluster.heights import shared_out
from jobtui.tui.cluster.nodes import node_lines, nodes_table
from jobtui.tui.common.ages import show_age
from jobtui.tui.common.background import background, in_thread
from jobtui.tui.common.cells import ORIGINS, duration
from jobtui.tui.common.page import Page
from jobtui.tui.common.profile_list import switchable_profiles
from jobtui.tui.common.trouble import Trouble
from jobtui_widgets.table import Column, LineTable
from jobtui_widgets.toned import Toned, bar, content, joined

LOAD_MAX_AGE = 120  # seconds; everyone's jobs cost the scheduler more than its nodes do


class ListedProfile(NamedTuple):
    file: Found
    about: str


def _free(free: int, total: int, text: str) -> Toned:
    return [*bar([(free, "good"), (total - free, "faint")], 8), (f" {text}", "" if free else "warn")]


def _depth(count: int) -> Toned:
    return [(f"{count:,}", "warn" if count else "faint")]


def _listed(file: Found) -> ListedProfile:
    try:
        profile = profiles.load(file.name, check_trust=False)
    except JobtuiError as error:
        return ListedProfile(file, f"broken: {error}")
    return ListedProfile(
        file,
        f"{profile.scheduler} on {profile.ssh.host}"
        if profile.ssh.host
        else profile.description or profile.scheduler or "",
    )


class ClusterPage(Page):
    DEFAULT_CSS = """
    ClusterPage {
        layout: vertical;
        #stock { height: auto; }
        &.-narrow #stock { layout: vertical; }
        &.-narrow #allowance { width: 3fr; }
        &.-narrow #profiles { width: 2fr; }
        #allowance { padding: 0 1; scrollbar-size: 1 1; }
    }
    """
    BINDINGS = [
        Binding("enter", "compose_job", "Compose for it", tooltip="Compose a job for this GPU model or partition"),
        Binding("enter", "switch", "Switch", tooltip="Switch to the profile under the cursor"),
        Binding("tab", "app.focus_next", "Next list", tooltip="Go to the next list"),
        Binding("a", "app.add_cluster", "Add cluster"),
        Binding("ctrl+r", "app.refresh", "Refresh"),
        Binding("escape", "app.go('jobs')", show=False, tooltip="Back to Jobs"),
    ]

    def __init__(self, feed: Feed) -> None:
        super().__init__(feed)
        gpu_columns = [
            Column("Model", 12, 1),
            Column("Free", 18),
            Column("Waiting", 7, right=True, hides_empty=True),
            Column("Memory", 6, right=True, drop=1),
            Column("CC", 4, right=True, drop=3),
            Column("Partitions", 10, 6, drop=2, hides_empty=True),
        ]
        node_columns = [
            Column("Partition", 10, 1),
            Column("Nodes", 5, right=True, drop=3),
            Column("CPUs free", 19),
            Column("Waiting", 7, right=True, hides_empty=True),
            Column("Memory free", 21, drop=1),
            Column("Limit", 6, 6, drop=2, hides_empty=True),
        ]
        profile_columns = [Column("Profile", 15), Column("From", 8, drop=1), Column("", 10, 1)]
        self.gpus: LineTable[GpuStock] = LineTable(gpu_columns, self._gpu_cells, lambda stock: stock.name)
        self.partitions: LineTable[PartitionStock] = LineTable(
            node_columns, self._partition_cells, lambda stock: stock.name
        )
        self.profiles: LineTable[ListedProfile] = LineTable(
            profile_columns, self._profile_cells, lambda row: row.file.name, "profiles"
        )
        self.nodes = nodes_table()
        self._allowance_text = Static()
        self.allowance = VerticalScroll(self._allowance_text, id="allowance")
        self._bottom = Horizontal(self.allowance, self.profiles)
        panes: dict[str, Widget] = {
            "GPUs": self.gpus,
            "CPUs and memory": self.partitions,
            "Nodes": self.nodes,
            "Your share and limits": self.allowance,
            "Profiles": self.profiles,
        }
        for title, pane in panes.items():
            pane.add_class("pane")
            pane.border_title = content([(title, "strong")])
        self.gpus.display = self.allowance.display = False
        self._load = Cached(feed, self._read_load, max_age=LOAD_MAX_AGE)
        self._last_load: Dated[Crowd | None] = Dated()
        self._crowd: Crowd | None = None
        self._allowance_lines: list[Toned] = []
        self._models: dict[str, GpuModel] = {}
        self._trouble = Trouble()
        self._shown: tuple[Inventory, Crowd | None, Profile] | None = None

    def compose(self) -> ComposeResult:
        yield from (self._trouble, Horizontal(self.gpus, self.partitions, id="stock"), self.nodes, self._bottom)

    def _read_load(self, warn: Warn) -> Crowd | None:
        inventory = self.feed.inventory.read(NODES_LAST)
        load = self.cluster.scheduler.load(inventory)
        return crowd_of(inventory, load, self.cluster.site.user) if load else None

    def _gpu_cells(self, stock: GpuStock) -> list[Toned]:
        model = self._models[stock.name]
        free = _free(stock.free, stock.total, f"{stock.free} of {stock.total}")
        queues = self._crowd.by_model_and_partition.get(stock.name) if self._crowd else None
        partitions = (
            f"{name} ({queues[name]:,})" if queues and queues[name] else name for name in stock.partitions if name
        )
        return [
            stock.name or "any",
            free,
            _depth(self._crowd.by_model.get(stock.name, 0)) if self._crowd else "",
            model.memory.rounded() if model.memory else "",
            model.capability or "",
            [(", ".join(partitions), "muted")],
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
            _depth(self._crowd.by_partition[stock.name]) if self._crowd else "",
            _free(stock.memory_free, stock.memory, memory),
            duration(stock.time_limit),
        ]

    def _profile_cells(self, row: ListedProfile) -> list[Toned]:
        is_open = row.file.name == self.cluster.profile.name
        name = [(f"● {row.file.name}", "key")] if is_open else f"  {row.file.name}"
        return [
            name,
            [(ORIGINS[row.file.origin], "muted")],
            [(row.about, "bad" if row.about.startswith("broken") else "muted")],
        ]

    def enter(self) -> None:
        self.screen.set_focus(self.gpus if self.gpus.display else self.partitions)
        self._list_profiles()

    @background
    async def _list_profiles(self) -> None:
        name = self.cluster.profile.name
        rows = await in_thread(lambda: [_listed(file) for file in switchable_profiles(name)])
        self.profiles.show(rows, None if self.profiles.rows else name)
        self._share_out_height()

    def refresh_answers(self) -> None:
        self._load.expire()

    def show_cached(self) -> None:
        inventory = self.feed.inventory.current()
        site = self.feed.site.current().value or self.cluster
        if self._shown and inventory.value != self._shown[0]:  # so who holds it has changed too
            self._load.expire()
        load = self._load.current() if inventory.value and not inventory.error else self._last_load
        self._last_load = load
        self._trouble.show(inventory.error or load.error, inventory.warnings, has_answered=bool(inventory.asked))
        show_age(self.nodes, load if load.value else inventory)
        for table in (self.gpus, self.partitions):
            show_age(table, inventory)
        if inventory.value is None:
            self._show_no_inventory(has_failed=bool(inventory.error))
        elif self._shown != (inventory.value, load.value, site.profile):
            self._show_inventory(inventory.value, load.value, site.profile)
        for measured in (self.gpus, self.partitions, self.nodes):
            measured.measure()

    def _show_no_inventory(self, has_failed: bool) -> None:
        name = self.cluster.profile.name
        placeholder = [[(f"Cannot ask {name}", "bad") if has_failed else (f"Asking {name}…", "muted")]]
        if placeholder != self.partitions.placeholder:
            for table in (self.partitions, self.nodes):
                table.placeholder = placeholder
                table.refresh()

    def _show_inventory(self, inventory: Inventory, crowd: Crowd | None, profile: Profile) -> None:
        is_first = self._shown is None
        self._shown = inventory, crowd, profile
        self._crowd = crowd
        named = with_catalogue(Profile(gpus=tuple(GpuModel(stock.name) for stock in inventory.gpus))).gpus
        self._models = {model.name: model for model in (*named, *profile.gpus)}
        self.gpus.display = bool(inventory.gpus)
        self.gpus.show(inventory.gpus)
        verb = "hides its" if crowd and crowd.hides_nodes else "lists no"
        self.partitions.placeholder = [[(f"{profile.name} {verb} nodes", "muted")]]
        self.partitions.show(inventory.partitions)
        if is_first and inventory.gpus and self.screen.focused is self.partitions:
            self.screen.set_focus(self.gpus)
        self.nodes.placeholder = self.partitions.placeholder
        self.nodes.show(crowd.nodes if crowd else node_lines(inventory.nodes, (), ""))
        lines = crowd.allowance if crowd else []
        self.allowance.display, self._allowance_lines = bool(lines), lines
        self._allowance_text.update(content(joined(lines, "\n")))
        self._share_out_height()

    def on_resize(self) -> None:
        super().on_resize()
        if self.is_attached:
            self.call_after_refresh(self._share_out_height)

    def on_descendant_focus(self) -> None:
        self._share_out_height()

    def _share_out_height(self) -> None:
        """Each list gets what it needs while there is room, the one in use first. The nodes take the rest."""
        stock = [table for table in (self.gpus, self.partitions) if table.display]
        bands: list[Sequence[Widget]] = [[table] for table in stock] if self.has_class("-narrow") else [stock]
        bands += [[self.nodes], [self.allowance, self.profiles]]
        needs = [max(map(self._height_needed, band)) for band in bands]
        in_use = next((n for n, band in enumerate(bands) if self.screen.focused in band), 0)
        for band, height in zip(bands, shared_out(needs, self.size.height, in_use), strict=True):
            if self.profiles in band:
                self._bottom.styles.height = height
            elif self.nodes not in band:
                for pane in band:
                    pane.styles.height = height

    def _height_needed(self, pane: Widget) -> int:
        """With its border, and a table's heading."""
        if isinstance(pane, LineTable):
            return len(pane.rows) + 3
        width = max(1, self.size.width // 2 - 6)  # within its border, and wrapping wastes a little
        return 2 + sum(math.ceil(len(content(line)) / width) for line in self._allowance_lines)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"compose_job": self.gpus.has_focus or self.partitions.has_focus, "switch": self.profiles.has_focus}.get(
            action, True
        )

    async def action_compose_job(self) -> None:
        if self.gpus.has_focus and (gpu := self.gpus.current):
            await self.navigator.compose_from(
                Source(Spec(resources=Resources(gpus=Gpus(1, (gpu.name,) * bool(gpu.name)))))
            )
        elif partition := self.partitions.current:
            await self.navigator.compose_from(Source(Spec(placement=Placement(partition.name))))

    def action_switch(self) -> None:
        if row := self.profiles.current:
            self.navigator.switch_profile(row.file.name)

    async def on_line_table_opened(self) -> None:
        await self.run_action("switch" if self.profiles.has_focus else "compose_job")
