"""From a fresh laptop to a finished sweep, with a lock file and data that git ignores, and no ssh command typed."""

import subprocess

from tests.sites.user import at
from tests.software.mirror import mirror, package, write  # noqa: F401


@at("routed", "scratch-only", "grid-pool")
def test_a_repository_with_a_lock_file_and_ignored_data(user, site, mirror, home):  # noqa: F811
    files = {".gitignore": "data\n", "data/0.txt": "zero\n", "data/1.txt": "one\n"}
    project = write(home / "project", package(mirror) | files)
    mirror.lock(project)
    subprocess.run(["git", "init", "-q", project], check=True)
    user.add_with_trial(site)
    spec = {
        "command": "solve >result; cat data/{n}.txt >>result",
        "setup": "module load solver" if site == "routed" else "",
        "env": {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": mirror.wheels},  # the site has no uv, so pip gets it from there
        "software": "uv.lock",
        "files": {"upload": "project", "gitignore": True, "data": ["project/data"]},
        "resources": {"time": "5m"},
        "sweep": {"n": "0..1"},
    }
    id = user.submit(**spec)
    assert user.outcome(id) == ["completed"] * 2, user.run("why", id).stdout
    user.run("fetch", id, "--out", "results")
    results = [(home / f"results/outputs/{n}/result").read_text() for n in (0, 1)]
    assert results == ["first 3.10\nzero\n", "first 3.10\none\n"]
    if site == "scratch-only":
        assert "software-" in user.cluster.run("ls /scratch/alice/jobtui/prepared")

    # At two of these sites the nodes cannot see the packages, so the job installs what the login node has taken.
    user.cluster.run(
        f"rm -rf wheels && curl -fsS --create-dirs -o 'wheels/#1' '{mirror.wheels}{{idna-3.7-py3-none-any.whl}}'"
    )
    write(project, {"requirements.txt": "--no-index\n--find-links /home/alice/wheels\nidna\n"})
    command = "python -c 'import idna; print(idna.__version__)'"
    id = user.submit(**spec | {"software": "requirements.txt", "command": command, "env": {}})
    assert user.outcome(id) == ["completed"] * 2, user.run("why", id).stdout
    assert user.log(id) == "3.7\n"
    assert "installing requirements.txt" in user.log(id, "--build")


@at("scratch-only", "grid-pool")
def test_conda_where_the_nodes_have_no_home(user, site, mirror, home):  # noqa: F811
    write(home / "project", {"environment.yml": f"channels: [{mirror.channel}, nodefaults]\ndependencies: [jq]\n"})
    user.add_with_trial(site)
    spec = {"software": "environment.yml", "setup": mirror.tools("micromamba"), "files": {"upload": "project"}}
    id = user.submit(**spec, command="jq -n 7", resources={"time": "5m"})
    assert (user.outcome(id), user.log(id)) == (["completed"], "7\n")
