"""A site's policy as data: one kind of rule describes a partition or a QoS."""

from __future__ import annotations

from typing import Annotated

from jobtui.model.fields import Section, about
from jobtui.model.spec import Words


class Rule(Section, frozen=True):
    name: Annotated[str, about("Name", "The partition or QoS")] = ""
    gpus: Annotated[Words, about("GPU models", "The models that it holds or admits")] = ()
