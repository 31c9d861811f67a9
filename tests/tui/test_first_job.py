"""From an empty form to a job's output, by key presses, on every route."""

import uuid

from tests.cluster.access import eventually
from tests.routes import CLUSTERS, on


def test_empty_form_to_output_on_screen(route, start):
    screen = start(route)
    screen.type(f"nfirst\techo $GREETING $((6 * 7))\t{route.folder}\tGREETING=answer\t1\t100M\t5m")
    screen.wait_for("5m")
    screen.press("C-s")
    screen.wait_for("Review: submit first")
    screen.press("Enter")
    screen.wait_for("answer 42", timeout=120)
    screen.wait_for("first · completed")


@on(*CLUSTERS)
def test_mail_asked_for_in_the_form_is_sent(route, start):
    address = f"{uuid.uuid4().hex[:8]}@example.org"
    screen = start(route)
    screen.type(f"nmailed\ttrue\t{route.folder}\t\t\t\t\t\t\t{address}\t")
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
    screen.type(f"ngrid\techo got {{lr}}/{{seed}}\t{route.folder}\t\t\t100M\t1h\t1\t")
    screen.wait_for("Free")
    screen.press("Tab", *["Down"] * rows_down, "Space")
    screen.wait_for(f"■ {model}")
    screen.type("\t\t\t\rlr\r0.10\rseed\r7..8")
    screen.wait_for("1 × 2 = 2 tasks, 2 GPU-hours")
    screen.press("C-s")
    screen.wait_for("Review: submit")
    screen.press("Enter")
    screen.wait_for("✓2", timeout=180)
    screen.press("Enter")
    screen.wait_for("lr=0.10 seed=8")
    screen.press("Down")
    screen.wait_for("got 0.10/8")
    screen.press("i")
    screen.wait_for(f"1 {model}")
