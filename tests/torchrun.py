"""Stand-ins for torchrun and for a little of PyTorch, which is too heavy for the tests."""

# It shows its options, and starts the ranks with the variables that the real one sets.
_TORCHRUN = """\
#!/bin/sh
options=
while [ "$1" != --no_python ]; do
  options="$options $1"
  case $1 in
    --nnodes=*) nodes=${1#*=} ;;
    --nproc_per_node=*) each=${1#*=} ;;
    --node_rank=*) node=${1#*=} ;;
    --master_addr=*) export MASTER_ADDR="${1#*=}" ;;
    --master_port=*) export MASTER_PORT="${1#*=}" ;;
  esac
  shift
done
shift
echo "torchrun$options" >&2
ranks=
for n in $(seq 0 $((each - 1))); do
  LOCAL_RANK=$n RANK=$((node * each + n)) WORLD_SIZE=$((nodes * each)) "$@" &
  ranks="$ranks $!"
done
for rank in $ranks; do wait "$rank" || exit 1; done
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
