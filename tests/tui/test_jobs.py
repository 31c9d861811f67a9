import uuid

from tests.cluster.access import eventually
from tests.routes import CLUSTERS, NEVER, SCHEDULERS, on, until_file

WIDE = (140, 40)


def only(screen, name):
    """Other tests' jobs share the queue."""
    screen.wait_for("by newest")
    screen.type(f"/{name}\r")
    screen.wait_for(f"/{name}: ")


def unique():
    return f"n{uuid.uuid4().hex[:6]}"


@on(*SCHEDULERS)
def test_hold_release_and_cancel_ask_first(route, start):
    name = unique()
    id = route.submit(name=name, command="true", sweep={"n": "1..3"}, schedule=NEVER)
    screen = start(route, size=WIDE)
    only(screen, name)
    for key, question, state in (
        ("h", "Hold 3", "held"),
        ("u", "Release 3", "pending"),
        ("c", "Cancel 3", "cancelled"),
    ):
        screen.press(key)
        screen.wait_for(question)
        screen.press("n")
        screen.wait_for(question, gone=True)
        assert state not in route.states(id)
        screen.press(key)
        screen.wait_for(question)
        screen.press("y")
        screen.wait_for(f"{state}  ")
        route.wait_for(id, [state] * 3)


@on(*CLUSTERS)
def test_only_the_marked_tasks_are_cancelled(route, start):
    name = unique()
    id = route.submit(name=name, command="true", sweep={"n": "1..4"}, schedule=NEVER)
    screen = start(route, size=WIDE)
    only(screen, name)
    screen.press("Enter")
    screen.wait_for("n=4")
    screen.press("Space", "Down", "Space", "c")
    screen.wait_for("Cancel 2")
    screen.press("y")
    route.wait_for(id, ["cancelled", "pending", "cancelled", "pending"])


@on("local")
def test_failures_show_their_last_line_and_rerun_alone(route, start):
    command = 'echo {a}{b} >>ran; [ {b} != y ] || [ -e mended ] || { echo "bad {a}" >&2; exit 3; }'
    route.submit("--wait", status=1, name="grid", command=command, sweep={"a": [1, 2], "b": ["x", "y"]})
    screen = start(route, size=WIDE)
    screen.wait_for("✓2 ✗2")
    screen.press("g")
    screen.wait_for("2      ✓  ✗")
    screen.press("Enter")
    screen.wait_for("exit 3: bad 2")
    (route.folder / "mended").touch()
    (route.folder / "ran").unlink()
    screen.press("r")
    screen.wait_for("2 tasks of 4")
    screen.press("Enter")
    screen.wait_for("2 tasks of 4", gone=True)
    screen.wait_for("grid task 1 · completed")
    assert sorted((route.folder / "ran").read_text().split()) == ["1y", "2y"]


@on("local")
def test_a_log_is_followed_with_colours_progress_bars_and_search(route, start):
    command = rf"""printf '\033[32mgreen\033[0m\n10%%\r50%%\r'; echo warned >&2; {until_file("go")}
printf '100%%\n'; seq -f 'line %g' 300"""
    route.submit(name="chatty", command=command)
    screen = start(route, size=WIDE)
    screen.wait_for("50%")
    assert "green" in screen.screen
    assert not any(debris in screen.screen for debris in ("[32m", "10%"))
    (route.folder / "go").touch()
    screen.wait_for("line 300")
    screen.type("l/100%\r")
    screen.wait_for("green")
    screen.press("o")
    screen.wait_for("warned")


@on("slurm")
def test_a_name_is_never_markup_or_an_escape_code(route, start):
    name = unique()
    hostile = rf"{name}[/data]\033]0;owned\007[b]"
    id = route.shell(f"""sbatch --parsable --hold -J "$(printf '{hostile}')" --wrap true""").strip()
    route.submitted.append(id)
    screen = start(route, size=WIDE)
    only(screen, name)
    screen.wait_for(f"{name}[/data]")
    screen.press("w", "i", "c")
    screen.wait_for("Cancel 1")
    assert screen.fact("pane_title") != "owned"
    screen.press("y")
    screen.wait_for("cancelled")


@on("htcondor")
def test_why_finds_the_clause_that_no_machine_matches_and_mends_it(route, start):
    name = unique()
    (route.folder / "old.sub").write_text(
        f"executable = /bin/true\nbatch_name = {name}\nrequest_gpus = 1\n"
        'requirements = (CUDADeviceName == "NVIDIA A40")\nqueue\n'
    )
    route.submitted.append(route.shell("condor_submit -terse old.sub").partition(".")[0])
    screen = start(route, size=WIDE)
    only(screen, name)
    screen.press("w")
    screen.wait_for("Waiting will not help")
    assert "CUDADeviceName" in screen.screen
    screen.press("f")
    screen.wait_for("condor_qedit")
    screen.press("y")
    screen.wait_for(f"{name} · completed", timeout=120)


@on("local")
def test_the_fix_key_acts_on_the_row_under_the_cursor_without_waiting_for_why(route, start):
    route.submit(
        "--wait", status=1, name="greedy", command="echo MemoryError >&2; exit 137", resources={"memory": "128M"}
    )
    route.submit("--wait", name="fine", command="true")
    screen = start(route)
    only(screen, "fine")
    screen.press("f")
    screen.wait_for("no fix that jobtui can apply")
    screen.type("/\x15greedy\r")
    screen.wait_for("exit 137")
    screen.press("f")
    screen.wait_for("1 task of 1, memory 256M")


@on("local")
def test_a_rerun_takes_the_marked_run_and_not_the_one_under_the_cursor(route, start):
    for name in ("one", "two"):
        route.submit("--wait", status=1, name=name, command="false")
    screen = start(route)
    screen.wait_for("by newest")
    screen.press("s", "s", "Space")
    screen.wait_for("1 marked · by name")
    screen.wait_for("two · failed")
    screen.press("r")
    screen.wait_for("Review: rerun one")


@on("local")
def test_tasks_with_long_parameters_can_be_told_apart(route, start):
    sweep = {"same": ["x" * 40], "lr": ["0.00012345678901", "0.5"], "data": [f"data/imagenet-part-{n}" for n in "ab"]}
    route.submit(command="true", sweep=sweep | {"seed": "0..1"}, schedule=NEVER)
    screen = start(route)
    screen.wait_for("by newest")
    screen.press("Enter")
    screen.wait_for("0.000123 data/…rt-b 1")


@on("local")
def test_a_run_is_edited_as_new_and_downloaded(route, start):
    id = route.submit("--wait", name="first", command="echo kept", resources={"memory": "300M"})
    screen = start(route)
    screen.wait_for("kept")
    screen.press("d")
    screen.wait_for("Download")
    screen.press("Enter")
    screen.wait_for("Downloaded")
    assert "kept\n" in [path.read_text() for path in (route.folder / id).rglob("*.out")]
    screen.press("e")
    screen.wait_for("Memory  300M")


@on("local")
def test_a_run_is_announced_once_at_its_first_failure_and_once_at_its_end(route, start):
    route.configure(notify_command='echo "$JOBTUI_EVENT $JOBTUI_NAME" >>told')
    command = f"{until_file('go')}; [ {{n}} = 4 ] || exit 1; {until_file('end')}"
    route.submit(name="noisy", command=command, sweep={"n": "1..4"})
    screen, told = start(route), route.folder / "told"
    screen.wait_for("running")
    (route.folder / "go").touch()
    screen.wait_for("a task has failed")
    screen.wait_for("✗3")
    (route.folder / "end").touch()
    eventually(lambda: told.read_text().count("\n") == 2)
    assert told.read_text() == "first-failure noisy\nfailed noisy\n"
    assert screen.fact("window_bell_flag") == "1"


@on(*CLUSTERS)
def test_a_long_queue_is_listed_whole(route, start):
    name = unique()
    submit = {
        "slurm": f"for _ in $(seq 210); do sbatch --parsable --hold -J {name} --wrap true; done",
        "htcondor": f"echo queue 210 | condor_submit -terse executable=/bin/true batch_name={name} hold=true -",
    }
    ids = [line.partition(".")[0] for line in route.shell(submit[route.scheduler]).splitlines()]
    try:
        screen = start(route, size=WIDE)
        only(screen, name)
        screen.wait_for({"slurm": f"/{name}: 210 of", "htcondor": "‖210"}[route.scheduler])
    finally:
        route.shell(f"{'scancel' if route.scheduler == 'slurm' else 'condor_rm'} {' '.join(ids)}")
