"""Words that are secrets wherever they stand: a service's token by its form, and any other by its randomness."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from functools import cache

Span = tuple[int, int]

NAMES_A_DIGEST = re.compile("commit|rev|ref|sha|hash|md5|sum|digest|version|tag|id$", re.IGNORECASE)
_WORD = re.compile(r"[\w+/=.:~$-]{20,2000}", re.ASCII)
_PIECE = re.compile(r"[A-Za-z0-9]{20,}")
_BASE64 = re.compile(r"[\w+/-]{24,}=*", re.ASCII)
_HEXADECIMAL = re.compile(r"(?:^|[-_/])[0-9a-f]{8,}(?:$|[-_/])")  # as in a GPU's id
_READABLE = re.compile(r"[A-Z]?[a-z]{4,}|[A-Z][a-z]{2}|[A-Z]{5,}|\d{4,}")
_MOST_READABLE = 0.6  # of a random word's characters, about a quarter fall in such runs
_DNA = re.compile("[ACGTUN]+")  # it may begin as an Amazon key does
# The detector lacks these, or knows only one of their lengths.
_OTHER_TOKENS = re.compile(
    r"\b(?:hf_[A-Za-z0-9]{20,}|(?:gh[pousr]_|github_pat_|sk-|xox[abp]-)(?=[a-z_-]{0,40}[A-Z0-9])[\w-]{20,}"
    r"|AIza[\w-]{35}|(?:npm|gsk|r8)_[A-Za-z0-9]{36,})"
)


@cache
def _token_forms() -> list[re.Pattern[str]]:
    """Only the detectors' patterns are used. Their `verify`, which would send a secret to its service, is not."""
    from detect_secrets.plugins import (
        aws,
        discord,
        github_token,
        gitlab_token,
        jwt,
        mailchimp,
        openai,
        pypi_token,
        sendgrid,
        slack,
        square_oauth,
        stripe,
        telegram_token,
        twilio,
    )

    detectors = (
        aws.AWSKeyDetector, discord.DiscordBotTokenDetector, github_token.GitHubTokenDetector,
        gitlab_token.GitLabTokenDetector, jwt.JwtTokenDetector, mailchimp.MailchimpDetector, openai.OpenAIDetector,
        pypi_token.PypiTokenDetector, sendgrid.SendGridDetector, slack.SlackDetector, square_oauth.SquareOAuthDetector,
        stripe.StripeDetector, telegram_token.TelegramBotTokenDetector, twilio.TwilioKeyDetector,
    )  # fmt: skip
    return [_OTHER_TOKENS, *(pattern for detector in detectors for pattern in detector().denylist)]


def entropy(word: str) -> float:
    from detect_secrets.plugins.high_entropy_strings import Base64HighEntropyString

    return Base64HighEntropyString().calculate_shannon_entropy(word)


def is_random(word: str) -> bool:
    """A word of one case is not: commits, digests and sequences are written so."""
    if word.islower() or word.isupper() or sum(map(len, _READABLE.findall(word))) > _MOST_READABLE * len(word):
        return False
    return entropy(word) > min(4.3, 0.8 * math.log2(len(word)))  # the detector's own 4.5 misses most short keys


def spans_by_look(text: str) -> Iterator[Span]:
    return _in_words(text, _tokens_in, _random_parts_of)


def spans_by_form(text: str) -> Iterator[Span]:
    """Only the tokens of known services. A dataset's name or a file's id may look as random as a key."""
    return _in_words(text, _tokens_in)


def _in_words(text: str, *finders: Callable[[str], Iterator[Span]]) -> Iterator[Span]:
    for word in _WORD.finditer(text):
        for finder in finders:
            yield from ((word.start() + start, word.start() + end) for start, end in finder(word[0]))


def _tokens_in(word: str) -> Iterator[Span]:
    for form in _token_forms():
        for found in form.finditer(word):
            if not (word[: found.start()][-1:].isalnum() or _DNA.fullmatch(found[0])):
                yield _whole(word, found, r"[\w.=-]")


def _random_parts_of(word: str) -> Iterator[Span]:
    if re.match(r"(?:\w+=)?[/~.$](?!.*[+=])|.*(?<![A-Za-z0-9])_Z[A-Z\d]", word):  # a path, or a symbol of C++
        return
    for found in _PIECE.finditer(word):
        if is_random(found[0]):
            yield _whole(word, found, r"[\w+-]")
    for found in _BASE64.finditer(word):
        pieces = re.split("[-_/]", found[0])
        is_name = len(pieces) * 6 >= len(found[0]) or _HEXADECIMAL.search(found[0])
        if not is_name and is_random("".join(pieces)):
            yield found.span()


def _whole(word: str, found: re.Match[str], character: str) -> Span:
    """With the rest of the token, which a pattern may not cover."""
    before = re.split(r"[^\w+-]", word[: found.start()])[-1]
    after = re.match(f"{character}*", word[found.end() :].rstrip("."))
    return found.start() - len(before), found.end() + (after.end() if after else 0)
