"""What `check` says of a spec, offline. Submitting, the form and the API all ask it."""

import pytest

from jobtui.formats import yamlfile
from jobtui.model.spec import Spec
from jobtui.model.sweep import Tasks
from jobtui.policy.clashes import CLASHES
from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose
from tests.policy.sites import profile_of
from tests.routes import on

TRIM = "{name: trim, sweep: {sample: [a, b]}}"


def source_of(text, **fields):
    return compose.Source(yamlfile.parse(text).read(Spec), **fields)


def cluster_of(profile="scheduler: slurm"):
    return Cluster(profile_of(f"name: site\n{profile}"))


def problems(text, profile="scheduler: slurm"):
    return compose.check(source_of(text), cluster_of(profile)).problems


@on("local")
def test_a_name_that_no_sweep_fills_is_warned_of_by_check_and_by_submit(route):
    for command in (["check"], ["submit", "--wait"]):
        done = route.run(*command, route.spec(command="echo {lr}"))
        assert "Sweep gives no values for {lr}, so it runs as written" in done.stdout + done.stderr


def test_each_step_is_warned_of_by_itself_and_a_follower_has_its_parents_names():
    steps = f"[{TRIM}, {{name: align, after_each: trim}}, {{name: merge, after: align}}]"
    assert [each.field for each in problems(f"command: echo {{sample}}\nsteps: {steps}")] == ["steps.2.command"]


def test_a_near_miss_names_the_parameter():
    [problem] = problems("command: echo {sampel}\nsweep: {sample: [a]}")
    assert problem.message.endswith("did you mean sample?")


@pytest.mark.parametrize(
    ("setup", "level"),
    [
        (". ~/venv/bin/activate", "error"),
        ('module load x\nsource "$HOME/venv/bin/activate"', "error"),
        (". ~/.profile || true", "warning"),
        ("export PATH=${HOME}/bin:$PATH", "warning"),
        ("# . ~/venv/bin/activate", None),
        ("export HOME=$SCRATCH\n. ~/venv/bin/activate", None),
        (". /scratch/venv/bin/activate; rm -f old~/x", None),
    ],
)
def test_setup_in_a_home_that_the_nodes_lack(setup, level):
    source = compose.Source(Spec(command="true", setup=setup))
    found = compose.check(source, cluster_of("scheduler: slurm\ncompute: {home: absent}")).problems
    assert [(each.field, each.level) for each in found] == ([("setup", level)] if level else [])
    assert compose.check(source, cluster_of()).problems == []


@pytest.mark.parametrize(
    ("steps", "field"),
    [
        ("[{name: align, after_each: trim}]", "steps.0.after_each"),
        ("[{name: trim}, {name: align, after_each: trim}]", "steps.1.after_each"),
        (f"[{TRIM}, {{name: align, after_each: trim, sweep: {{n: 1..2}}}}]", "steps.1.sweep"),
        ("[{name: a, after_each: b}, {name: b, after_each: a}]", "steps.0.after_each"),
        ("[{name: trim, sweep: {index: 1..2}}, {name: align, after_each: trim}]", "steps.0.sweep.index"),
        (f"[{TRIM}, {{name: align, after_each: trim, files: {{outputs: bam}}}}]", "steps.1.files.outputs"),
    ],
)
def test_what_is_wrong_with_a_follower(steps, field):
    [problem] = problems(f"command: 'true'\nsteps: {steps}")
    assert (problem.field, problem.level) == (field, "error")
    if problem.fix:
        fixed = yamlfile.parse(f"command: 'true'\nsteps: {steps}").read(Spec, problem.fix)
        assert compose.check(compose.Source(fixed), cluster_of()).problems == []


def test_the_steps_of_a_row_take_turns_at_its_path():
    steps = f"[{TRIM}, {{name: align, after_each: trim}}]"
    assert problems(f"command: 'true'\nfiles: {{outputs: '{{sample}}.bam'}}\nsteps: {steps}") == []


def test_a_generator_runs_once_and_draws_are_shared():
    asked = []
    sweep = "{sample: {command: ls}, x: {random: 'uniform(0, 1)', count: 2}}"
    source = source_of(f"command: 'true'\nsteps: [{{name: b, after_each: a}}, {{name: a, sweep: {sweep}}}]")
    cluster = cluster_of()
    verdict = compose.check(source, cluster, lambda *arguments: asked.append(arguments) or (("s1",), ("s2",)))
    parent, follower = compose.make_plan(source, verdict, cluster.profile).steps
    assert (len(asked), parent.count, follower.tasks, follower.spec.after) == (1, 4, parent.tasks, ("a",))


def test_a_follower_whose_tasks_come_from_a_run_spells_them_out():
    tasks = {"trim": Tasks(("sample",), [3, 5], [("a",), ("b",)]), "align": Tasks(("sample",), [5], [("b",)])}
    text = f"command: 'true'\nsteps: [{TRIM}, {{name: align, after_each: trim, sweep: {{sample: [b]}}}}]"
    plan, _ = compose.checked_plan(source_of(text, tasks=tasks), cluster_of())
    assert {step.name: step.tasks for step in plan.steps} == tasks


PACKED = "sweep: {n: 1..2}\nworkers: 2\n"
CONTINUES = "checkpoint: true\nresources: {time: 1h}"
GROWS = "retry: {memory_multiplier: 2}\nresources: {memory: 1G}"
SLURM, POOL = "scheduler: slurm\n", "scheduler: htcondor\n"
GRID = POOL + "htcondor: {shared_filesystem: false}"
REFUSED = [  # in the order of the table
    (PACKED + CONTINUES, SLURM),
    (PACKED + "schedule: {every: 1d}", SLURM),
    (PACKED + "resources: {nodes: 2}", POOL),
    (PACKED + GROWS, POOL),
    (PACKED + "native: {htcondor: {+Row: '{n}'}}", POOL),
    (PACKED + "files: {inputs: '/data/{n}'}", GRID),
    (PACKED + "workdir: '/data/{n}'", GRID),
    (PACKED + "container: 'python:{n}'", GRID),
    ("software: uv.lock\ncontainer: /image.sif", SLURM),
    ("checkpoint: true\nresources: {time: 1h, nodes: 2}", POOL),
    ("resources: {nodes: 2}", GRID),
    ("resources: {tasks_per_node: 2}\nmpi: {launcher: srun}", POOL),
    ("sweep: {n: 1..2}\nnative: {slurm: {array: 1-2}}", SLURM),
    (GROWS + "\nnative: {slurm: {array: 1-2}}", SLURM),
    (CONTINUES + "\nnative: {slurm: {no-requeue: ''}}", SLURM),
    (GROWS, SLURM + "directives: {mem: ''}"),
    ("schedule: {every: 1d}", SLURM + "compute: {submit: false}"),
    (GROWS, SLURM + "compute: {submit: false}"),
    (CONTINUES, SLURM + "compute: {control: false}"),
    ("on_failure: stop", SLURM + "compute: {control: false}"),
]


@pytest.mark.parametrize(("clash", "case"), list(zip(CLASHES, REFUSED, strict=True)), ids=range(len(REFUSED)))
def test_each_clash_is_refused_and_its_fix_ends_that(clash, case):
    document, cluster = yamlfile.parse(f"command: 'true'\n{case[0]}"), cluster_of(case[1])
    [error] = compose.check(compose.Source(document.read(Spec)), cluster).errors
    assert (error.field, error.message.startswith(clash.reason.format(site="site"))) == (clash.field, True)
    if error.fix:
        assert compose.check(compose.Source(document.read(Spec, error.fix)), cluster).errors == []
