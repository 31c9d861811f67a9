"""What must not load before the first answer, since start-up is most of a short command's time."""

import subprocess
import sys

import pytest

FEATURES = (
    "jobtui.services.results.metrics",
    "jobtui.services.inside",
    "jobtui.services.submit.submission",
    "jobtui.formats.importing",
)
LIBRARIES = ("paramiko", "detect_secrets", "urllib.request")


@pytest.mark.parametrize(
    ("modules", "also_unwanted"),
    [
        ("jobtui.cli.jobs, jobtui.cli.why, jobtui.api.connection, jobtui.transport.openssh", ("textual", "asyncio")),
        ("jobtui.tui.start, jobtui.tui.app", ("click", "jobtui.tui.compose", "jobtui.tui.jobs.detail")),
    ],
)
def test_features_load_only_when_they_are_used(modules, also_unwanted):
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in loaded if name.startswith((*FEATURES, *LIBRARIES, *also_unwanted))] == []


def test_exec_loads_nothing_that_plans_or_asks_the_queue():
    modules = "jobtui.cli.shell, jobtui.api.connection, jobtui.services.inside.execution"
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    unwanted = ("jobtui.services.plan", "jobtui.services.status", *LIBRARIES)
    assert [name for name in loaded if name.startswith(unwanted)] == []
