"""What should not travel with code, or be written into a record."""

from __future__ import annotations

import re

_SECRET_NAME = re.compile(
    r"""(^|/)(
        \.env(\.(?!example$|sample$|template$|dist$)[^/]+)? | [^/]+\.env | \.envrc
        | [._]netrc | \.pgpass | \.pypirc | \.npmrc | \.git-credentials | kaggle\.json
        | id_(rsa|dsa|ecdsa|ed25519)(_sk)? | x509up_u\d+ | [^/]+\.(pem|key|p12|pfx|keytab)
        | \.?([^/]*[_.-])?(secrets?|credentials?|passwords?|api[_-]?keys?|token)(\.(json|ya?ml|toml|ini|cfg|txt))?
    )$""",
    re.VERBOSE | re.IGNORECASE,
)


def looks_secret(path: str) -> bool:
    """By its name alone."""
    return bool(_SECRET_NAME.search(path))


def without_credentials(url: str) -> str:
    """A remote's address. A token may stand as the user, as the password, or in the query."""
    return re.sub(r"[?#].*", "", re.sub(r"^([^@]*?://)?.*@", r"\1", url))
