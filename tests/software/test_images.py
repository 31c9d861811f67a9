"""A Docker image is pulled once, to a file."""

import pytest

from tests.routes import SANDBOX, on
from tests.software.test_installers import finished

PLAIN_HTTP = {"APPTAINER_NOHTTPS": "true"}
SHOW = "cat /etc/image-name"


@pytest.mark.parametrize(
    ("route", "site", "options"),
    [("slurm", {}, ""), ("htcondor", {}, ""), ("htcondor", SANDBOX, ""), ("htcondor", SANDBOX, "--cleanenv")],
    indirect=["route"],
)
def test_e3_a_sweep_pulls_its_image_once(route, site, options, mirror):
    route.configure(**site)
    image, layer = mirror.push("lab/tool", "1", "one")
    id = finished(
        route, container={"image": image, "options": options}, env=PLAIN_HTTP, command=SHOW, sweep={"n": "1..3"}
    )
    assert (route.log(id, "--task", 2), mirror.downloads(layer), mirror.downloads("/manifests/1")) == ("one", 1, 0)


@on("slurm")
def test_a_later_run_pulls_only_a_tag_that_has_moved(route, mirror):
    images = [mirror.push("tool", tag, tag) for tag in ("a", "b")]
    spec = {
        "container": f"docker://{mirror.host}/tool:{{tag}}",
        "env": PLAIN_HTTP,
        "command": SHOW,
        "sweep": {"tag": ["a", "b"]},
    }
    finished(route, **spec)
    images.append(mirror.push("tool", "b", "newer"))
    id = finished(route, **spec)
    assert [route.log(id, "--task", task) for task in (0, 1)] == ["a", "newer"]
    assert [mirror.downloads(layer) for _, layer in images] == [1, 1, 1]


@on("slurm")
def test_an_image_that_does_not_exist_starts_no_task(route, mirror):
    id = route.submit("--wait", container=f"docker://{mirror.host}/none:1", env=PLAIN_HTTP, command=SHOW, status=1)
    assert "manifest unknown" in route.run("why", id).stdout
    assert route.states(id) == ["cancelled"]
