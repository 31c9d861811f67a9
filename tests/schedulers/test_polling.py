"""What watching costs the scheduler. Each test sees only its own jobs, so that others' do not make it ask more."""

import time
from itertools import islice, pairwise
from types import SimpleNamespace

from jobtui.model.group import Group
from jobtui.schedulers.htcondor import queries
from jobtui.services.status import polling
from jobtui.services.status.monitor import Monitor
from tests.cluster.access import eventually
from tests.routes import NEVER, on, until_file

OVER_SSH = ["slurm-paramiko", "htcondor-paramiko"]


def counting(route):
    """Has the route log each scheduler query, and returns a function that takes the lines logged since."""
    name, log = route.folder.name, route.folder / "asked"
    own = {"squeue": f"--name={name}", "condor_q": f"-constraint 'JobBatchName == \"{name}\"'"}
    commands = {}
    for tool in ("squeue", "sacct", "scontrol", "sinfo", "condor_q", "condor_history", "condor_status", "condor_tail"):
        commands |= route.stand_in(tool, f'echo "$tool $*" >>{log}; exec "$tool" {own.get(tool, "")} "$@"')
    route.configure(tools={"commands": commands})

    def take():
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        log.unlink(missing_ok=True)
        return lines

    return take


def on_our_clock(cluster, monkeypatch):
    """A watcher whose waits take no time, and the clock that they move."""
    clock = SimpleNamespace(now=0.0, time=time.time)
    clock.monotonic = lambda: clock.now
    monkeypatch.setattr(polling, "time", clock)
    watcher = polling.Watcher(Monitor(cluster))
    monkeypatch.setattr(watcher._wake, "wait", lambda seconds: setattr(clock, "now", clock.now + seconds))
    return watcher, clock


@on("local")
def test_a_watcher_that_is_left_alone_asks_seldom_until_a_key(route, monkeypatch):
    route.configure(poll="10m")
    watcher, clock = on_our_clock(route.open(), monkeypatch)
    polls = (clock.now for _ in watcher.snapshots())
    gaps = [later - earlier for earlier, later in pairwise(islice(polls, 9))]
    assert (600 <= gaps[0] <= 660, 4800 <= gaps[-1] <= 5280) == (True, True), gaps
    watcher.attend()
    key = clock.now
    assert next(polls) == key
    assert 600 <= next(polls) - key <= 660


@on(*OVER_SSH)
def test_an_idle_watcher_asks_at_most_four_times_a_minute(route, monkeypatch):
    """The dearest case: a long HTCondor queue, and a Slurm array that is held in part."""
    monkeypatch.setattr(queries, "INCREMENTAL_FROM", 5)
    take = counting(route)
    id = route.submit(name=route.folder.name, command="true", sweep={"n": "0..9"}, schedule=NEVER)
    route.run("hold", "--yes", route.tasks(id)[4]["id"])
    cluster = route.open()
    watcher, clock = on_our_clock(cluster, monkeypatch)
    snapshots = watcher.snapshots(every_tick=True)
    assert [row.counts for row in next(snapshots).rows] == [{"pending": 9, "held": 1}]
    take()
    while clock.now < 180:
        assert not next(snapshots).error
    cluster.close()
    assert 5 <= len(take()) <= 4 * 3


@on("htcondor-paramiko")
def test_incremental_polls_give_the_rows_of_a_full_one(route, monkeypatch):
    monkeypatch.setattr(queries, "INCREMENTAL_FROM", 5)
    take, name = counting(route), route.folder.name
    waiting = route.submit(name=name, command="true", sweep={"n": "0..9"}, schedule=NEVER)
    group = route.tasks(waiting)[0]["id"].partition(".")[0]
    incremental, full = route.open(), route.open()

    def rows(cluster, fresh):
        return {job.id: (job.state, job.reason, job.started) for job in cluster.scheduler.queue(fresh).jobs}

    def agree(count, asks_in_full):
        eventually(lambda: len(rows(full, True)) == count)
        take()
        assert rows(incremental, False) == rows(full, True)
        assert len(take()) == 3 + asks_in_full

    rows(incremental, False)
    agree(10, False)
    route.shell(f"condor_hold {group}.1 {group}.2")
    agree(10, False)
    route.shell(f"condor_release {group}.2")
    agree(10, False)
    running = route.submit(
        name=name, command=f"touch started.{{n}}; {until_file('go.{n}')}", sweep={"n": "0..1"}, throttle=1
    )
    for n in (0, 1):  # a throttled cluster's next job comes into being as the one before it leaves
        eventually((route.folder / f"started.{n}").exists)
        eventually(lambda: len(rows(full, True)) == 11)
        assert rows(incremental, False) == rows(full, True)
        (route.folder / f"go.{n}").touch()
    route.wait_for(running, ["completed"] * 2)
    agree(10, False)
    route.shell(f"condor_rm {group}.3")
    agree(9, True)
    incremental.close()
    full.close()


@on(*OVER_SSH)
def test_another_tools_array_is_one_row_that_stays_with_its_outcomes(route):
    counting(route)
    name = route.folder.name
    (route.folder / "task.sh").write_text(
        f"#!/bin/sh\n{until_file(route.folder / 'go')}\nexit ${{1:-$SLURM_ARRAY_TASK_ID}}\n"
    )
    (route.folder / "task.sh").chmod(0o755)
    (route.folder / "a.sub").write_text(f"executable = task.sh\narguments = $(Process)\nbatch_name = {name}\nqueue 3\n")
    submit = {"slurm": f"sbatch --parsable -J {name} -a 0-2%1 task.sh", "htcondor": "condor_submit -terse a.sub"}
    group = route.shell(submit[route.scheduler]).partition(".")[0].strip()
    route.submitted.append(group)
    cluster = route.open()
    monitor = Monitor(cluster)
    monitor.poll()
    [row] = monitor.rows
    assert isinstance(row, Group)
    assert (row.id, row.count) == (group, 3)

    (route.folder / "go").touch()
    eventually(lambda: monitor.poll() or [row.counts for row in monitor.rows] == [{"completed": 1, "failed": 2}])
    cluster.close()
