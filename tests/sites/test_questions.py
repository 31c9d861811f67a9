"""What adding a cluster asks of the user, and where the paths in a template's answers must lie."""

from types import SimpleNamespace

from jobtui.model.profile import Profile, Ssh
from jobtui.services.sites.discovery import Adding
from tests.sites.user import at


@at("routed")
def test_an_account_that_was_not_offered_is_asked_for_again(site, cluster):
    typed, asked = ["bob-password", "y", "cds"], []
    prompter = SimpleNamespace(ask=lambda question, secret: asked.append(question) or typed.pop(0))
    given = Profile(name="site", scheduler="slurm", ssh=Ssh("bob@testcluster", str(cluster.ssh_config)))
    added = Adding(given, prompter, say=print, agree=lambda _: False).run()
    added.cluster.close()
    assert "'y' is not one of them. Which of " in asked[-1]
    assert added.cluster.profile.defaults.placement.account == "cds"


@at("grid-pool")
def test_an_answered_file_travels_to_a_node_that_shares_no_files(site, user, cluster):
    user.add_with_trial(site)
    cluster.run("mkdir -p ~/answers && echo ACGT >~/answers/s1.fq")
    unsent = user.spec(ask={"reads": "file"}, command="cat {reads}")
    assert "a job brings only what" in user.run("check", "--live", unsent, "reads=~/answers/s1.fq").stderr
    fields = {"ask": {"reads": "file"}, "command": "cat {reads_name}", "files": {"inputs": ["{reads}"]}}
    assert user.log(user.submit("reads=~/answers/s1.fq", "--wait", **fields)) == "ACGT\n"


@at("scratch-only")
def test_an_answered_file_in_a_home_that_the_nodes_lack_is_refused(site, user, cluster):
    user.add_with_trial(site)
    cluster.run("touch ~/answer.fq")
    spec = user.spec(ask={"reads": "file"}, command="cat {reads}")
    assert (
        "reads: the nodes of site cannot see your home"
        in user.run("submit", spec, "reads=~/answer.fq", status=2).stderr
    )
    user.submitted.append(id := user.json("submit", "sample-sheet", "--wait")["id"])
    assert user.log(id, "--task", "S03") == "S03 reads/S03.fastq.gz\n"
