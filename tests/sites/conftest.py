import pytest

from tests.sites.user import User


@pytest.fixture(scope="session")
def site(request, cluster):
    """The name of the site that the cluster has become. Its tests run together, so it restarts once for each."""
    cluster.restart(request.param)
    yield request.param
    cluster.restart()


@pytest.fixture
def user(site, cluster):
    made = User(cluster)
    yield made
    if made.submitted:
        made.run("cancel", "--yes", *made.submitted, status=None)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Puts each site's tests together, across files."""
    items.sort(key=lambda item: item.callspec.params["site"] if item.path.parent.name == "sites" else "")
