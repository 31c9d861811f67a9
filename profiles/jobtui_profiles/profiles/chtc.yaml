# From CHTC's user guides, in _uw-research-computing/ of github.com/CHTC/chtc-website-source: gpu-jobs.md at commit
# 0721fec, htc-overview.md at 0789cb7, and htc-monitor-jobs.md at 77cd2fd, of 2026. The site may have changed since.
# No GPU models are listed: the guide names only the GPU Lab's, and HTCondor matches them without a list.
version: 1
description: The HTC system of UW-Madison's Center for High Throughput Computing
hosts: ["ap*.chtc.wisc.edu"]
scheduler: htcondor
poll: 5m # the site forbids frequent condor_q, but gives no figure
gpu_request: require_gpus
htcondor: {shared_filesystem: false}

defaults:
  native: {htcondor: {+WantGPULab: "true"}} # opts in to the shared GPUs
preemptible:
  native: {htcondor: {+is_resumable: "true"}} # adds research groups' idle GPUs

qos:
  - {name: interactive, jobs: gpu, interactive: true, max_time: 4h, max_total_gpus: 1}
  # A job with no time is medium, the site's default. A short one may use twice as many of the GPU Lab's GPUs.
  - {name: short, jobs: gpu, interactive: false, longer_than: 1s, max_time: 12h, native: {+GPUJobLength: '"short"'}}
  - {name: medium, jobs: gpu, interactive: false, max_time: 24h}
  - name: long
    jobs: gpu
    interactive: false
    longer_than: 24h
    max_time: 7d
    max_total_gpus: 4
    native: {+GPUJobLength: '"long"'}
    notice: Each user gets 4 GPUs in all across jobs longer than 24h
  - {name: standard, jobs: cpu, max_time: 72h}
  - name: extended
    jobs: cpu
    longer_than: 72h
    notice: CHTC holds a job after 72h unless you have arranged more time with its staff
