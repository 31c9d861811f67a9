"""What adding a cluster asks of the user."""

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
