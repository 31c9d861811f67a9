"""Secrets at a pool that shares no files."""

from tests.cluster.access import eventually
from tests.sites.test_grid_pool import await_log, pool  # noqa: F401
from tests.sites.user import at

VALUE = "zq7Grid4Value"


@at("grid-pool")
def test_a_task_that_is_held_leaves_none_in_the_spool_and_has_them_again(pool, cluster, monkeypatch):  # noqa: F811
    def holders():
        found = cluster.root(f"grep -rlsF {VALUE} /home /var/spool /var/lib/condor /var/log || :").split()
        return [path.rpartition("/")[2] for path in found if "/execute" not in path]

    monkeypatch.setenv("PRIVATE", VALUE)
    command = 'echo "$PRIVATE" | rev; echo careful >&2; [ -e begun ] || { touch begun; sleep 300; }'
    id = pool.submit(command=command, secrets=["PRIVATE"])
    await_log(pool, id)
    pool.run("hold", "--yes", id)
    assert holders() == [".jobtui-secrets.job"]
    pool.run("release", "--yes", id)
    assert pool.outcome(id) == ["completed"]
    assert pool.log(id).split() == [VALUE[::-1]] * 2
    eventually(lambda: not holders(), 90)
