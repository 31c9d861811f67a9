"""Other people's jobs where a site hides them, and where an account is a project attribute."""

from tests.sites.user import at


@at("locked-down")
def test_a_site_that_hides_jobs_is_not_taken_for_an_empty_queue(user):
    user.write_profile()
    id = user.cluster.run("sbatch --parsable --hold -o /dev/null --wrap true", "bob").split()[-1]
    assert "the site hides other users' jobs" in user.run("queue", "--user", "bob").stderr
    assert user.json("queue", "--account", "users")["hidden"]
    assert not user.json("queue", "--user", "alice")["hidden"]
    assert not user.json("history", "--user", "carol")["hidden"]  # the accounts have a setting of their own
    user.cluster.run(f"scancel {id}", "bob")
    assert "the site hides other users' jobs" in user.run("why", "99999", status=2).stderr


@at("grid-pool")
def test_an_account_is_the_pools_project(user):
    user.write_profile("htcondor", htcondor={"shared_filesystem": False, "project_attribute": "ProjectName"})
    for project in ("deep sea", "other"):
        lines = f"""executable=/bin/true hold=true '+ProjectName="{project}"' queue"""
        user.cluster.run(f"printf '%s\\n' {lines} | condor_submit", "bob")
    [person] = user.json("queue", "--account", "deep sea")["people"]
    user.cluster.run("condor_rm bob", "bob")
    assert (person["user"], person["waiting"]) == ("bob", 1)
