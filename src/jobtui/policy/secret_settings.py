"""Telling a credential in `env` from a setting, by its name and value together.

A run must keep its settings, so this asks for more signs than the cleaning of a file for others does.
"""

from __future__ import annotations

import re

from jobtui.policy.secret_doubts import is_doubtful_variable
from jobtui.policy.secret_looks import spans_by_form, spans_by_look
from jobtui.policy.secret_places import is_harmless_name, is_literal, is_sure_name, spans_by_place, words_of

# These are matched against a name's words, in lower case and joined by _.
_ONLY_A_CREDENTIAL = re.compile(
    r"(passw(or)?d|passphrase|(api|access|license|account|auth|wandb)_?key|(client|api|app)_secret"
    r"|(^|_)(db|mysql|pg|smtp|ftp|proxy)_?(pass|pw|pwd)"
    r"|(^|_)(hf|hub|huggingface|github|gh|gitlab|api|access|auth|bearer|refresh|session|bot|vault)_token)$"
)
_PASSWORD = re.compile(r"(^|_)(pass|pw)$|(^|_)(password|secret)_|(^|_)(encryption|signing|master)_key$")
_ONE_OF_SEVERAL_PASSES = re.compile(
    r"(^|_)(first|second|third|last|final|next|current|single|one|two|multi|n|num|forward|backward|low|high|band"
    r"|qc|filter|opt|llvm|render)_pass$"
)
_TOKEN_OF_A_TEXT = re.compile(
    r"(^|_)(n|num|min|special|placeholder|prompt|class|instance|trigger|image|lang|prefix|suffix|target)_token$"
)
_MAY_NAME_A_KEY = re.compile(
    r"(^|_)(token|apikey|key|pass|pw|auth|pat|sig|signature)_|"
    r"(key|pass|auth|(^|_)(pw|pat|sig|signature|api|creds?|bearer|jwt|wandb))$"
)

_AMOUNT = re.compile(r"[\d._]{1,9}(e[+-]?\d{1,2}|[kmbgt]i?b?|%)?", re.IGNORECASE)
_MARKUP = re.compile(r"\[[\w/|-]{1,20}\]")
_FILE = re.compile(r"[\w./*{}=-]+\.(json|ya?ml|txt|pem|key|ini|cfg|[ct]sv|parquet|root|h5|pt|ckpt|npy|gz|tar|zip)")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{24,}=*")
_LOGIN = re.compile(r"\S+:\S+|(?i:basic|bearer|token) \S+")
_DATABASE_LOGIN = re.compile(r"(?i);\s*pwd=|^\w+[:/][^/\s]+@")
# Loading the detector takes longer than a submit, so it is asked only about what could be a token.
_MAY_BE_A_TOKEN = re.compile(r"(?![/~.$])(?:(?=.*[A-Z\d]).*[A-Za-z0-9]{16}|(?=.*[A-Z])(?=.*\d).*\w{20})", re.DOTALL)


def is_credential(name: str, value: str) -> bool:
    return _is_named_as_one(name, value) or any(spans_by_place(value)) or bool(_known_tokens(value))


def is_only_a_credential(name: str, value: str) -> bool:
    """Beyond doubt, so no result depends on which value it has. An address with a password also names a database."""
    if not _is_named_as_one(name, value):
        return False
    return bool(_ONLY_A_CREDENTIAL.search(words_of(name))) or _known_tokens(value) == {value}


def has_random_word(value: str) -> bool:
    return bool(_MAY_BE_A_TOKEN.match(value) and any(spans_by_look(value)))


def _known_tokens(value: str) -> set[str]:
    return {value[start:end] for start, end in spans_by_form(value)} if _MAY_BE_A_TOKEN.match(value) else set()


def _is_named_as_one(name: str, value: str) -> bool:
    """The less the name says, the more the value must look like a key."""
    words = words_of(name)
    if is_harmless_name(name) or not is_literal(value):
        return False
    if _ONLY_A_CREDENTIAL.search(words):
        return True
    if _FILE.fullmatch(value):
        return False
    if words.endswith("dsn"):
        return bool(_DATABASE_LOGIN.search(value))
    if _TOKEN_OF_A_TEXT.search(words) or _ONE_OF_SEVERAL_PASSES.search(words):
        return _could_be_a_key(value)
    if words.endswith("token"):
        return not (_AMOUNT.fullmatch(value) or _MARKUP.fullmatch(value))
    if is_sure_name(name) or _PASSWORD.search(words) or (words.endswith("auth") and _LOGIN.fullmatch(value)):
        return True
    return bool(_MAY_NAME_A_KEY.search(words)) and _could_be_a_key(value)


def _could_be_a_key(value: str) -> bool:
    word = value.replace("/", "") if _BASE64.fullmatch(value) else value  # or it would pass for a path
    return is_doubtful_variable("", word) or has_random_word(value)
