"""Real packages and installers for the tests, fetched once: `python -m tests.software.packages`."""

import fcntl
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.cluster.access import ENVIRONMENT

CACHE = Path("/var/tmp/jobtui-packages")
WHEELS = ("idna==3.10", "tabulate==0.9.0", "setuptools<80", "wheel", "hatchling", "editables", "uv", "pip==24.0")
OLDER_WHEEL, SOURCE_ONLY = "idna==3.7", "docopt==0.6.2"
CONDA = ("python=3.12", "pip", "jq")
_CONTENTS = repr((WHEELS, OLDER_WHEEL, SOURCE_ONLY, CONDA))


def fetched():
    """The folder with wheels/, channel/ and bin/."""
    with open(f"{CACHE}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        mark = CACHE / "contents"
        if not mark.exists() or mark.read_text() != _CONTENTS:
            shutil.rmtree(CACHE, ignore_errors=True)
            _fetch()
            mark.write_text(_CONTENTS)
    return CACHE


def _run(*argv, **variables):
    subprocess.run(list(map(str, argv)), check=True, env=ENVIRONMENT | variables, stdout=subprocess.DEVNULL)


def _fetch():
    for wanted in ((*WHEELS, SOURCE_ONLY), (OLDER_WHEEL,)):
        _run(sys.executable, "-m", "pip", "download", "-q", "--dest", CACHE / "wheels", *wanted)
    (CACHE / "bin").mkdir()
    shutil.copy(Path(sys.executable).with_name("uv"), CACHE / "bin")
    shutil.copy(shutil.which("micromamba"), CACHE / "bin")
    with tempfile.TemporaryDirectory() as scratch:
        create = ("micromamba", "create", "-q", "-y", "-c", "conda-forge", "-p")
        _run(*create, f"{scratch}/env", "--download-only", *CONDA, CONDA_PKGS_DIRS=f"{scratch}/packages")
        _make_channel(Path(scratch, "packages"), CACHE / "channel")
        _run(*create, f"{scratch}/pixi", "--no-deps", "pixi")
        shutil.copy(f"{scratch}/pixi/bin/pixi", CACHE / "bin")


def _make_channel(downloads, channel):
    indexes = {}
    for path in downloads.rglob("info/repodata_record.json"):
        record = json.loads(path.read_text())
        name, folder = record.pop("fn"), channel / record["subdir"]
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(path.parents[2] / name, folder)
        index = indexes.setdefault(folder, {"info": {"subdir": folder.name}, "packages": {}, "packages.conda": {}})
        kept = {key: value for key, value in record.items() if value and key not in ("url", "channel")}
        index["packages.conda" if name.endswith(".conda") else "packages"][name] = {"build_number": 0} | kept
    for folder, index in indexes.items():
        (folder / "repodata.json").write_text(json.dumps(index))


if __name__ == "__main__":
    fetched()
