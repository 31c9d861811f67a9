"""What a .jobtui folder may do to someone who merely stands below it."""

import os
from pathlib import Path

import pytest

from jobtui.model.errors import InputError
from jobtui.model.profile import Profile
from jobtui.store import folders, profiles, settings, templates

OWN = ".config/jobtui"
LAB = Profile("lab")


@pytest.fixture
def give_away(monkeypatch):
    """Only root can change an owner, so the system's answer is changed instead."""
    owners = {}
    lstat = os.lstat

    def with_owner(path, **options):
        status = lstat(path, **options)
        return os.stat_result((*status[:4], owners.get(str(path), status.st_uid), *status[5:]))

    def give_away(path, owner=54321):
        owners[str(Path(path).absolute())] = owner

    monkeypatch.setattr(os, "lstat", with_owner)
    return give_away


@pytest.mark.parametrize("foreign", [".jobtui", ".jobtui/templates", ".jobtui/templates/mine.yaml"])
def test_another_users_template_is_passed_over_with_a_warning(write, give_away, monkeypatch, home, foreign):
    own = write(f"{OWN}/templates/mine.yaml", "command: mine")
    write("open/.jobtui/templates/mine.yaml", "command: theirs")
    give_away(f"open/{foreign}")
    monkeypatch.chdir(write("open/work/file", "").parent)
    assert templates.find(LAB, "mine").path == own
    (warning,) = folders.passed_over()
    assert warning.message.startswith(f"{home}/open/{foreign} is passed over, as another user owns it")


def test_a_folder_of_root_counts_also_behind_a_foreign_one(write, give_away, monkeypatch):
    sites = write("site/.jobtui/templates/a.yaml", "command: site")
    write("site/open/.jobtui/templates/a.yaml", "command: theirs")
    give_away("site/.jobtui", owner=0)
    give_away("site/open/.jobtui")
    monkeypatch.chdir("site/open")
    assert templates.find(LAB, "a").path == sites


def test_a_name_that_only_a_foreign_folder_has_says_how_to_get_it(write, give_away, monkeypatch, home):
    write(".jobtui/profiles/theirs.yaml", "scheduler: slurm")
    write(".jobtui/templates/theirs.yaml", "command: theirs")
    give_away(".jobtui")
    for find in (profiles.find, lambda name: templates.find(LAB, name)):
        with pytest.raises(InputError, match=f"add {home}/.jobtui to JOBTUI_PATH"):
            find("theirs")
    monkeypatch.setenv("JOBTUI_PATH", str(home / ".jobtui"))
    assert (profiles.find("theirs").origin, folders.passed_over()) == ("lab", [])


@pytest.mark.parametrize("text", ["scheduler: local", "scheduler: slurm", "extends: local", "extends: other"])
@pytest.mark.parametrize("file", ["profiles/lab.yaml", "lab.yml", "profiles/site.yaml"])
def test_a_project_cannot_redirect_a_profile_or_its_parent_without_trust(write, file, text):
    write(f"{OWN}/profiles/lab.yaml", "extends: site")
    write(f"{OWN}/profiles/site.yaml", "scheduler: slurm\nssh: login")
    write(f"{OWN}/profiles/other.yaml", "scheduler: slurm\nssh: elsewhere")
    project = write(f".jobtui/{file}", text)
    with pytest.raises(profiles.Untrusted) as refusal:
        profiles.load("lab")
    assert refusal.value.file.path == project
    assert f"{OWN}/profiles/{project.stem}.yaml" in refusal.value.commands
    assert text in refusal.value.commands


def test_trust_ends_when_a_project_changes_where_jobs_go(write):
    settings.remember("profile", "lab")  # chosen in another project, so it shadows nothing here
    for text in ("scheduler: slurm", "scheduler: local", "extends: htcondor"):
        write(".jobtui/profiles/lab.yaml", text)
        with pytest.raises(profiles.Untrusted) as refusal:
            profiles.load(profiles.default_name())
        profiles.trust(refusal.value.file, refusal.value.commands)
        assert profiles.load("lab").scheduler == text.split()[1]


def test_shadowing_does_not_change_which_profile_is_the_default(write):
    own = write(f"{OWN}/profiles/lab.yaml", "scheduler: slurm")
    write(".jobtui/profiles/lab.yaml", "scheduler: local")
    assert (profiles.default_name(), profiles.own_path("lab")) == ("lab", own)
    write(f"{OWN}/profiles/second.yaml", "scheduler: slurm")
    assert profiles.default_name() != "second"


@pytest.mark.parametrize(("folder", "name"), [("templates/lab", "mine"), ("templates/other", "other/mine")])
def test_a_projects_template_says_whose_place_it_takes(write, folder, name):
    project = write(f".jobtui/{folder}/mine.yaml", "command: project")
    assert templates.shadow_warnings(LAB, templates.find(LAB, name)) == []
    own = write(f"{OWN}/{folder}/mine.yaml", "command: mine")
    (warning,) = templates.shadow_warnings(LAB, templates.find(LAB, name))
    assert warning.message == f"{project} is used in place of {own}"
