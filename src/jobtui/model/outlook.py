"""When a job would start in each place where it could run, and what stands before one that waits."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from jobtui.model.load import Hidden, Share

Basis = Literal["free now", "dry run", "past waits", "unknown"]
MODELS, PARTITION, TIME = "resources.gpus.models", "placement.partition", "resources.time"


class Place(Struct, frozen=True):
    profile: str
    partition: str
    gpu: str  # "any" where the job names no model, and empty for a job without GPUs
    start: int | None  # by this machine's clock
    basis: Basis
    changes: dict[str, str] = {}  # dotted spec field -> value as typed; none for the job as it is
    cautions: tuple[str, ...] = ()  # what the job gives up by going there
    remarks: tuple[str, ...] = ()  # what else bears on the estimate
    cost: float = 0  # how far it is from what was asked, for choosing among places that start alike

    @property
    def note(self) -> str:
        return "; ".join((*self.cautions, *self.remarks))

    def as_json(self) -> dict[str, object]:
        return {key: getattr(self, key) for key in ("profile", "partition", "gpu", "start", "basis", "changes", "note")}


class Holding(Struct, frozen=True):
    """What one user's jobs have of the GPUs or nodes in question."""

    user: str
    gpus: dict[str, int]
    jobs: int
    nodes: tuple[str, ...]
    first_end: int | None  # when the first and the last of them reach their time limit
    last_end: int | None


class Standing(Struct, frozen=True):
    user: str
    ahead: int | None  # the waiting jobs that want the same and go first; None if the job itself was not listed
    own_ahead: int
    holdings: tuple[Holding, ...]
    shares: tuple[Share, ...]
    hidden: tuple[Hidden, ...]
