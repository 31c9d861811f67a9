import os

import pytest

from jobtui.model.errors import InputError
from jobtui.services.cluster.connection import Cluster
from jobtui.services.libraries import publishing
from jobtui.store import libraries, templates
from tests.libraries.making import ALIGN, data, git, jobtui, own_template, repository, write


@pytest.fixture
def strict_umask():
    before = os.umask(0o077)
    yield
    os.umask(before)


def test_colleagues_can_read_what_is_published_and_no_secret_is_in_it(tmp_path, strict_umask):
    lab = write(tmp_path / "lab", {})
    lab.chmod(0o770)
    jobtui("library", "add", "lab", lab, "--yes")
    own_template("align", ALIGN + "env: {HF_TOKEN: hunter2, MODE: fast}\n")
    said = jobtui("template", "publish", "align", "--to", "lab", status=2)
    assert "echo aligning" in said and "left out: env.HF_TOKEN" in said and not list(lab.iterdir())
    jobtui("template", "publish", "align", "--to", "lab", "--yes")
    file = lab / "templates/align.yaml"
    assert [path.stat().st_mode & 0o777 for path in (file.parent, file)] == [0o775, 0o644]
    assert "hunter2" not in file.read_text() and "# Ask the lab" in file.read_text()
    assert data("library", "list")[0]["state"] == "up to date"


def test_only_ones_own_version_is_replaced_without_force(lab):
    jobtui("library", "add", "lab", lab, "--yes")
    own_template("align", "command: first\n")
    assert "--force replaces" in jobtui("template", "publish", "align", "--yes", status=2)
    assert (lab / "templates/align.yaml").read_text() == ALIGN
    jobtui("template", "publish", "align", "--yes", "--force")
    own_template("align", "command: second\n")
    assert "+ command: second" in jobtui("template", "publish", "align", "--yes")
    assert data("template", "publish", "align")["written"] == []


def test_a_change_made_while_the_user_reads_is_not_lost(lab):
    jobtui("library", "add", "lab", lab, "--yes")
    own_template("sort", "command: mine\n")
    cluster = Cluster.named("local")
    publication = publishing.prepare(templates.find(cluster.profile, "sort"), libraries.find("lab"), cluster)
    write(lab, {"templates/sort.yaml": "command: theirs\n"})
    with pytest.raises(InputError, match="that you have not seen"):
        publishing.send(publication, cluster)
    assert (lab / "templates/sort.yaml").read_text() == "command: theirs\n"


def test_publishing_takes_no_other_change_unseen(lab):
    jobtui("library", "add", "lab", lab, "--yes")
    write(lab, {"templates/align.yaml": "command: unseen\n"})
    own_template("sort", "command: sort\n")
    jobtui("template", "publish", "sort", "--yes")
    assert data("library", "list")[0]["changes"] == {"templates/align.yaml": "changed"}


def test_a_table_that_a_default_names_goes_along(lab, home):
    jobtui("library", "add", "lab", lab, "--yes")
    own_template("each", "ask: {sheet: {type: table, columns: [a], default: s.csv}}\ncommand: echo {a}\n")
    write(home / ".config/jobtui/templates", {"s.csv": "a\n1\n", "private.csv": "a\n2\n"})
    assert data("template", "publish", "each", "--yes")["written"] == ["templates/each.yaml", "templates/s.csv"]
    assert "Left out" not in (lab / "templates/each.yaml").read_text()


@pytest.mark.parametrize("link", ["templates", "templates/sort.yaml"])
def test_nothing_is_written_through_a_link(tmp_path, link):
    lab, outside = write(tmp_path / "lab", {}), write(tmp_path / "outside", {})
    (lab / link).parent.mkdir(exist_ok=True)
    (lab / link).symlink_to(outside)
    jobtui("library", "add", "lab", lab, "--yes")
    own_template("sort", "command: sort\n")
    assert "nothing was published" in jobtui("template", "publish", "sort", "--yes", status=1 + ("/" in link))
    assert not list(outside.iterdir())


@pytest.mark.parametrize("files", [{}, {"README.md": "Ours"}])
def test_git_is_pushed_to_after_asking_and_a_refusal_loses_nothing(tmp_path, files):
    bare, _ = repository(tmp_path, files)
    jobtui("library", "add", "lab", bare, "--yes")
    own_template("align", ALIGN)
    assert "Commit and push align to lab?" in jobtui("template", "publish", "align", status=2)
    hook = write(bare, {"hooks/pre-receive": "#!/bin/sh\necho protected; exit 1\n"}) / "hooks/pre-receive"
    hook.chmod(0o755)
    assert "protected" in jobtui("template", "publish", "align", "--yes", status=1)
    assert libraries.files_of("lab") == {}
    hook.unlink()
    assert data("template", "publish", "align", "--yes")["pushed"]
    [branch] = git(bare, "branch", "--format=%(refname:short)").split()
    assert git(bare, "show", f"{branch}:templates/align.yaml") == ALIGN
    assert git(bare, "log", "--format=%s", branch).splitlines() == ["Add the template align", *["Change"] * len(files)]
