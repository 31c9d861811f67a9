"""Going into a job from far away, against doing the same by hand."""

import contextlib
import shlex
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator

from benchmarks.laptop import Laptop
from benchmarks.table import in_turns, report

TURNS = 3
JOB = """name: benchserver
workdir: /tmp
setup: cd "$(mktemp -d)" && echo small >small && head -c 10M /dev/urandom >large
cleanup: rm -f small large
command: python3 -u -m http.server 0 --bind 127.0.0.1
"""


def measure() -> None:
    with Laptop() as laptop, contextlib.ExitStack() as stack:
        (laptop.home / "job.yaml").write_text(JOB)
        run = laptop.run("jobtui -p slurm submit job.yaml").strip()
        stack.callback(laptop.run, f"jobtui -p slurm cancel --yes {run}")
        forward = stack.enter_context(started(laptop, f"jobtui -p slurm forward --wait {run}"))
        ours = forward.stdout.readline().strip()
        job, port = laptop.run(f"jobtui -p slurm attach {run} -- printenv SLURM_JOB_ID").strip(), free_port()
        served = laptop.run(f"jobtui -p slurm logs {run}").split()[5]
        # The test cluster's nodes are its login node, so plain ssh reaches the port in one hop.
        stack.enter_context(started(laptop, f"{laptop.ssh} -NL {port}:127.0.0.1:{served} testcluster"))
        theirs = f"http://127.0.0.1:{port}/"

        by_hand = laptop.timer(f"{laptop.ssh} testcluster srun --jobid={job} --overlap true")
        times = in_turns(TURNS, laptop.timer(f"jobtui -p slurm attach {run} -- true"), by_hand)
        report("`attach -- true`", times[0], "`ssh host srun --overlap true`", times[1])
        for title, file in (("A small request", "small"), ("10 MiB", "large")):
            times = in_turns(TURNS, download(ours + file), download(theirs + file))
            report(f"{title} through `forward`", times[0], "`ssh -L`", times[1])


@contextlib.contextmanager
def started(laptop: Laptop, command: str) -> Iterator[subprocess.Popen]:
    quiet = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        shlex.split(command), env=laptop.environment, stdout=subprocess.PIPE, text=True, **quiet
    ) as child:
        try:
            yield child
        finally:
            child.terminate()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def download(url: str) -> Callable[[], float]:
    def seconds() -> float:
        began = time.perf_counter()
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
            answer.read()
        return time.perf_counter() - began

    return seconds
