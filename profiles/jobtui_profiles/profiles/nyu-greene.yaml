# The rules of Greene's job_submit plugin (github.com/wangsl/greene-lua) in January 2023; they may have changed since.
# Reservations and most private partitions are left out.
version: 1
description: NYU Greene, by its policy of January 2023
scheduler: slurm
gpu_request: gres # the plugin recognises a GPU job by its gres alone
site_picks: [partition, qos]
assumed: {time: 1h, cpus: 1, memory: 2G}

gpus: # the plugin gives their names, not their memory
  - rtx8000
  - {name: v100, memory: 32G}
  - {name: a100, memory: 80G}
  - {name: mi50, memory: 32G}

qos:
  - {name: interact, interactive: true, max_time: 4h, max_total_cpus: 48, max_total_gpus: 4}
  - {name: cpuplus, jobs: cpu, max_time: 7d, users: []}
  - {name: cpu48, jobs: cpu, max_time: 2d}
  - {name: cpu168, jobs: cpu, longer_than: 2d, max_time: 7d}
  - {name: cpulow, jobs: cpu, max_time: 12h, only_when_named: true}
  - {name: gpuamd, jobs: gpu, max_time: 2d, gpus: [mi50]}
  - {name: gpuplus, jobs: gpu, max_time: 7d, users: []}
  - {name: gpu48, jobs: gpu, max_time: 2d}
  - name: gpu168
    jobs: gpu
    longer_than: 2d
    max_time: 7d
    notice: Each user gets 4 GPUs in all across jobs longer than two days
  - name: cds
    jobs: gpu
    max_time: 7d
    accounts: [cds]
    only_when_named: true
    partitions: [cds_rtx_d, cds_dgx_d]

routes:
  - {jobs: gpu, accounts: [cds], partitions: [v100]}
  - {jobs: gpu, gpus: [mi50], partitions: [mi50]}
  - {jobs: gpu, partitions: [rtx8000, v100, a100_2, a100_1, gpu_misc_v100]}
  - {min_cpus: 48, max_cpus: 48, max_memory: 180G, partitions: [cs]}
  - {min_cpus: 48, max_cpus: 48, max_memory: 300G, partitions: [cm]}
  - {interactive: true, partitions: [cs, cm, cpu_a100_2, cpu_a100_1, cpu_gpu, cl]}
  - {partitions: [cl, cm, cs, cpu_a100_2, cpu_gpu]}

partitions:
  - {name: cs, max_cpus: 48, max_nodes: 524, max_memory: 180G, max_memory_per_cpu: 16G}
  - name: cm
    max_cpus: 48
    max_nodes: 40
    min_memory: 10G
    max_memory: 369G
    min_memory_per_cpu: 4G
    max_memory_per_cpu: 64G
  - {name: cl, max_cpus: 96, max_nodes: 4, min_memory: 40G, max_memory: 3014G, min_memory_per_cpu: 10G}
  - {name: cpu_a100_2, max_time: 4h, max_cpus: 64, max_nodes: 20, max_memory: 500G, max_memory_per_cpu: 120G}
  - {name: cpu_a100_1, max_time: 4h, max_cpus: 16, max_nodes: 4, max_memory: 200G, max_memory_per_cpu: 60G}
  - {name: cpu_gpu, max_time: 4h, max_cpus: 20, max_nodes: 2, max_memory: 180G}
  - &rtx8000
    name: rtx8000
    jobs: gpu
    gpus: [rtx8000]
    min_cpus_per_gpu: 1
    cpus_by_gpus: [20, 24, 44, 48]
    memory_by_gpus: [200G, 300G, 350G, 369G]
  - {<<: *rtx8000, name: v100, gpus: [v100]}
  - &a100
    name: a100_2
    jobs: gpu
    gpus: [a100]
    min_cpus_per_gpu: 1
    cpus_by_gpus: [28, 32, 60, 64]
    memory_by_gpus: [250G, 300G, 400G, 500G]
  - {<<: *a100, name: a100_1}
  - {<<: *rtx8000, name: gpu_misc_v100, gpus: [v100], cpus_by_gpus: [10, 12, 15, 20]}
  - name: mi50
    jobs: gpu
    gpus: [mi50]
    min_cpus_per_gpu: 1
    cpus_by_gpus: [48, 72, 76, 80, 84, 88, 92, 96]
    memory_by_gpus: [200G, 300G, 350G, 370G, 400G, 430G, 460G, 490G]
  - {name: mi50, jobs: cpu, only_when_named: true, max_time: 2d, max_cpus: 48, max_nodes: 20, max_memory: 180G}
  # The two that QoS cds leads to. Who is on their user list is not checked here.
  - {<<: *rtx8000, name: cds_rtx_d, notice: &cds CDS's own partitions admit only users on its list}
  - name: cds_dgx_d
    notice: *cds
    jobs: gpu
    gpus: [v100]
    min_cpus_per_gpu: 1
    cpus_by_gpus: [10, 15, 18, 20, 30, 35, 38, 40]
    memory_by_gpus: [250G, 300G, 350G, 400G, 425G, 450G, 475G, 500G]
