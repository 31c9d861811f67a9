from pathlib import Path

import pytest


@pytest.fixture
def write():
    def write(path, text):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)
        return Path(path).absolute()

    return write
