"""A build has the run's secrets, and the shelf keeps none."""

import subprocess

import pytest

from tests.cluster.access import eventually
from tests.routes import SANDBOX
from tests.software.mirror import write
from tests.software.test_installers import UPLOAD, finished

VALUE = "zq7Build4Value"


@pytest.mark.parametrize(("route", "site"), [("slurm", {}), ("htcondor", SANDBOX)], indirect=["route"])
def test_a_build_has_them_and_leaves_none(route, site, mirror):
    route.configure(**site)
    write(route.folder / "project", {"requirements.txt": mirror.requirements("tabulate==0.9.0")})
    route.variables["INDEX_LOGIN"] = VALUE
    fields = {"setup": 'export PIP_USER_AGENT_USER_DATA="${INDEX_LOGIN:?}"', "secrets": ["INDEX_LOGIN"]}
    id = finished(route, command='echo "$INDEX_LOGIN" | rev', software="requirements.txt", files=UPLOAD, **fields)
    assert route.log(id) == f"{VALUE[::-1]}\n"
    search = ["grep", "-rqsF", "--exclude=variables.sh", VALUE, route.folder]
    eventually(lambda: subprocess.call(search) != 0, 90)
