import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from jobtui.formats.yamlfile import Document
from jobtui.model.profile import Profile
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose


class Node:
    """Runs a rendered job script by hand, as a scheduler would, in the test's folder."""

    def __init__(self, shell):
        self.shell, self.started = shell, []

    def render(self, scheduler="htcondor", profile=None, **fields):
        self.scheduler = scheduler
        cluster = Cluster(Document({"scheduler": scheduler, "shell": self.shell} | (profile or {})).read(Profile))
        plan, _ = compose.checked_plan(compose.Source(Document(fields).read(Spec)), cluster)
        for name, text in cluster.scheduler.render(plan).items():
            Path(name).parent.mkdir(exist_ok=True, parents=True)
            Path(name).write_text(text)

    def tool(self, name, script):
        """A stand-in on PATH."""
        Path("bin").mkdir(exist_ok=True)
        Path("bin", name).write_text(f"#!/bin/sh\n{script}\n")
        Path("bin", name).chmod(0o755)

    def start(self, position=0, **variables):
        script = {"htcondor": ["job.sh", position, 0, 7], "local": ["job.sh", position, "run"], "slurm": ["job.sbatch"]}
        slurm = {"SLURM_SUBMIT_DIR": os.getcwd(), "SLURM_JOB_ID": "7", "SLURM_ARRAY_TASK_ID": str(position)}
        environment = os.environ | slurm | {"PATH": f"{os.getcwd()}/bin:{os.environ['PATH']}"} | variables
        with open(f"out.{position}", "a") as out, open(f"err.{position}", "a") as err:
            argv = [self.shell, *map(str, script[self.scheduler])]
            self.started.append(subprocess.Popen(argv, stdout=out, stderr=err, env=environment, start_new_session=True))
        return self.started[-1]

    def run(self, position=0, **variables):
        """The exit status and the output."""
        return self.start(position, **variables).wait(60), self.output(position)

    def output(self, position=0):
        return Path(f"out.{position}").read_text()


@pytest.fixture(params=["dash", "bash", "old-bash"])
def node(request):
    shell = os.environ.get("JOBTUI_TESTS_OLDEST_BASH") if request.param == "old-bash" else shutil.which(request.param)
    made = Node(shell or pytest.skip("needs dash, bash, and the path of bash 4.4 in JOBTUI_TESTS_OLDEST_BASH"))
    yield made
    for process in made.started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
