"""Saving a form as a template."""

from pathlib import Path

import pytest

from jobtui.formats import yamlfile
from jobtui.formats.template import parse_template
from jobtui.model.errors import InputError
from jobtui.model.fields import edited, read, to_plain
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import authoring, compose
from jobtui.services.plan.opening import Opened
from jobtui.services.sites import shared_text
from tests.libraries.making import jobtui
from tests.templates.examples import ALIGN, source_of, tasks_of

FORM = """\
command: run {reads} {lr} {model} {seed} {note}
resources: {cpus: 2, memory: 1G}
sweep: {rows: {table: s.csv}, lr: [0.10, 1e-3], model: [small, large], seed: 0..2}
"""


def saved(spec, chosen=(), base=None, answers=None, description=""):
    return authoring.text_of_form(spec, description, chosen, base, answers or {}, Cluster.named("local"))


def test_names_axes_and_fields_become_questions_whose_defaults_give_the_same_job():
    spec = yamlfile.parse(FORM).read(Spec)
    offered = [each for each in authoring.candidates(spec, Path()) if each.name != "sheet"]
    kinds = {each.name: each.question.kind for each in offered}
    assert kinds == {
        "note": "text", "rows": "table", "lr": "number", "model": "choice", "seed": "integer",
        "cpus": "integer", "memory": "text",
    }  # fmt: skip
    text = saved(spec, offered, description="A study: the first")
    assert parse_template(text).description == "A study: the first"
    assert tasks_of(text, rows="s.csv", note="n")["job"] == [task | {"note": "n"} for task in tasks_of(FORM)["job"]]
    assert source_of(text, rows="s.csv", note="n").spec.resources == spec.resources
    assert source_of(text, rows="s.csv", note="n", cpus="3").spec.resources.cpus == 3


@pytest.mark.parametrize(("kind", "result"), [("a, b", "choice"), ("File", "file"), ("", "text")])
def test_a_type_or_the_choices_are_typed(kind, result):
    candidate, _sheet = authoring.candidates(Spec(command="run {x}"), Path())
    assert authoring.with_kind(candidate.question, kind).kind == result


def test_saving_again_keeps_the_comments_and_the_questions_and_changes_only_what_was_edited():
    source, base = source_of(ALIGN, sheet="s.csv", genome="mm39", threads="2"), Opened(parse_template(ALIGN), "align")
    again = {"base": base, "answers": source.answered.answers, "description": "Align a sample sheet"}
    assert saved(source.spec, **again) == ALIGN
    changed = read(Spec, edited(Spec, to_plain(source.spec), {"resources.time": "1h", "sweep.threads": ["3"]}))
    assert saved(changed, **again) == ALIGN.replace("10m", "1h").replace("default: 1}", "default: 3}")


def test_a_template_without_questions_keeps_its_comments_and_its_spelling():
    text = "# Why we run it\ncommand: run  # quickly\nresources:\n  memory: 1024M # enough\n  gpus: 1\n"
    spec = read(Spec, edited(Spec, to_plain(source_of(text).spec), {"resources.cpus": "2"}))
    assert saved(spec, base=Opened(parse_template(text), "t")) == text + "  cpus: 2\n"


def saved_with(text, changes, **answers):
    source, base = source_of(text, **answers), Opened(parse_template(text), "t")
    changed = read(Spec, edited(Spec, to_plain(source.spec), changes))
    return saved(changed, base=base, answers=source.answered.answers, description=base.template.description)


OPTIONS = """\
ask:
  mate: {optional: true, option: --mate}
  fast: {type: flag, option: --fast}
  tag: {default: t1, option: --tag}
  memory: {default: 1G}
command: echo {fast} {mate} {tag} end
resources: {memory: "{memory}"}
"""


def test_an_edit_of_a_command_keeps_the_answers_that_were_left_out_and_doubles_no_option():
    filled = source_of(OPTIONS).spec.command
    assert saved_with(OPTIONS, {"command": f"time {filled} -v"}) == OPTIONS.replace(
        "echo {fast} {mate} {tag} end", "time echo {fast} {mate} {tag} end -v"
    )
    with pytest.raises(InputError, match="edit the template's file"):
        saved_with(OPTIONS, {"command": filled.replace("--tag", "--label")})


def test_an_edit_of_a_field_that_an_answer_or_a_choice_sets_takes_effect():
    assert saved_with(OPTIONS, {"resources.memory": "8G"}) == OPTIONS.replace("default: 1G", "default: 8G")
    text = saved_with(ALIGN, {"resources.memory": "8G"}, sheet="s.csv")
    sizes = [str(source_of(text, sheet="s.csv", genome=genome).spec.resources.memory) for genome in ("hg38", "mm39")]
    assert sizes == ["8G", "100M"] and "# the larger one" in text


def test_steps_keep_their_questions_when_one_is_added_and_an_axis_stays_with_its_step():
    text = "ask: {n: {type: integer, default: 2}}\nsteps:\n  - {name: a, command: x, resources: {cpus: '{n}'}}\n"
    steps = [{"name": "first", "command": "y"}, *to_plain(source_of(text).spec)["steps"]]
    assert source_of(saved_with(text, {"steps": steps}), n="5").spec.steps[1].resources.cpus == 5
    form = "steps: [{name: a, command: x, sweep: {seed: 0..2, m: ['1,2']}}, {name: b, command: y}]"
    spec = yamlfile.parse(form).read(Spec)
    assert tasks_of(saved(spec, authoring.candidates(spec, Path()))) == tasks_of(form)


def test_a_copy_of_a_template_takes_its_default_table_along():
    jobtui("template", "save", "mine", "sample-sheet", "-p", "local")
    assert (
        compose.checked_plan(compose.open_source("mine", Cluster.named("local")), Cluster.named("local"))[1].tasks == 3
    )


def test_an_export_means_what_the_template_meant():
    text = "ask: {token: {choices: [word, char], default: word}}\ncommand: echo {token} '/scratch/ann/x' /scratch/ann\n"
    exported = shared_text.cleaned(text, {"ann"}).text
    assert parse_template(exported).questions == parse_template(text).questions
    assert parse_template(exported).body["command"] == """echo {token} '/scratch/'"${USER}"'/x' /scratch/${USER}"""


def test_a_sheet_gets_the_names_that_are_not_asked_for():
    spec = Spec(command="align {sample} {reads} {genome}")
    offered = authoring.candidates(spec, Path())
    chosen = authoring.with_columns([each for each in offered if each.name in ("genome", "sheet")], offered)
    assert tasks_of(saved(spec, chosen), sheet="s.csv", genome="g")["job"][1] == {
        "sample": "S2",
        "reads": "b.fq",
        "genome": "g",
    }


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("align mem {reads} -v", "align {fast} mem {reads} {mate} -v"),
        ("align {reads}", "align {fast} {reads} {mate}"),
        ("align {reads}\n  echo 'a  b' \\\n  c", "align {fast} {reads} {mate}\n  echo 'a  b' \\\n  c"),
    ],
)
def test_an_edit_beside_an_absent_answer_stays_a_word_of_its_own(typed, written):
    ask = "ask: {fast: {type: flag, option: -f}, reads: text, mate: {optional: true, default: m}}\n"
    text = saved_with(ask + "command: align {fast} {reads} {mate}\n", {"command": typed}, reads="r", mate="")
    assert parse_template(text).body["command"] == written


def test_an_edit_changes_the_field_that_was_edited_and_no_other():
    short = "ask: {n: {type: integer, default: 1}}\ncommand: x\nresources: {gpus: '{n}'}\n"
    assert saved_with(short, {"resources.gpus.count": "2"}) == short.replace("default: 1", "default: 2")
    named = "ask: {k: {default: a}}\nname: '{k}'\ncommand: echo {k}\n"
    assert source_of(saved_with(named, {"name": "b"})).answered.answers == {"k": "a"}
    text = saved_with(ALIGN, {"sweep.genome": ["mm39"], "resources.memory": "8G"}, sheet="s.csv")
    sizes = [str(source_of(text, sheet="s.csv", genome=genome).spec.resources.memory) for genome in ("hg38", "mm39")]
    assert sizes == ["200M", "8G"]
    assert saved_with(ALIGN, {"sweep.threads": ["3"], "resources.cpus": "3"}, sheet="s.csv") == ALIGN.replace(
        "default: 1}", "default: 3}"
    )


def test_an_edit_of_indentation_is_saved():
    text = "ask: {m: {optional: true}}\ncommand: |\n  {m} run  it\n  for_x:\n  y\n"
    typed = source_of(text).spec.command.replace("\ny", "\n    y")
    assert parse_template(saved_with(text, {"command": typed})).body["command"] == "{m} run  it\nfor_x:\n    y\n"
