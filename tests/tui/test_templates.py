from jobtui.model.spec import Spec
from jobtui.store import profiles, templates
from tests.form_keys import filled
from tests.routes import CLUSTERS, on
from tests.tui.scripted import session


def save_template(screen, name):
    screen.type("n" + filled(name=name, command="python train.py", env="HF_TOKEN=hunter2", cpus=6))
    screen.press("C-t")
    screen.wait_for("Save as a template")
    screen.press("Enter")
    screen.wait_for("Template saved")
    screen.press("C-n", "C-o")
    screen.wait_for("cpus: 6")


def test_a_template_is_saved_used_renamed_and_deleted(start, home):
    folder = home / ".config/jobtui/templates/local"
    screen = start("-p", "local")
    save_template(screen, "mine")
    screen.press("Enter")
    screen.wait_for("from mine")
    screen.wait_for("CPUs  6")
    screen.press("C-o", "F2")
    screen.wait_for("A new name")
    screen.type("ours\r")
    screen.wait_for("ours.yaml")
    assert [path.name for path in folder.iterdir()] == ["ours.yaml"]
    screen.press("X")
    screen.wait_for("Delete ours?")
    screen.press("y")
    screen.wait_for("yours", gone=True)
    assert not list(folder.iterdir())


def test_a_profile_is_shared_without_secrets_and_imported_by_another_user(start, home, tmp_path):
    (home / ".config/jobtui/profiles").mkdir(parents=True)
    (home / ".config/jobtui/profiles/lab.yaml").write_text("scheduler: local\njob_setup: module load lab\n")
    screen = start("-p", "lab")
    save_template(screen, "train")
    screen.press("x")
    screen.wait_for("lab.jobtui.yaml")
    screen.press("Enter")
    screen.wait_for("Shared")
    assert "hunter2" not in (home / "lab.jobtui.yaml").read_text()

    other = tmp_path / "other"
    screen = start("-p", "local", size=(140, 40), env={"HOME": str(other)})
    screen.press("3", "C-o")
    screen.wait_for("or a shared")
    screen.type("lab.jobtui.yaml\r")
    screen.wait_for("module load lab")
    screen.press("y")
    screen.wait_for("lab/train")
    assert (other / ".config/jobtui/profiles/lab.yaml").exists()


def test_a_template_of_another_profile_shows_what_does_not_fit(start, home):
    (home / ".config/jobtui/templates/slurm").mkdir(parents=True)
    (home / ".config/jobtui/templates/slurm/long.yaml").write_text("command: x\nresources: {time: 9d}\n")
    screen = start("-p", "nyu-greene", size=(140, 40))
    screen.press("3")
    screen.wait_for("slurm/long")
    screen.press("End")
    screen.wait_for("at most 7d")


def test_a_job_file_opens_in_the_form_with_what_was_left_out(start, home):
    (home / "old.sbatch").write_text("#!/bin/bash\n#SBATCH -c 12\nsrun ./a.out\n#SBATCH --mem=1G\n")
    screen = start("-p", "local", "old.sbatch")
    screen.wait_for("old.sbatch:4")
    screen.press("Escape")
    screen.wait_for("CPUs  12")


@on(*CLUSTERS)
def test_the_cluster_screen_composes_for_a_gpu_model(route, start):
    model = {"slurm": "rtx8000", "htcondor": "NVIDIA A40"}[route.scheduler]
    screen = start(route)
    screen.press("4")
    screen.wait_for(f"▌ {model}")
    screen.press("Enter")
    screen.wait_for(f"GPU models    {model}")


def test_an_empty_answer_is_pointed_out(start):
    screen = start("-p", "local")
    screen.press("3", "C-o")
    screen.wait_for("OK (enter)")
    screen.press("Enter")
    screen.wait_for("type an answer")


async def test_one_template_is_shared_and_imported_alone(home, scheduler):
    templates.save(profiles.load("local"), "train", "command: python train.py\nenv: {HF_TOKEN: hunter2}\n")
    async with session("local", (80, 24)) as tui:
        await tui.press("3")
        await tui.wait_for("hunter2")
        await tui.press("ctrl+x")
        await tui.wait_for("train.template.yaml")
        await tui.press("enter")
        await tui.wait_for("Shared")
    async with session("slurm", (80, 24)) as tui:
        await tui.press("3", "ctrl+o")
        await tui.wait_for("OK (enter)")
        await tui.type("train.template.yaml")
        await tui.press("enter")
        await tui.wait_for("Import the template train?")
        await tui.press("y")
        await tui.wait_for("Its name under slurm")
        await tui.press("enter")
        await tui.wait_for("Template saved")
    imported = templates.load(templates.find(profiles.load("slurm"), "train"))
    assert imported.example == Spec(command="python train.py")
