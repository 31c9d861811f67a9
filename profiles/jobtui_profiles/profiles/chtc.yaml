# From CHTC's user guides, in _uw-research-computing/ of github.com/CHTC/chtc-website-source:
# gpu-jobs.md at commit a5ef4dd and htc-overview.md at 0789cb7. The site may have changed since.
# No GPU models are listed: the guide names only the GPU Lab's, and HTCondor matches them without a list.
version: 1
description: The HTC system of UW-Madison's Center for High Throughput Computing
scheduler: htcondor
gpu_request: require_gpus
htcondor: {shared_filesystem: false}

defaults:
  native: {htcondor: {+WantGPULab: "true"}} # opts in to the shared GPUs
preemptible:
  native: {htcondor: {+is_resumable: "true"}} # adds research groups' idle GPUs

qos:
  - {name: interactive, jobs: gpu, interactive: true, max_time: 4h, max_total_gpus: 1}
  - {name: medium, jobs: gpu, interactive: false, max_time: 24h}
  - name: long
    jobs: gpu
    interactive: false
    longer_than: 24h
    max_time: 7d
    max_total_gpus: 4
    notice: 'The GPU Lab allows this job only 24h unless native.htcondor sets +GPUJobLength: ''"long"'''
  - {name: standard, jobs: cpu, max_time: 72h}
  - name: extended
    jobs: cpu
    longer_than: 72h
    notice: CHTC holds a job after 72h unless you have arranged more time with its staff
