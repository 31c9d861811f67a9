import pytest

from jobtui.formats.importing import import_file
from jobtui.model.errors import InputError
from tests.formats.imported import SAMPLES, imported, noted

ECHO = "executable = /bin/echo\nword = own\narguments = $(word)\nqueue\n"


def test_nodes_become_steps():
    last, first = import_file(SAMPLES / "chain.dag").spec.resolved_steps()
    assert (last.after, first.after, first.retry.attempts, last.retry.attempts) == (("first",), (), 2, None)
    assert 'say "first"' in first.command


def test_variables_go_before_the_file_unless_appended():
    dag = 'JOB a echo\nJOB b echo\nVARS a word="x"\nVARS b APPEND word="y"'
    assert [step.command for step in imported(dag, echo=ECHO).spec.steps] == ["/bin/echo own", "/bin/echo y"]


def test_splices_and_inline_descriptions():
    dag = "JOB a {\nexecutable = /bin/date\n}\nSPLICE s inner\nJOB A echo NOOP\nPARENT a CHILD s\nWEAK PARENT s CHILD A"
    steps = imported(dag, echo=ECHO, inner="JOB x.1 echo\nJOB y echo\nPARENT x.1 CHILD y").spec.steps
    assert [(step.name, step.command, step.after, step.on_failure) for step in steps] == [
        ("a", "/bin/date", (), None),
        ("s-x-1", "/bin/echo own", ("a",), "continue"),
        ("s-y", "/bin/echo own", ("s-x-1", "a"), "continue"),
        ("A_2", "true", ("s-x-1", "s-y"), None),
    ]


def test_what_a_step_cannot_do_is_noted():
    result = imported("JOB a echo\nJOB b absent\nSCRIPT POST a check.sh\nMAXJOBS big 2", echo=ECHO)
    assert noted(result) == [(2, "command"), (3, "SCRIPT"), (4, "MAXJOBS")]


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("PARENT a CHILD b", "no node named b"),
        ("PARENT a CHILD a", "wait for each other"),
        ("SPLICE s job.txt", "nest"),
    ],
)
def test_refusals(rest, message):
    with pytest.raises(InputError, match=message):
        imported(f"JOB a echo\n{rest}", echo=ECHO)


def test_a_service_node_is_left_out_and_can_still_be_named():
    result = imported('JOB a {\nexecutable = /bin/true\n}\nSERVICE s s.sub\nVARS s n="1"\n', "flow.dag")
    assert ([step.name for step in result.spec.steps], noted(result)) == (["a"], [(4, "SERVICE")])


def test_all_nodes_leaves_out_splices_and_the_final_node():
    text = "JOB a none\nSPLICE b inner\nFINAL c none\nRETRY ALL_NODES 2\n"
    assert [step.retry.attempts for step in imported(text, inner="JOB x none").spec.steps] == [2, None, None]
