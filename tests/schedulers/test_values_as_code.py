"""A value stays text where a shell would read it again, or it is refused."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jobtui.model.errors import InputError
from jobtui.model.spec import Spec
from jobtui.model.sweep import Axis
from tests.routes import on
from tests.schedulers.test_quoting import PIECES, run_task

READ_AGAIN = [
    "bash -c 'printf %s. {x}'",
    "sh -ec 'printf %s. \"{x}\"'",
    "bash -eo pipefail -c \"printf %s. '{x}'\"",
    "echo | xargs env A=1 /bin/sh -c 'printf %s. {x}'",
    "eval printf %s. {x}",
    "trap 'printf %s. {x}' EXIT",
    "bash <<END\nprintf %s. {x}\nEND",
    "cat <<'END' | sh\nprintf %s. \"{x}\"\nEND",
    "bash <<<'printf %s. {x}'",
    'cmd="printf %s. {x}"; eval "$cmd"',
    "a={x}; cmd='printf %s. '$a; bash -c \"${cmd}\"",
    'sh -c "printf %s. $PARAM_x"',
    "f() { sh -c \"$1\"; }; f 'printf %s. {x}'",
    "echo {x} | xargs -I@ sh -c 'printf %s. @'",
    "timeout 9 flock lock --command 'printf %s. {x}'",
    "bash --rcfile /dev/null -c 'printf %s. {x}'",
    "bash <(echo printf %s. {x})",
    "bash /dev/stdin <<END\nprintf %s. {x}\nEND",
    "echo 'printf %s. {x}' | tee commands | sh",
    "sh -c \"sh -c 'printf %s. {x}'\"",
]


def printed(command, *values, **fields):
    spec = Spec(command=command, sweep={"x": Axis(rows=tuple(zip(values)))}, **fields)
    return run_task("local", "bash", spec, 0).decode()


@pytest.mark.parametrize("command", READ_AGAIN)
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(value=st.lists(st.sampled_from([*PIECES, "a", "0.1", ";touch p"]), min_size=1, max_size=3).map("".join))
def test_in_text_for_a_second_shell(command, value):
    assert printed(command, "plain-1.5/a") == "plain-1.5/a."
    try:
        assert printed(command, value) == f"{value}."
    except InputError as refusal:
        assert "as code" in str(refusal)
    assert not Path("p").exists()


@pytest.mark.parametrize(
    "command",
    ["echo $(( {x} + 1 ))", 'echo "$(( "{x}" ))"', "(( n = {x} ))", "[[ {x} -eq 1 ]]", "n={x}; echo $((n))",
     "let n={x}", "a=(1); echo ${a[{x}]}", "s=abc; echo ${s:{x}}", "declare -i n={x}", "echo $((PARAM_x))",
     "RANDOM={x}", "echo ${@:{x}}", "bash -c 'echo $(( {x} ))'"],
)  # fmt: skip
def test_in_arithmetic(command):
    with pytest.raises(InputError, match="as code"):
        printed(command, "1", "a[$(touch p)]")
    printed(f"{command} || :", "1", "-2")


@pytest.mark.parametrize(
    ("command", "value", "wanted"),
    [
        ("""sh -c 'echo "$1"' sh {x}""", "a b;touch p", "a b;touch p"),
        ("""bash -c 'echo "$PARAM_x"'""", "a b;touch p", "a b;touch p"),
        ("""bash -c 'echo "{x}"'""", "a b; it's", "a b; it's"),
        ("echo 'echo $2' >s; sh s -c {x}", "a;b", "a;b"),
        ('cmd={x}; eval "$cmd"', "echo a; echo b", "a\nb"),
        ("""v={x}; export v; eval "$(echo :)"; sh -c 'echo "$v"'""", "a b;touch p", "a b;touch p"),
        ("""echo {x} | xargs -I@ sh -c 'echo "$1"' sh @""", "a b;touch p", "a b;touch p"),
        ("eval {x}", "echo a; echo b", "a\nb"),
        ("echo $((1 + 1)) {x}", "a b", "2 a b"),
    ],
)
def test_what_is_safe_or_meant_is_not_refused(command, value, wanted):
    assert printed(command, value) == f"{wanted}\n"


def test_a_backslash_keeps_a_programs_own_braces():
    command = """echo \\{x} '\\{x}' "\\{x}" "\\\\{x}" '\\{other}' "$V"; """
    command += """cat <<END; cat <<'END'\n\\{x}\nEND\n$a \\{x} {x}\nEND"""
    assert printed(command, "v", env={"V": "\\{x}{x}"}) == "{x} {x} {x} \\v \\{other} {x}v\n{x}\n$a {x} v\n"


@on("local")
def test_on_the_command_line(route):
    refused = route.run("run", "--sweep", "x=a b;touch p", "--", "bash", "-c", "echo {x}", status=2)
    assert "as code" in refused.stderr
    assert route.run("run", "-f", "--", "python3", "-c", 'index=7; print(f"\\{index}")').stdout == "7\n"
