import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.model.cause import ONLY_ITS_TURN
from jobtui.model.errors import ClusterError
from jobtui.model.job import Job, JobId
from jobtui.model.profile import Profile, Tools
from jobtui.policy.outcome import Situation, outcome
from jobtui.schedulers.slurm import accounting, parse
from jobtui.schedulers.slurm.parse import FIELD, RECORD
from jobtui.services.cluster.connection import Cluster

QUEUED = {
    "id": "8", "own_id": "8", "state": "PENDING", "reason": "None", "submitted": "1700000000", "start": "N/A",
    "end": "N/A", "limit": "UNLIMITED", "tres": "cpu=2,mem=1.50G", "per_node": "N/A", "partition": "cpu", "node": "",
    "exit_code": "0:0", "restarts": "0", "workdir": "/w", "stdout": "", "stderr": "", "command": "(null)", "name": "n",
}  # fmt: skip
ACCOUNTED = dict.fromkeys((*accounting.FIELDS, *accounting.NEWER_FIELDS), "") | {"NodeList": "cpu1", "ExitCode": "0:0"}
SLURM = Cluster(Profile(scheduler="slurm")).scheduler


def record(**fields):
    return FIELD.join((QUEUED | fields).values()) + RECORD + "\n"


def queued(**fields):
    [job] = parse.parse_queue(record(**fields)).jobs
    return job


def accounted(*rows):
    text = "".join(FIELD.join((ACCOUNTED | row).values()) + "\n" for row in rows)
    return accounting.parse_accounting(text, list(ACCOUNTED))


def test_a_blank_field_is_absent_and_not_zero():
    job = queued()
    assert (job.time_limit, job.started, job.gpus, job.exit_code, job.command) == (None, None, None, None, "")
    assert (job.cpus, job.memory) == (2, 1536)


def test_a_malformed_record_is_reported_and_the_rest_are_kept():
    listing = parse.parse_queue(record(id="7") + f"junk{RECORD}\n" + record(id="9"))
    assert [job.id for job in listing.jobs] == ["7", "9"]
    assert listing.warnings == ("1 of squeue's records could not be read",)


@pytest.mark.parametrize(
    ("tres", "per_node", "gpus", "model"),
    [
        ("", "gpu:2", 2, ""),
        ("", "gres:gpu:2", 2, ""),
        ("", "gres/gpu:a100:2", 2, "a100"),
        ("", "gpu:a100_3g.20gb:4(S:0-1)", 4, "a100_3g.20gb"),
        ("", "gres/gpu:a100-40gb", 1, "a100-40gb"),
        ("gres/gpu=1,gres/gpu:a100=1", "", 1, "a100"),
        ("gres/gpu:a100=1", "", 1, "a100"),
    ],
)
def test_gpus_are_counted_once_in_every_spelling(tres, per_node, gpus, model):
    job = queued(tres=tres, per_node=per_node)
    assert (job.gpus, job.gpu_model) == (gpus, model)


@pytest.mark.parametrize(
    ("native", "reason", "state"),
    [
        ("PENDING", "JobHeldUser", "held"),
        ("PENDING", "JobHeldAdmin", "held"),
        ("SPECIAL_EXIT", "None", "held"),
        ("STAGE_OUT", "None", "running"),
        ("NEW_IN_SOME_RELEASE", "None", "pending"),
    ],
)
def test_an_unusual_state_is_unfinished_and_keeps_its_word(native, reason, state):
    job = queued(state=native, reason=reason)
    assert (job.state, job.native_state) == (state, native)


def test_a_folded_array_is_counted_and_addressed_as_scancel_wants():
    job = queued(id="8_[0-8:4,11-12%2]")
    assert [task.id for task in job.each()] == ["8_0", "8_4", "8_8", "8_11", "8_12"]
    assert SLURM.action_commands("cancel", [job]) == [["scancel", "8_[0,4,8,11-12]"]]


def test_another_clusters_jobs_are_told_apart():
    listing = parse.parse_queue("CLUSTER: b\n" + record(id="12_[3-4]"), schedd="b", suffix="@b")
    assert [(task.id, task.group, task.schedd) for task in listing.jobs[0].each()] == [
        ("12_3@b", "12", "b"),
        ("12_4@b", "12", "b"),
    ]
    text = FIELD.join((ACCOUNTED | {"JobID": "12_3", "State": "FAILED"}).values())
    [job] = accounting.parse_accounting(text, list(ACCOUNTED), schedd="b", suffix="@b")
    assert (job.id, job.schedd, SLURM.read_id(job.id)) == ("12_3@b", "b", JobId("12", 3, "b"))


def step(name, start, end, largest, total, tasks=1, nodes=1):
    usage = {"MaxRSS": f"{largest}M", "TRESUsageInTot": f"cpu=00:00:01,mem={total}M,vmem=9G"}
    return usage | {
        "JobID": f"1.{name}",
        "Start": str(start),
        "End": str(end),
        "NTasks": str(tasks),
        "NNodes": str(nodes),
    }


@pytest.mark.parametrize(
    ("nodes", "steps", "used"),
    [
        (1, [step("batch", 1, 9, 10, 10), step(0, 1, 9, 108, 424, tasks=4)], 434),
        (1, [step(0, 1, 5, 100, 100), step(1, 5, 9, 200, 200)], 200),
        (1, [step(0, 1, 9, 100, 100), step(1, 2, 8, 200, 200)], 300),
        (2, [step(0, 1, 9, 100, 800, tasks=8, nodes=2)], 400),
    ],
)
def test_memory_is_what_one_node_held_at_once(nodes, steps, used):
    whole = {"JobID": "1", "State": "COMPLETED", "NNodes": str(nodes), "AllocTRES": f"mem={nodes}G,node={nodes}"}
    [job] = accounted(whole, *steps)
    assert (job.memory_used, job.memory) == (used, 1024)


def test_an_older_sacct_is_asked_for_the_fields_that_it_has(tmp_path):
    sacct = tmp_path / "sacct"
    line = FIELD.join(
        (ACCOUNTED | {"JobID": "1", "State": "FAILED"})[name] for name in (*accounting.FIELDS, "SubmitLine")
    )
    sacct.write_text(f"""#!/bin/sh
for field in Restarts StdOut StdErr; do
  case $* in *$field*) echo "sacct: error: Invalid field requested: \\"$field\\"" >&2; exit 1 ;; esac
done
echo '{line}sbatch /runs/slurm/r-abc234/job.sbatch'""")
    sacct.chmod(0o755)
    slurm = Cluster(Profile(scheduler="slurm", tools=Tools(folder=str(tmp_path)))).scheduler
    assert [(job.state, job.run) for job in slurm.lookup([Job("1", "1")], 0)] == [("failed", "r-abc234")]


def test_steps_fold_into_their_job():
    cancelled, ran_out = accounted(
        {"JobID": "1", "State": "CANCELLED by 1234", "JobName": "two\nlines"},
        {"JobID": "2", "State": "FAILED", "ExitCode": "0:125"},
        {"JobID": "2.batch", "State": "OUT_OF_ME+", "MaxRSS": "2097152K"},
        {"JobID": "2.extern", "State": "COMPLETED", "MaxRSS": "4K"},
    )
    assert (cancelled.state, cancelled.name) == ("cancelled", "two\nlines")
    assert (ran_out.state, ran_out.native_state, ran_out.memory_used) == ("failed", "OUT_OF_MEMORY", 2048)


@pytest.mark.parametrize(
    ("pattern", "index", "path"),
    [
        ("slurm-54.out", 3, "/w/slurm-14_3.out"),
        ("%x/%u.%5j.%N.%%.%b", 13, "/w/name/alice.00054.n07.%.3"),
        ("/logs/%A_%a", None, "/logs/14_4294967294"),
        ("\\%j", None, "/w/%j"),
    ],
)
def test_a_log_pattern_names_the_right_file(pattern, index, path):
    job = Job("14", "14", index, "name", own_id="54", node="n[07-09]", workdir="/w", stdout=pattern)
    assert SLURM.log_path(job, False, "alice") == path


@given(st.text().filter(lambda name: RECORD not in name))
def test_any_name_is_read_as_it_is(name):
    assert queued(name=name).name == name


JUNK = st.text("019_[]-:%,.=/GKgpu²٣\n") | st.sampled_from(["COMPLETED", "cpu1", "0:²", "1:", "8_[5-1]", "gres/gpu=x"])


@given(st.dictionaries(st.sampled_from([*QUEUED, *ACCOUNTED]), JUNK, min_size=8))
def test_no_field_can_break_the_parsers(fields):
    listing = parse.parse_queue(record(**{name: fields[name] for name in fields if name in QUEUED}))
    assert len(listing.jobs) == 1 or listing.warnings
    row = {"JobID": "1", "State": "FAILED"} | {name: fields[name] for name in fields if name in ACCOUNTED}
    with contextlib.suppress(ClusterError):
        assert len(accounted(row)) == 1


@pytest.mark.parametrize(
    ("command", "step"),
    [("helper-1.sbatch gate a step-a.sbatch 0 0  1 7:0:0-3", "-"), ("step-a.sbatch 1000", "a"), ("job.sbatch", "job")],
)
def test_a_job_is_known_by_its_script_with_or_without_arguments(command, step):
    job = queued(command=f"/a home/runs/slurm/r-abc234/{command}")
    assert (job.run, job.step) == ("r-abc234", step)


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        ("MaxCpuRunMinsPerUser", "usage-limit"),
        ("MaxGRESRunMinsPerAccount", "usage-limit"),
        ("AccountingPolicy", "usage-limit"),
        ("Constraints", "features"),
        ("ReservationInvalid", "reservation-invalid"),
        ("No suitable topology unit found for segment", "topology"),
        ("Required_nodes_do_not_fit_topology", "topology"),
        ("SomethingNew", "other-reason"),
    ],
)
def test_a_job_that_is_kept_back_is_not_ahead_in_the_queue(reason, cause):
    assert queued(reason=reason).cause == cause not in ONLY_ITS_TURN


def test_only_a_preemption_counts_as_one():
    states = enumerate(["REQUEUED", "PREEMPTED", "REQUEUED", "COMPLETED"])
    rows = [{"JobID": "7", "State": state, "Restarts": str(n), "Start": str(n + 1)} for n, state in states]
    [job] = accounting.fold_attempts(accounted(*rows))
    assert (job.attempts, job.preemptions) == (4, 1)


def test_an_answer_that_cannot_be_read_is_told():
    assert "cannot read: JOBID" in parse.parse_queue("JOBID STATE\n7 RUNNING\n").warnings[0]
    assert parse.parse_queue("CLUSTER: b\n").warnings == ()
    assert "state HIBERNATING, which jobtui does not" in parse.parse_queue(record(state="HIBERNATING")).warnings[0]
    with pytest.raises(ClusterError, match="sacct printed what jobtui cannot read: 7,COMPLETED"):
        accounting.parse_accounting("7,COMPLETED\n", list(ACCOUNTED))
    ended = outcome(None, accounted({"JobID": "7", "State": "VANISHED"}), Situation())
    assert (ended.state, "state VANISHED" in ended.reason) == ("unknown", True)
