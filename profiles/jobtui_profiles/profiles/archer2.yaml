# From docs/user-guide/ of github.com/ARCHER2-HPC/archer2-docs, read in December 2026: scheduler.md at commit 027925d,
# data.md at 082f653 and gpu.md at 000e1e1, and containers.md at 0893491. The site gives 21 November 2026 as its end of
# service. The profile stays for those that extend it.
# The profile that extends this one must set defaults.placement.account to a budget. Compute nodes have no home, so it
# must also set work_folder and runs to folders under /work/PROJECT/PROJECT/$USER.
version: 1
description: ARCHER2, whose service ended in November 2026
hosts: [archer2.ac.uk, "*.archer2.ac.uk"]
scheduler: slurm
poll: 60s # the shortest that the site allows
mail: false
compute: {home: absent, modules: true, container: singularity}

defaults:
  resources: {time: 1h} # the site requires a time; the value is jobtui's choice
gpu_jobs:
  resources: {nodes: 1} # QoS gpu-exc requires a count

gpu_request: gpus
gpus: [mi210]

# Neither a partition nor a QoS is given by default, so the script names both.
partitions:
  - {name: standard, max_cpus: 128, max_memory: 512G}
  - {name: highmem, max_cpus: 128, max_memory: 512G}
  - {name: serial, max_cpus: 32, max_memory: 128G}
  - name: gpu
    jobs: gpu
    gpus: [mi210]
    max_gpus: 4
    notice: Each GPU comes with 8 cores, and the site refuses a GPU job that asks for CPUs or ranks itself

guessed: [qos] # those for reservations and capability days are left out
qos:
  - &standard {name: standard, jobs: cpu, partitions: [standard], max_time: 24h, max_nodes: 1024, max_queued: 64}
  - {<<: *standard, name: long, longer_than: 24h, max_time: 96h, max_nodes: 64, max_queued: 16}
  - {<<: *standard, name: largescale, min_nodes: 1025, max_time: 12h, max_nodes: 5860, max_queued: 8}
  - {<<: *standard, name: highmem, partitions: [highmem], max_nodes: 256, max_queued: 16}
  - {<<: *standard, name: serial, partitions: [serial], max_nodes: 1, max_total_cpus: 32, max_queued: 32}
  - {<<: *standard, name: short, only_when_named: true, max_time: 20m, max_nodes: 32, max_queued: 16}
  - {<<: *standard, name: taskfarm, only_when_named: true, max_nodes: 16, max_queued: 128}
  - {<<: *standard, name: lowpriority, only_when_named: true, max_nodes: 2048, max_queued: 16}
  - &shared {name: gpu-shd, jobs: gpu, partitions: [gpu], max_time: 12h, max_nodes: 1, max_gpus: 2, max_queued: 2}
  - {<<: *shared, name: gpu-exc, max_nodes: 2, max_gpus: 4, native: {exclusive: ""}}
