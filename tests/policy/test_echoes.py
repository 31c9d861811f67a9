import shlex

from hypothesis import given
from hypothesis import strategies as st

from jobtui.policy.echoes import Redactor, secrets_among, secrets_in
from jobtui.services.status.log_ends import LOG_BYTES, whole_lines


def test_only_secret_variables_are_followed():
    variables = {
        "HF_TOKEN": "plain",
        "RATE": "0.01",
        "USER": "alice",
        "DB": "pg://me:tiger@db/x",
        "TOKEN": "/run/token",
    }
    assert secrets_among(variables.items()) == {"plain", "me:tiger"}


def test_a_secret_in_a_command_is_found_without_its_quotes():
    assert secrets_in("ls\ntrain --token 'one two' --lr 3 --password=three\n") == {"one two", "three"}


def test_a_password_is_followed_out_of_its_address():
    assert Redactor(secrets_in("psql pg://me:tiger@db/x"))("me: tiger was refused") == "me: REMOVED was refused"


def test_a_short_secret_goes_only_as_a_word_and_a_switch_stays():
    assert Redactor({"cat", "true", "1", ""})("cat: concatenate 1 true") == "REMOVED: concatenate 1 true"


@given(st.text("abcXYZ019 '\"$\\.*[", min_size=8).filter(lambda text: len(text.strip()) >= 8))
def test_a_variables_value_goes_as_it_is_and_as_a_script_quotes_it(value):
    redact = Redactor(secrets_among([("MY_PASSWORD", value)]))
    for text in (f"got {value}!", f"f({shlex.quote(value)})"):
        assert value.strip() not in redact(text)
        assert "REMOVED" in redact(text)


def test_the_end_of_a_log_never_starts_within_a_secret():
    assert whole_lines(b"half-a-secret\nrest".ljust(LOG_BYTES)).strip() == "rest"
    assert whole_lines(b"all of it\n") == "all of it\n"
