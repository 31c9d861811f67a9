"""Filling and emptying this user's queues with held and running jobs."""

from __future__ import annotations

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.probe import JOB_NAME

RAW_QUERY = {  # 15 fields each
    "slurm": "squeue --me -h -o %i|%j|%T|%r|%V|%S|%M|%l|%C|%m|%b|%P|%N|%Z|%o",
    "htcondor": "condor_q -af:t ClusterId ProcId JobStatus QDate JobCurrentStartDate EnteredCurrentStatus RequestCpus "
    "RequestMemory RequestGpus RemoteHost HoldReason Iwd Cmd Out JobBatchName",
}


def run(command: str, stdin: str = "") -> str:
    done = subprocess.run(command.split(), input=stdin, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} ended with {done.returncode}: {done.stderr}")
    return done.stdout


def seconds_of(command: str) -> float:
    started = time.perf_counter()
    subprocess.run(command.split(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def add_slurm_jobs(count: int, option: str = "") -> None:
    command = f"sbatch --hold -J {JOB_NAME} {option} --wrap true"
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(run, [command] * count))


def add_condor_cluster(size: int) -> None:
    run("condor_submit -", f"executable = /bin/true\nbatch_name = {JOB_NAME}\nhold = true\nqueue {size}\n")


def add_running_jobs(scheduler: str, count: int) -> None:
    """Returns once they all run."""
    if scheduler == "slurm":
        script = "#!/bin/sh\nexec sleep 3600\n"
        run(f"sbatch -J {JOB_NAME} --array=1-{count} --mem=10M --output=/dev/null", script)
        running = "squeue --me -h -t running -o %i"
    else:
        job = f"executable = /bin/sleep\narguments = 3600\nbatch_name = {JOB_NAME}\nrequest_memory = 10\n"
        run("condor_submit -", f"{job}queue {count}\n")
        running = "condor_q -constraint JobStatus==2 -af ProcId"
    while len(run(running).split()) < count:
        time.sleep(0.3)


def empty(scheduler: str) -> None:
    subprocess.run({"slurm": ["scancel", "--me"], "htcondor": ["condor_rm", "-all"]}[scheduler], capture_output=True)
    while run(RAW_QUERY[scheduler]).strip():
        time.sleep(0.3)
