"""The form and `run` offer the file of packages that the upload holds."""

import pytest

from jobtui.model.spec import Files, Spec
from jobtui.services.software.offer import has_own_software, software_offer
from tests.routes import NEVER, on
from tests.services.projects import commit, write
from tests.terminal import Terminal
from tests.tui.scripted import session

PROJECT = {"pyproject.toml": "[project]\nname = 'a'\n"}


@pytest.mark.parametrize(
    ("files", "fields", "workdir", "offered"),
    [
        (PROJECT | {"uv.lock": "", "requirements.txt": ""}, {}, "", "uv.lock"),
        (PROJECT | {"requirements.txt": ""}, {}, "", "requirements.txt"),
        (PROJECT | {"uv.lock": "", ".gitignore": "*.lock"}, {"gitignore": True}, "", "pyproject.toml"),
        ({"pyproject.toml": "[tool.ruff]\n"}, {}, "", ""),
        ({"pixi.lock": "", "environment.yml": ""}, {"exclude": ("*.lock",)}, "", "environment.yml"),
        ({"requirements.txt": ""}, {"include": ("*.py",)}, "", ""),
        ({"uv.lock": "", "a/b/x": ""}, {}, "a/b", "../../uv.lock"),
        ({"uv.lock": "", "a/requirements.txt": ""}, {}, "a", "requirements.txt"),
        ({"uv.lock": ""}, {}, "~/elsewhere", ""),
        ({"uv.lock": ""}, {"upload": ""}, "", ""),
    ],
)
def test_the_offer_is_a_file_that_the_upload_takes(tmp_path, files, fields, workdir, offered):
    commit(tmp_path / "study", files)
    assert software_offer(Spec(workdir=workdir, files=Files(**{"upload": "study"} | fields)), tmp_path) == offered


def test_a_job_that_enters_an_environment_is_not_asked():
    setups = ["conda activate ml", "pip install -r requirements.txt", "module load python"]
    assert [has_own_software(Spec(setup=setup)) for setup in setups] == [True, True, False]


async def test_the_form_shows_a_tick_only_where_there_is_such_a_file(home):
    write(home, {"study/uv.lock": "", "plain/run.sh": ""})
    async with session("local", (80, 24)) as tui:
        await tui.type("ntrue\tstudy")
        await tui.wait_for("□ Run it with the packages of uv.lock")
        page = tui.app.page_in_view
        for mark, software in ("■", "uv.lock"), ("□", None):
            await tui.press(*["tab"] * bool(software), "space")
            await tui.wait_for(f"{mark} Run it with")
            await tui.until(lambda: page.draft.plain.get("software") == software)  # noqa: B023
        page.change({"files.upload": "plain"})
        await tui.until(lambda: not page.form.software_tick.display)


@on("local")
def test_run_asks_a_person_and_only_tells_a_script(route, monkeypatch):
    write(route.folder, {"study/requirements.txt": "", "big/a": ""})
    monkeypatch.setenv("PRIVATE", "value")
    words = ["run", "--upload", "study", "--set", f"schedule.not_before={NEVER['not_before']}"]

    def spec_of(id):
        route.submitted.append(id)
        return route.open().runs.open([id])[0].run.spec

    done = route.run(*words, "--data", "big", "--secret", "PRIVATE", "true")
    spec = spec_of(done.stdout.strip())
    assert "note: --software requirements.txt" in done.stderr
    assert (spec.get("software"), spec["files"]["data"], spec["secrets"]) == (None, ["big"], ["PRIVATE"])
    done = route.run(*words, "--no-software", "true")
    assert "--software" not in done.stderr and "software" not in spec_of(done.stdout.strip())

    with Terminal(route.argv(*words, "--name", "asked", "true"), cwd=route.folder) as terminal:
        terminal.wait_for("Install requirements.txt on local")
        terminal.press("Enter")
        terminal.wait_for("asked-")
    [folder] = route.folder.glob("runs/local/asked-*")
    assert spec_of(folder.name)["software"] == "requirements.txt"
