import contextlib

import pytest

from jobtui.services.submit import errors as submit
from jobtui.transport import remote
from tests.cluster.link import Link
from tests.routes import ROUTES


@pytest.fixture
def link(route, tmp_path):
    """The route's SSH connection, made to pass through a relay that can fail."""
    with Link(tmp_path) as relay:
        route.configure(ssh=ROUTES[route.name]["ssh"] | {"config": str(relay.ssh_config)})
        yield relay
        relay.heal()
        route.configure()


@pytest.fixture
def impatient(monkeypatch):
    """Makes a cluster give up on silence after seconds, not minutes."""

    def shorten(cluster, seconds=3):
        exchange = cluster.transport._exchange
        monkeypatch.setattr(cluster.transport, "_exchange", lambda stdin, _: exchange(stdin, seconds))
        monkeypatch.setattr(remote, "LOGIN_TIMEOUT", seconds)
        return cluster

    return shorten


@pytest.fixture
def between_tries(monkeypatch):
    """Has something happen when a submission pauses to try again, in place of the pause."""
    return lambda action: monkeypatch.setattr(submit, "pause_for", lambda _: action())


@pytest.fixture
def opened():
    """Opens a route's cluster, and closes it after the test."""
    with contextlib.ExitStack() as stack:
        yield lambda route: stack.enter_context(contextlib.closing(route.open()))
