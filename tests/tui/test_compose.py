import os
import signal

import pytest
import yaml

from jobtui.formats import yamlfile
from jobtui.model.spec import Spec
from jobtui.store import settings
from jobtui.tui.compose.layout import FOLDED
from tests.cluster.access import eventually
from tests.form_keys import filled, tabs
from tests.routes import on

EVERYTHING = """\
name: all
command: "a\\tb\\n  echo {x}"
setup: module load a
cleanup: rm -f tmp
env: {SPACED: " a b ", LINES: "a\\nb"}
resources: {cpus: 2, memory: 1.5G, disk: 3G, time: 90m, preemptible: false,
  gpus: {count: 1, exclude: [K40m], memory: 20G, cuda: "12.0", capability: ["7.5"]}}
placement: {account: lab, priority: 3}
notify: {email: me@example.org, events: [end]}
sweep:
  x: [0.10, "a, b", ""]
  p,q: [[1, 2], [3, 4]]
throttle: 2
retry: {attempts: 1, memory_multiplier: 2, memory_max: 8G}
files: {inputs: [a.txt], outputs: [{path: out, when: always}]}
container: {image: docker://alpine, mounts: [/data]}
labels: {project: meta}
native: {slurm: {constraint: ib}, htcondor: {+Want: "true"}}
"""


def test_problems_show_beside_their_field_and_the_script_follows(start):
    screen = start("-p", "slurm", size=(140, 40))
    screen.type("n" + filled(command="true", cpus=3, memory=4))
    screen.wait_for("4 needs a unit")
    screen.type("G")
    screen.wait_for("#SBATCH --mem=4G")
    assert "--cpus-per-task=3" in screen.screen
    assert "needs a unit" not in screen.screen


def test_keys_sent_in_one_burst_keep_their_order(start):
    screen = start("-p", "slurm", size=(140, 40))
    screen.type("n" + filled(command="true", cpus="12\x7f6", memory="2G", name="abX\x7fc"))
    screen.wait_for("--job-name=abc")
    assert "--mem=2G" in screen.screen
    assert "--cpus-per-task=16" in screen.screen


def test_a_refusal_offers_the_nearest_change_on_one_key(start):
    screen = start("-p", "nyu-greene")
    screen.type("n" + filled(command="true", time="9d"))
    screen.wait_for("^g sets time 7d")
    screen.press("C-g")
    screen.wait_for("QoS cpu168")


def test_review_goes_to_the_first_problem_instead(start):
    screen = start("-p", "local")
    screen.press("n", "C-s")
    screen.wait_for("a command is required")
    screen.type("echo here")
    screen.wait_for("Command       echo here")


def test_a_draft_survives_quitting_and_being_killed(start, home):
    screen = start("-p", "local")
    screen.type("n" + filled(command="kept", cpus="not a number"))
    screen.wait_for("not a number")
    screen.press("Escape")
    screen.wait_for("No jobs")
    screen.press("q")
    eventually(lambda: screen.fact("pane_dead") == "1")

    screen = start("-p", "local")
    screen.type("n-twice")
    screen.wait_for("not a number")
    draft = home / ".local/state/jobtui/draft.json"
    eventually(lambda: "kept-twice" in draft.read_text())
    os.kill(int(screen.fact("pane_pid")), signal.SIGKILL)

    screen = start("-p", "local")
    screen.press("n")
    screen.wait_for("kept-twice")


def test_clearing_the_form_can_be_undone(start):
    screen = start("-p", "local")
    screen.type("nprecious")
    screen.wait_for("precious")
    screen.press("C-n")
    screen.wait_for("precious", gone=True)
    screen.press("C-n")
    screen.wait_for("command: precious")
    screen.press("Enter")
    screen.wait_for("Earlier drafts", gone=True)
    screen.wait_for("precious")


def test_a_spec_opened_in_the_form_and_saved_loses_no_field(start, home):
    (home / "all.yaml").write_text(EVERYTHING)
    screen = start("-p", "slurm", "all.yaml", size=(140, 40))
    screen.wait_for("6 tasks")
    screen.wait_for("▾ Sweep")
    screen.press("BTab", "BTab", *["BTab", "Enter", "BTab"] * (len(FOLDED) - 1))  # which builds each one's editors
    screen.wait_for("Not these     K40m", timeout=180)
    screen.press("C-t")
    screen.wait_for("Save as a template")
    screen.press("Enter")
    screen.wait_for("Template saved")
    saved = home / ".config/jobtui/templates/slurm/all.yaml"
    assert yamlfile.load(saved).read(Spec) == yamlfile.load(home / "all.yaml").read(Spec)


def test_steps_are_added_in_the_form_and_run_in_order(start, home):
    screen = start("-p", "local")
    screen.type("necho one >order")
    screen.press("BTab", "BTab", "Enter")
    screen.wait_for("add a step")
    screen.press("Enter")
    screen.wait_for("Step step1")
    screen.press("Escape")
    screen.wait_for("add a step")
    screen.press("Down", "Enter")
    screen.wait_for("Step step2")
    screen.type("\techo two >>order")
    screen.press("C-s")
    screen.wait_for("2 steps")
    screen.wait_for("Review: submit")
    screen.press("Enter")
    screen.wait_for("✓2")
    assert (home / "order").read_text() == "one\ntwo\n"
    screen.press("g")
    screen.wait_for("step2  completed")


def saved_as_template(screen, home):
    screen.press("C-t")
    screen.wait_for("Save as a template")
    screen.press("Enter")
    screen.wait_for("Template saved")
    return yaml.safe_load(next(home.glob(".config/jobtui/templates/local/*.yaml")).read_text())


def test_renaming_and_removing_a_step_keep_the_order_of_the_others(start, home):
    chain = [("prep", []), ("fit", ["prep"]), ("check", ["fit"]), ("merge", ["check"])]
    steps = [{"name": name, "after": after} for name, after in chain]
    (home / "flow.yaml").write_text(yaml.safe_dump({"name": "flow", "command": "true", "steps": steps}))
    screen = start("-p", "local", "flow.yaml", size=(140, 40))
    screen.wait_for("after check")
    screen.press(*["Tab"] * 12)
    screen.wait_for("Enter edits a step")
    screen.press("Home", "Enter")
    screen.wait_for("Step prep")
    screen.press("End", "C-u")
    screen.type("fit_data")
    screen.wait_for("Step fit_data")
    screen.press("Escape")
    screen.wait_for("after fit_data")
    screen.press("Down", "Down", "DC")
    screen.wait_for("after check", gone=True)
    kept = [(step["name"], step.get("after")) for step in saved_as_template(screen, home)["steps"]]
    assert kept == [("fit_data", None), ("fit", ["fit_data"]), ("merge", ["fit"])]


def test_a_native_htcondor_value_keeps_its_quotes(start, home):
    screen = start("-p", "local")
    screen.type("n" + filled(command="true", name="quoted") + tabs("name", "Labels and native settings") + "\r")
    screen.wait_for("▾ Labels and native settings")
    screen.type('\t\t+ProjectName="bar"')
    screen.wait_for('+ProjectName="bar"')
    assert saved_as_template(screen, home)["native"] == {"htcondor": {"+ProjectName": '"bar"'}}


def test_a_generator_runs_only_once_agreed_to(start, home):
    spec = {"command": "echo {n}", "sweep": {"n": {"command": "touch ran; seq 3"}}}
    (home / "made.yaml").write_text(yaml.safe_dump(spec))
    screen = start("-p", "local", "made.yaml")
    screen.wait_for("counted at the review")
    screen.press("C-s")
    screen.wait_for("Run the generator?")
    assert not (home / "ran").exists()
    screen.press("y")
    screen.wait_for("3 tasks")


@on("slurm-paramiko", "htcondor-openssh")
def test_an_interactive_session_suspends_the_tui(route, start):
    screen = start(route)
    screen.type("n" + filled(folder=route.folder, env="MARK=inside"))
    screen.wait_for("MARK=inside")
    screen.press("C-l")
    screen.wait_for("for a shell")
    eventually(lambda: screen.type("echo $MARK-job\r") or "inside-job" in screen.screen, timeout=40, pause=2)
    screen.type("exit\r")
    screen.wait_for("New job")
    assert "a command is required" not in screen.screen.replace("Only a command", "")
    eventually(lambda: any(run["state"] == "completed" for run in route.json("history", "--name=shell")))


@on("slurm-paramiko")
def test_a_key_runs_the_forms_command_in_a_shell(route, start):
    screen = start(route)
    screen.type("n" + filled(command="echo ran-$((6*7)); sleep 60", folder=route.folder))
    screen.wait_for("sleep 60")
    screen.press("F4")
    screen.wait_for("Start a shell?")
    for number, key in enumerate(("Enter", "F4"), 1):
        screen.press(key)
        eventually(lambda: screen.screen.rstrip().endswith("ran-42"))
        screen.press("C-c")
        eventually(lambda number=number: screen.screen.count("ended with status 130") == number)
        screen.press("Enter")
        screen.wait_for("New job")
    [shell] = route.json("queue")
    route.submitted.append(shell["run"])


def test_two_jobtui_on_one_home_lose_neither_draft(start, home):
    first, second = start("-p", "local"), start("-p", "local")
    for screen in (first, second):
        screen.press("n")
        screen.wait_for("New job")
    for screen, name in ((first, "alpha"), (second, "beta")):
        screen.type(name)
        screen.wait_for(name)
        screen.press("Escape")
        screen.wait_for("No jobs")
    screen = start("-p", "local")
    screen.press("n")
    screen.wait_for("beta")
    screen.press("F3")
    screen.wait_for("alpha")


@pytest.mark.parametrize(
    "keys", [["3", "Down", "Down", "Down", "Enter"], ["n", "C-o", "Down", "Down", "Down", "Enter"]]
)
def test_nothing_of_the_last_draft_leaks_into_what_is_opened(start, home, keys):
    settings.remember("draft", {"plain": {"command": "old", "sweep": {"x": ["a", "b", "c"], "y": "0..1"}}})
    screen = start("-p", "local")
    for key in keys:
        screen.press(key)
        screen.wait_for("New job" if key in ("n", "Enter") else "built in")
    screen.wait_for("from hello")
    screen.press("C-s")
    screen.wait_for("Review: submit hello")
    assert "1 task" in screen.screen
    assert "sweep" not in settings.recall("draft")["plain"]


def test_the_keys_still_work_when_the_focused_pane_no_longer_fits(start):
    screen = start("-p", "local", size=(160, 48))
    screen.press("n", "BTab")
    screen.wait_for("What the queue calls", gone=True)
    screen.wait_for("job.sh")
    screen.resize(80, 24)
    screen.wait_for("job.sh", gone=True)
    screen.press("C-s")
    screen.wait_for("✗ a command is required")
