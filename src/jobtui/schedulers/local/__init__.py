"""This machine: for trying a spec before a cluster sees it."""

from jobtui.model.traits import Traits

TRAITS = Traits(title="This machine", is_cluster=False, matches_gpus=True)
