import pytest

from tests.templates.examples import SHEET


@pytest.fixture(autouse=True)
def in_home(home, monkeypatch):
    monkeypatch.chdir(home)
    (home / "s.csv").write_text(SHEET)
