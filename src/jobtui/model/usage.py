"""What a task uses: the lines that the sampler writes on a node, and the figures that they come to."""

from __future__ import annotations

from collections.abc import Iterator

import msgspec
from msgspec import Struct


class Sample(Struct, frozen=True, gc=False, array_like=True):
    """One line, as schedulers/runtime/usage.sh writes it. Sizes are MiB, and lengths of time hundredths of a second.

    Totals and peaks are since `began`, so any line may be left out.
    """

    task: str
    node: str
    began: int  # this and the next are epoch seconds
    at: int
    elapsed: int
    cpu_time: int
    cpu_peak: int  # the most between two samples, in hundredths of a CPU
    memory: int
    memory_peak: int
    wrote_at: int | None  # the first sample that saw the latest output
    gpu: int | None  # percent, the mean over the job's GPUs on this node
    gpu_memory: int | None  # this and the next two are of the fullest GPU
    gpu_memory_peak: int | None
    gpu_memory_total: int | None
    gpu_work: int  # how much of `gpu_span` the GPUs were busy
    gpu_span: int  # the time for which their use is known
    gpu_idle: str | None  # the seconds that each has been idle, with commas
    counting: str = ""  # of memory: "rss" as a polling site does, "pss", or "cgroup"; empty from an earlier release

    @property
    def trusts_scheduler(self) -> bool:
        """Whether the scheduler's own peak counts too. Under cgroups that may hold the page cache."""
        return self.counting in ("rss", "pss")


class Use(Struct, frozen=True, kw_only=True):
    """Of a running task, the last minutes. Of any other, means and peaks. None is unknown."""

    cpus: float | None = None  # how many were busy, on all nodes
    memory: int | None = None  # on the fullest node
    memory_growth: int = 0  # in the last minutes
    gpu: float | None = None  # a share
    gpu_memory: int | None = None  # on the fullest GPU
    gpu_memory_total: int | None = None
    gpu_idle: tuple[int, ...] = ()  # seconds, for each GPU
    last_output: int | None = None
    sampled_at: int | None = None  # None where the figures are the scheduler's


def read_samples(text: str) -> Iterator[Sample]:
    """A line that a full disk has cut or joined to the next is left out."""
    columns = len(Sample.__struct_fields__)
    for line in text.splitlines():
        words = [None if word == "-" else word for word in line.split()]
        if len(words) == columns - 1 or (len(words) == columns and words[-1] in ("rss", "pss", "cgroup")):
            try:
                yield msgspec.convert(words, Sample, strict=False)
            except msgspec.ValidationError:
                continue
