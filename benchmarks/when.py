"""Ranking a GPU job's places from far away, against trying each model by hand."""

from benchmarks.laptop import Laptop
from benchmarks.table import in_turns, report

TURNS = 3
MODELS = ("a100", "v100", "rtx8000", "mi50")
JOB = "command: 'true'\nresources: {time: 1h, gpus: {models: a100}}\n"
SITE = f"gpus: [{', '.join(MODELS)}]\npartitions: [{{name: gpu, jobs: gpu}}]\n"


def measure() -> None:
    with Laptop() as laptop:
        laptop.add_profile("slurm", "slurm", more=SITE)
        (laptop.home / "job.yaml").write_text(JOB)
        tries = [f"sbatch --test-only -p gpu -t 60 --gres=gpu:{model}:1 --wrap true" for model in MODELS]
        by_hand = laptop.timer(f"{laptop.ssh} testcluster '{'; '.join(['sinfo', 'squeue', *tries])}'")
        asked, kept = (laptop.timer(f"jobtui -p slurm when job.yaml {option}") for option in ("--refresh", ""))
        plain, anew, again = in_turns(TURNS, by_hand, asked, kept)
        against = "one `ssh` with `sinfo`, `squeue` and four dry runs"
        report("`when`, four GPU models", anew, against, plain)
        report("`when` again, with its dry runs kept", again, against, plain)
