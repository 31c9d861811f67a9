"""Filling and emptying this user's queues with held jobs."""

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
    return subprocess.run(command.split(), input=stdin, capture_output=True, text=True, check=True).stdout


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


def empty(scheduler: str) -> None:
    subprocess.run({"slurm": ["scancel", "--me"], "htcondor": ["condor_rm", "-all"]}[scheduler], capture_output=True)
    while run(RAW_QUERY[scheduler]).strip():
        time.sleep(1)
