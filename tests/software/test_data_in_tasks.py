"""`files.data` as a task meets it."""

from tests.routes import everywhere, on
from tests.software.mirror import write

FILES = {"upload": "project", "data": ["data"]}
GIVEN = {"project/a": "", "data/settings": "lr=0\n", "data/deep/x.csv": "1\n", "data/x.csv": "1\n"}


@everywhere
def test_it_can_be_searched_and_copied_like_any_folder_and_is_no_output(route, site):
    route.configure(**site)
    write(route.folder, GIVEN)
    command = """cp -r data work && chmod -R u+w work && sed -i s/0/{lr}/ work/settings
        cat work/settings data/settings >result.csv; find data -type f | wc -l; rm -r work"""
    for packing in ({}, {"workers": 1}):
        files = FILES | {"outputs": ["*/*.csv"]}
        id = route.submit("--wait", command=command, sweep={"lr": "1..2"}, files=files, **packing)
        assert route.outputs(id) == {"0/result.csv": "lr=1\nlr=0\n", "1/result.csv": "lr=2\nlr=0\n"}
        assert route.log(id) == "3\n"


@on("slurm")
def test_a_task_that_changes_the_shared_copy_fails_and_the_next_run_has_the_data_afresh(route):
    write(route.folder, GIVEN)
    id = route.submit(
        "--wait", command="sleep 0.1; chmod u+w data/settings; echo lr=9 >data/settings", files=FILES, status=1
    )
    assert [task["cause"] for task in route.tasks(id)] == ["shared-file-changed"]
    assert route.log(route.submit("--wait", command="cat data/settings", files=FILES)) == "lr=0\n"


@on("slurm")
def test_a_killed_task_leaves_none_of_it_among_its_results(route):
    write(route.folder, GIVEN)
    id = route.submit("--wait", command="echo half >result; kill -KILL 0", files=FILES, status=1)
    assert route.outputs(id) == {"result": "half\n"}
