"""The shell files and Python name a run's files alike."""

import re
from pathlib import Path

import pytest

import jobtui
from jobtui.model import run_folder

SOURCE = Path(jobtui.__file__).parent
NAMES = {value for name, value in vars(run_folder).items() if name.isupper()}


@pytest.mark.parametrize(
    ("file", "pattern"),
    [
        ("store/claim.sh", r'\$run"?/([\w.-]+)'),
        ("store/journals.sh", r'"\$id"/([\w.-]+)'),
        ("services/control/cleaning.sh", r"(?:\$id|\*)/([\w.-]+)"),
    ],
)
def test_the_scripts_that_keep_the_record_use_its_names(file, pattern):
    used = set(re.findall(pattern, (SOURCE / file).read_text()))
    assert len(used) > 3
    assert used - {"project"} <= NAMES


def test_the_architecture_page_lists_every_name():
    page = (SOURCE.parents[1] / "docs/architecture.md").read_text()
    tops = {name.partition("/")[0] for name in NAMES}
    assert {name for name in tops if not re.search(rf"`{re.escape(name)}[/`]", page)} == set()
