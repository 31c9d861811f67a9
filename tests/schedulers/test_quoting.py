"""Whatever a sweep's values are, each scheduler's script hands them on unchanged, through a real shell."""

import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jobtui.model.errors import InputError
from jobtui.model.profile import Profile
from jobtui.model.spec import Files, Spec
from jobtui.model.sweep import Axis
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose

PIECES = [*" \t\n\r'\"`$\\,;#*?~%!&|<>(){}[]=-", "$(id)", "${HOME}", "{v}", "\\n", "\\c", "\\0", "END", "é", "日本"]
TEXT = st.characters(exclude_categories=["Cs"], exclude_characters="\0")
VALUES = st.lists(st.sampled_from(PIECES) | TEXT, max_size=8).map("".join)
FORMS = {
    "{v}": "%s",
    '"<{v}>"': "<%s>",
    "'<{v}>'": "<%s>",
    '"$V"': "[%s]",
    '"$(printf %s. {v})"': "%s.",
    '"$(cat <<END\n{v}.\nEND\n)"': "%s.",
    "\"$(cat <<'END'\n$x {v}.\nEND\n)\"": "$x %s.",
}


def run_task(scheduler, shell, spec, position):
    cluster = Cluster(Profile(scheduler=scheduler))
    plan, _ = compose.checked_plan(compose.Source(spec), cluster)
    files = cluster.scheduler.render(plan)
    for name, text in files.items():
        Path(name).write_bytes(text.encode())
    script = "job.sbatch" if scheduler == "slurm" else "job.sh"
    arguments = [] if scheduler == "slurm" else [str(position), "0", "1"]
    environment = os.environ | {"SLURM_ARRAY_TASK_ID": str(position), "SLURM_SUBMIT_DIR": os.getcwd()}
    return subprocess.run([shell, script, *arguments], env=environment, capture_output=True, check=True).stdout


@pytest.mark.parametrize("shell", ["bash", "sh"])
@pytest.mark.parametrize("scheduler", ["slurm", "htcondor", "local"])
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(other=VALUES, value=VALUES, cleanup=st.sampled_from(["", "true"]))
def test_a_value_is_literal_text_wherever_its_placeholder_stands(scheduler, shell, other, value, cleanup):
    spec = Spec(
        command="printf '%s\\0' " + " ".join(FORMS),
        cleanup=cleanup,
        env={"V": "[{v}]"},
        sweep={"v": Axis(rows=((other,), (value,)))},
    )
    assert run_task(scheduler, shell, spec, 1).decode().split("\0")[:-1] == [form % value for form in FORMS.values()]


def test_braces_that_name_no_parameter_are_left_to_the_shell():
    command = "v=shell; echo ${v} {v} {other} {index}; echo a b | awk '{print $2}'"
    spec = Spec(command=command, sweep={"v": Axis(rows=(("ours",),))})
    assert run_task("local", "bash", spec, 0) == b"shell ours {other} 0\nb\n"


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("f=/a/b; echo ${f##*/} ${#f} {v}", "b 4 x y"),
        ("set -- a; echo $# {v}", "1 x y"),
        ("echo a | sed s#a#{v}#", "x y"),
        ("echo 'u'#{v} \\ #{v}", "u#x y  #x y"),
        ("# it's a comment\necho {v} # isn't it\n(#'\necho {v})", "x y\nx y"),
        ('case a in a) echo {v} ;; esac; echo "$(case a in (a) echo {v} ;; esac)"', "x y\nx y"),
        ('echo "${unset:-{v}}" $((1 << 2)) {v}', "x y 4 x y"),
    ],
)
def test_shell_syntax_before_a_placeholder_does_not_hide_it(command, printed):
    spec = Spec(command=command, sweep={"v": Axis(rows=(("x y",),))})
    assert run_task("local", "bash", spec, 0).decode() == f"{printed}\n"


@pytest.mark.parametrize("shell", ["bash", "sh"])
def test_a_path_without_the_usual_tools_skips_no_part_of_the_job(shell):
    spec = Spec(setup="echo a", command="echo $PATH", cleanup="echo c", env={"PATH": "/opt/bin:$PATH"})
    assert run_task("slurm", shell, spec, 0) == b"a\n/opt/bin:$PATH\nc\n"
    problems = compose.check(compose.Source(spec), Cluster(Profile(scheduler="slurm"))).problems
    assert [(problem.field, problem.level) for problem in problems] == [("env.PATH", "warning")]


@pytest.mark.parametrize(("value", "cause"), [("a\nqueue", "line break"), ("a,b", "comma")])
def test_a_value_that_an_htcondor_path_cannot_hold_is_refused(value, cause):
    spec = Spec(command="true", files=Files(inputs=("/data/{v}",)), sweep={"v": Axis(rows=((value,),))})
    with pytest.raises(InputError, match=cause):
        run_task("htcondor", "sh", spec, 0)
