"""Slurm, through its command-line tools."""

from jobtui.model.traits import Traits

TRAITS = Traits(
    title="Slurm",
    tested=("20.11", "22.05", "24.11", "26.05"),
    telltale="sbatch",
    file_formats=("sbatch",),
    names_queues=True,
    memory_directive="mem",
    helpers_on_nodes=True,
    counts_waiting_tasks=True,
)
