"""The shelf's lock, and taking software to another path."""

import subprocess

import pytest

from jobtui.schedulers.runtime import FOLDER_PARTS, shell_file

FUNCTIONS = shell_file(*(f"runtime/{part}" for part in (*FOLDER_PARTS, "shelf.sh", "moving.sh")))


def start(script, *arguments, shell="dash"):
    return subprocess.Popen(
        [shell, "-c", f"{FUNCTIONS}\n{script}", "sh", *arguments], stdout=subprocess.PIPE, text=True
    )


@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_only_one_holds_the_lock(home, shell):
    script = 'work() { mkdir inside && echo ran && rmdir inside; }; jobtui_with_lock "$PWD" work'
    holders = [start(script, shell=shell) for _ in range(3)]
    assert [each.communicate()[0] for each in holders] == ["ran\n"] * 3
    assert not list(home.iterdir())


def test_the_lock_of_a_dead_holder_is_broken_and_that_of_a_slow_one_is_not(home):
    quickly = "jobtui_lock_beat=0.2 jobtui_lock_silence=2"
    (home / "lock").mkdir()
    (home / "lock/alive").write_text("gone 1\n")
    work = "work() { mkdir inside && sleep 4 && rmdir inside && echo ran; }"
    script = f'{quickly}; {work}; jobtui_with_lock "$PWD" work'
    holders = [start(script) for _ in range(2)]
    assert [each.communicate()[0] for each in holders] == ["ran\n"] * 2


@pytest.mark.parametrize("name", ["plain", "a b&c|d", "é.*[x]\\$"])
def test_a_moved_file_keeps_its_length_and_names_its_new_place(home, name):
    script = """old=$(jobtui_padded "$PWD/$1") new=$(jobtui_padded "$PWD/deeper/$1")
mkdir -p "$old" "${new%/*}" && printf '\\0\\377%s/lib\\0rest' "$old" >"$old/library" && ln -s "$old/library" "$old/link"
jobtui_note_place "$old" && mv "$old" "$new" && jobtui_settle_in "$new" && printf %s "$new"
"""
    new = start(script, name).communicate()[0]
    assert len(new.encode()) == 200
    assert (home / new / "link").read_bytes() == b"\0\xff" + new.encode() + b"/lib\0rest"
