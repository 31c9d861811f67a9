"""From a laptop to a finished sweep that reads data, at sites whose nodes see little of the login node."""

from pathlib import Path

from tests.services.projects import commit, write
from tests.sites.user import at


@at("routed", "scratch-only", "grid-pool")
def test_ignored_data_reaches_every_task_and_goes_with_clean(user, site, home, monkeypatch):
    user.add_with_trial(site)
    commit(home / "study", {".gitignore": "data\n", "read.sh": 'cat "data/$1"'})
    monkeypatch.chdir(home / "study")
    write(Path("data"), {"0": "zero", "1": "one"})
    files = {"upload": ".", "gitignore": True, "data": ["./data"]}
    id = user.submit("--wait", command="sh read.sh {n}", sweep={"n": [0, 1]}, files=files)
    assert [user.log(id, "--task", task).strip() for task in (0, 1)] == ["zero", "one"]

    [item] = [item["id"] for item in user.json("clean")["shared"]["items"] if item["needed_by"] == [id]]
    user.outcome(id)
    assert user.json("clean", id, item, "--yes")["removed"] == [item]
