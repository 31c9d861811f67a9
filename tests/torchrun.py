"""Stand-ins for torchrun and for a little of PyTorch, which is too heavy for the tests."""

# It shows its options, and starts the ranks with the variables that the real one sets. As that does, it ends them all
# when one fails, and when it is asked to stop.
_TORCHRUN = """\
#!/usr/bin/env python3
import os, signal, subprocess, sys, time

given, command = sys.argv[1 : sys.argv.index("--no_python")], sys.argv[sys.argv.index("--no_python") + 1 :]
print("torchrun", *given, file=sys.stderr)
options = dict(word.lstrip("-").partition("=")[::2] for word in given)
nodes, each, node = (int(options.get(*pair)) for pair in [("nnodes", 1), ("nproc_per_node", 1), ("node_rank", 0)])
shared = {"MASTER_ADDR": options.get("master_addr", ""), "MASTER_PORT": options.get("master_port", "")}
ranks = []
for n in range(each):
    own = {"LOCAL_RANK": str(n), "RANK": str(node * each + n), "WORLD_SIZE": str(nodes * each)}
    ranks.append(subprocess.Popen(command, env=os.environ | shared | own, start_new_session=True))


def end_all(*_):
    for rank in ranks:
        if rank.poll() is None:
            os.killpg(rank.pid, signal.SIGKILL)
    sys.exit(1)


for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
    signal.signal(number, end_all)
while (codes := {rank.poll() for rank in ranks}) != {0}:
    time.sleep(0.1) if codes <= {0, None} else end_all()
"""
_TORCH = """\
class tensor:
    def __init__(self, value): self.value = value
    def item(self): return self.value
"""
# The ranks meet in a folder, and only if all were given the same address.
_DISTRIBUTED = """\
import os, pathlib, time

place = pathlib.Path(os.environ["MASTER_ADDR"] + ":" + os.environ["MASTER_PORT"])

def init_process_group(backend): place.mkdir(exist_ok=True)
def destroy_process_group(): pass
def get_rank(): return int(os.environ["RANK"])
def get_world_size(): return int(os.environ["WORLD_SIZE"])

def all_reduce(tensor):
    (place / f"{get_rank()}={tensor.value}").touch()
    while len(os.listdir(place)) < get_world_size():
        time.sleep(0.1)
    tensor.value = sum(int(name.partition("=")[2]) for name in os.listdir(place))
"""


def torchrun_setup(folder):
    """The `setup` that makes them available, as activating an environment would."""
    environment = folder / "environment"
    (environment / "torch").mkdir(parents=True)
    (environment / "torch/__init__.py").write_text(_TORCH)
    (environment / "torch/distributed.py").write_text(_DISTRIBUTED)
    (environment / "torchrun").write_text(_TORCHRUN)
    (environment / "torchrun").chmod(0o755)
    return f"export PATH={environment}:$PATH PYTHONPATH={environment}"
