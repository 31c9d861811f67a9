import pytest

from jobtui.model.profile import Ssh
from jobtui.transport.connect import transport_for


@pytest.fixture
def transport(cluster):
    transport = transport_for(Ssh("testcluster", str(cluster.ssh_config)), None)
    yield transport
    transport.close()
