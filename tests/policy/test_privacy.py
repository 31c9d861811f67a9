import base64
import random
import socket
import string
import time

import pytest

from jobtui.policy.privacy import without_secrets
from tests.policy.made_up_secrets import BY_LOOK, BY_PLACE, HARMLESS, hexadecimal


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    """The detector can ask a service whether a token is valid, which would send it there."""
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("it looked up a host"))


@pytest.mark.parametrize(("line", "secret"), BY_PLACE + BY_LOOK)
def test_no_part_of_a_secret_stays(line, secret):
    cleaned = without_secrets(text := line.replace("§", secret))
    assert [part for n in range(len(secret) - 6) if (part := secret[n : n + 7]) in cleaned] == []
    assert "REMOVED" in cleaned
    assert cleaned.count("\n") == text.count("\n")
    assert without_secrets(cleaned) == cleaned


@pytest.mark.parametrize("line", HARMLESS)
def test_what_only_looks_like_one_stays(line):
    assert without_secrets(line) == line


@pytest.mark.parametrize(
    "line",
    [
        "git clone https://§@example.org/r; make",
        "wget 'https://example.org/a?sv=1&sig=§&se=2' -O a",
        "mysql -p'§' db",
        "sbatch --export=ALL,HF_TOKEN=§,N=4 job.sh",
        "export HF_TOKEN=${HF_TOKEN:-§}",
        'curl -H "Authorization: token §" x',
    ],
)
def test_the_rest_of_its_line_stays(line):
    assert without_secrets(line.replace("§", "hunter2")) == line.replace("§", "REMOVED")


def test_a_secret_that_is_named_once_goes_wherever_it_is_repeated():
    key = hexadecimal(40)
    assert without_secrets(f"bad login {key}\nWANDB_API_KEY={key}") == "bad login REMOVED\nWANDB_API_KEY=REMOVED"


def test_nearly_every_random_word_goes_although_nothing_names_it():
    chance = random.Random(0)
    words = ["".join(chance.choices(string.ascii_letters + string.digits, k=32)) for _ in range(300)]
    assert without_secrets(" ".join(words)).count("REMOVED") >= 294


@pytest.mark.parametrize(
    "unit",
    ["saved /scratch/runs/a/checkpoint-1.pt\n", "a", "sk-", "curl ", "a@", "token ", "://", "BASE64"],
)
def test_a_long_log_takes_little_time(unit):
    text = base64.b64encode(random.Random(0).randbytes(75_000)).decode() if unit == "BASE64" else unit * 100_000
    start = time.process_time()
    without_secrets(text[:100_000])
    assert time.process_time() - start < 3
