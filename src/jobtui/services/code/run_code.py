"""The code of a run that is about to be submitted: what Review says of it, and sending it."""

from __future__ import annotations

import heapq
import posixpath
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from jobtui.model.code import Checkout, Uploaded
from jobtui.model.errors import Problem
from jobtui.model.plan import Plan
from jobtui.model.run import ONLY_STEP
from jobtui.model.units import byte_size, counted
from jobtui.services.cluster.connection import Cluster
from jobtui.services.code.delivery import NOT_AS_LISTED, Delivery, Held, ask_held, delivery_functions
from jobtui.services.code.snapshot import NAMES_SHOWN, Snapshot, project_key, shown_name, uploads_of
from jobtui.threads.background import in_background
from jobtui.transport.files import CreationFailed, Progress, Source, create_folder

STAYS_FRESH = 2  # seconds, after which the folder is looked at again before it is sent


class UploadSummary(NamedTuple):
    folders: list[Path]
    files: int
    size: int  # in bytes, as the other sizes
    new_files: int | None  # those that the cluster lacks; None if it was not asked
    new_size: int | None
    largest: list[tuple[str, int]]
    git: Checkout | None
    warnings: list[Problem]

    @property
    def amount(self) -> str:
        """Like 50M, with 25K in 1 file new to the cluster"""
        whole = byte_size(self.size)
        if self.new_files is None:
            return whole
        if self.new_files in (0, self.files):
            return f"{whole}, {'all' if self.new_files else 'nothing'} new to the cluster"
        return f"{whole}, with {byte_size(self.new_size or 0)} in {counted(self.new_files, 'file')} new to the cluster"

    @property
    def heading(self) -> str:
        return f"{counted(self.files, 'file')} from {', '.join(map(str, self.folders))}"

    def details(self) -> list[str]:
        largest = ", ".join(f"{name} {byte_size(size)}" for name, size in self.largest)
        lines = [self.amount, f"largest: {largest}" if self.files > 1 else "", f"commit {self.git}" if self.git else ""]
        return list(filter(None, lines))

    def as_plain(self) -> dict[str, object]:
        counts = {name: getattr(self, name) for name in ("files", "size", "new_files", "new_size")}
        largest = [{"path": path, "size": size} for path, size in self.largest]
        return {"folders": list(map(str, self.folders)), **counts, "largest": largest}

    def __str__(self) -> str:
        return "\n  ".join([self.heading, *self.details()])


def uploads_in(plan: Plan) -> dict[str, Uploaded]:
    return uploads_of({step.name: step.spec.files for step in plan.steps} or {ONLY_STEP: plan.spec.files})


def summary_of(snapshot: Snapshot, held: Held | None = None) -> UploadSummary:
    """Without `held` it reads no file, and asks nothing of the cluster."""
    sizes = snapshot.sizes
    new = None if held is None else [sizes[path] for path in Delivery(snapshot, held).lacking if path in sizes]
    largest = heapq.nlargest(NAMES_SHOWN, sizes, key=sizes.__getitem__)
    return UploadSummary(
        folders=snapshot.folders,
        files=len(sizes),
        size=sum(sizes.values()),
        new_files=None if new is None else len(new),
        new_size=None if new is None else sum(new),
        largest=[(shown_name(path), sizes[path]) for path in largest],
        git=snapshot.provenance.checkout if snapshot.provenance else None,
        warnings=snapshot.warnings(),
    )


def survey(uploads: Mapping[str, Uploaded], origin: Path, cluster: Cluster | None = None) -> UploadSummary:
    """What these steps' uploads would send. Given a cluster, it also asks how much is new there."""
    return Upload.of(cluster, uploads, origin).summary() if cluster else summary_of(Snapshot(uploads, origin))


class Upload:
    def __init__(self, snapshot: Snapshot, held: Held) -> None:
        self.snapshot, self._held = snapshot, held
        self._looked_at = time.monotonic()
        self._summary = summary_of(snapshot, held)  # now, since Review must not wait for it

    @classmethod
    def of(cls, cluster: Cluster, uploads: Mapping[str, Uploaded], origin: Path) -> Upload:
        """The folder is read while the cluster is asked."""

        def read() -> Snapshot:
            snapshot = Snapshot(uploads, origin)
            _ = snapshot.manifest, snapshot.provenance
            return snapshot

        reading = in_background(read)
        held = ask_held(cluster, project_key(uploads, origin))
        return cls(reading.result(), held)

    def summary(self) -> UploadSummary:
        return self._summary

    def take_in_edits(self) -> None:
        """Those made while the user looked at Review. New files stay out, since nobody has reviewed them."""
        if time.monotonic() - self._looked_at > STAYS_FRESH:
            self.snapshot.look_again()

    def send(
        self, cluster: Cluster, folder: str, others: Mapping[str, Source], finish: str, progress: Progress | None
    ) -> None:
        """Make the run's folder, with these other entries. `finish` is sh text that runs there once the code is."""
        delivery = Delivery(self.snapshot, self._held)
        script = "\n".join([delivery_functions(), delivery.script(posixpath.basename(folder)), finish])
        try:
            create_folder(cluster.transport, folder, {**others, **delivery.entries()}, progress, script)
        except CreationFailed as error:
            if error.status != NOT_AS_LISTED or not self._held:
                raise
            self._held = {}
            self.send(cluster, folder, others, finish, progress)
