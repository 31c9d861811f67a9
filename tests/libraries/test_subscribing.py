"""Adding, updating and removing libraries."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from jobtui.model.library import Source
from jobtui.model.profile import Profile, Ssh
from jobtui.services.cluster.connection import Cluster
from jobtui.services.libraries import access, exporting, sources, updating
from jobtui.store import libraries, profiles, templates
from jobtui.store.folders import added_libraries, libraries_folder
from tests.libraries.making import ALIGN, data, jobtui, own_template, push, repository, write
from tests.routes import own_profile


def text_of(name):
    return templates.load(templates.find(profiles.load("local"), name)).text


def test_adding_shows_all_and_asks_and_a_change_waits_for_an_update(lab):
    write(lab, {"profiles/gpu.yaml": "scheduler: local\njob_setup: module load lab\n", "templates/s.csv": "a\n1\n"})
    said = jobtui("library", "add", "lab", lab, status=2)
    assert "echo aligning to {genome}" in said and "module load lab" in said and "--yes agrees" in said
    assert added_libraries() == []
    jobtui("library", "add", "lab", lab, "--yes")
    assert profiles.load("gpu").job_setup == "module load lab"  # agreeing was the trust
    assert templates.find(profiles.load("local"), "align").path.with_name("s.csv").read_text() == "a\n1\n"

    write(lab, {"templates/align.yaml": ALIGN.replace("aligning", "mapping"), "templates/sort.yaml": "command: sort"})
    write(lab, {"profiles/gpu.yaml": "scheduler: local\njob_setup: module load new\n"})
    (lab / "templates/s.csv").unlink()
    assert [each["state"] for each in data("library", "list")] == ["2 changed, 1 new, 1 removed"]
    said = jobtui("library", "update", status=2)
    assert "- command: echo aligning to {genome}\n+ command: echo mapping to {genome}" in said
    assert text_of("align") == ALIGN
    jobtui("library", "update", "lab", "--yes")
    assert "mapping" in text_of("align") and profiles.load("gpu").job_setup == "module load new"
    assert "lab is up to date" in jobtui("library", "update")

    jobtui("library", "remove", "lab", "--yes")
    assert list(libraries_folder().iterdir()) == [] and (lab / "templates/align.yaml").exists()


def test_a_library_works_while_its_source_is_gone(lab):
    jobtui("library", "add", "lab", lab, "--yes")
    shutil.rmtree(lab)
    [listed] = data("library", "list")
    assert (listed["state"], listed["templates"]) == ("cannot be read", ["align"])
    assert "lab is used as it was" in jobtui("library", "update", "--yes", status=1)
    assert text_of("align") == ALIGN


def test_what_is_installed_is_what_was_shown(lab):
    cluster = Cluster.named("local")
    update = updating.prepare(updating.new_library("lab", str(lab), cluster.profile), cluster)
    write(lab, {"templates/align.yaml": "command: something else"})
    updating.install(update)
    assert text_of("align") == ALIGN


@pytest.mark.parametrize("line_end", ["\r", "\x85", "\u2028"])
def test_no_character_hides_a_command_from_the_reader(lab, line_end):
    (lab / "templates/sly.yaml").write_bytes(f"command: x\n# fine{line_end}setup: hidden\n# \x1b]seen\x07\n".encode())
    said = jobtui("library", "add", "lab", lab, status=2)
    assert "\n  setup: hidden\n  # \\x1b]seen\\x07" in said and "cannot be used" in said


def test_templates_of_one_name_all_stay_reachable(lab, tmp_path):
    jobtui("library", "add", "lab", lab, "--yes")
    other = write(tmp_path / "other", {"templates/align.yaml": "command: other", "templates/hello.yaml": "command: hi"})
    said = jobtui("library", "add", "aaa", other, "--yes")
    assert "align stays the one in lab; this one is aaa/align" in said
    assert "hello takes the place of the built-in one" in said
    assert (text_of("align"), text_of("lab/align"), text_of("aaa/align")) == (ALIGN, ALIGN, "command: other")
    own_template("align", "command: mine")
    assert (text_of("align"), text_of("lab/align")) == ("command: mine", ALIGN)
    assert "your align is used in place of lab/align, aaa/align" in jobtui("template", "show", "align")


def test_a_hidden_profile_is_reached_by_its_library(lab):
    write(lab, {"profiles/gpu.yaml": "scheduler: local\nshell: /bin/sh\n"})
    own_profile("gpu", scheduler="slurm")
    assert "the profile gpu stays your own; this one is lab/gpu" in jobtui("library", "add", "lab", lab, "--yes")
    assert (profiles.load("gpu").scheduler, profiles.load("lab/gpu").shell) == ("slurm", "/bin/sh")
    own_profile("more", extends="lab/gpu")
    assert profiles.load("more").shell == "/bin/sh"


@pytest.mark.parametrize("is_git", [False, True])
def test_links_and_odd_names_are_passed_over(tmp_path, is_git):
    private = write(tmp_path / "private", {"key.yaml": "command: private-text"})
    bare, lab = repository(tmp_path, {"templates/align.yaml": ALIGN})
    (lab / "templates/key.yaml").symlink_to(private / "key.yaml")
    (lab / "templates/inner").symlink_to(private)
    (lab / "profiles").symlink_to(private)
    odd = ["-rf.yaml", "a\nb.yaml", "$(x).yaml", ".hidden.yaml", "a/b/deep.yaml", "run.sh"]
    write(lab / "templates", dict.fromkeys(odd, "command: odd") | {"big.csv": "x" * (access.MAX_FILE_BYTES + 1)})
    push(lab)
    said = jobtui("library", "add", "lab", bare if is_git else lab, "--yes")
    assert list(libraries.files_of("lab")) == ["templates/align.yaml"]
    assert "private-text" not in said
    assert "templates/key.yaml, which is a link" in said and "big.csv, which is over 256 KiB" in said


def test_a_library_past_the_limits_is_refused(tmp_path):
    many = write(tmp_path / "many", {f"templates/{n}.csv": "a" for n in range(access.MAX_FILES + 1)})
    large = write(tmp_path / "large", {f"templates/{n}.csv": "a" * access.MAX_FILE_BYTES for n in range(60)})
    for folder in (many, large):
        assert "limit of 1,000 files or 8 MiB" in jobtui("library", "add", "lab", folder, "--yes", status=2)


@pytest.mark.parametrize("spelling", ["{}", "file://{}"])
def test_a_git_library_follows_its_branch(tmp_path, spelling):
    bare, work = repository(tmp_path, {"templates/align.yaml": ALIGN})
    jobtui("library", "add", "lab", spelling.format(bare), "--yes")
    write(work, {"templates/align.yaml": "command: new"})
    push(work)
    assert data("library", "update", "--yes")[0]["changes"] == {"templates/align.yaml": "changed"}
    assert text_of("align") == "command: new"


@pytest.mark.parametrize(
    "source",
    ["ext::sh -c true", "fd::3", "-oProxyCommand=x:y", "ssh://-oProxyCommand=x/y", "a@-b:c.git", "a.b:-c", "a\nb", ""],
)
def test_a_source_that_git_would_take_for_a_command_is_refused(source):
    jobtui("library", "add", "--yes", "--", "lab", source, status=2)


@pytest.mark.parametrize("name", ["../up", ".hidden", "a/b", ""])
def test_a_name_cannot_leave_the_folder(lab, name):
    assert "cannot be a library's name" in jobtui("library", "add", name, lab, "--yes", status=2)


def test_each_spelling_of_a_source_means_one_place(lab):
    own_profile("other", scheduler="slurm", ssh="other.invalid")
    far = Profile(name="far", ssh=Ssh("far.invalid"))
    assert {
        text: sources.typed_source(text, far) for text in (str(lab), "/none", f"far:{lab}", "other:~/a", "git@h:a")
    } == {
        str(lab): Source(str(lab)),
        "/none": Source("/none", "far", far.ssh),
        f"far:{lab}": Source(str(lab), "far", far.ssh),
        "other:~/a": Source("~/a", "other", Ssh("other.invalid")),
        "git@h:a": Source("git@h:a"),
    }
    assert sources.named_source(str(lab), far) == Source(str(lab), "far", far.ssh)
    assert "did you mean other?" in jobtui("library", "add", "lab", "othre:/a", status=2)


def test_credentials_in_a_url_are_neither_shown_nor_exported(tmp_path):
    bare, _ = repository(tmp_path, {"templates/align.yaml": ALIGN})
    url = "https://user:hunter2@git.invalid/lab.git"
    with (Path.home() / ".gitconfig").open("a") as file:
        file.write(f'[url "{bare}"]\ninsteadOf = {url}\n')
    own_profile("mine", scheduler="local", libraries={"named": url})
    said = jobtui("library", "add", "lab", url, "--yes", "-p", "mine")
    for words in ("library list", "library list --json", "profile export", "profile show", "library remove lab -y"):
        said += jobtui(*words.split(), "-p", "mine")
    assert "hunter2" not in said and "lab: https://git.invalid/lab.git" in said


def test_a_server_that_wants_a_password_gets_no_prompt(monkeypatch):
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        said = jobtui("library", "add", "lab", f"http://hunter2@127.0.0.1:{server.server_port}/lab.git", status=1)
        server.shutdown()
    assert "terminal prompts disabled" in said and "hunter2" not in said


def test_one_import_sets_up_a_new_member(lab, tmp_path, monkeypatch):
    lab = lab.rename(write(tmp_path / Path.home().owner(), {}) / "lab")  # a lab's folder is often in someone's own
    own_profile("mine", scheduler="local")
    jobtui("library", "add", "lab", lab, "--yes", "-p", "mine")
    jobtui("profile", "export", "mine", "--out", tmp_path / "mine.yaml")
    monkeypatch.setenv("HOME", str(write(tmp_path / "member", {})))
    assert "echo aligning" in jobtui("profile", "import", tmp_path / "mine.yaml", "--yes")
    assert templates.find(profiles.load("mine"), "align").library == "lab"  # and no copy that would hide its updates


def test_a_folder_of_a_laptop_is_not_named_for_the_cluster(lab):
    own_profile("far", scheduler="slurm", ssh="far.invalid")
    jobtui("library", "add", "lab", lab, "--yes", "-p", "far")
    assert exporting.with_libraries(profiles.load("far")).libraries == {}


def test_a_library_that_a_profile_names_is_offered_until_it_is_removed(lab):
    own_profile("mine", scheduler="local", libraries={"lab": str(lab)})
    assert [each["state"] for each in data("library", "list", "-p", "mine", "--offline")] == ["not added yet"]
    assert "jobtui library update" in jobtui("template", "show", "align", "-p", "mine", status=2)
    assert [each["state"] for each in data("library", "update", "-p", "mine", "--yes")] == ["added"]
    jobtui("library", "remove", "lab", "--yes")
    assert data("library", "update", "-p", "mine", "--yes") == []
    assert [each["state"] for each in data("library", "update", "lab", "-p", "mine", "--yes")] == ["added"]


def test_the_sites_library_comes_last_and_must_not_be_writable_by_anyone(lab, tmp_path):
    site = write(tmp_path / "site", {"templates/align.yaml": "command: site"})
    for path in (site, site / "templates", site / "templates/align.yaml"):
        path.chmod(0o777)
        assert f"anyone can write {path}" in jobtui("library", "update", "--yes", status=1)
        path.chmod(0o755)
    jobtui("library", "update", "--yes")
    jobtui("library", "add", "lab", lab, "--yes")
    assert (text_of("align"), text_of("site/align")) == (ALIGN, "command: site")
