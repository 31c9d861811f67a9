"""HTCondor, through its command-line tools or its Python bindings."""

from jobtui.model.traits import Traits

TRAITS = Traits(
    title="HTCondor",
    tested=("23.9", "25.14"),
    telltale="condor_q",
    telltale_variable="CONDOR_CONFIG",
    file_formats=("htcondor", "dag"),
    matches_gpus=True,
    lists_every_task=False,
)
