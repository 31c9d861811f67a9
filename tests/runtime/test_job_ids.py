"""Reading a job's id from whatever a site's wrapper prints."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobtui.schedulers.runtime import shell_file

CHATTER = ["", "------ Welcome to cluster 3 ------", "--> Checking your allocation 20481...OK", "sbatch: 12 nodes free"]
SLURM = {
    "{}": "{}",
    "{};b": "{} b",
    "{}\r": "{}",
    "Submitted batch job {}": "{}",
    "sbatch: Submitted batch job {} on cluster b": "{} b",
    "Your job {} has been queued.": "{}  ?",
    "JobID={}": "{}  ?",
}
HTCONDOR = ["{0}.0 - {0}.9", "3 job(s) submitted to cluster {0}.", "** Proc {0}.0:", "{0}.0"]


def read(shell, part, function, text):
    script = f"run=.\n{shell_file(part)}\n{function}"
    return subprocess.run([shell, "-c", script], input=text, capture_output=True, text=True, check=True).stdout.rstrip()


@pytest.mark.parametrize("shell", ["sh", "bash"])
@settings(max_examples=25)
@given(st.integers(1, 67_000_000), st.sampled_from(list(SLURM)), st.sampled_from(CHATTER), st.sampled_from(CHATTER))
def test_slurm(shell, id, form, before, after):
    text = f"{before}\n{form.format(id)}\n{after}\n"
    assert read(shell, "slurm/submit.sh", "job_id_in", text) == SLURM[form].format(id)


@pytest.mark.parametrize("form", HTCONDOR)
def test_htcondor(form):
    assert read("sh", "htcondor/submit.sh", "clusters_in", "\n".join([*CHATTER, form.format(41), ""])) == "41"


def test_chatter_alone_is_no_id():
    assert read("sh", "slurm/submit.sh", "job_id_in", "\n".join(CHATTER)) == ""
