# From github.com/Lumi-supercomputer/lumi-userguide, read in December 2026. In docs/runjobs/scheduled-jobs/:
# partitions.md at commit 5e2f408, batch-job.md at 99f95a4 and container-jobs.md at 0ff8fc9. Also
# docs/hardware/lumig.md at 00f3449. The site may have changed since.
# Every job must name its project: set defaults.placement.account in the profile that extends this one.
version: 1
description: LUMI, by its user guide as read in December 2026
hosts: [lumi.csc.fi, "lumi-*.csc.fi"]
scheduler: slurm

gpu_request: gpus
gpus: [mi250x] # Slurm counts each half of a module as one GPU, so a node has eight
compute: {container: singularity}

guessed: [partitions] # those for benchmarks and visualisation are left out
partitions: # each task of an array counts as a queued job
  - {name: small, max_time: 3d, max_nodes: 4, max_queued: 220}
  - {name: standard, max_time: 2d, max_nodes: 512, max_queued: 120, notice: &whole Whole nodes are billed here}
  - {name: debug, only_when_named: true, max_time: 30m, max_nodes: 4, max_queued: 2}
  - {name: largemem, only_when_named: true, max_time: 1d, max_nodes: 1, max_memory: 4T, max_queued: 30}
  - &gpu_node
    name: small-g
    jobs: gpu
    gpus: [mi250x]
    max_gpus: 8
    max_cpus: 56 # 8 of the 64 cores are kept from jobs
    max_time: 3d
    max_nodes: 4
    max_queued: 210
  - {<<: *gpu_node, name: standard-g, max_time: 2d, max_nodes: 1024, notice: *whole}
  - {<<: *gpu_node, name: dev-g, only_when_named: true, max_time: 3h, max_nodes: 32, max_queued: 2}
