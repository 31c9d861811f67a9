"""From an empty form to a job's output, by key presses, on every route."""

import re
import uuid

from tests.cluster.access import eventually
from tests.form_keys import filled
from tests.routes import CLUSTERS, on


def test_empty_form_to_output_on_screen(route, start):
    screen = start(route)
    needs = {"cpus": 1, "memory": "100M", "time": "5m"}
    job = {"name": "first", "command": "echo $GREETING $((6 * 7))", "env": "GREETING=answer"}
    screen.type("n" + filled(folder=route.folder, **job, **needs))
    screen.wait_for("GREETING=answer")
    screen.press("C-s")
    screen.wait_for("Review: submit first")
    screen.press("Enter")
    screen.wait_for("answer 42", timeout=120)
    screen.wait_for("first · completed")


@on(*CLUSTERS)
def test_mail_asked_for_in_the_form_is_sent(route, start):
    address = f"{uuid.uuid4().hex[:8]}@example.org"
    screen = start(route)
    screen.type("n" + filled(command="true", folder=route.folder, Mail=f"\r{address}\t"))
    screen.press("Right", "Space")
    screen.wait_for("■ end")
    screen.press("C-s")
    screen.wait_for("Review: submit")
    screen.press("Enter")
    eventually(lambda: address in route.cluster.root("cat /var/log/mail.txt"), timeout=120)


@on(*CLUSTERS)
def test_a_gpu_sweep_lands_on_the_model_that_was_ticked(route, start):
    model, rows_down = {"slurm": ("v100", 3), "htcondor": ("Quadro RTX 6000", 1)}[route.scheduler]
    screen = start(route, size=(140, 40))
    screen.type("n" + filled(command="echo got {lr}/{seed}", folder=route.folder, memory="100M", time="1h", gpus="1\t"))
    screen.wait_for("Free")
    screen.press("Tab", *["Down"] * rows_down, "Space")
    screen.wait_for(f"■ {model}")
    screen.type("\tgrid\t\t\t\t0.10\r7..8")
    screen.wait_for("✓ 2 tasks, 2 GPU-hours")
    screen.press("C-s")
    screen.wait_for("Review: submit")
    screen.press("Enter")
    eventually(lambda: re.search("▌.* grid .*✓2", screen.screen), timeout=180)  # other tests' jobs share the queue
    screen.press("C-r")  # the test cluster's queue soon forgets which model the jobs had
    screen.press("Enter")
    screen.wait_for("lr=0.10 seed=8")
    screen.press("Down")
    screen.wait_for("got 0.10/8")
    screen.press("i")
    screen.wait_for(f"1 {model}")
