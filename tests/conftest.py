import os
from collections import Counter

import pytest
from hypothesis import settings

from tests.cluster.access import Cluster
from tests.routes import ROUTES, Route

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test gets a home of its own, and starts in it."""
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    for name in [name for name in os.environ if name.startswith(("XDG_", "JOBTUI_PATH", "SSH_AUTH_SOCK", "NO_COLOR"))]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="session")
def cluster():
    """The running test cluster, with this checkout installed on its login node."""
    found = Cluster()
    if not found.is_up():
        pytest.skip("needs the test cluster; start it as root with `tests/cluster/cluster up`")
    found.install()
    return found


@pytest.fixture(params=ROUTES)
def route(request, tmp_path):
    """Every route. For fewer: `@pytest.mark.parametrize("route", SCHEDULERS, indirect=True)`."""
    cluster = None if request.param == "local" else request.getfixturevalue("cluster")
    made = Route(request.param, cluster.scratch() if cluster else tmp_path, cluster)
    yield made
    made.clean_up()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("JOBTUI_TESTS_MUST_RUN"):
        report.outcome = "failed"
    return report


def pytest_terminal_summary(terminalreporter):
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", ()))
    if reasons:
        counts = (f"{count} × {reason.removeprefix('Skipped: ')}" for reason, count in reasons.most_common())
        terminalreporter.write_line(f"Skipped: {' | '.join(counts)}")
