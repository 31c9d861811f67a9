"""What makes the form quick to fill: its first lines, the offer of a repository, sweep rows, the palette and drafts."""

import subprocess

import pytest

from jobtui.model.errors import Problem
from jobtui.model.spec import Spec
from jobtui.services.code.repository_offer import repository_offer
from jobtui.services.plan.draft import Draft, Drafts, unfilled_names
from jobtui.store import profiles, settings
from jobtui.tui.common.editors import problem_text
from jobtui.tui.common.field_names import in_form_words, title_of
from jobtui.tui.compose.field_finder import places
from jobtui.tui.compose.sweep_editor import AxisEditor
from jobtui_widgets.choices import Choices
from tests.fields import paths_in
from tests.routes import on
from tests.tui.scripted import session


@pytest.fixture
def repository(home, monkeypatch):
    """The test stands in its folder src, and has the remote profile `far`."""
    (home / "study/src").mkdir(parents=True)
    subprocess.run(["git", "init", "-q", home / "study"], check=True)
    (home / "study/src/train.py").touch()
    profiles.user_path("far").parent.mkdir(parents=True)
    profiles.user_path("far").write_text("scheduler: slurm\nssh: nowhere.invalid\n")
    monkeypatch.chdir(home / "study/src")
    return home / "study"


async def test_a_simple_job_is_the_first_five_lines_and_mail_is_folded_away():
    async with session("local", (80, 24)) as tui:
        await tui.press("n")
        await tui.wait_for("▸ Mail")
        labels = [line.split()[1] for line in tui.screen.splitlines()[2:7]]
        assert labels == ["Command", "Code", "Folder", "Setup", "Resources"]
        assert "Mail to" not in tui.screen and "repository" not in tui.screen
        await tui.press("tab", ".")
        assert tui.app.page_in_view.draft.plain == {"files": {"upload": ".", "gitignore": "true"}}
        await tui.press("backspace")
        assert tui.app.page_in_view.draft.plain == {}


def test_a_draft_that_had_code_or_a_rule_keeps_uploading_what_it_did():
    for files in ({"upload": "old"}, {"gitignore": "no"}):
        assert Draft({"files": files}).code_changes("files.upload", "new") == {"files.upload": "new"}


def test_a_repository_is_offered_only_where_it_has_to_travel(repository, home, monkeypatch):
    offer = repository_offer(profiles.load("far"))
    assert offer.fields(repository / "src") == {"files.upload": "..", "files.gitignore": "true", "workdir": "src"}
    assert offer.fields(home)["files.upload"] == str(repository)
    for command, missed in {"python train.py": "train.py", "python -m train": "train.py", "nvidia-smi": ""}.items():
        assert offer.missed_file(Spec(command=command)) == missed
    assert offer.missed_file(Spec(command="python train.py", workdir="~/study")) == ""
    assert repository_offer(profiles.load("slurm")) is None
    (home / ".git").mkdir()
    monkeypatch.chdir(home)
    assert repository_offer(profiles.load("far")) is None


async def test_a_tick_holds_though_an_older_assessment_is_shown_just_after_it(repository, monkeypatch):
    offer = repository_offer(profiles.load("far"))
    monkeypatch.setattr("jobtui.tui.compose.page.repository_offer", lambda profile: offer)
    async with session("local", (80, 24)) as tui:
        await tui.press("n")
        await tui.wait_for("□ Send the git repository")
        page = tui.app.page_in_view
        page.form.repository_tick.query_one(Choices).action_pick()
        page.form.repository_tick.show(False)
        await tui.until(lambda: "files" in page.draft.plain)


@on("slurm-openssh", "htcondor-paramiko")
def test_the_first_job_from_a_repository_runs_its_code_without_what_git_ignores(route, start):
    top = route.folder
    subprocess.run(["git", "init", "-q", top], check=True)
    (top / ".gitignore").write_text(".env\nruns\n")
    (top / ".env").write_text("KEY=1")
    (top / "train.sh").write_text('[ -e .env ] || echo "trained without $((6 * 7))"')
    screen = start(route)
    screen.type("nsh train.sh")
    screen.wait_for("□ Send the git repository")
    if route.scheduler == "slurm":
        screen.type("\t\t ")
        screen.wait_for("Code          .")
        screen.press("C-s")
    else:
        screen.press("C-s")
        screen.wait_for("The job names train.sh")
        screen.press("y")
    screen.wait_for("Review: submit")
    screen.press("Enter")
    screen.wait_for("trained without 42", timeout=120)


async def test_a_name_in_braces_adds_its_row_which_counts_once_it_has_values():
    async with session("local") as tui:
        await tui.type("nawk '{print}' {l}")
        page = tui.app.page_in_view
        await tui.press("left", "r")
        await tui.until(lambda: [row.key for row in page.query(AxisEditor)] == ["print", "lr", ""])
        await tui.wait_for("✓ 1 task")
        await page.go_to_field("sweep")
        await tui.type("1, 2")
        await tui.wait_for("✓ 2 tasks")
        assert page.draft.plain["sweep"] == {"print": {"values": ["1", "2"]}}
        await tui.press("ctrl+s")
        await tui.wait_for("Sweep gives no values for {lr}")


@pytest.mark.parametrize(
    ("sweep", "names"),
    [
        ({}, ["a", "b", "a_stem"]),
        ({"a,b": [["1", "2"]]}, ["a_stem"]),
        ({"a": {"files": "*"}}, ["b"]),
        ({"rows": {"table": "x.csv"}}, []),
    ],
)
def test_which_names_want_a_row(sweep, names):
    assert unfilled_names("run {a} {b} {a} {a_stem} {index} ${HOME} {}", sweep) == names


def test_every_field_is_found_by_its_name_and_by_its_key():
    found = {place.path: place for is_step in (False, True) for place in places(is_step)}
    assert set(found) == set(paths_in(Spec))
    for place in found.values():
        for query in (place.title.lower(), place.path):
            assert place.closeness(query) == max(other.closeness(query) for other in found.values())


async def test_the_palette_leads_to_a_folded_field_from_any_screen():
    async with session("local", (80, 24)) as tui:
        for query, title, value in (("mail to", "Mail to", "me"), ("memory", "Memory", "2G")):
            await tui.press("ctrl+p")
            await tui.wait_for("Search for commands")
            await tui.type(query)
            await tui.wait_for(f"{title}  a field of the form")
            await tui.press("enter")
            await tui.until(
                lambda title=title: any(
                    str(w.content) == title for w in tui.app.screen.query("Editor:focus-within .label")
                )
            )
            await tui.type(value)
        assert tui.app.page_in_view.draft.plain == {"notify": {"email": "me"}, "resources": {"memory": "2G"}}


@pytest.mark.parametrize(("query", "name"), [("seed", "seed"), ("Sweep", "lr")])
async def test_the_palette_leads_to_the_values_of_a_sweep_row(query, name):
    async with session("local", (80, 24)) as tui:
        await tui.press("n")
        await tui.type("x {lr} {seed}")
        await tui.until(lambda: len(tui.app.screen.query("AxisEditor")) == 3)
        await tui.press("ctrl+p")
        await tui.wait_for("Search for commands")
        await tui.type(query)
        await tui.wait_for(f"{query}  a field of the form")
        await tui.press("enter")
        await tui.until(lambda: tui.app.screen.query("AxisEditor:focus-within"))
        await tui.type("7")
        await tui.until(lambda: tui.app.page_in_view.draft.plain.get("sweep") == {name: {"values": ["7"]}})


async def test_earlier_drafts_are_a_list_that_holds_those_of_an_old_release():
    settings.remember("earlier-drafts", [{"plain": {"name": name, "command": f"echo [/{name}]"}} for name in "abc"])
    settings.remember("draft", {"plain": {"command": "today", "notify": {"url": "https://x.invalid/SECRET"}}})
    async with session("local", (80, 24)) as tui:
        await tui.press("n", "f3")
        await tui.wait_for("echo [/c]")
        await tui.press("delete")
        await tui.wait_for("echo [/a]", gone=True)
        await tui.press("down", "enter")
        await tui.wait_for("Command       echo [/c]")
        await tui.press("f3")
        await tui.wait_for("command: today")
        assert "SECRET" not in tui.screen
    assert [entry.plain["command"] for entry in Drafts().shelf()] == ["today", "echo [/b]", "echo [/c]"]


@pytest.mark.parametrize(
    ("path", "title"),
    [
        ("resources.gpus.models.0", "GPU models"),
        ("native.slurm.mem", "sbatch mem"),
        ("steps.1.files.outputs.0.when", "Step 2, Outputs"),
        ("sweep.lr.count", "Sweep lr, Draws"),
        ("ssh.host", "ssh.host"),
    ],
)
def test_a_field_goes_by_its_label(path, title):
    assert title_of(path) == title


def test_a_message_names_other_fields_by_their_labels_and_leaves_the_users_words_alone():
    problem = Problem("retry.memory_max", "is no more than resources.memory; use `throttle`.")
    assert problem_text(problem, True)[0][0] == "✗ Memory max: is no more than “Memory”; use “At once”."
    for words in ("/data/files.upload", "'files.upload' is odd", "files.inputs.txt", "no `module`", "train.py"):
        assert in_form_words(words) == words


async def test_the_dialog_for_a_cluster_takes_an_ssh_config(home):
    (home / "lab.conf").write_text("Host alpha\n  HostName alpha.invalid\n")
    async with session("local", (80, 24)) as tui:
        await tui.press("a", "tab", "tab")
        await tui.type("~/lab.con")
        await tui.press("enter")
        await tui.wait_for("there is no file ~/lab.con")
        await tui.press("tab", "tab", "f")
        await tui.wait_for("e.g. alpha")


async def test_enter_goes_from_a_sweep_rows_value_to_the_next_rows_value():
    sweep = {"sample": ["a"], "genome": ["hg38"]}
    settings.remember("draft", {"plain": {"command": "echo {sample} {genome} {depth}", "sweep": sweep}})
    async with session("local", (80, 24)) as tui:
        await tui.press("n")
        await tui.until(lambda: len(tui.app.screen.query("AxisEditor")) == 4)
        tui.app.screen.query_one(AxisEditor).take_focus()
        await tui.press("enter")
        await tui.type("mm39")
        await tui.until(lambda: "mm39" in str(tui.app.page_in_view.draft.plain))
        typed = tui.app.page_in_view.draft.plain["sweep"]
        assert list(typed) == ["sample", "genome"] and "mm39" in str(typed["genome"])
        await tui.press("ctrl+s")
        await tui.until(lambda: tui.app.screen.query("#notices"))
        await tui.wait_for("no values for {depth}")
