"""Finding things from the Jobs screen, and reaching it from History."""

from tests.routes import on, until_file


@on("local")
def test_a_run_from_history_has_its_logs_searched_and_its_ids_copied(route, start):
    command = "echo fine; [ {n} != 3 ] || { echo 'loss is NaN'; seq -f 'later line %g' 20000; } >&2"
    id = route.submit("--wait", name="grid", command=command, sweep={"n": "1..4"})
    screen = start(route, size=(140, 40))
    screen.allow_copying()
    screen.press("5")
    screen.wait_for("History · 1 run")
    screen.press("y")
    screen.wait_for("Sent to the clipboard")
    assert screen.clipboard == id
    screen.press("Enter")
    screen.wait_for("n=4")
    screen.press("F")
    screen.wait_for("Search the logs of grid")
    screen.type("nan\r")
    screen.wait_for("1 line in 1 of 4 tasks")
    screen.press("Enter")
    screen.wait_for("/nan: 1 line · stderr")
    screen.wait_for("later line 2 ")  # far above the end of the log, where it opens
    screen.press("Y")
    screen.wait_for(".err")
    assert screen.clipboard.startswith(f"{route.folder}/runs/local/{id}/logs/")
    screen.press("Escape")
    screen.wait_for("History · 1 run")


@on("local")
def test_a_silent_python_job_is_said_to_buffer(route, start):
    route.submit(command=f"{until_file('go')}; python3 -c 'print(6 * 7)'")
    screen = start(route)
    screen.wait_for("PYTHONUNBUFFERED")
    (route.folder / "go").touch()
    screen.wait_for("PYTHONUNBUFFERED", gone=True)
