# From github.com/TACC/TACC-Docs. In docs/hpc/3stampede/: running.md at commit 1343375, whose queue limits are dated
# July 2025, system.md at 7908e40 and jobmanagement.md at 4386d2a. Also docs/aiml/containers.md at 024d273.
# The site may have changed since; its `qlimits` command prints today's limits.
version: 1
description: TACC's Stampede3, by its guide of July 2025
hosts: [stampede3.tacc.utexas.edu, "*.stampede3.tacc.utexas.edu"]
scheduler: slurm

# A job has whole nodes. The site refuses --mem and --gres, and a GPU comes with its queue.
directives: {mem: "", gres: ""}
gpu_request: partition
gpus:
  - {name: h100, request: h100}
  - {name: pvc, aliases: [Max 1550], memory: 128G, request: pvc}

defaults:
  resources: {nodes: 1, time: 1h} # the site requires both; the values are jobtui's choice
compute: {home: writable, modules: true, submit: false, container: apptainer, container_module: tacc-apptainer}

partitions:
  - {name: skx, max_time: 48h, max_nodes: 256, max_cpus: 48, max_memory: 192G, max_queued: 60}
  - {name: icx, max_time: 48h, max_nodes: 32, max_cpus: 80, max_memory: 256G, max_queued: 20}
  - {name: spr, max_time: 48h, max_nodes: 32, max_cpus: 112, max_memory: 128G, max_queued: 36}
  - {name: skx-dev, only_when_named: true, max_time: 2h, max_nodes: 16, max_cpus: 48, max_memory: 192G, max_queued: 4}
  - {name: nvdimm, only_when_named: true, max_time: 48h, max_nodes: 1, max_cpus: 80, max_memory: 4T, max_queued: 4}
  - {name: h100, gpus: [h100], max_time: 48h, max_nodes: 4, max_cpus: 96, max_queued: 4}
  - {name: pvc, gpus: [pvc], max_gpus: 4, max_time: 48h, max_nodes: 4, max_cpus: 96, max_queued: 4}
routes: # jobs without GPUs stay off the GPU queues, which cost three or four times as much
  - {jobs: cpu, partitions: [skx, icx, spr, skx-dev, nvdimm]}
