"""What is prepared once on a cluster, and then shared by runs: software, images and data."""

from __future__ import annotations

import hashlib
import posixpath
from typing import Literal, NamedTuple

Kind = Literal["software", "image", "data"]


class Need(NamedTuple):
    """One such thing, as a spec names it. Which version that is, only the link in the run's folder tells."""

    kind: Kind
    source: str  # the file of packages, the image's address, or the folder of data
    context: str = ""  # whatever else tells it from another of the same run

    @property
    def link(self) -> str:
        """Its name in the run's `prepared` folder."""
        digest = hashlib.sha256(f"{self.source}\0{self.context}".encode()).hexdigest()
        return f"{self.kind}-{digest[:8]}"

    @property
    def own_name(self) -> str:
        """What a folder of data is called in the working folder."""
        return posixpath.basename(posixpath.normpath(self.source))
