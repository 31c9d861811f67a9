import pytest

from jobtui.store.folders import config_folder
from jobtui.store.sites import offered_for


@pytest.mark.parametrize(
    ("host", "names"),
    [
        ("stampede3.tacc.utexas.edu", ["tacc"]),
        ("login2.stampede3.tacc.utexas.edu", ["tacc"]),
        ("frontera.tacc.utexas.edu", []),
        ("Perlmutter.NERSC.gov.", ["nersc"]),
        ("lumi.csc.fi", ["lumi"]),
        ("puhti.csc.fi", []),
        ("login.archer2.ac.uk", ["archer2"]),
        ("ap40.uw.osg-htc.org", ["ospool"]),
        ("ap2002.chtc.wisc.edu", ["chtc"]),
        ("lxplus9.cern.ch", ["cern"]),
        ("lxplus.cern.ch.example.org", []),
        ("", []),
    ],
)
def test_a_host_is_offered_its_own_site(host, names):
    assert offered_for(host) == names


def test_only_shipped_profiles_are_offered(write):
    write(config_folder() / "profiles" / "mine.yaml", "{scheduler: slurm, hosts: ['*']}")
    assert offered_for("lumi.csc.fi") == ["lumi"]
