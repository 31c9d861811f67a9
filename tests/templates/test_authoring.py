"""Saving a form as a template."""

from pathlib import Path

import pytest

from jobtui.formats import yamlfile
from jobtui.formats.template import parse_template
from jobtui.model.fields import edited, read, to_plain
from jobtui.model.spec import Spec
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import authoring
from jobtui.services.plan.opening import Opened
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
    offered = authoring.candidates(spec, Path())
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
    [candidate] = authoring.candidates(Spec(command="run {x}"), Path())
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
