"""From a software file to its recipe: the installer, and every file that has a say in what is installed.

A file too many only costs a build. One too few would give a run stale packages, so any word that names a file counts.
"""

from __future__ import annotations

import fnmatch
import hashlib
import posixpath
import re
from collections.abc import Iterable, Mapping

from jobtui.model.errors import InputError, Problem
from jobtui.model.prepared import Installer, Recipe, installer_of
from jobtui.services.software.conda_files import read_conda
from jobtui.services.software.trees import Tree

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_COMPANIONS = {
    "uv": (*_PROJECT_FILES, "uv.toml", ".python-version"),
    "pixi": (*_PROJECT_FILES, "pixi.toml", "pixi.lock", ".pixi/config.toml"),
}
_WORD = re.compile(r"""[^\s"'`=,;()\[\]{}<>]+""")
_ONLY_DESCRIBES = re.compile(r"(?i)(readme|licen[sc]e|copying|changelog).*|.*\.(md|rst)|_*(init|version|about)_*\.py")
# Linters and test runners name source files too.
_OTHER_TOOL = re.compile(
    r"(?ms)^\[+tool[.:](?!uv|pixi|poetry|setuptools|hatch|pdm|flit|maturin|scikit-build).*?(?=^\[|\Z)"
)
_LOCKED_PATH = re.compile(r"""(?:\b(?:editable|directory|virtual|path|registry) = "|- (?:pypi|conda): )([^"\n]+)""")
_REQUIRED_PATH = re.compile(
    r"""(?m)^[ \t]*(-[erc]|--(?:editable|requirement|constraint))?[= \t]*["']?(?:[\w.-]+(?:\[.*\])? *@ *(?=file:))?"""
    r"""(?:file:(?://)?)?([^\s"'\[;#-][^\s"'\[;#]*)"""
)
_PACKAGE = r".*\.(whl|tar\.gz|zip)$"
_PACKAGE_FOLDER = re.compile(r"(?m)^\s*(?:-f|--find-links)[= ]\s*(\S+)|find-links\s*=\s*\[?\s*\"([^\"]+)")
# Such a dependency is installed as a copy, which an edit of any of its files outdates.
_COPIED_FOLDER = re.compile(
    r"""\bdirectory = "([^"]+)"|\{(?![^{}]*editable\s*=\s*true)[^{}]*\bpath\s*=\s*["']([^"']+)"""
)
_COMPILES = re.compile(
    rb"ext[-_]modules|Extension|cython|cmake|scikit.build|meson|maturin|setuptools.rust", re.IGNORECASE
)
_NOT_COMPILED = re.compile(r"(?i).*\.(py|pyi|ipynb|sh|ya?ml|json|jsonl|csv|tsv|md|rst|tex|png|jpe?g|svg|pdf|log)|\..*")
# Even an editable install copies or generates files then, and nothing tells from which.
_USES_ANY_FILE = re.compile(
    rb"""\bscripts\s*=\s*[^\s{]|script-files|data[-_]files|force-include|shared-(data|scripts)|external-data"""
    rb"""|hooks\.(?!vcs|version)|["'](build_py|build|develop|install|egg_info|editable_wheel)["']\s*:"""
    rb"""|setuptools\.cmdclass|poetry\.build|pdm_build"""
)


def recipe_for(file: str, tree: Tree, top: str, setup: str, workdir: str) -> Recipe:
    """`file` and `workdir` are paths in the tree."""
    installer = installer_of(file)
    assert installer
    is_list = installer == "pip"  # its paths start from the working folder, as they would for `pip install -r`
    folder = workdir if is_list else posixpath.dirname(file) or "."
    sourced = _within(workdir, re.findall(r"(?:\bsource|(?<!\S)\.) +(\S+)", setup))
    reading = _Reading(tree, folder)
    reading.follow({file, *_within(folder, _COMPANIONS.get(installer, ())), *sourced})
    if file not in reading.found:
        where = "the upload" if top else "the cluster"
        raise InputError(Problem("software", f"{where} has no file {file if top else '/' + file}"))
    text = reading.text(file)
    if posixpath.basename(file) == "pyproject.toml":
        installer = _installer_of_project(text)
    conda = read_conda(text, hashlib.sha256(reading.found[file]).hexdigest()) if installer == "conda" else None
    is_of_project = installer in ("uv", "pixi") or posixpath.basename(file) == "pyproject.toml"
    lists = [reading.text(path) for path in reading.found if path.endswith((".txt", ".in"))]
    required = _REQUIRED_PATH.findall("\n".join([*lists, conda.for_pip if conda else ""]))
    named = _within(folder, (path for _, path in required))
    projects = {each: tree.files_below(each) for each in reading.project_folders() if is_of_project or each in named}
    copied = ("".join(groups) for path in reading.found for groups in _COPIED_FOLDER.findall(reading.text(path)))
    return Recipe(
        installer=installer,
        file=file,
        top=top,
        inputs=tuple(sorted({*reading.found, *_of_folders(reading), *_read_by_builds(reading, projects)})),
        projects=tuple(projects),
        setup=setup,
        workdir=workdir,
        conda=conda,
        outside=_absolute([*(path for _, path in required), *copied]),
        outside_copies=_absolute(path for option, path in required if not option and not re.match(_PACKAGE, path)),
        top_packages=tuple(sorted(_top_packages(projects))),
    )


def _absolute(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({path for path in paths if path.startswith("/")}))


def _top_packages(projects: Mapping[str, list[str]]) -> Iterable[str]:
    for folder, files in projects.items():
        yield from (path for path in files if re.fullmatch(r"[^/]+/__init__\.py", posixpath.relpath(path, folder)))


def _installer_of_project(text: str) -> Installer:
    """Where uv is missing, pip stands in for it."""
    if re.search(r"(?m)^\[tool\.pixi", text):
        return "pixi"
    return "uv" if re.search(r"(?m)^\[(project\]|tool\.uv)", text) else "pip"


class _Reading:
    def __init__(self, tree: Tree, folder: str) -> None:
        self.tree, self.folder = tree, folder  # installers run in that folder
        self.found: dict[str, bytes] = {}
        self._asked: set[str] = set()

    def text(self, path: str) -> str:
        data = self.found[path]
        is_utf16 = data.startswith((b"\xff\xfe", b"\xfe\xff"))  # as `pip freeze >FILE` writes it in PowerShell
        return data.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace").replace("\r\n", "\n")

    def follow(self, paths: set[str]) -> None:
        """These files, and those that they name."""
        while paths := paths - self._asked:
            self._asked |= paths
            new = self.tree.read(sorted(paths))
            self.found |= new
            paths = {named for path in new for named in self._named_by(path)}

    def paths(self, path: str, words: Iterable[str]) -> list[str]:
        """Some words start from their own file, and some from where the installer runs."""
        words = list(words)
        return list(dict.fromkeys([*_within(self.folder, words), *_within(posixpath.dirname(path), words)]))

    def _named_by(self, path: str) -> Iterable[str]:
        text = self.text(path)
        if path.endswith(".lock"):
            words = _LOCKED_PATH.findall(text)
        else:
            words = _WORD.findall(_OTHER_TOOL.sub("", re.sub(r"(?m)(^|\s)#.*", "", text)))
        words = [re.sub(r"^(-[rce]|file:)(?=.)", "", word) for word in words if len(word) < 250]
        for each in self.paths(path, words):
            if "*" in each and "/" in each and path.endswith(".toml"):  # the members of a workspace
                below = self.tree.files_below(posixpath.dirname(each.partition("*")[0]) or ".")
                yield from fnmatch.filter(below, f"{each}/pyproject.toml")
            elif not _ONLY_DESCRIBES.fullmatch(posixpath.basename(each)):
                yield from (each, *_within(each, _PROJECT_FILES))

    def project_folders(self) -> list[str]:
        described = (path for path in self.found if posixpath.basename(path) in _PROJECT_FILES)
        return sorted({posixpath.dirname(path) or "." for path in described})


def _within(folder: str, words: Iterable[str]) -> list[str]:
    """Without what leads out of the tree."""
    relative = (word for word in words if not word.startswith(("/", "~", "$")) and "://" not in word)
    paths = (posixpath.normpath(posixpath.join(folder, word)) for word in relative)
    return [path for path in paths if path.partition("/")[0] != ".."]


def _of_folders(reading: _Reading) -> Iterable[str]:
    """Every file of the folders that are installed from, or installed as copies."""
    for path in reading.found:
        for pattern, wanted in ((_PACKAGE_FOLDER, _PACKAGE), (_COPIED_FOLDER, ".*")):
            words = ("".join(groups) for groups in pattern.findall(reading.text(path)))
            for folder in reading.paths(path, words):
                yield from (each for each in reading.tree.files_below(folder) if re.fullmatch(wanted, each))


def _read_by_builds(reading: _Reading, projects: Mapping[str, list[str]]) -> Iterable[str]:
    """The code from which installing a project makes files of its own."""
    for folder, files in projects.items():
        described = b"\n".join(reading.found.get(path, b"") for path in _within(folder, _PROJECT_FILES))
        if _USES_ANY_FILE.search(described):
            yield from files
        elif _COMPILES.search(described):
            yield from (path for path in files if not _NOT_COMPILED.fullmatch(posixpath.basename(path)))
