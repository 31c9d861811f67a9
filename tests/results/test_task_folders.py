"""Each task has a folder of its own, and those that run in place may not share a result's path."""

import os
import subprocess
import time

import pytest

from tests.cluster.access import eventually
from tests.routes import NEVER, SANDBOX, SCHEDULERS, everywhere, on, until_file
from tests.savers import ASKED_AT_ONCE
from tests.services.projects import contents, write

UPLOAD = {"upload": "code"}
# It saves its weights under one name, and goes on from whatever has that name.
RESUMES = """\
if [ -e last.ckpt ]; then cat last.ckpt; exit; fi
trap 'echo "weights $1" >last.ckpt; exit 85' USR1
while sleep 0.2; do :; done
"""


@pytest.fixture
def code(route):
    write(route.folder, {"code/conf.txt": "uploaded\n"})
    return route.folder / "code"


@everywhere
@pytest.mark.parametrize("packing", [{}, {"workers": 2}], ids=["alone", "packed"])
def test_tasks_that_keep_one_name_each_return_their_own_file(route, site, code, packing):
    route.configure(**site)
    command = "cat conf.txt >model.pt; echo {lr} | tee conf.txt >>model.pt; sleep 2"
    id = route.submit(
        "--wait", command=command, sweep={"lr": "1..3"}, files=UPLOAD | {"outputs": "model.pt"}, **packing
    )
    assert route.outputs(id) == {f"{n}/model.pt": f"uploaded\n{n + 1}\n" for n in range(3)}


@everywhere
def test_a_task_resumes_from_its_own_checkpoint(route, site, code):
    route.configure(**site)
    write(code, {"train.sh": RESUMES})
    id = route.submit("--wait", command="sh train.sh {n}", sweep={"n": "0..1"}, files=UPLOAD, **ASKED_AT_ONCE)
    assert [route.log(id, "--task", n) for n in (0, 1)] == ["weights 0\n", "weights 1\n"]


@everywhere
def test_times_modes_links_and_odd_names_reach_the_task_and_the_step_after_it(route, site, code):
    route.configure(**site)
    write(code, {"old": "", "new": "", "run me": "#!/bin/sh\necho ran\n", "line\nbreak": "x"})
    (code / "run me").chmod(0o755)
    (code / "link").symlink_to("conf.txt")
    os.utime(code / "old", ns=(0, 10**18 + 100))
    os.utime(code / "new", ns=(0, 10**18 + 200))
    makes = """touch -d 2002-01-01 b; touch -d 2001-01-01 c; mkdir empty shut
echo y >>line?break; echo z >'shut/-a"\nb'
chmod a-w shut; ln -s "$PWD/shut" latest; mkfifo pipe; python3 -c 'open("m.py", "w")'; python3 -c 'import m'"""
    reads = "ls -t old new; ls -t b c; './run me'; cat link line?break latest/*; ls -d empty; ls pipe __pycache__ || :"
    steps = [{"name": "a", "command": makes}, {"name": "b", "after": "a", "command": reads}]
    id = route.submit("--wait", steps=steps, files=UPLOAD)
    assert route.log(id, "--step", "b").split() == ["new", "old", "b", "c", "ran", "uploaded", "xy", "z", "empty"]
    assert route.outputs(id) == {"a/b": "", "a/c": "", "a/line\nbreak": "xy\n", 'a/shut/-a"\nb': "z\n", "a/m.py": ""}


@on("slurm-openssh")
def test_make_sees_an_edit_and_a_file_that_was_only_touched(route, code):
    command = "[ m.sh -nt a.in ] || cp a.in m.sh; sh m.sh"

    def printed():
        return route.log(route.submit("--wait", command=command, files=UPLOAD))

    write(code, {"m.sh": "echo built\n"})
    time.sleep(0.05)
    write(code, {"a.in": "echo edited\n"})
    assert printed() == "edited\n"
    (code / "m.sh").touch()
    assert printed() == "built\n"


@everywhere
def test_a_later_step_gets_no_arbitrary_version(route, site, code):
    route.configure(**site)
    steps = [
        {
            "name": "fan",
            "sweep": {"n": "1..3"},
            "command": "mkdir parts; echo {n} | tee parts/{n} conf.txt; echo 0 >same",
        },
        {
            "name": "merge",
            "after": "fan",
            "command": 'cat parts/* same "$JOBTUI_OUTPUTS"/fan/*/conf.txt; [ ! -e conf.txt ]',
        },
    ]
    id = route.submit("--wait", steps=steps, files=UPLOAD)
    assert route.log(id, "--step", "merge").split() == [*"1230123"]
    assert "different versions of conf.txt" in route.log(id, "--step", "merge", "--stderr")


@on(*SCHEDULERS)
def test_whole_paths_into_an_earlier_steps_folder_still_lead_there(route, code):
    steps = [
        {"name": "list", "command": 'echo made >made; ls "$PWD/conf.txt" "$PWD/made" >paths'},
        {"name": "fan", "after": "list", "sweep": {"n": [1]}, "command": 'echo fan >own; echo "$PWD/own" >>paths'},
        {"name": "use", "after": "fan", "command": "cat $(cat paths)"},
    ]
    assert route.log(route.submit("--wait", steps=steps, files=UPLOAD), "--step", "use") == "uploaded\nmade\nfan\n"


@on("slurm")
def test_the_submit_folder_and_the_project_are_the_tasks_own(route, code):
    write(code, {"sub/keep": ""})
    command = 'cd /; echo {n} >"$SLURM_SUBMIT_DIR/a"; echo {n} >"$JOBTUI_PROJECT/b"'
    id = route.submit("--wait", command=command, sweep={"n": "0..1"}, files=UPLOAD, workdir="sub")
    assert route.outputs(id) == {f"{n}/{path}": f"{n}\n" for n in (0, 1) for path in ("sub/a", "b")}
    missing = route.spec(command="true", files=UPLOAD, workdir="other")
    assert "the upload has no folder other" in route.run("submit", missing, status=2).stderr


@everywhere
@pytest.mark.parametrize("packing", [{}, {"workers": 1}], ids=["alone", "packed"])
def test_an_input_is_no_output(route, site, code, packing):
    route.configure(**site)
    write(route.folder, {"data/table": "rows\n"})
    write(code, {"sub/near": "near\n"})
    files = UPLOAD | {"inputs": [str(route.folder / "data/table"), "sub/near"]}
    id = route.submit("--wait", command="cat table near >copy", sweep={"n": "0..1"}, files=files, **packing)
    assert route.outputs(id) == {"0/copy": "rows\nnear\n", "1/copy": "rows\nnear\n"}


@on("local")
@pytest.mark.parametrize("packing", [{}, {"workers": 1}], ids=["alone", "packed"])
def test_an_ended_task_leaves_only_what_it_wrote(route, code, packing):
    write(code, {f"src/{n // 20}/{n}.py": "pass\n" for n in range(200)})
    id = route.submit("--wait", command="[ {n} = 0 ] || echo {n} >out", sweep={"n": "0..3"}, files=UPLOAD, **packing)
    run = route.run_folder(id)
    left = [path.relative_to(run) for top in ("tasks", "jobtui-outputs", "project") for path in (run / top).rglob("*")]
    assert sorted(map(str, left)) == [
        *(f"jobtui-outputs/{n}{end}" for n in (1, 2, 3) for end in ("", "/out")),
        "tasks/job",
    ]


@on("local")
@pytest.mark.parametrize("more", [{}, {"metrics": {"files": "m"}}], ids=["named-late", "named-at-once"])
def test_a_worker_hands_no_change_on_to_its_next_task(route, code, more):
    write(code, {"a": "1", "b": "2"})
    for name in "ab":
        os.utime(code / name, (1e9, 1e9))
    changes = ["cp -p a b", "mv a b", "chmod +x b", "rm b", "mkdir ../beside", "rm -r $PWD/*", "ln a c; echo 3 >c"]
    changes.append("chmod 700 .")
    changes = [each for change in changes for each in ("true", "true", change)] + ["true"]
    command = "cat a b; [ ! -x b ]; [ ! -e ../beside ]; [ $(stat -c %a .) != 700 ]; eval {change}"
    spec = {"command": command, "sweep": {"n,change": list(map(list, enumerate(changes)))}, "workers": 1}
    id = route.submit("--wait", files=UPLOAD, **spec, **more)
    logs = sorted(route.run_folder(id).glob("logs/*_*.out"))
    assert [log.read_text() for log in logs if ".job_" in log.name] == ["12"] * len(changes)
    assert route.outputs(id) == {"2/b": "1", "5/b": "1", "8/b": "2", "20/a": "3\n", "20/c": "3\n"}


@on("local", "slurm")
def test_a_task_whose_worker_is_killed_goes_on_with_its_files(route, code):
    saves = 'mkdir sub; echo {n} >sub/saved; ln -s "$PWD/sub" latest; kill -9 $$; sleep 600'
    command = f"[ {{n}} != 2 ] || [ -e latest/saved ] || {{ {saves}; }}"
    id = route.submit("--wait", command=command, sweep={"n": "0..3"}, workers=1, files=UPLOAD)
    assert route.outputs(id) == {"2/sub/saved": "2\n"}


@on("local")
def test_the_files_of_a_packed_task_that_is_never_started_again_are_fetched(route, code):
    command = f"[ {{n}} = 0 ] || {{ echo {{n}} >saved; kill -STOP $$; echo $$ >{route.folder}/pid; sleep 600; }}"
    id = route.submit(command=command, sweep={"n": "0..1"}, workers=1, files=UPLOAD)
    worker = int(eventually(lambda: (route.folder / "pid").exists() and (route.folder / "pid").read_text()))
    route.run("cancel", id, "--yes")
    eventually(lambda: not os.path.exists(f"/proc/{worker}") and not route.queued(id), pause=1)
    assert route.outputs(id) == {"1/saved": "1\n"}


@on("slurm")
def test_large_files_are_shared_read_only_unless_they_are_outputs(route, code):
    for name in ("large", "model"):
        with open(code / name, "wb") as file:
            file.truncate(101 * 2**20)
    command = "stat -c %i large; echo x >>large || echo refused; echo {n} >model; rm large; echo {n} >large"
    id = route.submit(
        "--wait", command=command, sweep={"n": "0..1"}, files=UPLOAD | {"outputs": ["model", "lar*e.not"]}
    )
    sent = route.run_folder(id) / "code/project"
    assert [route.log(id, "--task", n).split() for n in (0, 1)] == [
        [str((sent / "large").stat().st_ino), "refused"]
    ] * 2
    assert route.outputs(id) == {"0/model": "0\n", "1/model": "1\n"}
    assert {(sent / name).stat().st_size for name in ("large", "model")} == {101 * 2**20}

    forces = "[ {n} != 0 ] || { chmod u+w large; echo x >>large; }"
    id = route.submit("--wait", status=1, command=forces, sweep={"n": "0..1"}, throttle=1, files=UPLOAD)
    assert route.states(id) == ["failed", "failed"]
    assert "wrote to a large file" in route.json("why", id, "--task", 0)["headline"]


@on("local")
def test_an_edit_of_one_runs_code_reaches_no_other_run(route, code):
    first = route.submit("--wait", command="cat conf.txt", files=UPLOAD)
    second = route.submit(command="true", files=UPLOAD, schedule=NEVER)
    again = route.json("rerun", first, "--wait")["id"]
    with open(route.run_folder(first) / "code/project/conf.txt", "a") as file:
        file.write("edited\n")
    for id in (second, again):
        assert contents(route.run_folder(id) / "code/project") == {"conf.txt": "uploaded\n"}
    with open(route.run_folder(second) / "code/project/conf.txt", "a") as file:
        file.write("edited\n")
    assert route.log(route.submit("--wait", command="cat conf.txt", files=UPLOAD)) == "uploaded\n"
    assert "was changed there" in route.run("rerun", first, "--code", "same", status=2).stderr


@pytest.mark.parametrize(("route", "site"), [("local", {}), ("htcondor", SANDBOX)], indirect=["route"])
def test_the_current_code_wins_over_what_a_task_did_to_the_same_file(route, site, code):
    route.configure(**site)
    write(code, {"gone": "old\n", "other": "uploaded\n"})
    command = "cat conf.txt other gone || :; echo task | tee conf.txt >other; rm -f gone; false"
    first = route.submit("--wait", status=1, command=command, files=UPLOAD)
    write(code, {"conf.txt": "edited\n", "gone": "new\n"})
    again = route.json("rerun", first, "--failed", "--code", "current", "--wait", status=1)["id"]
    assert route.log(again) == "edited\ntask\nnew\n"


@pytest.mark.parametrize(("route", "site"), [("local", {}), ("htcondor", SANDBOX)], indirect=["route"])
def test_new_points_of_a_sweep_have_folders_of_their_own(route, site, code):
    route.configure(**site)
    command = "echo {n} >>tries; echo loss={n} >m.txt; [ {n} != 2 ] || [ $(wc -l <tries) = 2 ]"
    id = route.submit("--wait", command=command, sweep={"n": [1]}, files=UPLOAD, metrics={"files": "m.txt"})
    route.run("extend", id, "--set", "sweep.n=2,3", "--wait", status=1)
    assert [row["metrics"] for row in route.json("results", id)] == [{"loss": n} for n in (1, 2, 3)]
    assert {path: text for path, text in route.outputs(id).items() if "tries" in path} == {
        f"{n - 1}/tries": f"{n}\n" for n in (1, 2, 3)
    }
    assert route.outputs(route.json("rerun", id, "--failed", "--wait")["id"])["1/tries"] == "2\n2\n"


@on("local")
@pytest.mark.parametrize(
    ("fields", "is_refused"),
    [
        ({"files": {"outputs": "model.pt"}}, True),
        ({"metrics": {"files": "m.json"}}, True),
        ({"files": {"outputs": "model-{lr}.pt"}}, True),
        ({"files": {"outputs": "{lr}{seed}.pt"}}, True),
        ({"files": {"outputs": "out/*.csv"}}, True),
        ({"files": {"outputs": "{lr}-{seed}*"}}, True),
        ({"files": {"upload": ".", "outputs": "/scratch/model.pt"}}, True),
        ({"files": {"upload": ".", "outputs": "model.pt"}, "workdir": "/tmp"}, True),
        ({"files": {"outputs": "{lr}-{seed}.pt"}}, False),
        ({"files": {"outputs": "{index}/*.csv"}}, False),
        ({"files": {"outputs": "model.pt"}, "workdir": "/tmp/{index}"}, False),
        ({"files": {"upload": ".", "outputs": "model.pt"}}, False),
    ],
)
def test_a_path_that_tasks_would_share_is_refused(route, fields, is_refused):
    spec = route.spec(command="true", sweep={"lr": [1, 11], "seed": [2, 12, 21]}, **fields)
    checked = route.run("check", spec, status=2 if is_refused else 0)
    assert ("put {index} in the path" in checked.stdout + checked.stderr) == is_refused


@on("local")
def test_so_is_one_that_steps_side_by_side_or_new_points_would_share(route):
    steps = [
        {"name": name, "command": "true", "after": after} for name, after in [("a", []), ("b", ["a"]), ("c", ["a"])]
    ]
    route.run("check", route.spec(steps=steps[:2], files={"outputs": "total"}))
    refused = route.run("submit", route.spec(steps=steps, files={"outputs": "total"}), status=2)
    assert "the steps b and c would share total" in refused.stderr
    id = route.submit("--wait", command="touch total", sweep={"n": [1]}, files={"outputs": "total"})
    assert "would share total" in route.run("extend", id, "--set", "sweep.n=2", status=2).stderr


@on(*SCHEDULERS)
def test_a_metric_file_from_before_is_never_a_tasks_result(route):
    def metrics(id):
        return route.json("results", id)[0]["metrics"]

    fields = {"metrics": {"files": ["m.json", "log.csv"]}}
    writes = """echo '{"loss": %s}' >m.json; [ -e log.csv ] || echo acc,f1 >log.csv; echo %s >>log.csv"""
    first = route.submit("--wait", command=writes % (0.25, "0.5,0.75"), **fields)
    crashes = route.submit(command=f"echo begun; {until_file('go')}; exit 1", **fields)
    eventually(lambda: route.run("logs", crashes, status=None).stdout)
    assert metrics(crashes) == {}
    (route.folder / "go").touch()
    route.wait_for(crashes, ["failed"])
    third = route.submit("--wait", command=writes % (0.125, "0.625,"), **fields)
    assert list(map(metrics, (first, crashes, third))) == [
        {"loss": 0.25, "acc": 0.5, "f1": 0.75},
        {},
        {"loss": 0.125, "acc": 0.625},
    ]


@on("local")
def test_a_running_task_shows_its_own_metric_file_and_a_rerun_leaves_the_first_alone(route, code):
    write(code, {"m.json": '{"stale": 1}'})
    command = f"""{until_file(route.folder / "a")}; echo "{{\\"loss\\": $(cat {route.folder}/a)}}" >m.json
{until_file(route.folder / "b")}"""
    id = route.submit(command=command, files=UPLOAD, metrics={"files": "m.json"})
    route.wait_for(id, ["running"])
    assert route.json("results", id)[0]["metrics"] == {}
    subprocess.run("echo 1 >new; mv new a", shell=True, cwd=route.folder, check=True)
    eventually(lambda: route.json("results", id)[0]["metrics"] == {"loss": 1})
    (route.folder / "b").touch()
    route.run("wait", id)
    write(route.folder, {"a": "2"})
    again = route.json("rerun", id, "--code", "same", "--wait")["id"]
    assert [route.json("results", each)[0]["metrics"] for each in (id, again)] == [{"loss": 1}, {"loss": 2}]
    assert route.outputs(id) == {"m.json": '{"loss": 1}\n'}


@everywhere
def test_what_a_task_writes_among_the_outputs_is_kept_and_a_rerun_writes_to_its_own_copy(route, site, code):
    route.configure(**site)
    adds = 'echo $JOBTUI_JOB | tee -a "$JOBTUI_OUTPUTS/notes" >>"$JOBTUI_OUTPUTS/a/merged"; exit 1'
    steps = [{"name": "a", "command": "echo a >a"}, {"name": "b", "after": "a", "command": adds}]
    first = route.submit("--wait", status=1, steps=steps, files=UPLOAD)
    kept = route.outputs(first)
    assert sorted(kept) == ["a/a", "a/merged", "notes"]
    route.run("rerun", first, "--failed", "--wait", status=1)
    assert contents(route.run_folder(first) / "jobtui-outputs") == kept
    assert route.outputs(first)["notes"] != kept["notes"]


@on("slurm")
def test_a_write_into_an_earlier_steps_folder_changes_neither_its_outputs_nor_the_upload(route, code):
    steps = [
        {"name": "a", "command": "echo $PWD >where; echo first >out"},
        {"name": "b", "after": "a", "command": 'cd "$(cat where)"; echo b | tee -a out >>conf.txt'},
        {"name": "c", "after": "b", "command": "cat out conf.txt", "files": {"outputs": "out"}},
    ]
    id = route.submit("--wait", steps=steps, files=UPLOAD)
    assert route.log(id, "--step", "c") == "first\nuploaded\n"
    assert {path: text for path, text in route.outputs(id).items() if "out" in path} == {"a/out": "first\n"}


@on("htcondor")
def test_a_file_that_htcondor_writes_before_renaming_it_is_not_taken_for_an_input(route, code):
    """The real one is there for a moment only, so the test has one brought to the sandbox."""
    route.configure(**SANDBOX)
    write(route.folder, {".test.ad.tmp": "", "brought": ""})
    inputs = [str(route.folder / name) for name in (".test.ad.tmp", "brought")]
    id = route.submit(
        "--wait", command="ls -A", files=UPLOAD, native={"htcondor": {"transfer_input_files": ",".join(inputs)}}
    )
    assert route.log(id).split() == ["brought", "conf.txt"]
