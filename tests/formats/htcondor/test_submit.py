import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.formats.htcondor import quoting
from jobtui.formats.importing import import_file
from jobtui.model.errors import InputError
from jobtui.model.spec import Gpus
from jobtui.model.sweep import expand
from tests.formats.imported import SAMPLES, imported, noted, plain, printed

PRINT = "executable = /usr/bin/printf\n"


def submit_file(settings, queue="queue"):
    return f"executable = /bin/true\n{settings}\n{queue}\n"


def test_a_gpu_job_opens_as_choices():
    result = import_file(SAMPLES / "gpu-job.sub")
    assert result.spec.resources.cpus == 16
    assert result.spec.resources.gpus == Gpus(count=1, models=("Quadro RTX 6000", "NVIDIA A40"))
    assert (result.spec.notify.email, result.spec.notify.events) == ("me@example.org", ("begin", "end", "fail"))
    assert list(result.spec.native.htcondor) == ["log", "output", "error"]
    assert noted(result) == [(9, "requirements")]


@pytest.mark.parametrize(
    ("arguments", "queue", "expected"),
    [
        ("$(Process).$(Step).$(Cluster)", "queue 1+1", ["<0.0.77>", "<1.1.77>"]),
        ("$(Item)", "Queue IN (a, b c)", ["<a>", "<b>", "<c>"]),
        ("$(x)$(Step)", "queue 2 X in a,\\\n b", ["<a0>", "<a1>", "<b0>", "<b1>"]),
        ("$(x)$(Row)", "queue x in [1::2] (\n a\n b c\n d\n)", ["<b1>", "<d3>"]),
        ("$(x) $(y)", "queue x,y from (\n1 a b\n# no\n\n2, c\n)", ["<1><a><b>", "<2><c>"]),
        ("$(x) $(y:none)", "queue x y from (\n1 a\n2\n)", ["<1><a>", "<2><none>"]),
        ("$Fn(f) $Fx(f)", "queue f from list", ["<a.tar><.gz>", "<b><.txt>"]),
        ("$(f)", "queue f matching files l* job.tx?", ["<list>", "<job.txt>"]),
        ("$INT(n,%02d) $CHOICE(Process,p,q)", "n = $(Process) * 7 / 2\nqueue 2", ["<00><p>", "<03><q>"]),
        ("$(a)", "a = 1\nqueue\na = $(a) 2\nqueue 2", ["<1>", "<1><2>", "<1><2>"]),
        ("$(late)$(DOLLAR)HOME $SUBSTR(late,1,-1)", "late = word\nqueue", ["<word$HOME><or>"]),
        (
            "$(a)",
            "if defined b\na=1\nelif version >= 9.0\nif false\na=2\nelse\na=3\nendif\nelse\na=4\nendif\nqueue",
            ["<3>"],
        ),
        ("$(a)", "include : more\nqueue", ["<included>"]),
        ("$(a)", "a @=end\none\ntwo\n@end\nqueue", ["<one><two>"]),
        (r"\"a\" 'b' `id` ;", "queue", ["<\"a\"><'b'><`id`><;>"]),
    ],
)
def test_each_job_gets_its_arguments(arguments, queue, expected):
    files = {"list": "d/a.tar.gz\nb.txt\n", "more": "a = included"}
    assert printed(imported(f"{PRINT}arguments = <%s> {arguments}\n{queue}\n", **files).spec) == expected


def test_new_quoting_keeps_a_value_in_one_argument():
    text = PRINT + "arguments = \"<%s> '$(x)' 'it''s' \"\"q\"\" ''\"\nqueue x from (\na b\n$HOME\n)"
    assert printed(imported(text).spec) == ['<a b><it\'s><"q"><>', '<$HOME><it\'s><"q"><>']


@given(st.lists(st.text("ab '\"\\\t$", max_size=5), max_size=4))
def test_new_quoting_reads_any_words(words):
    quoted = " ".join("'" + word.replace("'", "''").replace('"', '""') + "'" for word in words)
    assert quoting.arguments(f'"{quoted}"') == words


def test_a_queue_variable_may_be_a_command():
    spec = imported(PRINT + "queue 2 arguments in (a, b)").spec
    assert printed(spec) == ["a", "a", "b", "b"]


def test_statements_that_differ_by_their_number_need_no_table():
    statements = "".join(f"arguments = {n}\noutput = o{n}.txt\nqueue\n" for n in range(12))
    assert plain(PRINT + statements) == {
        "command": "/usr/bin/printf {index}",
        "sweep": {"step": {"repeat": "12"}},
        "native": {"htcondor": {"output": "o{index}.txt"}},
    }


def test_settings_that_differ_between_statements_become_parameters():
    spec = import_file(SAMPLES / "statements.sub").spec
    assert spec.native.htcondor == {"request_memory": "{request_memory}", "+Late": "{late}"}
    tasks = expand(spec.sweep)
    assert [tasks.params(n)["request_memory"] for n in range(3)] == ["100", "1G", "1G"]


@pytest.mark.parametrize(
    ("queue", "axis", "word"),
    [
        ("queue f matching *.csv", {"files": "*.csv"}, "{f_stem}"),
        ("queue f from absent.txt", {"command": "cat -- absent.txt"}, "{f}"),
        ("queue f from touch ran |", {"command": "touch ran"}, "{f}"),
    ],
)
def test_items_that_only_the_cluster_knows(queue, axis, word):
    spec = plain(submit_file("include command : touch ran\narguments = $Fn(f)", queue))
    assert (spec["sweep"], spec["command"]) == ({"f": axis}, f"/bin/true {word}")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("line", "env"),
    [
        ('environment = "A=1 B=\'x y\' C=""q"""', {"A": "1", "B": "x y", "C": '"q"'}),
        ("env = A=1; B= x y;C='q'", {"A": "1", "B": " x y", "C": "'q'"}),
    ],
)
def test_environment(line, env):
    assert imported(submit_file(line)).spec.env == env


def test_no_value_is_copied_out_of_the_environment(monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    result = imported(f'{PRINT}arguments = "$ENV(TOKEN)"\n+T = "$ENV(TOKEN)"\nqueue')
    assert "hunter2" not in repr(result)
    assert result.spec.native.htcondor == {"environment": "\"TOKEN='$ENV(TOKEN)'\"", "+T": '"$ENV(TOKEN)"'}
    assert printed(result.spec, TOKEN="later") == ["later"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("RequestMemory = 1.5 gb\nrequest_disk = 2048", {"resources": {"memory": "1.5G", "disk": "2M"}}),
        ("request_memory = 2*1024\nallowed_execute_duration = 60*90", {"resources": {"memory": "2G", "time": "1h30m"}}),
        ("request_cpus = TARGET.Cpus", {"native": {"htcondor": {"request_cpus": "TARGET.Cpus"}}}),
        ("notify_user = me@example.org", {"native": {"htcondor": {"notify_user": "me@example.org"}}}),
        ("notification = Error", {"notify": {"events": ["fail"]}}),
        ('MY.Kind = "a"\nrank = Memory', {"native": {"htcondor": {"+Kind": '"a"', "rank": "Memory"}}}),
        ("universe = docker\ndocker_image = python:3", {"container": {"image": "python:3"}}),
        ("universe = parallel\nmachine_count = 3", {"resources": {"nodes": "3"}, "mpi": {"launcher": "srun"}}),
        ("initialdir = $ENV(HOME)/w\nmax_materialize = 4", {"workdir": "~/w", "throttle": "4"}),
        (
            "request_memory = 1G\nretry_request_memory = 2G, 4G\nmax_retries = 3",
            {"resources": {"memory": "1G"}, "retry": {"attempts": "3", "memory_multiplier": "2", "memory_max": "4G"}},
        ),
    ],
)
def test_commands_become_fields_or_stay_native(settings, expected):
    assert plain(submit_file(settings)) == {"command": "/bin/true", **expected}


@pytest.mark.parametrize(
    ("expression", "gpus", "left"),
    [
        ('TARGET.CUDADeviceName != "K40m" && HasX', {"exclude": ["K40m"]}, "HasX"),
        ("(Capability == 7.5 || Capability == 8.0)", {"capability": ["7.5", "8.0"]}, None),
        ("(GlobalMemoryMb > 8191) && (DriverVersion >= 11.3)", {"memory": "8G", "cuda": "11.3"}, None),
        ("Capability >= 7 && A || B", {}, "Capability >= 7 && A || B"),
        ("A ? B : C && Capability >= 7", {}, "A ? B : C && Capability >= 7"),
        ('DeviceName == "A40" || HasX', {}, 'DeviceName == "A40" || HasX'),
    ],
)
def test_gpu_requirements(expression, gpus, left):
    spec = plain(submit_file(f"request_gpus = 1\nrequirements = {expression}"))
    assert spec["resources"]["gpus"] == {"count": "1", **gpus}
    assert spec.get("native", {}).get("htcondor", {}).get("requirements") == left


def test_the_executable_is_found_from_where_the_file_is_submitted():
    spec = imported("executable = bin/run\ninitialdir = case$(Process)\nqueue 2").spec
    assert (spec.workdir, spec.files.inputs, spec.command) == ("case{index}", ("../bin/run",), "./run")


def test_what_is_unknown_or_ignored_is_noted():
    result = imported("executable = /bin/true\narguments = $(unset)\nqueue\nrequest_cpus = 2")
    assert noted(result) == [(2, "$(unset)"), (4, "request_cpus")]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("".join(f"m{n} = $(m{n + 1})$(m{n + 1})\n" for n in range(25)) + "m25 = x\narguments = $(m0)", "100,000 char"),
        ("a = xx\n" + "a = $(a)$(a)\n" * 60, "100,000 char"),
        ("a = $(b)\nb = $(a)\narguments = $(a)", "name each other"),
        ("include : job.txt", "includes nest"),
        ("queue 99999999", "1,000,000"),
        ("arguments = $INT(Process)\nqueue 900000", "100,000 values"),
        ("request_cpus 4", "job.txt:2: expected `name = value`"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(InputError, match=message):
        imported(submit_file(settings))


def test_empty_macros_that_double_do_not_take_forever():
    chain = "".join(f"m{n} = $(m{n + 1})$(m{n + 1})\n" for n in range(28))
    assert imported(submit_file(f"{chain}m28 =\narguments = a$(m0)")).spec.command == "/bin/true a"


def test_the_bindings_are_not_used():
    code = "import sys, jobtui.formats.importing as i; i.import_file(i.Path(sys.argv[1])); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code, SAMPLES / "rows.sub"], capture_output=True, text=True).stdout
    assert "jobtui.formats.htcondor.submit" in modules.split()
    assert not {"htcondor", "htcondor2", "classad2"} & set(modules.split())


def test_another_executable_counts_its_processes_from_zero():
    text = "executable = /bin/echo\narguments = $(Process)\nqueue 2\nexecutable = /usr/bin/printf\nqueue 2\n"
    assert printed(imported(text).spec) == ["0\n", "1\n", "0", "1"]


def test_the_java_universe_is_a_java_command():
    text = "universe = java\nexecutable = Main.class\njar_files = lib/a.jar\njava_vm_args = -Xmx1g\narguments = Main 1"
    assert plain(text) == {
        "command": "java -Xmx1g -cp .:a.jar Main 1",
        "files": {"inputs": ["Main.class", "lib/a.jar"]},
    }


def test_other_spellings_of_the_logs_replace_ours():
    assert imported(submit_file("stdout = o\nStdErr = e")).spec.native.htcondor == {"output": "o", "error": "e"}


def test_a_highest_capability_holds_beside_a_lowest():
    spec = imported(submit_file("request_gpus = 1\ngpus_minimum_capability = 7.0\ngpus_maximum_capability = 8.0")).spec
    assert (spec.resources.gpus.capability, spec.native.htcondor) == ("7.0", {"require_gpus": "(Capability <= 8.0)"})


def test_a_number_may_have_a_plus_sign():
    assert plain("executable = /bin/a\npriority = +20\nqueue")["placement"] == {"priority": "20"}


def test_the_node_macro_is_empty_outside_the_parallel_universe():
    assert plain("executable = /bin/a\narguments = x$(Node)\nqueue")["command"] == "/bin/a x"


def test_items_from_standard_input_are_asked_for_as_a_file():
    assert plain("executable = /bin/a\nqueue x from -")["sweep"] == {"x": {"command": "cat items.txt"}}


def test_a_short_row_is_pointed_out():
    result = imported("executable = /bin/echo\narguments = $(a)/$(b)\nqueue a, b from (\n1 2\n3\n)")
    assert (printed(result.spec), noted(result)) == (["1/2\n", "3/\n"], [(3, "queue")])


def test_a_later_job_adds_to_the_environment_of_the_first():
    spec = imported("executable = /bin/a\nenvironment = A=1\nqueue\nenvironment = B=2\nqueue").spec
    assert spec.env == {"A": "1", "B": "{B}"}


def test_a_variable_of_the_submitter_is_not_the_one_that_the_file_sets():
    spec = imported("executable = /bin/echo\narguments = $ENV(HOME)\nenvironment = HOME=/tmp\nqueue").spec
    assert spec.native.htcondor == {"environment": "\"SUBMIT_HOME='$ENV(HOME)'\""}
    assert printed(spec, HOME="/tmp", SUBMIT_HOME="/home/a") == ["/home/a\n"]


def test_the_submit_folder_is_the_working_one_where_htcondor_does_not_tell_it():
    spec = imported("executable = /bin/echo\narguments = $ENV(PWD)/a\nqueue").spec
    assert printed(spec) == [f"{Path.cwd()}/a\n"]


def test_an_image_file_is_still_sent_with_the_job():
    assert plain("executable = /bin/a\ncontainer_image = a.sif\nqueue")["native"] == {
        "htcondor": {"transfer_container": "true"}
    }
