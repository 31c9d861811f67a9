# PyTorch on two nodes with two ranks each. jobtui tells torchrun where the nodes meet.
name: all-reduce
# setup: source ~/venv/bin/activate
command: python3 all_reduce.py
resources: {nodes: 2, tasks_per_node: 2, memory: 4G, time: 10m}  # with `gpus` instead, a rank for each GPU
mpi: {launcher: torchrun}    # `options` goes to torchrun
files: {upload: all_reduce.py}
