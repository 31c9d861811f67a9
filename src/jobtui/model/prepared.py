"""What is prepared once on a cluster, and then shared by runs: software, images and data."""

from __future__ import annotations

import hashlib
import posixpath
from typing import Literal, NamedTuple

from jobtui.model.run_folder import PREPARED

Kind = Literal["software", "image", "data"]
IMAGE_NAME = "jobtui-image.sif"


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


Installer = Literal["pip", "uv", "conda", "pixi"]


class Recipe(NamedTuple):
    """How software is installed. Paths start from `top`."""

    installer: Installer
    file: str
    top: str  # the upload, in the run's folder; empty where the job runs in place, and paths start from the root
    inputs: tuple[str, ...]  # the files whose contents decide what is installed
    projects: tuple[str, ...] = ()  # the user's own packages; each task imports its own copy of them
    setup: str = ""  # the part of the job's setup that the installer needs
    workdir: str = "."  # where that runs
    conda: Conda | None = None
    outside: tuple[str, ...] = ()  # the files and folders that it names elsewhere on the cluster
    outside_copies: tuple[str, ...] = ()  # the folders among those that pip does not download
    top_packages: tuple[str, ...] = ()  # of the projects; an editable install knows only those that it has seen


class Conda(NamedTuple):
    """An environment.yml, taken apart."""

    digest: str  # of the file as it was read
    arguments: tuple[str, ...]  # channels and packages
    for_pip: str
    variables: tuple[tuple[str, str], ...]


def installer_of(file: str) -> Installer | None:
    name = posixpath.basename(file)
    named: dict[str, Installer] = {"uv.lock": "uv", "pyproject.toml": "uv", "pixi.lock": "pixi", "pixi.toml": "pixi"}
    by_suffix: dict[str, Installer] = {".txt": "pip", ".in": "pip", ".yml": "conda", ".yaml": "conda"}
    return named.get(name) or by_suffix.get(posixpath.splitext(name)[1])


def image_file(address: str) -> str:
    """The link to a pulled image, in the run's folder. The address may still have its {parameters}."""
    return f"{PREPARED}/images/{address.removeprefix('docker://')}/{IMAGE_NAME}"
