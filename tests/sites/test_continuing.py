"""A task outlives its time limit where nodes cannot submit, and where they share no files."""

from pathlib import Path

from tests.savers import ASKED_AT_ONCE, WHOLE_LOG, put_savers
from tests.sites.user import at

# What `profile add` learns of each, as test_first_jobs.py shows.
PROFILES = {
    "whole-nodes": {"defaults": {"resources": {"nodes": 1}}, "compute": {"submit": False}},
    "grid-pool": {
        "scheduler": "htcondor",
        "htcondor": {"project_attribute": "ProjectName", "shared_filesystem": False},
        "defaults": {"placement": {"account": "lab"}},
    },
}


@at(*PROFILES)
def test_a_program_saves_and_goes_on(user, site):
    user.write_profile(**PROFILES[site])
    project = put_savers(Path("project").resolve())
    id = user.submit("--wait", command="python3 saver.py site", files={"upload": project}, **ASKED_AT_ONCE)
    assert [(task["state"], task["part"]) for task in user.json("tasks", id)] == [("completed", 2)]
    assert user.log(id) == WHOLE_LOG
