import runpy
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

from jobtui.formats import yamlfile
from jobtui.formats.schema import ROOTS, json_schema
from jobtui.formats.template import load_template
from jobtui.model.errors import InputError

ROOT = Path(__file__).parents[2]
FILES = {
    "spec": ("examples/*/job.yaml", "profiles/*/templates/*.yaml", "tests/stored/*/spec.yaml"),
    "profile": ("profiles/*/profiles/*.yaml", "tests/stored/*/config/profiles/*.yaml"),
}


def test_the_published_schemas_and_reference_are_current():
    for name, text in runpy.run_path(str(ROOT / "docs/generate.py"))["files"]().items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == text, "run: python docs/generate.py"


@pytest.mark.parametrize(("kind", "pattern"), [(kind, pattern) for kind in FILES for pattern in FILES[kind]])
def test_the_schema_accepts_the_files_that_ship(kind, pattern):
    Draft7Validator.check_schema(schema := json_schema(kind))
    paths = list(ROOT.glob(pattern))
    assert paths
    for path in paths:
        load_template(path) if kind == "spec" else yamlfile.load(path).read(ROOTS[kind])
        Draft7Validator(schema).validate(yaml.safe_load(path.read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    "text",
    ["comand: x", "version: 2", "resources: {memory: 32}", "resources: {time: '12'}", "resources: {cpus: 0}",
     "resources: {gpus: many}", "notify: {events: [later]}", "steps: [{nmae: a}]", "sweep: {a: {tabel: x}}",
     "env: {A: [1]}", "steps: [{version: 1}]"],
)  # fmt: skip
def test_the_schema_refuses_what_jobtui_refuses(text):
    assert not Draft7Validator(json_schema("spec")).is_valid(yaml.safe_load(text))
    with pytest.raises(InputError):
        yamlfile.parse(text).read(ROOTS["spec"])
