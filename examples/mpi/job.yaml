# Four ranks on two nodes.
name: pi
# setup: module load openmpi
files: {upload: pi.c}
resources: {memory: 1G, time: 10m}
steps:
  - name: build
    command: mpicc -O2 -o pi pi.c
  - name: solve
    after: [build]
    command: ./pi
    resources: {nodes: 2, tasks_per_node: 2}
    mpi: {launcher: openmpi}    # `options` goes to mpirun
