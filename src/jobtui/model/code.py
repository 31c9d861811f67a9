"""Which code a run ran."""

from __future__ import annotations

from msgspec import Struct

from jobtui.model.spec import Files
from jobtui.model.units import counted

NAMES_KEPT = 20  # of changed files; the run's patch and its list of files have the rest


class Checkout(Struct, frozen=True, omit_defaults=True):
    """What git said of a folder."""

    commit: str = ""  # empty before the first commit
    branch: str = ""  # empty on a detached HEAD
    remote: str = ""  # without a user name or token
    changes: int = 0  # the files that differed from the commit, new ones too
    changed: tuple[str, ...] = ()  # the first of them, from the top of the repository

    def __str__(self) -> str:
        words = (self.commit[:10] or "(none yet)") + (f" on {self.branch}" if self.branch else "")
        return f"{words}, with {counted(self.changes, 'uncommitted file')}" if self.changes else words


class Uploaded(Struct, frozen=True, omit_defaults=True):
    upload: str
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    gitignore: bool | None = None
    data: tuple[str, ...] = ()  # which is sent apart

    @classmethod
    def of(cls, files: Files) -> Uploaded:
        return cls(files.upload, tuple(files.include), tuple(files.exclude), files.gitignore)


class Code(Struct, frozen=True, omit_defaults=True):
    folder: str  # on the submitting machine if it was uploaded, else on the cluster
    kept_in: str  # the run whose folder has its patch and its files; a rerun may share its first run's
    git: Checkout | None = None
    uploads: dict[str, Uploaded] = {}  # by step
    digest: str = ""  # of the uploaded files' names and contents

    @property
    def label(self) -> str:
        """A word that tells one version from another: the commit, and a digest where that does not say it all."""
        commit = self.git.commit[:10] if self.git else ""
        if commit and self.git and not self.git.changes:
            return commit
        files = self.digest or (self.kept_in if self.uploads else "changes")
        return f"{commit}+{files}" if commit else files
