import pytest

from jobtui.formats.importing import import_file
from jobtui.model.errors import InputError
from tests.formats.imported import SAMPLES, imported, noted, printed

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
    result = imported("JOB a echo\nJOB b absent\nSCRIPT HOLD a check.sh\nMAXJOBS big 2", echo=ECHO)
    assert noted(result) == [(2, "command"), (3, "SCRIPT HOLD"), (4, "MAXJOBS")]


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("PARENT a CHILD b", "no node named b"),
        ("PARENT a CHILD a", "wait for each other"),
        ("SCRIPT PRE a", "SCRIPT needs"),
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


@pytest.mark.parametrize(("attempt", "retry"), [("1", "0"), ("3", "2")])
def test_retry_counts_the_attempts_from_zero(attempt, retry):
    node = """executable = /bin/sh\narguments = "-c 'echo $0 $TRY' $(n)"\nenvironment = TRY=t$(RETRY)\nqueue\n"""
    result = imported('JOB a node\nVARS a n="$(RETRY)"\nRETRY a 2', node=node)
    (step,) = result.spec.resolved_steps()
    assert (printed(step, JOBTUI_ATTEMPT=attempt), noted(result)) == ([f"{retry} t{retry}\n"], [])


def test_retry_in_a_request_is_reported():
    result = imported("JOB a node", node="executable = /bin/true\nrequest_memory = 100 * ($(RETRY) + 1)\nqueue\n")
    assert (result.spec.resources.memory, noted(result)) == (100, [(2, "$(RETRY)")])


def test_scripts_become_steps_around_their_job():
    dag = "JOB a echo\nJOB b echo\nPARENT a CHILD b\n"
    dag += "SCRIPT PRE a unpack.sh $JOB a;b\nSCRIPT POST a /bin/check $MAX_RETRIES"
    result = imported(dag, echo=ECHO)
    assert [(step.name, step.command, step.after, step.on_failure) for step in result.spec.steps] == [
        ("a-pre", "./unpack.sh a 'a;b'", (), None),
        ("a", "/bin/echo own", ("a-pre",), "continue"),
        ("a-post", "/bin/check 0", ("a-pre", "a"), None),
        ("b", "/bin/echo own", ("a-pre", "a", "a-post"), None),
    ]
    assert {note.level for note in result.notes} == {"note"}


def test_what_a_script_cannot_know_as_a_step_is_reported():
    result = imported("JOB a echo\nRETRY a 2\nSCRIPT DEFER 4 60 POST ALL_NODES check $RETURN $JOBID", echo=ECHO)
    job, post = result.spec.resolved_steps()
    assert (job.on_failure, job.retry.attempts) == (None, 2)
    assert (post.command, post.retry.attempts) == ("./check 0 '$JOBID'", None)
    warned = [note.field for note in result.notes if note.level == "warning"]
    assert warned == ["DEFER", "$JOBID", "SCRIPT POST", "SCRIPT POST"]
