"""A throw-away local profile with something to see on every screen."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

import jobtui_profiles
from jobtui.formats import yamlfile
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec
from jobtui.model.units import Duration
from jobtui.schedulers import THIS_MACHINE
from jobtui.schedulers.local.runner import lock_folder
from jobtui.services.cluster.connection import Cluster
from jobtui.services.control.teardown import cancel_runs
from jobtui.services.plan.compose import Source, checked_plan
from jobtui.services.submit.binding import bind
from jobtui.services.submit.sending import send
from jobtui.store.folders import write_private

NAME = "demo"
SPECS = Path(jobtui_profiles.__file__).with_name("demo")
ORDER = ("baseline", "lr-search", "pipeline", "train")  # the last is the top row
CORES = "16"  # its tasks mostly sleep, so a small machine can run them all at once


@contextmanager
def playground() -> Iterator[tuple[Path, dict[str, str]]]:
    """A working folder, and the variables that make jobtui keep its settings and drafts beside it."""
    with tempfile.TemporaryDirectory(prefix="jobtui-demo-") as temporary:
        top = Path(temporary)
        work, config = top / "work", top / "config/jobtui"
        work.mkdir()
        profile = Profile(NAME, "Gone when you quit", scheduler=THIS_MACHINE, poll=Duration(1), runs=str(top / "runs"))
        write_private(config / f"profiles/{NAME}.yaml", yamlfile.dump(profile))
        shutil.copytree(SPECS, config / "templates" / NAME, copy_function=shutil.copyfile)
        variables = {"XDG_CONFIG_HOME": str(config.parent), "XDG_STATE_HOME": str(top / "state"), "JOBTUI_CORES": CORES}
        os.environ.update(variables)  # submitting keeps notes too
        cluster = Cluster(profile)
        try:
            for name in ORDER:
                spec = yamlfile.load(SPECS / f"{name}.yaml").read(Spec, {"workdir": str(work)})
                source = Source(spec, template=name)
                plan = checked_plan(source, cluster)[0]
                age = 0 if name == ORDER[-1] else 1  # within one second, the order of rows would be left to chance
                send(bind(cluster, replace(plan, created=plan.created - age), source))
            yield work, variables
        finally:
            runs = Path(cluster.runs.root)
            cancel_runs(cluster, [folder.name for folder in runs.glob("*")])
            shutil.rmtree(lock_folder(runs), ignore_errors=True)
