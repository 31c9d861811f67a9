"""Reading what has been appended to many files."""

import random
import shlex

import pytest

from jobtui.transport import follow
from jobtui.transport.follow import Follower, Piece
from jobtui.transport.local import LocalTransport


@pytest.fixture
def follower():
    return Follower(LocalTransport())


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def test_only_new_whole_lines_come(follower, tmp_path):
    log = tmp_path / "a 'b' $(c) [d]\\n.log "
    paths = [str(log), str(tmp_path / "missing"), str(tmp_path)]
    assert follower.read(paths) == {}
    append(log, b"one\ntw")
    assert follower.read(paths) == {str(log): Piece(b"one\n", 0, False, b"tw")}
    assert follower.read(paths) == {}
    append(log, b"o\n")
    assert follower.read(paths) == {str(log): Piece(b"two\n", 4, False, b"")}


@pytest.mark.parametrize("afresh", [b"", b"b\n", b"b\n" * 100, b"b\n" * 500])
@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_file_that_is_written_afresh_starts_again(follower, tmp_path, afresh, is_renamed):
    log = tmp_path / "log"
    log.write_bytes(b"a\n" * 100)
    follower.read([str(log)])
    if is_renamed:
        (tmp_path / "new").write_bytes(afresh)
        (tmp_path / "new").rename(log)
    else:
        log.write_bytes(afresh)
    piece = follower.read([str(log)])[str(log)]
    assert piece.restarts
    rest = follower.read([str(log)])[str(log)].data if follower.is_behind else b""
    assert piece.data + rest == afresh


def test_bounded_calls_bring_every_line_once(follower, tmp_path):
    chance = random.Random(1)
    logs = [tmp_path / f"{n}.log" for n in range(5)]
    seen = dict.fromkeys(map(str, logs), b"")
    for _ in range(6):
        for log in logs:
            append(log, bytes(chance.choices(b"ab \0\xff\n", k=chance.randrange(300))))
        follower.is_behind = True
        while follower.is_behind:
            pieces = follower.read(wildcards=[f"{shlex.quote(str(tmp_path))}/*.log"], most=200)
            for path, piece in pieces.items():
                assert (piece.start, piece.restarts) == (len(seen[path]), False)
                seen[path] += piece.data
    assert seen == {str(log): b"".join(log.read_bytes().rpartition(b"\n")[:2]) for log in logs}


def test_it_can_skip_to_the_last_lines(follower, tmp_path):
    log = tmp_path / "log"
    whole = b"".join(b"line %d\n" % n for n in range(1000))
    log.write_bytes(whole)
    piece = follower.read([str(log)], last=100)[str(log)]
    assert piece.data.startswith(b"line 9")
    assert piece.data == whole[piece.start :]


def test_an_endless_line_is_left_out(follower, tmp_path, monkeypatch):
    monkeypatch.setattr(follow, "LONGEST_LINE", 100)
    log = tmp_path / "log"
    append(log, b"x" * 200)
    assert follower.read([str(log)])[str(log)].unfinished == b""
    append(log, b"xx\nnext\n")
    assert follower.read([str(log)])[str(log)].data == b"next\n"


def test_the_ends_of_many_files_come_at_once_and_reading_goes_on_from_there(follower, tmp_path):
    texts = {"long": b"x\n" * 500 + b"last\nhal", "a 'b' ": b"\n==> /long <==\nshort\n", "empty": b""}
    for name, text in texts.items():
        (tmp_path / name).write_bytes(text)
    paths = [str(tmp_path / name) for name in [*texts, "missing", ""]]
    pieces = follower.read_ends(paths, last=100)
    assert list(pieces) == paths[:2] and pieces[paths[1]] == Piece(texts["a 'b' "], 0, False, b"")
    assert pieces[paths[0]].start > 800 and pieces[paths[0]].data == texts["long"][pieces[paths[0]].start : -3]
    append(tmp_path / "long", b"f\n")
    assert follower.read(paths[:2]) == {paths[0]: Piece(b"half\n", 1005, False, b"")}
