version: 1
name: lab
description: A small lab's cluster
extends: slurm
scheduler: slurm
scheduler_version: 24.11.5
ssh: {host: login.example.org, config: ~/.ssh/lab, client: openssh}
poll: 1m
runs: ~/runs
tools: {folder: /opt/slurm/bin, setup: . /etc/profile, commands: {sbatch: site-sbatch}}
shell: /bin/bash -l
job_setup: module purge
notify_command: notify-send done
defaults: {placement: {account: lab}}
preemptible: {placement: {qos: scavenger}}
exclusive: {native: {htcondor: {+WholeMachine: 'true'}}}
directives: {mem: ''}
mail: false
max_batch: 1001
gpu_request: constraint
gpus:
  - {name: a100, aliases: [big], memory: 80G, capability: '8.0', cuda: 12.4, request: ampere}
accounts: [lab]
partitions:
  - {name: cpu, default: true, jobs: cpu, max_time: 7d, max_nodes: 4, min_cpus: 1, max_cpus: 48, max_memory: 180G}
  - {name: gpu, gpus: [a100], cpus_by_gpus: [16, 32], memory_by_gpus: [100G, 200G], min_cpus_per_gpu: 1}
  - {name: mixed, max_gpus: 4, gpu_counts: {a100: 2}, min_memory: 1G, min_memory_per_cpu: 1G, max_memory_per_cpu: 8G}
qos:
  - {name: long, only_when_named: true, longer_than: 2d, users: [], accounts: [lab], notice: Costs double}
  - {name: short, interactive: true, max_total_cpus: 96, max_total_gpus: 2}
routes:
  - {partitions: [cpu, gpu]}
site_picks: [qos]
assumed: {memory: 2G}
slurm: {accounting: false}
htcondor: {client: tools, schedds: [submit1], shared_filesystem: false, containers: true}
