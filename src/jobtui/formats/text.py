"""Reading a user's file, within limits."""

from __future__ import annotations

import os
from pathlib import Path

from jobtui.model.errors import InputError

STDIN = Path("-")
MAX_FILE_BYTES = 4 * 2**20
MAX_TABLE_BYTES = 64 * 2**20


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """The text of a UTF-8 file, without its BOM and with plain line ends."""
    is_stdin = path == STDIN
    try:
        with open(0 if is_stdin else path, encoding="utf-8-sig", closefd=not is_stdin) as file:
            is_large = os.fstat(file.fileno()).st_size > limit
            text = "" if is_large else file.read(limit + 1)  # a pipe has no size
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    if is_large or len(text) > limit:
        raise InputError(f"{path}: larger than the limit of {limit // 2**20} MiB")
    return text
