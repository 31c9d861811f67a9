"""Which files decide what is installed, and which part of a setup a build runs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.model.errors import InputError
from jobtui.model.setup_parts import for_installers, installed_folders, installs_packages
from jobtui.policy.building import cause_in
from jobtui.services.software.recipes import recipe_for
from jobtui.services.software.trees import ClusterTree, UploadTree
from jobtui.transport.local import LocalTransport
from tests.software.mirror import write

PROJECT = '[project]\nname = "a"\nreadme = "README.md"\n'
CASES = {
    "lists that name lists": (
        {"requirements.txt": "-r sub/base.txt\n-cpins.txt # not train.py", "sub/base.txt": "-r more.txt",
         "sub/more.txt": "", "pins.txt": ""},
        (),
    ),
    "a folder of wheels": ({"requirements.txt": "--find-links ./wheels\na", "wheels/a-1-py3-none-any.whl": ""}, ()),
    "one wheel": ({"requirements.txt": "vendor/a-1-py3-none-any.whl", "vendor/a-1-py3-none-any.whl": ""}, ()),
    "itself, editable": ({"requirements.txt": "-e .[dev]\r\n", "pyproject.toml": PROJECT}, (".",)),
    "itself, as a copy": ({"requirements.txt": ".", "setup.py": "open('deps.txt')", "deps.txt": ""}, (".",)),
    "a package beside it": ({"requirements.txt": "b @ file:libs/b", "libs/b/pyproject.toml": PROJECT}, ("libs/b",)),
    "a linter's settings": ({"pyproject.toml": f'{PROJECT}[tool.ruff]\nexclude = ["train.py"]\n'}, (".",)),
    "a workspace": (
        {"pyproject.toml": f'{PROJECT}[tool.uv.workspace]\nmembers = ["libs/*"]', "libs/b/pyproject.toml": PROJECT},
        (".", "libs/b"),
    ),
    "a dependency that is copied": (
        {"uv.lock": 'source = { directory = "b" }', "pyproject.toml": PROJECT, "b/pyproject.toml": PROJECT,
         "b/b.py": ""},
        (".", "b"),
    ),
    "compiled sources": ({"pyproject.toml": PROJECT, "setup.py": "ext_modules=[]", "fast.c": "", "v.inc": ""}, (".",)),
    "itself, in quotes": ({"requirements.txt": '-e ".[dev]"', "pyproject.toml": PROJECT}, (".",)),
    "a list in a folder": ({"requirements/dev.txt": "-e .", "pyproject.toml": PROJECT}, (".",)),
    "conda's pip": (
        {"environment.yml": "dependencies: [{pip: [-r more.txt, -e .]}]", "more.txt": "", "setup.py": ""},
        (".",),
    ),
}  # fmt: skip
BYSTANDERS = {"train.py": "", "README.md": "", "src/a/__init__.py": ""}


def trees(folder):
    files = {f"project/{path.relative_to(folder)}": str(path) for path in folder.rglob("*")}
    return UploadTree(files, "project"), ClusterTree(LocalTransport(), str(folder))


@pytest.mark.parametrize(("files", "projects"), CASES.values(), ids=CASES)
def test_the_inputs_are_the_files_that_have_a_say(tmp_path, files, projects):
    for tree in trees(write(tmp_path / "code", files | BYSTANDERS)):
        recipe = recipe_for(next(iter(files)), tree, "code/project", "", ".")
        assert (recipe.inputs, recipe.projects) == (tuple(sorted(files)), projects)


@pytest.mark.parametrize(
    "described",
    [
        {"setup.py": "setup(scripts=glob('bin/*'))"},
        {"setup.py": "setup(cmdclass={'build_py': Generate})"},
        {"pyproject.toml": f"{PROJECT}[tool.hatch.build.targets.wheel.force-include]\nconfigs = 'a/configs'"},
    ],
)
def test_every_file_counts_for_a_project_whose_install_copies_or_generates_some(tmp_path, described):
    files = {"requirements.txt": "-e ."} | described | BYSTANDERS
    for tree in trees(write(tmp_path / "code", files)):
        assert recipe_for("requirements.txt", tree, "code", "", ".").inputs == tuple(sorted(files))


def test_a_new_package_at_the_top_is_a_new_recipe(tmp_path):
    def recipe(files):
        return recipe_for("requirements.txt", trees(write(tmp_path / "code", files))[0], "code", "", ".")

    first = recipe({"requirements.txt": "-e .", "setup.py": "", "one/__init__.py": ""})
    assert recipe({"one/__init__.py": "edited", "one/more.py": ""}) == first != recipe({"two/__init__.py": ""})


def test_a_list_that_powershell_wrote_is_followed(tmp_path):
    folder = write(tmp_path / "code", {"more.txt": ""})
    (folder / "requirements.txt").write_text("-r more.txt\r\n", "utf-16")
    for tree in trees(folder):
        assert recipe_for("requirements.txt", tree, "code", "", ".").inputs == ("more.txt", "requirements.txt")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a: [", "not YAML"), ("name: x", "no list of `dependencies`"), ("dependencies: [--force]", "lists of names")],
)
def test_a_bad_environment_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        recipe_for("environment.yml", trees(write(tmp_path / "code", {"environment.yml": text}))[0], "code", "", ".")


KEPT = {
    "module load python/3.12": "module load python/3.12 || exit",
    "module purge && module load gcc && make": "module purge && module load gcc && : || exit",
    "export PIP_INDEX_URL=$(cat ~/index)": None,
    "if [ -d x ]; then export A=1; rm -r x; fi": "if [ -d x ]; then export A=1; :; fi",
    "export A=1 && echo a >notes && export B={seed}": "export A=1 && : && :",
    'export PATH="$HOME/my tools:${PATH}"': None,
    "[ -f env.sh ] && . env.sh": None,
    'eval "$(micromamba shell hook -s bash)"': None,
    "if [ -d /apps ]; then\n  module use /apps\nfi": None,
    "TOOLS=/opt/x": None,
}
LEFT_OUT = [
    "rm -rf out/*",
    "export OUT=out/{seed}",
    "cp -r data $TMPDIR",
    "A=1 python prepare.py",
    "until [ -e go ]; do A=1; done",
    "cat >notes <<END\nexport A=1\nEND",
    "# module load x",
    "tidy() { rm -r x; export A=1; }",
    "export A=$(rm -r x)",
    "B=`python prepare.py`",
]


@given(st.lists(st.sampled_from([*KEPT, *LEFT_OUT]), max_size=6))
def test_a_build_runs_only_what_shapes_the_environment(statements):
    wanted = [KEPT[each] or each for each in statements if each in KEPT]
    assert for_installers("\n".join(statements)) == "\n".join(wanted)


@pytest.mark.parametrize(
    ("setup", "installs", "folders"),
    [
        ("[ -d v ] || python3 -m venv v\nv/bin/pip install -q -e .[dev] numpy", True, ["."]),
        ("uv pip install ./libs/a -f ./wheels -r ./requirements.txt", True, ["libs/a"]),
        ("uv sync", True, ["."]),
        ("echo pip install .; conda activate x", False, []),
    ],
)
def test_a_setup_that_installs_is_recognised(setup, installs, folders):
    assert (installs_packages(setup), installed_folders(setup)) == (installs, folders)


def test_the_cause_is_taken_from_the_last_item_and_not_from_the_notes_after_it():
    chatter = [f"  copying file {n}" for n in range(30)]
    log = [
        "jobtui: downloading for a.txt, on login", "ERROR: an older trouble", "jobtui: installing a.txt, on cpu1",
        "Building wheel", "  error: subprocess-exited-with-error", *chatter,
        "  fast.c:1: fatal error: zlib.h: No such file", *chatter, "  note: This error originates from a subprocess",
    ]  # fmt: skip
    quoted = cause_in("\n".join(log))
    assert (quoted[0].strip(), quoted[-1].strip()) == (log[4].strip(), "fast.c:1: fatal error: zlib.h: No such file")
