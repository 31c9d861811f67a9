import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from jobtui.transport.base import BOOTSTRAP
from jobtui.transport.request import LONGEST_INPUT_IN_LINE, Request


@settings(max_examples=40)
@given(st.binary() | st.text("\\'%c0\n").map(str.encode), st.sampled_from([0, LONGEST_INPUT_IN_LINE]))
def test_any_input_reaches_the_script_also_when_it_is_sent_again(data, padding):
    chunks = [data, b"x" * padding]
    request = Request("cat; printf 'oops 1\\n\\n' >&2; exit 3", iter(chunks))
    for shell in ("sh", "bash"):
        heard = subprocess.run([shell, "-c", BOOTSTRAP], input=b"".join(request), capture_output=True).stdout
        assert request.answer(b"banner" + heard) == (3, b"".join(chunks), "oops 1\n\n")
        assert request.answer(heard[:-1]) is None
