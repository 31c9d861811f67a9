"""The sampler, without a cluster. The GPU tools are stand-ins that print what their manuals and users show."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from jobtui.model.usage import read_samples
from jobtui.policy.usage import whole_use
from jobtui.schedulers.runtime import node_runtime
from tests.cluster.access import eventually
from tests.routes import until_file

AWKS = [argv for argv in (["gawk"], ["mawk"], ["busybox", "awk"]) if shutil.which(argv[0])]
NVIDIA = "0, GPU-aa11-0f, 90, 1000, 40960\n1, GPU-bb22-0f, 0, 2000, 40960\n10, GPU-cc33-0f, 30, 500, 16384\n"
ROCM = (
    "\nWARNING: AMD GPU device(s) is/are in a low-power state.\n\n"
    "device,GPU use (%),GFX Activity,VRAM Total Memory (B),VRAM Total Used Memory (B)\n"
    "card0,5,203,68702699520,10485760\ncard1,77,N/A,68702699520,2147483648\n\n"
)


def sampled(node, **fields):
    """Only a submitted run is sampled, so this does what submitting would."""
    node.render(**fields)
    Path("usage").mkdir()
    script = Path("job.sh")
    script.write_text(script.read_text().replace('jobtui_main "$@"', 'jobtui_is_sampled=1; jobtui_main "$@"'))


def samples():
    return [sample for path in Path("usage").iterdir() for sample in read_samples(path.read_text())]


def runtime(script, stdin="", awk=("awk",), parts=(), **variables):
    Path("jobtui.sh").write_text(node_runtime(*parts))
    text = f'jobtui_folder=.; . ./jobtui.sh; awk() {{ command {" ".join(awk)} "$@"; }}\n{script}'
    environment = os.environ | variables
    return subprocess.run(["sh", "-c", text], input=stdin, env=environment, capture_output=True, text=True).stdout


def test_a_tasks_daemon_counts_and_its_signals_output_and_status_stay_its_own(node):
    Path("hog.py").write_text("import time\nkept = b'x' * 60 * 2**20\ntime.sleep(60)")
    command = f"({sys.executable} hog.py &); echo out; trap 'echo term; exit 3' TERM; {until_file('never')}"
    sampled(node, command=command, cleanup="echo $JOBTUI_EXIT_CODE")
    node.tool("nvidia-smi", "echo 'Failed to initialize NVML'; echo trouble >&2; exit 9")
    job = node.start(_CONDOR_AssignedGPUs="GPU-aa11")
    last = eventually(lambda: [each for each in samples() if each.memory > 60], 30)[-1]
    assert last.memory < 90 and last.wrote_at and last.gpu is None and last.task == "7.0"
    job.send_signal(signal.SIGTERM)
    assert (job.wait(30), node.output()) == (143, "out\nterm\n143\n")
    assert Path("err.0").read_text().replace("Terminated\n", "").strip() == ""


def test_a_short_task_leaves_no_process_and_no_file(node):
    sampled(node, command="sleep 0.3 & wait; echo $?; exit 4", cleanup="true")
    job = node.start()
    assert (job.wait(30), node.output(), Path("err.0").read_text()) == (4, "0\n", "")
    living = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            state, _, _, session, *_ = path.read_text().rpartition(") ")[2].split()
            living += [path] if int(session) == job.pid and state in "ST" else []
    assert not living and not os.listdir("usage") and not list(Path().glob(".jobtui*"))


@pytest.mark.parametrize("awk", AWKS, ids=" ".join)
@pytest.mark.parametrize(
    ("ids", "said", "figures"),
    [
        ("1", NVIDIA, "0 2000 40960 30"),
        ("0,10", NVIDIA, "60 1000 40960 0,0"),
        ("GPU-cc33", NVIDIA, "30 500 16384 0"),  # HTCondor gives the start of a UUID
        ("", NVIDIA, "40 2000 40960 0,30,0"),
        ("none", NVIDIA, "- - - -"),
        ("3", "0, GPU-dd44-0f, 55, 700, 40960\n", "55 700 40960 0"),  # a cgroup has renumbered it
        ("0", "0, GPU-dd44-0f, [N/A], [Insufficient Permissions], [Insufficient Permissions]\n", "- - - -"),
        ("0", "0, GPU-dd44-0f, [Not Supported], 12, 2048\r\n", "- 12 2048 -"),
        ("0", "0, GPU-dd44-0f, 96, [N/A], [N/A]\n", "96 - - 0"),
        ("MIG-ee55", "41, 300\n42, 200\n4, 9000\n43, [N/A]\n", "- 500 - -"),
        ("0", "No devices were found\n", "- - - -"),
        ("1", ROCM, "77 2048 65520 0"),
        ("0", "device,vram Total Used Memory (B),GPU use (%)\ncard0,2097152,N/A\n", "- 2 - -"),
    ],
)
def test_only_the_jobs_gpus_count_and_what_a_tool_does_not_know_is_unknown(ids, said, figures, awk):
    assert runtime("jobtui_read_gpus 30", said, awk, gpu_ids=ids, pids="41,42,43,").strip() == figures


@pytest.mark.parametrize(
    ("part", "variables", "ids"),
    [
        ("slurm/usage.sh", {"SLURM_JOB_GPUS": "2,3", "CUDA_VISIBLE_DEVICES": "0,1"}, "2,3"),
        ("slurm/usage.sh", {"SLURM_JOB_GPUS": "5", "CUDA_VISIBLE_DEVICES": "MIG-ee55"}, "MIG-ee55"),
        ("slurm/usage.sh", {"CUDA_VISIBLE_DEVICES": "GPU-aa11"}, ""),
        ("htcondor/node.sh", {"_CONDOR_AssignedGPUs": "CUDA0, CUDA12"}, "0,12"),
        ("htcondor/node.sh", {"CUDA_VISIBLE_DEVICES": "10000"}, ""),
    ],
)
def test_each_scheduler_says_which_gpus_it_gave(part, variables, ids):
    assert runtime("jobtui_given_gpus", parts=[part], **variables).strip() == ids


def test_a_gpu_tool_that_hangs_is_given_up_and_the_other_is_asked():
    for name, script in {"nvidia-smi": "sleep 600", "rocm-smi": f"echo '{ROCM}'"}.items():
        Path(name).write_text(f"#!/bin/sh\n{script}\n")
        Path(name).chmod(0o755)
    setting = "jobtui_forget_gpus; jobtui_gpu_patience=1 gpu_ids=1 PATH=$PWD:$PATH"
    assert runtime(f"{setting}; jobtui_sample_gpus 3000; echo $gpu_columns") == "77 2048 2048 65520 2310 3000 0\n"


@pytest.mark.parametrize("awk", AWKS, ids=" ".join)
def test_a_week_of_samples_stays_small_and_keeps_its_totals_and_its_shape(awk):
    def line(n):
        return f"7 cpu1 1700000000 {1700000000 + 30 * n} {3000 * n} {1500 * n} 50 100 900 - 50 1 2 3 {n} {2 * n} 0\n"

    week = [line(n) for n in range(1, 20161)]
    for start in range(0, len(week), 100):
        Path(f"part.{start:05}").write_text("".join(week[start : start + 100]))
    runtime("for part in part.*; do cat $part >>file; wc -c <file >>sizes; jobtui_thin ./file; done", awk=awk)
    kept = list(read_samples(Path("file").read_text()))
    assert max(map(int, Path("sizes").read_text().split())) < 40_000
    assert whole_use(kept) == whole_use(list(read_samples("".join(week))))
    assert max(later.at - sample.at for sample, later in pairwise(kept)) < 3 * 3600
    assert kept[-1].at - kept[-40].at == 39 * 30
