"""What an upload takes, warns of and sends, and what its run records."""

import json
import os
import random
import shutil

import pytest

from jobtui.model.code import Uploaded
from jobtui.model.units import byte_size
from jobtui.policy.secrets import looks_secret, without_credentials
from jobtui.services.code.delivery import read_manifest
from jobtui.services.code.snapshot import Snapshot
from jobtui.services.submit.sending import send
from tests.routes import on
from tests.services.projects import commit, contents, git, write

PROJECT = {"upload": "project"}


def sent(route, cluster, **files):
    """The run's folder, and the bytes of files that travelled."""
    submission = route.prepare(cluster, command="true", files=PROJECT | files)
    progress = [0]
    send(submission, lambda done, total: progress.append(done))
    return route.folder / "runs" / route.scheduler / submission.run.id, progress[-1]


@on("local")
def test_a_spec_that_does_not_say_uploads_everything_with_warnings(route):
    project = route.folder / "project"
    commit(project, {".gitignore": ".env\ndata/\n", "run.py": "pass\n", ".env": "KEY=1\n", "data/set": "1\n"})
    (project / "outside").symlink_to("../elsewhere")
    (project / "inside").symlink_to("run.py")
    with (project / "data/huge").open("w") as file:
        file.truncate(200 * 2**20)

    checked = route.json("check", route.spec(command="true", files=PROJECT))
    assert [note["message"].partition(";")[0] for note in checked["notes"]] == [
        "git ignores .env, data",
        ".env may hold a secret",
        "each run gets its own copy of data/huge (200M)",
        "the tasks of a sweep share its largest files, read-only",
        "a link leads outside the upload, and what it points to is not sent: outside",
    ]
    assert (checked["upload"]["files"], checked["upload"]["largest"][0]["path"]) == (7, "data/huge")

    (project / "outside").unlink()
    done = route.run("submit", route.spec(command="ls -A", files=PROJECT | {"gitignore": True}), "--wait")
    assert f"uploading 3 files from {project}" in done.stderr
    assert "warning" not in done.stderr
    assert route.log(done.stdout.strip()).split() == [".gitignore", "inside", "run.py"]


@on("slurm-openssh", "htcondor-paramiko")
def test_only_what_the_cluster_lacks_is_sent_and_no_run_changes_another(route):
    project, cluster = route.folder / "project", route.open()
    files = {"big": "x" * 50_000, "lib/a.py": "a\n", "lib/gone.py": "gone\n"}
    write(project, files)
    first, size = sent(route, cluster)
    assert size == 50_007

    (project / "lib/gone.py").unlink()
    (project / "big").rename(project / "lib/moved")
    write(project, {"new.py": "new\n"})
    summary = route.prepare(cluster, command="true", files=PROJECT).upload.summary()
    assert (summary.files, summary.new_files, summary.new_size) == (3, 1, 4)
    second, size = sent(route, cluster)
    assert size == 4
    assert contents(second / "code/project") == contents(project)
    assert contents(first / "code/project") == files

    (second / "code/project/lib/a.py").unlink()  # as a purge of old files does
    third, size = sent(route, cluster)
    assert (size, contents(third / "code/project")) == (50_006, contents(project))
    cluster.close()


@on("local")
def test_a_copy_equals_the_folder_after_any_edits(route):
    project, cluster, chance = route.folder / "project", route.open(), random.Random(1)
    names = ["a", "-b", "c d", "é'\n$x", "*"]

    def state(top):
        def of(path):
            if path.is_symlink():
                return os.readlink(path)
            return None if path.is_dir() else (path.read_bytes(), path.stat().st_mode & 0o100, path.stat().st_mtime_ns)

        return {path.relative_to(top): of(path) for path in top.rglob("*")}

    write(project, {"stays": ""})
    for _ in range(8):
        for _ in range(4):
            path = project.joinpath(*chance.choices(names, k=chance.randint(1, 2)))
            if path.parent.is_symlink() or path.parent.is_file():
                path.parent.unlink()
            path.parent.mkdir(exist_ok=True)
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
            kind = chance.choice(["file", "file", "link", "folder", "nothing"])
            if kind == "file":
                path.write_text(chance.choice("xy") * chance.choice([1, 20_000]))
                path.chmod(chance.choice([0o644, 0o755]))
                os.utime(path, ns=(0, chance.randrange(10**18)))
            elif kind == "link":
                path.symlink_to("nowhere")
            elif kind == "folder":
                path.mkdir()
        folder, _ = sent(route, cluster)
        assert state(folder / "code/project") == state(project)
        assert read_manifest(cluster, folder.name) == Snapshot({"job": Uploaded("project")}, route.folder).manifest


@pytest.mark.parametrize(
    ("pattern", "left"), [("./data", ["src/data/b"]), ("/data/", ["src/data/b"]), ("./*/b", ["data/a", "src/data/b"])]
)
@on("local")
def test_a_pattern_that_starts_at_the_top_matches_only_there(route, pattern, left):
    write(route.folder / "project", {"data/a": "", "data/b": "", "src/data/b": ""})
    folder, _ = sent(route, route.open(), exclude=[pattern])
    assert sorted(contents(folder / "code/project")) == left


@on("slurm")  # where jobtui is not root
def test_a_folder_that_cannot_be_read_is_refused_unless_it_is_left_out(route):
    write(route.folder / "project", {"run.py": "", "shut/a": ""})
    (route.folder / "project/shut").chmod(0)
    refused = route.run("submit", route.spec(command="true", files=PROJECT), status=2)
    assert "project/shut: Permission denied; files.exclude leaves it out" in refused.stderr
    route.run("check", route.spec(command="true", files=PROJECT | {"exclude": ["shut"]}))


@on("local")
def test_what_only_stands_for_a_file_or_a_submodule_is_warned_of(route):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 123456\n"
    modules = "".join(f'[submodule "{name}"]\n\tpath = lib/{name}\n' for name in ("empty", "whole"))
    write(route.folder / "project", {"weights.bin": pointer, ".gitmodules": modules, "lib/whole/a.py": ""})
    (route.folder / "project/lib/empty").mkdir()
    notes = [note["message"] for note in route.json("check", route.spec(command="true", files=PROJECT))["notes"]]
    assert len(notes) == 2
    assert any("LFS" in note and "weights.bin" in note for note in notes)
    assert any("submodule" in note and "lib/empty" in note and "whole" not in note for note in notes)


@on("local")
def test_a_run_records_its_commit_and_a_patch_without_secrets(route):
    project = route.folder / "project"
    head = commit(project, {"run.py": "one\n", "secrets.yaml": "old\n"})
    git(project, "remote", "add", "origin", "https://me:token@example.org/lab/project.git")
    write(project, {"run.py": "two\n", "secrets.yaml": "hunter2\n", "new.py": "new\n"})
    folder, _ = sent(route, route.open())
    assert json.loads((folder / "run.json").read_text())["code"]["git"] == {
        "commit": head,
        "branch": "main",
        "remote": "https://example.org/lab/project.git",
        "changes": 3,
        "changed": ["run.py", "secrets.yaml", "new.py"],
    }
    git(project, "stash", "--quiet")
    git(project, "apply", folder / "code.patch")
    assert [(project / name).read_text() for name in ("run.py", "secrets.yaml")] == ["two\n", "old\n"]


@on("local")
def test_an_edit_made_during_the_review_goes_too(route, monkeypatch):
    monkeypatch.setattr("jobtui.services.code.run_code.STAYS_FRESH", 0)
    cluster = route.open()
    write(route.folder, {"project/run.py": "one\n"})
    sent(route, cluster)
    submission = route.prepare(cluster, command="true", files=PROJECT)
    write(route.folder, {"project/run.py": "two\n", "project/.env": "not reviewed\n"})
    send(submission)
    assert contents(route.folder / "runs/local" / submission.run.id / "code/project") == {"run.py": "two\n"}


@pytest.mark.parametrize(
    ("names", "is_secret"),
    [
        (".env a/.env.local prod.env .netrc id_ed25519 tls.PEM conf/secrets.yaml hf_token x509up_u1000", True),
        (".env.example id_ed25519.pub tokenizer.json token.py secrets.py environment.yml keys.py", False),
    ],
)
def test_which_names_look_secret(names, is_secret):
    assert [name for name in names.split() if looks_secret(name) != is_secret] == []


def test_a_remote_is_recorded_without_its_token():
    urls = ["https://token@host/a.git", "https://me:p@ss@host/a.git", "https://host/a.git?token=1"]
    assert set(map(without_credentials, urls)) == {"https://host/a.git"}
    assert without_credentials("git@host:a.git") == "host:a.git"


def test_sizes_in_words():
    assert list(map(byte_size, [0, 1023, 1024, 25_000, 3 * 2**19, 2**50])) == [
        "0B",
        "1023B",
        "1K",
        "24K",
        "1.5M",
        "1024T",
    ]
