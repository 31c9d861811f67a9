"""From an edit to the command's output in an allocation, against rsync and ssh by hand. Both keep their logins."""

import contextlib
import itertools
import time
from collections.abc import Callable

from benchmarks.laptop import Laptop
from benchmarks.table import in_turns, report

TURNS, FILES = 9, 200
JOB = "files: {upload: ., gitignore: true}\ncommand: python3 main.py\n"


def measure() -> None:
    with Laptop() as laptop, contextlib.ExitStack() as stack:
        project = laptop.home / "project"
        for number in range(FILES - 2):
            file = project / f"package{number % 10}/module{number}.py"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"VALUE = {number}\n" * 200)
        (project / "job.yaml").write_text(JOB)
        (project / "main.py").write_text("")
        laptop.run("git init --quiet", project)

        laptop.run("jobtui -p slurm login")
        stack.callback(laptop.run, "jobtui -p slurm logout")
        shell = laptop.run("jobtui -p slurm shell job.yaml --detach", project).strip()
        stack.callback(laptop.run, f"jobtui -p slurm cancel --yes {shell}")
        job = laptop.run("jobtui exec -- printenv SLURM_JOB_ID", project).strip()

        ssh = f"{laptop.ssh} -S {laptop.home}/master"
        laptop.run(f"sh -c '{ssh} -MfN testcluster >/dev/null 2>&1'")
        stack.callback(laptop.run, f"{ssh} -O exit testcluster")
        there = laptop.run(f"{ssh} testcluster mktemp -d by-hand.XXXXXX").strip()
        stack.callback(laptop.run, f"{ssh} testcluster rm -r {there}")
        rsync = f"rsync -a --delete --exclude .git -e '{ssh}' ./ testcluster:{there}/"
        srun = f"{ssh} testcluster srun --jobid={job} --overlap python3 {there}/main.py"
        laptop.run(rsync, project)
        edits = itertools.count()

        def after_an_edit(*commands: str) -> Callable[[], float]:
            def seconds() -> float:
                text = "x" * next(edits)  # of a new size, or rsync could miss it
                (project / "main.py").write_text(f"print('{text}')\n")
                began = time.perf_counter()
                outputs = [laptop.run(command, project) for command in commands]
                took = time.perf_counter() - began
                assert outputs[-1] == f"{text}\n", outputs
                return took

            return seconds

        times = in_turns(TURNS, after_an_edit("jobtui exec -- python3 main.py"), after_an_edit(rsync, srun))
        title = f"`exec` after an edit in {FILES} files, after `login`"
        report(title, times[0], "`rsync` and `ssh host srun --overlap`, with a master", times[1])
