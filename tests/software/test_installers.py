"""`software`, with the real installers on the real schedulers."""

import subprocess

import pytest

from tests.cluster.access import eventually
from tests.routes import CLUSTERS, SANDBOX, everywhere, on
from tests.services.projects import contents
from tests.software.mirror import package, write

UPLOAD = {"upload": "project"}


def builds(route, id):
    log = route.run_folder(id) / "logs/build.out"
    return log.read_text().count("jobtui: installing") if log.exists() else 0


def failure(route, id):
    log = route.run_folder(id) / "logs/build.out"
    return f"{route.run('why', id, status=None).stdout}\n{log.read_text() if log.exists() else ''}"


def finished(route, **fields):
    id = route.submit("--wait", status=None, **fields)
    assert set(route.states(id)) == {"completed"}, failure(route, id)
    return id


@everywhere
def test_e1_e2_a_sweep_causes_one_build_and_an_edit_none(route, site, mirror):
    route.configure(**site)
    backend = "hatchling" if route.scheduler == "htcondor" else "setuptools"
    project = write(route.folder / "project", package(mirror, backend))
    write(project, {"requirements.txt": mirror.requirements("tabulate==0.9.0", "docopt", "-e .")})
    command = "solve; echo a,b | tabulate -s, -f plain; python -c 'import docopt'; echo {n} >result"
    spec = {"software": "requirements.txt", "command": command, "files": UPLOAD, "sweep": {"n": "1..3"}}
    first = finished(route, **spec)
    assert route.log(first, "--task", 2) == "first 3.10\na  b\n"
    assert route.outputs(first) == {f"{n}/result": f"{n + 1}\n" for n in range(3)}

    write(project, package(mirror, backend, answer="second"))
    second = route.json("rerun", first, "--task", 0, "--code", "current", "--wait")["id"]
    again = route.json("rerun", first, "--task", 0, "--code", "same", "--wait")["id"]
    assert (route.log(second).split()[0], route.log(again).split()[0]) == ("second", "first")
    assert [builds(route, id) for id in (first, second, again)] == [1, 0, 0]
    assert mirror.downloads("tabulate-") == 1


@on(*CLUSTERS)
def test_two_runs_at_once_share_a_build_and_each_has_its_own_code(route, mirror):
    project = write(route.folder / "project", package(mirror, "hatchling", answer="one", layout=""))
    mirror.lock(project)
    spec = {"software": "uv.lock", "setup": mirror.tools("uv"), "command": "cd / && solve", "files": UPLOAD}
    mirror.is_open.clear()
    mirror.requests.clear()
    first = route.submit(**spec, sweep={"n": "1..200"}, workers=2)
    write(project, package(mirror, "hatchling", answer="two", layout=""))
    second = route.submit(**spec)
    assert [task["cause"] for task in route.tasks(second)] == ["building"]
    assert "is being prepared" in route.run("why", first).stdout
    mirror.is_open.set()
    route.wait_for(first, ["completed"] * 200, timeout=180)
    route.wait_for(second, ["completed"])
    assert (route.log(first, "--task", 199), route.log(second)) == ("one 3.10\n", "two 3.10\n")
    assert builds(route, first) + builds(route, second) == mirror.downloads("idna-") == 1


@everywhere
def test_a_failed_build_starts_no_task_and_why_quotes_the_cause(route, site, mirror):
    route.configure(**site)
    project = write(route.folder / "project", {"requirements.txt": mirror.requirements("idna==99")})
    command = "python -c 'import idna; print(idna.__version__)'"
    id = route.submit(
        "--wait", software="requirements.txt", command=command, files=UPLOAD, sweep={"n": "1..2"}, status=1
    )
    assert [(task["state"], task["cause"], task["started"]) for task in route.tasks(id)] == [
        ("cancelled", "build-failed", None)
    ] * 2
    assert "No matching distribution found for idna==99" in route.run("why", id).stdout
    assert "idna==99" in route.log(id, "--build")

    write(project, {"requirements.txt": mirror.requirements("idna==3.7")})
    route.run("rerun", id, "--failed", "--code", "current", "--wait")
    assert (route.states(id), route.log(id)) == (["completed"] * 2, "3.7\n")


@on("slurm")
def test_a_purged_or_half_built_one_is_built_again(route, mirror):
    project = write(route.folder / "project", package(mirror))
    spec = {"software": "pyproject.toml", "setup": mirror.tools("uv"), "command": "solve", "files": UPLOAD}
    finished(route, **spec)
    [item] = route.folder.glob("runs/prepared/software-*")
    next(item.glob("content/env/lib/*/site-packages/idna/core.py")).unlink()
    assert builds(route, finished(route, **spec)) == 1
    (item / "ready").unlink()
    assert builds(route, finished(route, **spec)) == 1

    write(project, package(mirror, dependencies=["idna==3.7"]))
    assert route.log(finished(route, **spec)) == "first 3.7\n"


@on("slurm", "htcondor")
def test_a_missing_installer_is_named(route, mirror):
    write(route.folder / "project", {"environment.yml": "dependencies: [jq]"})
    id = route.submit("--wait", software="environment.yml", command="jq", files=UPLOAD, status=1)
    assert "environment.yml needs micromamba, mamba or conda, and" in route.run("why", id).stdout


@pytest.mark.parametrize(("route", "site"), [("slurm", {}), ("htcondor", SANDBOX)], indirect=["route"])
def test_conda_packages_need_no_network_once_they_are_downloaded(route, site, mirror):
    route.configure(**site)
    listed = f"channels: [{mirror.channel}, nodefaults]\ndependencies: [jq]\nvariables: {{GREETING: it's $me}}\n"
    write(route.folder / "project", {"environment.yml": listed})
    command = (
        """echo '{"a": 7}' | jq .a; echo "$GREETING"; grep -c "$CONDA_PREFIX" "$CONDA_PREFIX/lib/pkgconfig/libjq.pc" """
    )
    id = finished(route, software="environment.yml", setup=mirror.tools("micromamba"), command=command, files=UPLOAD)
    assert route.log(id) == "7\nit's $me\n1\n"


EXTENSION = """\
#include <Python.h>
static struct PyModuleDef module = {{PyModuleDef_HEAD_INIT, "fast", "{words}", -1}};
PyMODINIT_FUNC PyInit_fast(void) {{ return PyModule_Create(&module); }}
"""


@pytest.mark.parametrize(("route", "site"), [("htcondor", SANDBOX)], indirect=["route"])
def test_conda_with_pip_and_a_compiled_module_of_ones_own(route, site, mirror):
    route.configure(**site)
    for_pip = ["--no-index", f"--find-links {mirror.wheels}", "."]
    files = package(mirror, layout="") | {
        "environment.yml": f"channels: [{mirror.channel}, nodefaults]\ndependencies: [python, {{pip: {for_pip}}}]\n",
        "setup.py": "from setuptools import *\nsetup(ext_modules=[Extension('solver.fast', ['fast.c'])])\n",
        "fast.c": EXTENSION.format(words="compiled"),
    }
    write(route.folder / "project", files)
    command = "cd /; solve; python -c 'import ssl, solver.fast; print(solver.fast.__doc__)'"
    id = finished(route, software="environment.yml", setup=mirror.tools("micromamba"), command=command, files=UPLOAD)
    assert (route.log(id), route.outputs(id)) == ("first 3.10\ncompiled\n", {})


@on("slurm")
def test_pixi(route, mirror):
    manifest = f"""\
[workspace]
channels = ["{mirror.channel}"]
platforms = ["{next(mirror.folder.glob("channel/linux-*")).name}"]
[dependencies]
jq = "*"
[activation.env]
SETTINGS = "$PIXI_PROJECT_ROOT/settings.json"
"""
    project = write(route.folder / "project", {"pixi.toml": manifest, "settings.json": '{"a": 7}'})
    mirror.lock(project, "pixi")
    id = finished(route, software="pixi.lock", setup=mirror.tools("pixi"), command='jq .a "$SETTINGS"', files=UPLOAD)
    assert route.log(id) == "7\n"


@on("slurm-paramiko")
def test_a_job_that_runs_in_place_has_the_code_that_is_there(route, mirror):
    project = write(route.folder / "project", package(mirror))
    spec = {"workdir": str(project), "software": "pyproject.toml", "setup": mirror.tools("uv"), "command": "solve"}
    followed = route.run("submit", route.spec(**spec), "-f")
    assert (followed.stdout, "pyproject.toml is ready" in followed.stderr) == ("first 3.10\n", True)
    write(project, package(mirror, answer="edited"))
    id = finished(route, **spec)
    assert (route.log(id), builds(route, id)) == ("edited 3.10\n", 0)


@on(*CLUSTERS)
def test_a_cancel_ends_the_download(route, mirror):

    write(route.folder / "project", package(mirror))
    mirror.is_open.clear()
    id = route.submit(software="pyproject.toml", setup=mirror.tools("uv"), command="solve", files=UPLOAD)
    eventually(lambda: mirror.requests)
    route.run("cancel", "--yes", id)
    route.wait_for(id, ["cancelled"])
    eventually(lambda: subprocess.run(["pgrep", "-f", str(route.run_folder(id))], capture_output=True).returncode)
    assert route.queued(id) == []


@on(*CLUSTERS)
def test_e1_e2_a_setup_that_makes_a_shared_environment_does_so_once(route, mirror):
    project = write(route.folder / "project", package(mirror))
    venv, uv = route.folder / "venv", mirror.tools("uv")
    setup = (
        f"{uv}\nif [ ! -d {venv} ]; then uv venv {venv}; sleep 2; uv pip install -p {venv} .; fi\n. {venv}/bin/activate"
    )
    id = finished(route, setup=setup, command="solve", files=UPLOAD, sweep={"n": "1..4"})
    assert mirror.downloads("idna-") <= 2  # its metadata, and itself
    write(project, package(mirror, answer="second"))
    assert route.log(route.json("rerun", id, "--task", 0, "--code", "current", "--wait")["id"]) == "second 3.10\n"


@on("slurm")
def test_e2_a_rerun_with_an_earlier_steps_environment_has_the_current_code(route, mirror):
    project = write(route.folder / "project", package(mirror))
    steps = [
        {"name": "install", "setup": mirror.tools("uv"), "command": "uv venv venv && uv pip install -p venv -e ."},
        {"name": "use", "after": "install", "command": "venv/bin/solve | grep second"},
    ]
    id = route.submit("--wait", steps=steps, files=UPLOAD, status=1)
    write(project, package(mirror, answer="second"))
    assert route.run("rerun", id, "--failed", "--code", "current", "-f").stdout == "second 3.10\n"


@on("slurm")
def test_a_variable_of_setup_is_none_of_the_builds(route, mirror):
    own = write(route.folder / "own", {"tmp/a": "kept", "cache/a": "kept"})
    subprocess.run(["chmod", "-R", "a+w", own], check=True)
    write(route.folder / "project", package(mirror))
    names = "".join(f"export {name}={own}\n" for name in ("work", "source", "env", "content", "item", "run", "shelf"))
    finished(route, software="pyproject.toml", setup=names + mirror.tools("uv"), command="solve", files=UPLOAD)
    assert contents(own) == {"tmp/a": "kept", "cache/a": "kept"}


@on("slurm")
def test_what_a_list_names_elsewhere_on_the_cluster_is_installed_as_it_is_now(route, mirror):
    lab = write(route.folder / "lab", package(mirror, "hatchling", ["idna"]) | {"all.txt": "-r pins.txt"})
    write(route.folder, {"lab/pins.txt": "idna==3.7"})
    write(
        route.folder / "project", {"lists/dev.txt": mirror.requirements(f"-r {lab}/all.txt", f"solver @ file://{lab}")}
    )
    spec = {"software": "lists/dev.txt", "command": "solve", "files": UPLOAD}
    assert route.log(finished(route, **spec)) == "first 3.7\n"
    write(lab, package(mirror, "hatchling", ["idna"], answer="second") | {"pins.txt": "idna==3.10"})
    assert route.log(finished(route, **spec)) == "second 3.10\n"


@on("htcondor")
def test_a_run_can_be_held_during_its_build(route, mirror):
    write(route.folder / "project", package(mirror))
    mirror.is_open.clear()
    id = route.submit(software="pyproject.toml", setup=mirror.tools("uv"), command="solve", files=UPLOAD)
    eventually(lambda: mirror.requests)
    route.run("hold", "--yes", id)
    route.wait_for(id, ["held"])
    mirror.is_open.set()
    route.run("release", "--yes", id)
    route.wait_for(id, ["completed"])
    assert route.log(id) == "first 3.10\n"


@on("htcondor")
def test_a_build_that_is_cancelled_while_it_is_held_leaves_no_variables(route, mirror):
    write(route.folder / "project", package(mirror))
    mirror.is_open.clear()
    id = route.submit(software="pyproject.toml", command="solve", setup=mirror.tools("uv"), files=UPLOAD)
    route.run("hold", "--yes", id)
    route.wait_for(id, ["held"])
    kept = route.run_folder(id) / "prepared/environment"
    assert kept.stat().st_mode & 0o077 == 0
    route.run("cancel", "--yes", id)
    assert not kept.exists()
