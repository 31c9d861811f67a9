"""The jupyter template, with a real JupyterLab."""

import json
import re
import subprocess
import sys
from urllib.parse import urlsplit

from tests.cluster.access import eventually
from tests.inside.visitor import get
from tests.routes import on
from tests.terminal import Terminal

RUN_A_CELL = """
import json, sys
sys.path.append(sys.argv[1])
import websocket
link = websocket.create_connection(sys.argv[2], timeout=60, http_no_proxy=["127.0.0.1"])
header = {"msg_id": "1", "msg_type": "execute_request", "session": "s", "username": "", "version": "5.3"}
content = {"code": "import os; print(6 * 7, os.getcwd())", "silent": False}
link.send(json.dumps({"header": header, "parent_header": {}, "metadata": {}, "content": content, "channel": "shell"}))
while (message := json.loads(link.recv()))["msg_type"] != "stream":
    pass
print(message["content"]["text"], end="")
"""


@on("slurm-paramiko")
def test_from_the_form_to_a_notebook_that_others_cannot_use(route):
    cluster = route.cluster
    cluster.install("jupyter")
    # Many users have once switched the token off in their own settings.
    (route.folder / "own").mkdir()
    (route.folder / "own").chmod(0o777)
    for name in ("server", "lab"):
        (route.folder / f"own/jupyter_{name}_config.py").write_text('c.IdentityProvider.token = c.ServerApp.token = ""')
    route.configure(
        ssh={"host": "alice@testcluster", "config": str(cluster.ssh_config), "client": "paramiko"},
        job_setup=f"export JUPYTER_CONFIG_DIR={route.folder}/own; cd {route.folder}",
    )
    with Terminal(route.argv(), cwd=route.folder) as screen:
        screen.wait_for("1 Jobs")
        screen.press("3")
        screen.wait_for("jupyter")
        screen.type("/jupyter")
        screen.press("Enter")
        screen.wait_for("Full form")
        screen.type("/opt/jupyter")
        screen.press("C-s")
        screen.wait_for("Review: submit jupyter")
        screen.press("Enter")
        [run] = eventually(lambda: list(route.folder.glob("runs/*/jupyter-*")))
        route.submitted.append(run.name)
        screen.wait_for("P opens port", timeout=120)
        screen.press("P")
        screen.wait_for("Its log names port")
        screen.press("Enter")
        screen.wait_for("It stays open")
        url, token = re.search(r"http://\S+/lab\?token=(\w{32})", screen.screen).group(0, 1)
        address = urlsplit(url).netloc

        assert b"JupyterLab" in get(url)
        kernel = json.loads(get(f"http://{address}/api/kernels?token={token}", b"{}"))["id"]
        packages = cluster.folder / "root/opt/jupyter/lib/python3.13/site-packages"
        channel = f"ws://{address}/api/kernels/{kernel}/channels?token={token}"
        printed = subprocess.check_output([sys.executable, "-c", RUN_A_CELL, packages, channel], text=True)
        assert printed == f"42 {route.folder}\n"

        screen.press("Enter")
        screen.wait_for("Copied the URL")
        screen.press("P")
        screen.wait_for("is open already")
        port = re.search(r"Port (\d+) is open", screen.screen)[1]
        check_closed_to_bob(route, port, token)

        screen.press("Enter")
        screen.wait_for("x closes")
        screen.press("x")
        screen.wait_for("is closed")

        screen.press("A")
        screen.wait_for("A shell in jupyter")
        screen.type('echo "[$(command -v python)]"\r')
        screen.wait_for("[/opt/jupyter/bin/python]")
        screen.type("exit\r")
        screen.wait_for("1 Jobs")


def check_closed_to_bob(route, port, token):
    cluster, places = route.cluster, f"/tmp /home/alice {route.folder} /var/spool/slurm"
    ask = f"curl -s -o /dev/null -w %{{http_code}} http://127.0.0.1:{port}/api/kernels"
    assert cluster.run(ask, "bob") == "403"
    seen = cluster.run("ps -eww -o args; ps axeww; scontrol show job; sacct -a -P -o SubmitLine; true", "bob")
    assert "jupyter-lab" in seen
    assert token not in seen
    search = f"grep -rlsF -D skip {token} {places}; true"
    assert cluster.run(search, "bob") == ""
    assert "jpserver" in cluster.run(search, "alice")  # so the search can find it
    # A kernel's ports would let anyone on the node read its output.
    connection = json.loads(cluster.run("cat $(ls -t /tmp/jupyter-*/kernel-*.json | head -n 1)"))
    assert connection["transport"] == "ipc"
