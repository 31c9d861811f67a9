"""What a name means, and what a library holds, when its source or its neighbours change."""

import os

import pytest

from jobtui.store import libraries, profiles
from tests.libraries.making import ALIGN, data, git, jobtui, own_template, repository, write
from tests.routes import own_profile


@pytest.fixture(autouse=True)
def without_a_named_profile(home, monkeypatch):
    monkeypatch.delenv("JOBTUI_PROFILE", raising=False)


def added(name, folder, files):
    jobtui("library", "add", name, write(folder / name, files), "--yes", "-p", "local")
    return folder / name


def test_a_default_profile_that_leaves_its_library_is_an_error_and_no_job_runs_here(tmp_path):
    lab = added("lab", tmp_path, {"profiles/hpc.yaml": "scheduler: slurm"})
    jobtui("profile", "use", "hpc")
    assert profiles.default_name() == "hpc"
    (lab / "profiles/hpc.yaml").rename(lab / "profiles/big.yaml")
    jobtui("library", "update", "--yes")
    assert "lab/hpc, is no longer there" in jobtui("submit", "hello", status=2)
    jobtui("profile", "use", "big")
    assert profiles.default_name() == "big"


def test_a_profile_extends_its_own_librarys_and_stays_the_default_when_another_goes(tmp_path):
    added("one", tmp_path, {"profiles/base.yaml": "scheduler: htcondor"})
    added("two", tmp_path, {"profiles/base.yaml": "scheduler: slurm", "profiles/gpu.yaml": "extends: base"})
    assert profiles.load("gpu").scheduler == "slurm"
    jobtui("profile", "use", "two/base")
    assert data("profile", "export")["profile"]["name"] == "base"
    jobtui("library", "remove", "one", "--yes")
    assert profiles.load(profiles.default_name()).scheduler == "slurm"


def test_what_cannot_be_read_is_kept(tmp_path):
    lab = added("lab", tmp_path, {"templates/align.yaml": ALIGN, "profiles/hpc.yaml": "scheduler: slurm"})
    (lab / "templates").rename(lab / "elsewhere")
    (lab / "templates").symlink_to("elsewhere")
    jobtui("library", "update", "--yes")
    assert libraries.files_of("lab")["templates/align.yaml"] == ALIGN.encode()


def test_a_draft_branch_is_neither_read_nor_pushed_to_and_a_push_can_be_read(tmp_path):
    bare, work = repository(tmp_path, {"templates/align.yaml": ALIGN})
    git(write(work, {"templates/align.yaml": "command: draft"}), "commit", "-qam", "Draft")
    git(work, "push", "-q", "origin", "HEAD:draft")
    jobtui("library", "add", "lab", bare, "--yes")
    assert libraries.files_of("lab")["templates/align.yaml"] == ALIGN.encode()
    own_template("sort", "command: sort\n")
    before = os.umask(0o077)
    try:
        jobtui("template", "publish", "sort", "--yes")
    finally:
        os.umask(before)
    assert git(bare, "show", "main:templates/sort.yaml") == "command: sort\n"
    assert all(path.stat().st_mode & 0o044 == 0o044 for path in bare.rglob("*"))


def test_a_table_loses_its_secret_columns_and_is_not_replaced_by_another_templates(tmp_path, home):
    lab = added("lab", tmp_path, {})
    for name, rows in ("one", "sample,password\ns1,sunshine\n"), ("two", "other\nx\n"):
        template = "ask: {sheet: {type: table, default: rows.csv}}\ncommand: run\n"
        write(home / ".config/jobtui/templates", {f"{name}.yaml": template, "rows.csv": rows})
        jobtui("template", "publish", name, "--yes", status=0 if name == "one" else 2)
    assert (lab / "templates/rows.csv").read_text() == "sample,password\ns1,REMOVED\n"


def test_an_export_does_not_hide_what_its_library_has(tmp_path):
    own_profile("site", scheduler="slurm")
    jobtui("library", "add", "lab", write(tmp_path / "lab", {}), "--yes", "-p", "site")
    own_template("align", ALIGN)
    own_template("unpublished", "command: mine\n")
    jobtui("template", "publish", "align", "--yes", "-p", "site")
    assert list(data("profile", "export", "site")["templates"]) == ["unpublished"]


@pytest.mark.parametrize("command", [("library", "list", "--offline"), ("profile", "show")])
def test_a_token_in_a_query_is_not_shown(command):
    own_profile("site", scheduler="slurm", libraries={"lab": "https://git.invalid/lab.git?private_token=sunshine"})
    said = jobtui(*command, "-p", "site")
    assert "git.invalid/lab.git" in said and "sunshine" not in said
