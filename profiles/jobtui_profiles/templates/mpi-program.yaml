version: 1
description: Start an MPI program on one node or several
ask:
  program: {type: file, optional: true, help: "Compiled already; if blank, each rank names its node"}
  nodes: {type: integer, min: 1, default: 1}
  ranks: {type: integer, min: 1, default: 2, help: On each node}
  launcher: {choices: [openmpi, mpich, intelmpi, mvapich, srun], default: openmpi, help: To suit the program's MPI}
  module: {optional: true, option: module load, help: "The module that gives that MPI, if it is not on the PATH"}
  time: {default: 30m, help: The longest that it may run}
name: mpi-program
setup: "{module}"
command: |
  set -- {program}
  if [ $# = 0 ]; then uname -n; else "$(realpath -- "$1")"; fi
resources: {nodes: "{nodes}", tasks_per_node: "{ranks}", cpus: 1, memory: 2G, time: "{time}"}
mpi: {launcher: "{launcher}"}
