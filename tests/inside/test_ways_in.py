"""attach, forward and ssh-config, in real jobs."""

import os
import random
import shlex
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster.access import eventually
from tests.inside.visitor import forwarding, get, start_server
from tests.routes import NEVER, on, until_file
from tests.terminal import Terminal

ODD = 'it\'s "a"\n$(b) \\n é'
SETUP = "mkdir -p 'in here' && cd 'in here' && export MADE=by-setup; greet() { echo hello; }; export -f greet"


@on("local", "slurm-paramiko", "htcondor-openssh")
def test_a_command_and_a_shell_have_the_tasks_folder_and_environment(route):
    command = f"touch started-{{n}}; {until_file('done')}"
    id = route.submit(command=command, setup=SETUP, env={"ODD": ODD, "N": "n={n}"}, sweep={"n": "7..8"})
    eventually((route.folder / "in here/started-8").exists)

    script = 'echo "$PWD $MADE $N $ODD"; greet; cat; echo complaint >&2; exit 3'
    argv = route.argv("attach", id, "--task", 1, "--", "bash", "-c", script)
    done = subprocess.run(argv, input=b"\0typed\xff\n", capture_output=True)
    assert done.stdout == f"{route.folder}/in here by-setup n=8 {ODD}\nhello\n".encode() + b"\0typed\xff\n"
    assert (done.returncode, done.stderr.splitlines()[0]) == (3, b"complaint")

    telling_status = ["sh", "-c", '"$@"; echo "ended with $?"; read -r _', "sh"]  # tmux 3.3 can miss a pane's status
    with Terminal([*telling_status, *route.argv("attach", id)], cwd=route.folder) as screen:
        screen.wait_for("A shell in task 0")
        screen.type('echo "[$N $MADE]"; test -t 0 && exit 5\r')
        screen.wait_for("[n=7 by-setup]")
        screen.wait_for("ended with 5")
    assert route.states(id) == ["running"] * 2


@on("slurm")
def test_a_packed_task_is_entered_by_its_worker_unless_the_site_refuses(route):
    command = f"test {{n}} != 1 || {{ touch started; {until_file('done')}; }}"
    id = route.submit(command=command, env={"N": "{n}"}, sweep={"n": "0..2"}, workers=1)
    eventually((route.folder / "started").exists)
    assert route.run("attach", id, "--", 'echo "$JOBTUI_INDEX $N"').stdout == "1 1\n"
    assert "is not running (its state is completed)" in route.run("attach", id, "--task", 0, status=1).stderr

    route.configure(tools={"commands": route.stand_in("srun", "echo Not at this site. >&2; exit 1")})
    said = route.run("attach", id, "--", "true", status=1).stderr
    assert f"does not let you into task 1 of {id}: `srun --overlap`" in said
    assert "Not at this site." in said


@on("slurm", "htcondor")
def test_another_tools_job_is_entered_on_the_login_node(route):
    script = route.folder / "theirs.sh"
    script.write_text("#!/bin/sh\nmkdir sub && cd sub && export OWN=theirs && touch started && sleep 100\n")
    script.chmod(0o755)
    submit = {
        "slurm": "sbatch --parsable theirs.sh",
        "htcondor": "condor_submit -terse executable=theirs.sh should_transfer_files=NO -queue 1 | cut -d' ' -f1",
    }
    route.submitted.append(id := route.shell(submit[route.scheduler]).strip())
    eventually((route.folder / "sub/started").exists)
    assert route.run("attach", id, "--wait", "--", 'echo "$PWD $OWN"').stdout == f"{route.folder}/sub theirs\n"


@on("local")
def test_what_cannot_be_entered_is_refused_in_words(route):
    id = route.submit(command="true", schedule=NEVER)
    for words in (["attach", id], ["forward", id, 8888], ["ssh-config", id]):
        done = route.run(*words, status=1)
        assert (done.stdout, "is not running (its state is pending)" in done.stderr) == ("", True)
    assert "has no task 4" in route.run("attach", id, "--task", 4, status=2).stderr
    assert "65535" in route.run("forward", id, 70000, status=2).stderr


@on("local", "slurm-openssh", "htcondor-paramiko")
def test_a_port_is_forwarded_until_the_job_ends(route):
    id, port = start_server(route)
    (route.folder / "big").write_bytes(big := random.Random(0).randbytes(3_000_000))
    with forwarding(route, id) as (command, url):
        base = url.removesuffix("page.txt")
        assert base.startswith("http://127.0.0.1:")
        assert get(url) == b"a page"
        with ThreadPoolExecutor(12) as pool:  # more at once than a login node allows sessions
            assert list(pool.map(get, [f"{base}big"] * 2 + [url] * 10)) == [big] * 2 + [b"a page"] * 10
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.2", int(base.split(":")[2].strip("/"))))
        if route.name == "local":
            assert f"port {port} of this machine cannot be used" in (
                route.run("forward", id, port, "--local-port", port, status=2).stderr
            )
        (route.folder / "done").touch()
        assert command.wait(60) == 0
        assert "has stopped running" in command.stderr.read()
    assert route.states(id) == ["completed"]  # HTCondor would keep it running while the visit lasts


@on("slurm-paramiko", "htcondor-openssh")  # as carol, whose shell prints a banner
def test_ssh_and_rsync_reach_the_job_and_trust_only_its_key(route, home):
    id, port = start_server(route, setup="export MADE=by-setup")
    config = home / "ssh config"
    config.write_text(route.run("ssh-config", id).stdout)
    host, ssh = f"jobtui-{id}", ["ssh", "-F", str(config), "-oBatchMode=yes"]

    def run(*argv, **more):
        return subprocess.run(argv, capture_output=True, text=True, cwd="/", **more)

    # An editor sends a script to a shell, and reaches its server through a forwarded port.
    master = [*ssh, "-S", f"/tmp/jobtui-test-{os.getpid()}"]
    assert subprocess.run([*master, "-MNf", "-oControlPersist=30", host]).returncode == 0
    assert run(*master, host, "sh", input='echo "$PWD $MADE $HOME"').stdout == f"{route.folder} by-setup /home/carol\n"
    assert run(*master, "-W", f"127.0.0.1:{port}", host, input="GET /page.txt\r\n\r\n").stdout == "a page"
    (home / "sent").write_bytes(data := random.Random(0).randbytes(2_000_000))
    assert run("rsync", "-e", shlex.join(master), home / "sent", f"{host}:arrived").returncode == 0
    assert (route.folder / "arrived").read_bytes() == data
    run(*master, "-O", "exit", host)

    [known] = home.glob(".local/state/jobtui/job-keys/*/known_hosts")
    known.write_text(f"jobtui-job {(known.parent / 'user.pub').read_text()}\n")
    assert "Host key verification failed" in run(*ssh, host, "true").stderr


@pytest.mark.disruptive  # beside the cluster, the node has an address of its own
@on("slurm-openssh")
@pytest.mark.parametrize("address", ["::1", "192.0.2.1"])
def test_a_server_is_found_at_any_address_of_its_node(route, address):
    id, port = start_server(route, address)
    with forwarding(route, id, port) as (_, url):
        assert get(url.removesuffix("page.txt") + "page.txt") == b"a page"


@pytest.mark.also_on("slurm-20.11", "slurm-22.05", "newest")
@on("slurm-openssh")
def test_a_job_that_is_submitted_from_inside_another_has_only_its_own_request(route, home):
    id = route.submit(command=until_file("never"), resources={"memory": "300M", "cpus": 2}, sweep={"n": [1]})
    route.wait_for(id, ["running"])
    (home / "config").write_text(route.run("ssh-config", id).stdout)
    submit = "sbatch -W -o {} --mem-per-cpu=50M {} --wrap 'srun echo ran $SLURM_ARRAY_TASK_ID'"
    subprocess.run(["ssh", "-F", home / "config", f"jobtui-{id}", submit.format("by-ssh", "")], check=True)
    route.run("attach", id, "--", submit.format("attached", "-c1"))
    assert (route.folder / "by-ssh").read_text() == "ran\n"
    assert (route.folder / "attached").read_text().startswith("ran")
