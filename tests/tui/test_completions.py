"""Paths, modules and conda environments complete in the form."""

import threading
from pathlib import Path

import pytest

from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import completions
from jobtui.services.plan.completions import Listing, look_up, module_names, wanted
from jobtui.tui.compose import completer
from tests.routes import on
from tests.tui.scripted import session


@pytest.mark.parametrize(
    ("field", "line", "upload", "expected"),
    [
        ("setup", "module load gcc cu", "", ("modules", "", "cu")),
        ("setup", "module purge; ml ", "", ("modules", "", "")),
        ("setup", "module load gcc && ec", "", None),
        ("setup", "conda activate to", "", ("environments", "", "to")),
        ("command", "mamba run -n to", "", ("environments", "", "to")),
        ("setup", "source ~/venv/b", "", ("cluster", "~/venv", "b")),
        ("command", "train --data=/scratch/a", ".", ("cluster", "/scratch", "a")),
        ("command", "curl https://host/a", "", None),
        ("command", "python tr", "", None),
        ("workdir", "pro", "", ("cluster", "", "pro")),
        ("workdir", "src/m", "study", ("here", "/origin/study/src", "m")),
        ("files.upload", "../s", "", ("here", "/origin/..", "s")),
        ("files.inputs", "a.txt, /data/b", "", ("cluster", "/data", "b")),
        ("container.image", "docker://py", "", None),
        ("name", "/da", "", None),
    ],
)
def test_what_is_being_typed(field, line, upload, expected):
    want = wanted(field, line, Path("/origin"), upload)
    assert (want and (*want.listing, want.start)) == expected


def test_the_terse_listings_of_lmod_and_environment_modules():
    lmod = "/opt/apps/Core:\ncuda/\ncuda/12.1\ngcc/13(@gcc/13.2)\n"
    tcl = "/usr/share/modules:\ndot\npy/3.12(default) <L>\nmpi/4 <aL>\nERROR: no such thing\n"
    assert module_names(lmod + tcl) == ["cuda", "cuda/12.1", "gcc/13", "dot", "py/3.12", "mpi/4"]


def test_a_name_that_the_shell_would_act_on_is_not_offered():
    want = wanted("command", "cat /data/", Path(), "")
    assert want.matches(["a b", "$(x)", "a;b", ".hidden", "run-1/", "run-2/"]) == ["run-1/", "run-2/"]
    assert want.continuation(["run-1/", "run-2/"]) == "run-"


def test_conda_environments_are_found_without_conda(home):
    for folder in (".conda/envs/torch", "forge", "forge/envs/jax", "project/env"):
        (home / folder / "conda-meta").mkdir(parents=True)
    for folder in ("forge/condabin", "forge/pkgs", ".conda/envs/half-made"):
        (home / folder).mkdir()
    recorded = ("forge", "forge/envs/jax", "project/env", "deleted")
    (home / ".conda/environments.txt").write_text("".join(f"{home / folder}\n" for folder in recorded))
    found = look_up(Listing("environments"), Cluster.named("local"))
    assert {f"{home}/project/env", "base", "jax", "torch"} <= set(found)
    assert not {"half-made", f"{home}/deleted"} & set(found)


@on("slurm-paramiko", "htcondor-openssh")
def test_a_folder_on_the_cluster_is_listed_whatever_its_name(route):
    folder = route.folder / "it's $(here)"
    (folder / "data").mkdir(parents=True)
    (folder / "notes.txt").touch()
    cluster = route.open()
    try:
        assert look_up(Listing("cluster", str(folder)), cluster) == ["data/", "notes.txt"]
        assert look_up(Listing("cluster", f"{folder}/none"), cluster) == []
    finally:
        cluster.close()


async def test_typing_goes_on_while_a_listing_is_asked_for_once(home, monkeypatch):
    (home / "datasets").mkdir()
    asked, may_answer = [], threading.Event()

    def slowly(listing, cluster):
        asked.append(listing)
        may_answer.wait(60)
        return completions.look_up(listing, cluster)

    monkeypatch.setattr(completer, "look_up", slowly)
    async with session("local", (80, 24)) as tui:
        page = await tui.app.action_go("compose")
        await tui.type("ls ~/da")
        await tui.wait_for("Asking the cluster…")
        may_answer.set()
        await tui.wait_for("→ completes  datasets/")
        await tui.press("left", "right")
        assert page.draft.plain["command"] == "ls ~/da"
        await tui.press("t")
        await tui.wait_for("ls ~/datasets/")
        await tui.press("right", "tab", "tab")
        await tui.type("~/d")
        await tui.wait_for("Folder        ~/datasets/")
        await tui.press("right")
        assert page.draft.plain == {"command": "ls ~/datasets/", "workdir": "~/datasets/"}
    assert asked.count(Listing("cluster", "~")) == 1
