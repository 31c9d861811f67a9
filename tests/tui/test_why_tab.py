"""The Why tab keeps up with a run whose tasks stay as they are."""

from tests.routes import on


@on("slurm")
def test_a_helper_that_outlasts_the_tasks_is_not_taken_for_the_run(route, start):
    route.configure(poll="1s")
    id = route.submit("--wait", command="true")
    script = route.run_folder(id) / "helper-9.sbatch"
    helper = route.shell(f"echo '#!/bin/sh' >{script}; sbatch --parsable --begin=now+1hour {script}").strip()
    screen = start(route)
    screen.type(f"/{id}\r")
    screen.wait_for(f"· {id}")
    screen.press("w")
    screen.wait_for(f"Only a helper, job {helper}, is still in the queue.")
    assert "Its tasks have completed." in screen.screen
    route.shell(f"scancel {helper}")
    screen.wait_for("It completed with exit code 0.")
