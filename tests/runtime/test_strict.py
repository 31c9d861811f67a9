"""setup and command stop at the first failure, in a pipe too."""

import random
import signal
import subprocess
from pathlib import Path

import pytest

from jobtui.formats.importing import import_file
from jobtui.model.fields import to_plain
from jobtui.model.shell_syntax import commands_in
from jobtui.schedulers.strict import with_strict_rules

FORMS = pytest.mark.parametrize("more", [{}, {"cleanup": "true"}], ids=["plain", "with the runtime"])
# As sites and conda write theirs: commands fail on the way, and the last one decides.
ENVIRONMENT = """\
[ -n "$NOT_SET" ] && echo never
false | true
module() { false; grep -q x /dev/null | true; loaded=$2; [ "$2" != missing ]; }
conda() { false; active=$2; }
"""


@FORMS
@pytest.mark.parametrize(
    ("command", "status", "printed"),
    [
        ("sh -c 'exit 3' | tee log\necho done", 3, ""),
        ("sh -c 'exit 3'\necho done", 3, ""),
        ("echo a | sh -c 'cat; exit 4' | cat; echo done", 4, "a\n"),
        ("{ echo a; false; echo b; } | cat; echo done", 1, "a\n"),
        ("f() { false; echo b; }; f | cat", 1, ""),
        ("x=$(false | cat); echo done", 1, ""),
        ("sh -c 'exit 141' | cat >log; echo done", 141, ""),
        ("yes | head -n 1; echo done", 0, "y\ndone\n"),
        ("while :; do echo y; done | cat | head -n 1", 0, "y\n"),
        ("x=$(yes | head -n 1) y=`yes n | head -n 1`; echo $x $y", 0, "y n\n"),
        ("if yes | grep -q y; then echo found; fi; yes | head -n 0 && echo and", 0, "found\nand\n"),
        ("! yes | grep -q y || echo found", 0, "found\n"),
        ("false | cat || true; false || echo or; echo done", 0, "or\ndone\n"),
        ("set +e; false; false | cat; echo done", 0, "done\n"),
        ("set +e; (exit 5); echo $? | cat", 0, "5\n"),
        ("cat <<END | tr a b\na\nEND\ncase a in a|b) echo c | cat ;; esac", 0, "b\nc\n"),
    ],
)
def test_the_first_failure_ends_the_command(node, more, command, status, printed):
    node.render(command=command, **more)
    assert node.run() == (status, printed)


@FORMS
def test_also_where_sigpipe_comes_ignored(node, more):
    node.render(command="yes | head -n 1", **more)
    ignoring = {"preexec_fn": lambda: signal.signal(signal.SIGPIPE, signal.SIG_IGN)}
    done = subprocess.run([node.shell, "job.sh", "0", "0", "7"], capture_output=True, text=True, **ignoring)
    assert (done.returncode, done.stdout, done.stderr) == (0, "y\n", "")


@FORMS
@pytest.mark.parametrize(
    ("setup", "status", "printed"),
    [
        (". ./environment; module load a; conda activate b", 0, "a b\n"),
        ('eval "$(cat environment)"\nmodule load a && conda activate b', 0, "a b\n"),
        (". ./environment; module load missing; conda activate b", 1, ""),
        (". ./environment; false; true", 1, ""),
        ("false | true\ntrue", 1, ""),
    ],
)
def test_setup_stops_too_but_not_inside_module_or_conda(node, more, setup, status, printed):
    Path("environment").write_text(ENVIRONMENT)
    node.render(setup=setup, command="echo $loaded $active", **more)
    assert node.run() == (status, printed)


def test_the_options_that_setup_leaves_hold_for_the_command_and_not_for_cleanup(node):
    node.render(setup="set +e", command="false; echo on; false", cleanup="false; echo cleanup")
    assert node.run() == (1, "on\ncleanup\n")


def test_cleanup_runs_although_setup_set_a_trap_and_then_failed(node):
    node.render(setup="trap 'echo trap' EXIT; true | false; echo on", command="echo ran", cleanup="echo cleanup")
    assert node.run() == (1, "cleanup\ntrap\n")


def test_an_exported_function_keeps_working(node):
    node.render(
        command="first() { yes $1 | head -n 1; }; export -f first; echo a | xargs bash -c 'first $0'", cleanup=":"
    )
    assert node.run() == (0, "a\n")


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ('f() { . /dev/null; echo a | cat; }; bash -ec "$(declare -f f); f"', "a\n"),
        ("f() { echo $1 | tr a b; }; declare -xf f; bash -ec 'f a'", "b\n"),
        ("time -p echo a | cat", "a\n"),
    ],
)
def test_the_rules_break_no_text_of_bash(node, command, printed):
    node.render(profile={"shell": "/bin/bash"}, command=command, cleanup=":")
    assert node.run() == (0, printed)


def test_a_rank_stops_at_its_first_failure(node):
    node.tool("srun", 'while [ "$1" != env ]; do shift; done; exec "$@"')
    node.render("slurm", command="yes | head -n 1; (exit 3) | cat; echo done", mpi={"launcher": "srun"})
    assert node.run() == (3, "y\n")


@pytest.mark.parametrize(("first_line", "status", "printed"), [("#!/bin/bash", 0, "done\n"), ("#!/bin/bash -e", 1, "")])
def test_an_imported_script_keeps_its_own_rules(node, first_line, status, printed):
    Path("theirs.sbatch").write_text(f"{first_line}\n#SBATCH -t 5\nfalse | true\nfalse\necho done\n")
    node.render(**to_plain(import_file(Path("theirs.sbatch")).spec))
    assert node.run() == (status, printed)


@FORMS
@pytest.mark.parametrize("rules", [{}, {"stop_on_error": "false"}])
@pytest.mark.parametrize("command", ["yes '\\{index}' {index} | head; true", "true"])
def test_a_rendered_script_is_read_back_as_it_was_written(node, more, rules, command):
    texts = {"setup": "module load x", "command": command}
    node.render("slurm", **texts, **more, **rules)
    spec = import_file(Path("job.sbatch")).spec
    assert (spec.setup, spec.command, spec.stop_on_error) == (*texts.values(), False if rules else None)


def random_text(draw, depth):
    """Commands that all succeed, so the rules change nothing of what they print."""
    if not depth:
        return draw.choice(
            ["echo a", "echo 'b | c' \\| \"d|e\"", "echo $((1 | 2)) ${x:-f|g}", "echo done fi }", ". /dev/null"]
        )
    a, b = random_text(draw, depth - 1), random_text(draw, draw.randrange(depth))
    forms = [
        "%s | cat; %s", "%s |\n cat && %s", "{ %s; } 2>&1 | { cat; %s; }", "( %s ) | cat # a | b\n%s",
        "%s >&1 | cat | (cat; %s)",
        "if { %s; } | cat; then %s; fi | cat", "for x in 1 2; do %s; done | cat\n%s", 'echo "$( %s | cat)"; %s',
        "case a in (b|a) %s ;; *) %s ;; esac | cat", "[[ a =~ a|b && b < c ]] && %s | cat; %s",
        "cat <( %s | cat) | cat; %s", "x=$(echo a|cat); (echo $x|cat; %s); %s",
        "cat <<-END | cat\n\ta | b\n\tEND\n%s; %s", "x=(a 'b|c'); ((1 | 2)); %s; %s",
        "! { %s; } | { cat; false; }; %s",
    ]  # fmt: skip
    return draw.choice(forms) % (a, b)


@pytest.mark.parametrize("seed", range(60))
def test_text_that_succeeds_prints_the_same_under_the_rules(seed):
    from jobtui.schedulers.runtime import shell_file

    text = random_text(random.Random(seed), 3)
    assert commands_in(text), text
    strict = f"{shell_file('runtime/strict.sh')}\nset -eo pipefail\n{with_strict_rules(text)}"
    printed = [subprocess.run(["bash", "-c", each], capture_output=True, check=True).stdout for each in (text, strict)]
    assert printed[0] == printed[1], text


@pytest.mark.parametrize(
    "text", ["echo 'a | b", "if true; then a | b", "a | | b", "case a in", "echo $(a | b", "(" * 5000]
)
def test_text_that_is_not_well_formed_is_left_to_the_shell(text):
    assert with_strict_rules(text) == text
