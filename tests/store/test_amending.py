import pytest

from jobtui.model.errors import InputError
from jobtui.store import libraries, profiles
from jobtui.store.amending import amend, amended
from tests.libraries.making import jobtui, write

TEXT = """\
# The lab's cluster.
scheduler: slurm
defaults:
  resources: {time: 1h}  # or it is refused
poll: 30s
"""


def test_comments_and_layout_stay():
    changed = amended(TEXT, {"defaults.placement.account": "lab", "poll": ""}, {"defaults.placement.account": "asked"})
    assert changed.splitlines()[:4] == TEXT.splitlines()[:4]
    assert "account: lab" in changed
    assert "# asked" in changed
    assert "poll" not in changed


def test_a_change_that_would_break_the_profile_is_refused():
    with pytest.raises(InputError, match="time"):
        amended(TEXT, {"defaults.resources.time": "soon"}, {})


def test_a_shipped_profile_is_extended_and_not_changed():
    before = profiles.load("nyu-greene")
    assert amend("nyu-greene", {"defaults.placement.account": "lab"}, {}) == profiles.user_path("nyu-greene")
    after = profiles.load("nyu-greene")
    assert (after.defaults.placement.account, after.partitions) == ("lab", before.partitions)


def test_a_librarys_profile_is_extended_and_its_copy_stays_as_it_came(tmp_path):
    jobtui("library", "add", "lab", write(tmp_path / "lab", {"profiles/big.yaml": TEXT}), "--yes", "-p", "local")
    assert amend("big", {"defaults.placement.account": "lab"}, {}) == profiles.user_path("big")
    assert libraries.files_of("lab") == {"profiles/big.yaml": TEXT.encode()}
    assert profiles.load("big").defaults.placement.account == "lab"
