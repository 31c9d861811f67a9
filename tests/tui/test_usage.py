"""The Usage tab and the warning on a row, in a real terminal."""

import re
import sys

import jobtui
from tests.routes import on


@on("local")
def test_a_task_that_is_nearly_out_of_memory_says_so_on_its_row_and_in_its_tab(route, start):
    hog = f"""{sys.executable} -c 'import time; kept = b"x" * {{size}} * 2**20; print(1); time.sleep(200)'"""
    id = route.submit(name="fit", command=hog, sweep={"size": [95]}, resources={"memory": "105M"})
    screen = start(route, size=(140, 40))
    screen.wait_for("memory at 9")
    screen.press("i")
    screen.wait_for("105M┤")
    assert len(re.findall(r"memory at 9\d%", screen.screen)) == 2 and re.search("[\u2801-\u28ff]{9}", screen.screen)
    (task,) = jobtui.connect("local").run(id).usage()
    assert isinstance(task, jobtui.Usage) and 95 <= task.memory < 105 and task.gpu is None
