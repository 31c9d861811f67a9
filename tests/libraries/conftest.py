import pytest

from tests.libraries.making import ALIGN, write


@pytest.fixture(autouse=True)
def local_profile_and_own_site(monkeypatch, tmp_path):
    monkeypatch.setenv("JOBTUI_PROFILE", "local")
    monkeypatch.setenv("JOBTUI_SITE_LIBRARY", str(tmp_path / "site"))


@pytest.fixture
def lab(tmp_path):
    return write(tmp_path / "lab", {"templates/align.yaml": ALIGN})
