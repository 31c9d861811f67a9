"""From a failed build to a completed run, by what jobtui itself advises."""

import re

from tests.routes import CLUSTERS, on
from tests.software.mirror import write
from tests.software.test_installers import UPLOAD


@on(*CLUSTERS)
def test_the_advice_works_as_printed_and_diff_and_clean_follow_the_later_try(route, mirror):
    route.configure(poll="1s")
    project = write(route.folder / "project", {"requirements.txt": mirror.requirements("idna==99")})
    spec = route.spec(software="requirements.txt", command="python -c 'import idna'", files=UPLOAD, sweep={"n": "1..2"})
    failed = route.run("submit", spec, "--wait", status=1)
    route.submitted.append(id := failed.stdout.strip())
    assert f"{id}: the build of its software or image failed\n" in failed.stderr

    logs, rerun = (text.split() for text in re.findall("`jobtui (.*?)`", route.json("why", id)["advice"]))
    assert "idna==99" in route.run(*logs).stdout
    write(project, {"requirements.txt": mirror.requirements("idna==3.7")})
    later = route.json(*rerun, "--wait")["id"]
    assert route.states(id) == ["completed"] * 2

    found = route.json("diff", id)
    assert (found["from"]["id"], found["files"], found["spec"]) == (later, [], "")
    assert "changed requirements.txt" in route.run("diff", id, later).stdout
    assert {user for item in route.json("clean")["shared"]["items"] for user in item["needed_by"]} == {id}
