"""`files.data`: each version is sent once, whole and under its own name, whatever cuts the sending short."""

import json
import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from jobtui.model.errors import ConnectionLost, InputError
from jobtui.model.prepared import Need
from jobtui.services.data import shelving
from jobtui.services.data.folder import DataFolder
from jobtui.services.data.stock import Piece, _from_the_start
from jobtui.services.submit.sending import send
from jobtui.store import manifest
from tests.cluster.access import eventually
from tests.cluster.link import Link
from tests.routes import NEVER, Route, everywhere, on
from tests.services.projects import contents, write

MIB = 2**20
DATA = {"data": ["./data"]}


@pytest.fixture(autouse=True)
def digests_are_kept_at_once(monkeypatch):
    monkeypatch.setattr(manifest, "_AT_REST", 0)


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def tree(top):
    """Each file's bytes and whether it can be run, each link's target, and None for a folder."""

    def entry(path):
        if path.is_symlink():
            return os.readlink(path)
        return None if path.is_dir() else (path.read_bytes(), bool(path.stat().st_mode & 0o100))

    return {str(path.relative_to(top)): entry(path) for path in (top, *top.rglob("*"))}


def shelve(route, cluster, watch=lambda done: None, source="data", run="run-aaaaaa"):
    """The content on the shelf, and the bytes of files that travelled."""
    folder, sent = DataFolder(source, route.folder), [0]
    shelving.Shelving(cluster, folder, run, lambda done, total: (sent.append(done), watch(done))).put()
    return Path(cluster.shelf(), folder.version().item, "content"), sent[-1]


def prepared(route, cluster, files=DATA):
    write(route.folder, {"project/empty": ""})
    return route.prepare(cluster, command="true", schedule=NEVER, files={"upload": "project"} | files)


def submitted(route, cluster):
    submission, sent = prepared(route, cluster), [0]
    send(submission, lambda done, total: sent.append(done))
    return route.run_folder(submission.run.id), sent[-1]


def content_of(run_folder, source="./data"):
    return (run_folder / "prepared" / Need("data", source).link).resolve() / "content"


def interrupt_at(limit, error=KeyboardInterrupt):
    def watch(done):
        if done >= limit:
            raise error

    return watch


def await_end_of_sending(cluster):
    eventually(lambda: not any(os.path.lexists(item / "turn") for item in Path(cluster.shelf()).iterdir()))


@on("slurm-paramiko", "htcondor-openssh")
def test_data_is_sent_once_and_then_only_what_changed(route, monkeypatch):
    cluster, data = route.open(), route.folder / "data"
    write(data, {"a.csv": "1,2\n", "sub/b.csv": "3,4\n"})
    (data / "big").write_bytes(noise(2 * MIB))
    first, size = submitted(route, cluster)
    before = tree(data)
    assert (size, tree(content_of(first))) == (2 * MIB + 8, before)
    assert not any(path.stat().st_mode & 0o222 for path in (content_of(first), *content_of(first).rglob("*")))

    def commands_of(**files):
        submission, calls = prepared(route, cluster, files), []
        with monkeypatch.context() as patch:
            run = cluster.transport.run
            patch.setattr(cluster.transport, "run", lambda *words, **more: calls.append(1) or run(*words, **more))
            send(submission)
        return len(calls), route.run_folder(submission.run.id)

    os.utime(data / "a.csv")
    assert submitted(route, cluster)[1] == 0
    with_data, second = commands_of(**DATA)
    assert (with_data, content_of(second)) == (commands_of()[0], content_of(first))

    status = (data / "a.csv").stat()
    (data / "a.csv").write_text("9,2\n")
    os.utime(data / "a.csv", ns=(status.st_atime_ns, status.st_mtime_ns))
    (data / "big").rename(data / "sub/moved")
    third, size = submitted(route, cluster)
    assert (size, tree(content_of(third)), tree(content_of(first))) == (4, tree(data), before)
    assert (content_of(third) / "sub/moved").samefile(content_of(first) / "big")
    assert (content_of(third) / "sub/b.csv").samefile(content_of(first) / "sub/b.csv")


@on("local")
def test_random_edits_of_oddly_named_files_always_arrive_as_they_are(route):
    cluster, data, chance = route.open(), route.folder / "data", random.Random(1)
    names = ["-rf", "a b", "new\nline", "it's", '"q"', "$(x)", "*", "é", os.fsdecode(b"\xff"), "back\\n", "x" * 150]
    data.mkdir()
    for _ in range(12):
        for _ in range(4):
            folder = chance.choice([data, *(p for p in sorted(data.rglob("*")) if p.is_dir() and not p.is_symlink())])
            path, action = folder / chance.choice(names), chance.choice("fffFxdl-")
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
            if action in "fFx":
                path.write_bytes(noise(MIB if action == "F" else chance.choice([0, 3, 20_000]), chance.randrange(2)))
                path.chmod(0o700 if action == "x" else 0o600)
            elif action != "-":
                path.mkdir() if action == "d" else path.symlink_to("/no/such place")
        content, _ = shelve(route, cluster)
        assert tree(content) == tree(data)
        assert shelving.is_sound(cluster, content.parent.name)


@on("local")
def test_links_lead_to_the_same_bytes_on_the_cluster_and_one_file_will_do(route):
    cluster, data = route.open(), route.folder / "data"
    write(route.folder, {"data/real": "in\n", "elsewhere/deep/file": "out\n", "data/.git/blob": "annexed\n"})
    for name, target in {"whole": data / "real", "out": "../elsewhere", "annex": ".git/blob"}.items():
        (data / name).symlink_to(target)
    content, _ = shelve(route, cluster)
    assert contents(content) == {"real": "in\n", "whole": "in\n", "out/deep/file": "out\n", "annex": "annexed\n"}
    assert [path.name for path in content.rglob("*") if path.is_symlink()] == ["whole"]
    assert os.readlink(content / "whole") == "real"

    assert shelve(route, cluster, source="data/real")[0].read_text() == "in\n"
    (route.folder / "elsewhere/round").symlink_to(route.folder)
    with pytest.raises(InputError, match="data/out/round leads to a folder that holds it"):
        DataFolder("data", route.folder)


@on("local", "slurm-openssh")
def test_an_interrupted_sending_goes_on_within_a_file_also_for_a_newer_version(route):
    cluster, data = route.open(), route.folder / "data"
    write(data, {"a": "a" * 1000})
    (data / "big").write_bytes(noise(24 * MIB))
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            shelve(route, cluster, interrupt_at(8 * MIB))
        await_end_of_sending(cluster)
    assert not list(Path(cluster.shelf()).glob("*/ready"))
    write(data, {"new": "new"})
    content, size = shelve(route, cluster, run="run-bbbbbb")
    assert tree(content) == tree(data)
    assert 8 * MIB <= size < 16 * MIB
    assert not list(content.parent.glob("incoming.*"))


@on("slurm-paramiko")
def test_a_lost_link_is_taken_up_again(route, tmp_path):
    write(route.folder / "data", {"a": "a"})
    (route.folder / "data/big").write_bytes(noise(12 * MIB))
    with Link(tmp_path) as link:
        route.configure(ssh={"host": "alice@testcluster", "config": str(link.ssh_config), "client": "paramiko"})
        cluster, totals = route.open(), []
        link.cut_after(sent=7 * MIB)
        with pytest.raises(ConnectionLost):
            shelve(route, cluster)
        link.heal()
        submission = prepared(route, cluster)
        await_end_of_sending(cluster)
        send(submission, lambda done, total: totals.append(total))
        cluster.close()
    route.configure()
    assert tree(content_of(route.run_folder(submission.run.id))) == tree(route.folder / "data")
    assert max(totals) < 7 * MIB


@on("local")
def test_a_sender_that_has_gone_silent_holds_nobody_up(route, monkeypatch):
    cluster = route.open()
    write(route.folder, {"data/a": "a"})
    item = Path(cluster.shelf(), DataFolder("data", route.folder).version().item)
    item.mkdir(parents=True)
    (item / "turn").symlink_to("other-cccccc.1234")
    monkeypatch.setenv("jobtui_patience", "1")
    assert contents(shelve(route, cluster)[0]) == {"a": "a"}


@on("local")
@pytest.mark.parametrize("size", [300_000, 6 * MIB])
@pytest.mark.parametrize("is_seen", [True, False], ids=["written", "unseen-by-stat"])
def test_a_file_that_changes_meanwhile_never_passes_for_what_it_was(route, monkeypatch, size, is_seen):
    cluster, big = route.open(), route.folder / "data/big"
    big.parent.mkdir()
    big.write_bytes(noise(size))

    def edit(done):
        with big.open("r+b") as file:
            file.seek(size * 9 // 10)
            file.write(b"edit")

    with monkeypatch.context() as patch, pytest.raises(InputError, match="data/big changed while it was sent"):
        if not is_seen:
            patch.setattr(manifest.Listing, "was_written_to", lambda *_: False)
        shelve(route, cluster, edit)
    await_end_of_sending(cluster)
    assert not list(Path(cluster.shelf()).glob("*/ready"))
    big.write_bytes(noise(size))
    assert shelve(route, cluster)[0].joinpath("big").read_bytes() == noise(size)


@on("local", "slurm-openssh")
def test_two_submits_at_once_send_it_once(route):
    (route.folder / "data").mkdir()
    (route.folder / "data/big").write_bytes(noise(8 * MIB))
    clusters = [route.open(), route.open()]
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda n: shelve(route, clusters[n], run=f"run-aaaaa{n}"), range(2)))
    assert sorted(size for _, size in results) == [0, 8 * MIB]
    assert tree(results[0][0]) == tree(route.folder / "data")


@on("local")
@pytest.mark.parametrize(
    ("damage", "resent"),
    [("rm content/a", 3), ("echo xy >content/a", 3), ("rmdir content/empty", 0), ("rm ready", 0), ("rm -r ./*", 8)],
)
def test_a_purged_or_edited_item_is_noticed_and_mended(route, damage, resent):
    cluster, data = route.open(), route.folder / "data"
    write(data, {"a": "aa\n", "b": "bbbb\n"})
    (data / "empty").mkdir()
    first, _ = submitted(route, cluster)
    cluster.transport.run(f"cd {content_of(first).parent} && chmod -R u+w content && {damage}").checked()
    second, size = submitted(route, cluster)
    assert (size, tree(content_of(second))) == (resent, tree(data))


@on("local")
def test_data_is_no_part_of_the_code(route):
    write(route.folder, {"project/run.py": "", "project/data/set": "12345", "project/lib/data/kept": ""})
    steps = [{"name": "a", "command": "true"}, {"name": "b", "command": "true", "files": {"data": "project/data/"}}]
    done = route.run("submit", route.spec(files={"upload": "project"}, steps=steps, schedule=NEVER), "--json")
    route.submitted.append(id := json.loads(done.stdout)["id"])
    assert sorted(contents(route.run_folder(id) / "code/project")) == ["lib/data/kept", "run.py"]
    assert "data: project/data/, 5B in 1 file" in done.stderr


@on("local")
@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"data": "nowhere"}, "nowhere does not exist on this machine"),
        ({"data": "."}, "must end in one"),
        ({"data": ["data", "project/data"]}, "project/data and data would both appear as data"),
        ({"data": "data", "inputs": "/x/data"}, "data and the input /x/data would both appear as data"),
        ({"data": "data", "upload": "project"}, "would appear as data, but the upload has"),
        ({"data": "project", "upload": "project"}, "holds the whole upload"),
    ],
)
def test_what_cannot_appear_under_its_name_is_refused(route, files, words):
    write(route.folder, {"data/a": "", "project/data/b": ""})
    with pytest.raises(InputError, match=words):
        route.prepare(route.open(), command="true", files=files)


@on("local")
def test_a_rerun_reads_the_same_data_unless_it_takes_the_current_code(route):
    write(route.folder, {"data/a": "old", "project/run": ""})
    first = route.submit("--wait", command="true", files=DATA | {"upload": "project"})
    old = content_of(route.run_folder(first))

    def rerun(*options, status=0):
        done = route.run("rerun", first, "--wait", *options, status=status)
        return done.stderr, status or content_of(route.run_folder(done.stdout.strip()))

    route.open().transport.run(f"chmod -R u+w {old} && rm -r {old.parent}").checked()
    words, content = rerun()
    assert (content, contents(content), "warning" in words) == (old, {"a": "old"}, False)
    write(route.folder, {"data/a": "new"})
    words, content = rerun()
    assert (content, f"the data has changed since {first}: ./data" in words) == (old, True)
    assert contents(rerun("--code", "current")[1]) == {"a": "new"}
    route.open().transport.run(f"chmod -R u+w {old} && rm {old}/a").checked()
    assert "no longer whole on the cluster" in rerun(status=2)[0]


@everywhere
def test_each_task_reads_its_version_under_its_own_name_and_cannot_write_it(route, site):
    route.configure(**site)
    write(route.folder, {"project/run": "", "project/my data/n": "1", "weights.bin": "w"})
    files = {"upload": "project", "data": ["project/my data", "weights.bin"]}
    command = 'cat "my data/n" weights.bin; ls -lL weights.bin | cut -c3; echo {n} >result'
    ids = [route.submit(command=command, files=files, sweep={"n": [0, 1]})]
    write(route.folder, {"project/my data/n": "2"})
    ids.append(route.submit(command=command, files=files, sweep={"n": [0]}))
    route.run("wait", *ids)
    assert [route.log(id, "--task", 0) for id in ids] == ["1w-\n", "2w-\n"]
    assert route.outputs(ids[0]) == {"0/result": "0\n", "1/result": "1\n"}


@on("local")
def test_in_place_a_name_passes_to_a_new_version_only_when_no_run_reads_it(route):
    def submit(*options, **fields):
        spec = route.spec(command="cat data/a", workdir=str(route.folder / "work"), files=DATA, **fields)
        return route.run("submit", spec, *options, status=None)

    write(route.folder, {"data/a": "1", "work/data": "the user's own"})
    assert "work/data, which is there" in submit().stderr
    (route.folder / "work/data").unlink()
    waiting = submit(schedule=NEVER).stdout.strip()
    write(route.folder, {"data/a": "2"})
    assert f"{waiting} may still read another version" in submit().stderr
    assert contents(route.folder / "work/data") == {"a": "1"}
    route.run("cancel", "--yes", waiting)
    route.run("wait", waiting, status=1)
    assert route.log(submit("--wait").stdout.strip()).strip() == "2"


@on("slurm-openssh")
def test_a_move_takes_the_version_that_was_submitted_or_is_refused(route):
    other = Route("htcondor-paramiko", route.folder, route.cluster)
    other.configure(runs=str(route.folder / "other/runs"))
    write(route.folder, {"data/a": "as submitted", "project/run": ""})
    id = route.submit(command="cat data/a", files=DATA | {"upload": "project"}, schedule=NEVER)
    write(route.folder, {"data/a": "edited since"})
    move = ("move", id, "--to", other.name, "--yes", "--set", "schedule.not_before=")
    assert "which does not have the ./data of" in route.run(*move, status=2).stderr
    write(route.folder, {"data/a": "as submitted"})
    other.run("wait", moved := route.json(*move)["id"])
    assert other.log(moved).strip() == "as submitted"


def test_pieces_are_chained_without_gap_or_overlap():
    chance = random.Random(0)
    for _ in range(300):
        pieces = [
            Piece(str(n), start := chance.choice([0, 0, 2, 3, 5]), chance.randint(0, 9 - start)) for n in range(4)
        ]
        covered = {at for piece in pieces for at in range(piece.start, piece.start + piece.length)}
        chained = [at for piece in _from_the_start(pieces, 9) for at in range(piece.start, piece.start + piece.length)]
        assert chained == list(range(min(set(range(10)) - covered)))
