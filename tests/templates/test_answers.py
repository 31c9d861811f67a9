"""From a template and its answers to tasks, offline."""

import random
import subprocess
from pathlib import Path

import pytest

from jobtui.formats.template import parse_template
from jobtui.model.errors import InputError
from jobtui.model.sweep import Axis
from jobtui.model.units import Size
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose, convert
from jobtui.services.plan.answer_checks import answer_problems
from jobtui.services.sites.answered_paths import path_problems
from jobtui.store import profiles, templates
from tests.templates.examples import ALIGN, plan_of, source_of, tasks_of

PAIRED = """\
ask:
  mode: {choices: [single, paired], default: single}
  mate: {when: mode = Paired, option: --mate}
  fast: {type: flag, option: --fast}
  tag: {optional: true}
command: printf '<%s>' {mate} {fast} --tag={tag} "{tag}/x" end
env: {TAG: "{tag}", KEPT: "1"}
"""


def printed(text, **answers):
    """What its only task prints, when its rendered script is run."""
    files = convert.render(source_of(text, **answers), Cluster.named("slurm")).files
    Path("job.sh").write_text(files["job.sbatch"])
    env = {"PATH": "/usr/bin:/bin", "SLURM_ARRAY_TASK_ID": "0", "SLURM_JOB_ID": "1"}
    return subprocess.run(["bash", "job.sh"], capture_output=True, env=env, check=True).stdout.decode()


def refusal(text, **answers):
    with pytest.raises(InputError) as caught:
        plan_of(text, **answers)
    return str(caught.value)


def test_a_table_is_the_sweep_and_an_answer_is_a_parameter_that_may_fill_a_field():
    assert tasks_of(ALIGN, sheet="s.csv", genome="MM39", threads="2")["job"] == [
        {"sample": "S1", "reads": "a.fq", "genome": "mm39", "threads": "2"},
        {"sample": "S2", "reads": "b.fq", "genome": "mm39", "threads": "2"},
    ]
    resources = source_of(ALIGN, sheet="s.csv", genome="mm39", threads="2").spec.resources
    assert (resources.cpus, resources.memory) == (2, Size(100))


@pytest.mark.parametrize("threads", ["2,16,4", "[2, 16, 4]", ["2", "16", "4"]])
def test_several_values_make_a_sweep_whose_tasks_get_the_largest_amounts(threads):
    source = source_of(ALIGN, sheet="s.csv", genome="mm39,hg38", threads=threads)
    assert (source.spec.resources.cpus, source.spec.resources.memory) == (16, Size(200))
    assert {note.field: note.message.rpartition(" ")[2] for note in source.notes} == {"threads": "16", "genome": "200M"}
    assert len(tasks_of(ALIGN, sheet="s.csv", genome="mm39,hg38", threads=threads)["job"]) == 12


@pytest.mark.parametrize(
    "field",
    ["resources: {nodes: '{n}'}", "resources: {gpus: '{n}'}", "placement: {partition: 'p{n}'}", "sweep: {x: '0..{n}'}"],
)
def test_several_values_are_refused_for_a_field_that_would_change_what_a_task_does(field):
    assert "submit one value at a time" in refusal(f"ask: {{n: integer}}\ncommand: echo {{n}}\n{field}", n="1,2")


def test_choices_that_set_different_variables_make_no_sweep():
    text = "ask: {g: {choices: [{a: {env: {REF: /a}}}, b]}}\ncommand: echo $REF"
    assert source_of(text, g="a").spec.env == {"REF": "/a"} and source_of(text, g="b").spec.env == {}
    assert "g: sets env.REF" in refusal(text, g="b,a")


@pytest.mark.parametrize(
    ("answers", "words"),
    [
        ({"genome": "hg83"}, "genome: 'hg83' is not a choice; choose from hg38, mm39"),
        ({"threads": "17"}, "threads: '17' is not a whole number from 1 to 16"),
        ({"threads": "0..4"}, "'0' is not a whole number from 1"),
        ({"threads": "1..2..0.5"}, "not a range of whole numbers"),
        ({"threads": "2.5"}, "not a whole number"),
        ({"threads": "1,000"}, "could be one number or several; write 1000 or [1,000]"),
        ({"threads": "2, 02"}, "a value is given twice"),
        ({"genom": "hg38"}, "genom: there is no such question; did you mean genome?"),
        ({"sheet": ""}, "sheet: needs an answer: a table with the columns sample, reads"),
        ({"sheet": ["s.csv", "s.csv"]}, "takes one answer"),
        ({"sheet": "none.csv"}, "none.csv: No such file"),
    ],
)
def test_a_wrong_or_missing_answer_is_named(answers, words):
    assert words in refusal(ALIGN, **{"sheet": "s.csv"} | answers)


def test_a_decimal_comma_is_not_taken_for_two_numbers():
    text = "ask: {x: number}\ncommand: echo {x}"
    assert "write 1.5 or [1,5]" in refusal(text, x="1,5")
    assert tasks_of(text, x="0.10,1e-3")["job"] == [{"x": "0.10"}, {"x": "1e-3"}]


def test_a_hidden_or_blank_answer_is_neither_required_nor_passed():
    assert printed(PAIRED) == "<end>" and source_of(PAIRED).spec.env == {"KEPT": "1"}
    source = source_of(PAIRED, mate="b.fq")
    assert "mate" not in source.answered.answers and "asked only if mode is paired" in source.notes[0].message
    assert printed(PAIRED, mode="paired", mate="b c", fast="YES", tag="t") == "<--mate><b c><--fast><--tag=t><t/x><end>"
    assert "mate: needs an answer" in refusal(PAIRED, mode="paired")
    assert "only some of the values of mode" in refusal(PAIRED, mode="single,paired", mate="b")
    assert "shares the word" in refusal("ask: {a: text, b: {optional: true}}\ncommand: run --in={a},{b}", a="1")


def test_an_answer_is_literal_text_wherever_it_stands():
    text = """ask: {a: text, b: text}\ncommand: printf '<%s>' {a} "x{a}" '{a}y' "$E" {b}\nenv: {E: "{a}"}"""
    pieces = [
        "$(touch hit)",
        "`touch hit`",
        "'",
        '"',
        "\\",
        "{b}",
        "{index}",
        " ",
        ";",
        "*",
        "\n",
        ",",
        "é",
        "1..3",
        "-n",
    ]
    generator = random.Random(22)
    for _ in range(25):
        value = "v" + "".join(generator.choices(pieces, k=4))
        assert printed(text, a=value, b="2") == f"<{value}><x{value}><{value}y><{value}><2>"
    assert not Path("hit").exists()


@pytest.mark.parametrize(
    "field",
    ["notify: {command: 'echo {a}'}", "sweep: {x: {command: 'ls {a}'}}", "native: {htcondor: {rank: '{a}'}}",
     "container: {image: x.sif, options: '--home {a}'}", "steps: [{name: s, mpi: {options: '-x {a}'}}]"],
)  # fmt: skip
def test_where_nothing_would_quote_an_answer_it_must_be_a_plain_word(field):
    text = f"ask: {{a: text}}\ncommand: 'true'\n{field}"
    assert source_of(text, a="data/x-1.csv").spec
    with pytest.raises(InputError, match="can hold only letters"):
        source_of(text, a="$(touch hit)")


def test_a_field_that_an_answer_cannot_fill_blames_the_question():
    assert refusal("ask: {m: text}\ncommand: x\nresources: {Memory: {m}}", m="32").startswith(
        "m: fills resources.memory"
    )


def test_a_change_wins_over_a_choice_and_a_change_of_its_axis_is_an_answer():
    source = source_of(ALIGN, {"resources.memory": "1G", "sweep.threads": ["2", "3"]}, sheet="s.csv")
    assert (source.spec.resources.memory, source.spec.resources.cpus) == (Size(1024), 3)
    with pytest.raises(InputError, match="not a choice"):
        source_of(ALIGN, {"sweep.genome": "hg83"}, sheet="s.csv")


def test_in_a_workflow_an_answer_goes_to_the_steps_that_use_it():
    text = """\
ask: {sheet: {type: table, columns: [sample]}, genome: {choices: [a, b]}, title: text}
steps:
  - {name: trim, command: "trim {sample}"}
  - {name: align, after_each: trim, command: "align {sample} {genome}"}
  - {name: merge, after: [align], command: "merge {title}"}
  - {name: end, after: [merge], command: date}
"""
    tasks = tasks_of(text, sheet="s.csv", genome="a,b", title="T")
    assert tasks["trim"] == tasks["align"] == [{"sample": s, "genome": g} for s in ("S1", "S2") for g in "ab"]
    assert (tasks["merge"], tasks["end"]) == ([{"title": "T"}], [{}])


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeffSample;READS\r\nS1;a.fq\r\n\r\nS2;b.fq\r\n;\r\n",
        "Run 7\nreads\tConc (ng/µl)\tsample\tgenome\na.fq\t0,5\tS1\tx\nb.fq\t\tS2\ty\n",
        "My samples,,\n,,\n,Sample ,Reads\n1,S1,a.fq\n2,S2,b.fq\n",
        "| Sample | Reads |\n|---|---|\n| S1 | a.fq |\n| S2 | b.fq |\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_tasks_of_a_clean_one(saved):
    Path("saved.csv").write_bytes(saved.encode())
    assert tasks_of(ALIGN, sheet="saved.csv") == tasks_of(ALIGN, sheet="s.csv")


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        ("sample,fastq\nS1,a\n", "has no column reads; it has sample, fastq"),
        ("sample,Reads,READS\nS1,a,b\n", "two columns are named reads"),
        ("sample,reads\nS1\n", "1 value, but the header names 2"),
        ("sample,notes,reads,lane\nS1,a.fq,1\n", "3 values, but the header names 4"),
    ],
)
def test_a_table_that_does_not_have_the_columns_is_refused(saved, words):
    Path("saved.csv").write_text(saved)
    assert words in refusal(ALIGN, sheet="saved.csv")


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        ("{a: {type: int}}", "t:1: ask.a.type: 'int' is not a choice"),
        ("{a: {choices: [x], default: y}}", "ask.a.default: 'y' is not a choice"),
        ("{a: {min: 1}}", "ask.a.min: needs `type: integer`"),
        ("{a: {when: b}, b: flag}", "no question above it is named b"),
        ("{a: [x, y], b: {when: {a: z}}}", "ask.b.when: 'z' is not a choice"),
        ("{a: {choices: {x: {memory: 1G}}}}", "ask.a.choices.x.memory: unknown key; did you mean resources.memory?"),
        ("{index: text}", "cannot name a question"),
        ("{lr: number}\nsweep: {lr: [1]}", "sweep.lr: is a question too"),
        ("{a: text}\nresources: {cpus: '{b}'}", "t:2: resources.cpus: '{b}' is not a whole number"),
        ("{a: text}\nsteps: oops", "steps"),
        ("[a, b]", "ask: expected"),
    ],
)
def test_an_authors_mistake_is_named_with_its_line(ask, words):
    with pytest.raises(InputError) as caught:
        parse_template(f"ask: {ask}\ncommand: x", "t")
    assert words in str(caught.value)


def test_a_mangled_template_is_refused_and_never_crashes():
    generator, pieces = random.Random(22), ["", "[]", "{}", "x", "[[1]]", "{a: [b]}", "'{threads}'", "{threads}", "-1"]
    text, outcomes = ALIGN + "steps:\n  - name: a\n    sweep: {x: [1]}\n    files: {upload: .}\n", set()
    for _ in range(300):
        lines = text.splitlines()
        at = generator.choice([n for n, line in enumerate(lines) if ":" in line])
        depth = len(lines[at]) - len(lines[at].lstrip())
        end = next((n for n in range(at + 1, len(lines)) if not lines[n].startswith(" " * (depth + 1))), len(lines))
        lines[at:end] = [f"{lines[at].partition(':')[0]}: {generator.choice(pieces)}"]
        try:
            outcomes.add(bool(plan_of("\n".join(lines), sheet="s.csv", threads="1,2")))
        except InputError:
            outcomes.add(False)
    assert outcomes == {True, False}


def problems_of_paths(text, **answers):
    source, cluster = source_of(text, **answers), Cluster.named("local")
    return [problem.message for problem in path_problems(source, compose.check(source, cluster), cluster)]


def test_a_path_is_looked_for_where_the_job_will_read_it(home):
    for name in ("work/in.txt", "code/run.py", "code/data/big.bin"):
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).touch()
    in_place = "ask: {f: file}\ncommand: cat {f}\nworkdir: work"
    assert problems_of_paths(in_place, f="in.txt") == problems_of_paths(in_place, f="~/s.csv") == []
    assert problems_of_paths(in_place, f="s.csv") == [f"there is no file {home}/work/s.csv on local"]
    assert "is a folder, not a file" in problems_of_paths(in_place, f="../code")[0]
    assert tasks_of(in_place, f="~/s.csv")["job"] == [{"f": f"{home}/s.csv"}]
    uploading = "ask: {f: file}\ncommand: cat {f}\nfiles: {upload: code, exclude: [data]}"
    assert problems_of_paths(uploading, f="./run.py") == []
    assert "left out of the upload" in problems_of_paths(uploading, f="data/big.bin")[0]
    assert "has no file s.csv" in problems_of_paths(uploading, f="s.csv")[0]


def test_a_script_that_is_the_upload_goes_by_its_name_in_the_task(home):
    plan = plan_of("ask: {f: file}\ncommand: sh {f}\nfiles: {upload: '{f}'}", f="~/s.csv")
    assert (plan.spec.files.upload, plan.steps[0].tasks.rows) == (f"{home}/s.csv", [("s.csv",)])


def test_every_starter_has_a_description_and_needs_no_answer(home):
    (home / "hello").mkdir()  # a folder does not hide a template
    for file in templates.available(profiles.load("slurm")):
        source = compose.open_source(file.name, Cluster.named("slurm"))
        assert templates.load(file).description
        assert compose.check(source, Cluster.named("slurm")).problems == [], file.name


def test_a_path_gives_its_name_and_its_stem():
    text = "ask: {f: {type: file, optional: true}}\ncommand: printf '<%s>' {f_name} {f_stem}.out end\nname: j-{f_stem}"
    assert printed(text, f="data/a b.fq.gz") == "<a b.fq.gz><a b.fq.out><end>" and printed(text) == "<end>"
    assert source_of(text, f="data/a.fq").spec.name == "j-a"
    assert "there is no file" in problems_of_paths(text, f="data/a.fq")[0]


@pytest.mark.parametrize(
    ("written", "arguments"),
    [
        ('"$(pwd)"/{x}/tmp $(pwd)/{x} $(echo a b)/{x} `pwd`/{x} "{x}"/* end', "<end>"),
        ('"{x}" \'{x}\' "the mate: {x}" $(echo {x} in)', "<><><the mate: ><in>"),
        ('$([ -n "{x}" ] || echo blank) # it\'s {x} here', "<blank>"),
    ],
)
def test_a_blank_answer_leaves_no_part_of_a_path_behind(written, arguments):
    assert printed(f"ask: {{x: {{optional: true}}}}\ncommand: |\n  printf '<%s>' {written}") == arguments


@pytest.mark.parametrize(
    "command",
    [
        'ls "my data/{x}"',
        "cd {x} && ls",
        "[ -n {x} ]",
        "echo > {x} other",
        "sh -c 'ls {x}/tmp'",
        "cat <<E\n  {x}/tmp\n  E",
    ],
)
def test_a_template_is_refused_where_a_blank_answer_would_change_what_it_means(command):
    with pytest.raises(InputError, match="x: cannot be left out"):
        parse_template(f"ask: {{x: {{optional: true, default: a}}}}\ncommand: |\n  {command}")


def test_an_option_comes_only_before_a_word_that_is_the_answer():
    ask = "ask: {m: {option: --mate}, o: {option: --out=}, f: {type: flag, option: -f}}\n"
    text = ask + """command: printf '<%s>' "{m}" x={m} {o} {f} fast={f}"""
    assert printed(text, m="a b", o="c") == "<--mate><a b><x=a b><--out=c><fast=false>"


def test_a_table_that_is_not_asked_for_takes_its_columns_along():
    text = (
        "ask: {many: flag, sheet: {type: table, columns: [sample], when: many}}\ncommand: printf '<%s>' {sample}.b end"
    )
    assert printed(text) == "<end>" and printed(text, many="yes", sheet="s.csv") == "<S1.b><end>"


def test_no_step_is_swept_by_a_guess():
    steps = "steps: [{name: a, command: 'run {sample}'}, {name: b, command: \"awk '{print}'\"}]"
    assert "needs `columns` in a workflow" in refusal(f"ask: {{sheet: table}}\n{steps}", sheet="s.csv")
    assert "no step uses it" in refusal(f"ask: {{n: integer}}\n{steps}", n="1,2")
    placed = "ask: {n: integer}\nsteps: [{name: a, command: x, sweep: {seed: '{n}'}}, {name: b, command: y}]"
    assert tasks_of(placed, n="1..2") == {"a": [{"seed": "1"}, {"seed": "2"}], "b": [{}]}
    assert "only sets fields" in refusal("ask: {n: integer}\ncommand: x\nresources: {cpus: '{n}'}", n="1,2")


def test_an_answer_that_is_read_as_a_variable_is_a_parameter():
    assert printed("ask: {n: integer}\ncommand: echo $PARAM_n\nresources: {cpus: '{n}'}", n="2") == "2\n"
    assert tasks_of("ask: {g: text}\nsteps: [{name: a, command: 'echo ${PARAM_g}'}]", g="x") == {"a": [{"g": "x"}]}


def test_a_change_of_the_sweep_comes_last_and_an_answer_that_it_replaces_is_not_recorded():
    text = "ask: {lr: {type: number, default: 1}, seed: {type: integer, default: 0..3}}\ncommand: run {lr} {seed}"
    assert source_of(text, {"sweep.lr": "0.7"}, lr="0.5").answered.answers["lr"] == "0.7"
    drawn = source_of(text, {"sweep.lr": {"random": "uniform(5, 9)", "count": "1"}, "sweep.seed": ""})
    assert list(drawn.spec.sweep) == ["lr"] and drawn.answered.answers == {}
    assert source_of(text, {"sweep": ""}).spec.sweep == {}


def test_a_condition_compares_numbers_by_their_value():
    assert "b: needs an answer" in refusal("ask: {n: number, b: {when: {n: 1}}}\ncommand: x {n} {b}", n="1.0")


@pytest.mark.parametrize(
    ("name", "value", "words"), [("g", "HG38", "as hg38"), ("trim", "yes", "as true"), ("f", "~/a", "full path")]
)
def test_a_value_that_is_added_later_must_be_as_an_answer_is_passed(name, value, words):
    source = source_of("ask: {g: [hg38, mm39], trim: flag, f: file}\ncommand: x {g} {trim} {f}", g="mm39", f="s.csv")
    [problem] = answer_problems(source.answered, {name: Axis(values=(value,))}, is_editable=False)
    assert problem.level == "error" and words in problem.message


def warnings_of(text, **answers):
    return [each.message for each in compose.check(source_of(text, **answers), Cluster.named("slurm")).problems]


def test_tasks_that_would_write_over_one_another_get_a_warning():
    [warning] = warnings_of(ALIGN, sheet="s.csv", genome="hg38,mm39")
    assert "for each genome seem to write the same {sample}.bam" in warning
    for safe in ALIGN.replace(".bam", ".{genome}.bam 2>&1 >/dev/null"), ALIGN + "files: {upload: .}":
        assert warnings_of(safe, sheet="s.csv", genome="hg38,mm39") == []
    Path("twice.csv").write_text("sample,reads\nS1,a\nS1,b\n")
    assert warnings_of(ALIGN, sheet="twice.csv")[0].endswith("several rows have the sample S1")
    assert "save its sheet as CSV" in refusal(ALIGN, sheet="samples.XLSX")


def test_a_test_gets_the_plain_answer_and_an_inner_shell_the_option():
    ask = "ask: {m: {optional: true, option: --mate}, f: {type: flag, option: -f}}\n"
    text = ask + """command: '[ -n "{m}" ] && [ {f} = true ] && bash -c "echo tool {f} {m}"'"""
    assert printed(text, m="b.fq", f="yes") == "tool -f --mate b.fq\n"


def test_a_blank_answer_leaves_no_bare_export():
    text = 'ask: {m: {optional: true}}\ncommand: export X={m}; export PATH={m}/bin:$PATH; echo "[$X] $PATH"'
    assert printed(text) == "[] /usr/bin:/bin\n"


def test_a_home_in_text_gets_a_warning_and_an_axis_is_not_swept_twice():
    assert "not the home folder" in source_of("ask: {o: text}\ncommand: mkdir {o}", o="~/res").notes[0].message
    assert "is the axis seed already" in refusal(
        "ask: {n: integer}\ncommand: x {seed} {n}\nsweep: {seed: '{n}'}", n="1,2"
    )
