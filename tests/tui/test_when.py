"""The Cluster screen's holders and depth, Review's likely start, and the keys that change or move a waiting job."""

import time

import pytest

from jobtui.model.errors import Withheld
from jobtui.model.gpus import GpuModel
from jobtui.model.inventory import Node, take_stock
from jobtui.model.load import Holder, Limit, Load, Share, Waiter
from jobtui.model.profile import Profile
from tests.routes import NEVER, Route, on
from tests.tui.scripted import session

NODE = Node(("gpu",), 8, 16, 4096, 8192, {"v100": 2}, {"a100": 2, "v100": 2}, "gpu1", "mixed")


@pytest.fixture
def busy(scheduler):
    scheduler.answers["inventory"] = take_stock([NODE], {"gpu": None})
    scheduler.answers["discover"] = Profile(gpus=(GpuModel("a100"), GpuModel("v100")))
    scheduler.answers["load"] = Load(
        holders=(Holder("[b]ob", "7", "gpu1", {"a100": 2}, int(time.time()) + 7200),),
        waiting=(Waiter("carol", "8", 37, ("gpu",), 1, ("a100",)),),
        shares=(Share("lab", factor=0.25),),
        limits=(Limit("account lab", "GPUs at once", "8"),),
    )
    return scheduler


async def test_the_cluster_screen_fits_holders_depth_share_and_limits_into_a_small_terminal(busy):
    async with session(size=(80, 24)) as tui:
        await tui.press("4")
        for text in ("0/2 a100", "[b]ob has 2 GPUs until", "gpu (37)", "0.25 of 1", "8 GPUs at once"):
            await tui.wait_for(text)
        await tui.press("1", "4")
    assert (busy.asked["load"], busy.asked["probe"]) == (1, 0)


async def test_a_site_that_hides_its_nodes_still_shows_the_share(busy):
    busy.answers |= {"inventory": Withheld("no"), "load": Load(shares=(Share("lab", factor=0.5),), hidden=("nodes",))}
    async with session() as tui:
        await tui.press("4")
        await tui.wait_for("slurm hides its nodes")
        await tui.wait_for("0.50 of 1")


@on("slurm-openssh")
def test_review_ranks_every_cluster_and_a_key_moves_the_run(route, start):
    other = Route("htcondor-paramiko", route.folder, route.cluster)
    screen = start(route, "open", route.spec(name="travels", command="true", schedule=NEVER), size=(120, 40))
    screen.wait_for("1 task")
    screen.press("C-s")
    screen.wait_for("(free now)")
    screen.type("*")
    screen.wait_for(f"{other.name}: 2037-01-01")
    screen.press("Enter")
    screen.wait_for("travels · pending")
    route.submitted += [job["run"] for job in route.json("queue") if job["name"] == "travels"]
    screen.type("M")
    screen.wait_for("To which cluster?")
    screen.press("Enter")
    screen.wait_for(f"Move it to {other.name}?")
    screen.type("y")
    screen.wait_for(f"{other.name} has it as travels-")
    other.submitted += [job["run"] for job in other.json("queue") if job["name"] == "travels"]
    assert [other.states(id) for id in other.submitted] == [["pending"]]
    assert route.states(route.submitted[0]) == ["cancelled"]
    other.clean_up()


@on("htcondor-paramiko")
def test_a_move_offers_to_change_the_step_that_the_other_cluster_objects_to(route, start):
    other = Route("slurm-openssh", route.folder, route.cluster)
    steps = [
        {"name": "prepare", "command": "true"},
        {"name": "train", "command": "true", "resources": {"gpus": {"models": ["A40"]}}},
    ]
    id = route.submit(name="mended", steps=steps, schedule=NEVER)
    screen = start(route, size=(80, 24))
    screen.wait_for("mended")
    screen.type("/mended")
    screen.press("Enter")
    screen.wait_for(id)
    screen.type("M")
    screen.wait_for("To which cluster?")
    screen.press("Enter")
    screen.wait_for("Step train")
    screen.type("v100")
    screen.press("Enter")
    screen.wait_for(f"Move it to {other.name}?")
    screen.type("y")
    screen.wait_for(f"{other.name} has it as mended-")
    other.submitted += {job["run"] for job in other.json("queue") if job["name"].startswith("mended")}
    assert sorted(job["gpus"] or 0 for job in other.queued(other.submitted[0])) == [0, 1]
    other.clean_up()
