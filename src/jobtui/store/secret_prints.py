"""The fingerprints of secret values. Their key stays on this machine, so no guess can be tried against a record."""

from __future__ import annotations

import hmac
import os
from contextlib import suppress

from jobtui.model.errors import JobtuiError
from jobtui.store import settings

DIGITS = 8
_KEY = "fingerprint-key"
_UNSAVED_KEY = os.urandom(32).hex()


def key() -> bytes:
    if not isinstance(saved := settings.recall(_KEY), str):
        with suppress(OSError, JobtuiError):  # then its fingerprints hold only for this process
            settings.remember(_KEY, _UNSAVED_KEY)
        saved = _UNSAVED_KEY
    return saved.encode()


def fingerprint(value: str, key: bytes) -> str:
    return hmac.digest(key, value.encode(errors="surrogatepass"), "sha256").hex()[:DIGITS]
