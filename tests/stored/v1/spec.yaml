version: 1
name: train
command: |
  python train.py --lr {lr}
  echo done
setup: module load cuda
cleanup: rm -rf scratch
workdir: ~/project
env: {MODE: offline, RATE: '0.10'}
resources:
  cpus: 4
  memory: 32G
  disk: 10G
  time: 1d12h
  nodes: 2
  tasks_per_node: 4
  exclusive: true
  preemptible: false
  gpus: {count: 1, models: [A40, RTX 6000], exclude: [K40m], memory: 20G, cuda: '12.0', capability: [7.5, 8.6]}
placement: {partition: gpu, account: lab, qos: long, priority: 10}
notify: {email: me@example.org, events: [begin, end, fail]}
throttle: 10
retry: {attempts: 2, memory_multiplier: 1.5, memory_max: 128G, memory_pattern: heap is full}
container: {image: 'docker://python:3.12', mounts: ['/scratch:/data'], options: --cleanenv}
mpi: {launcher: openmpi, options: --bind-to none, node_setup: mkdir -p scratch}
files:
  upload: .
  include: ['*.py']
  exclude: [data]
  inputs: [data/in.csv]
  outputs: [out/*.csv, {path: core, when: failure}]
schedule: {not_before: '2037-01-31 18:00', not_after: '2037-02-28', every: 1d}
labels: {project: meta}
native:
  slurm: {constraint: ib}
  htcondor: {+WantGPULab: 'true'}
steps:
  - name: lists
    on_failure: stop
    sweep:
      lr: [0.1, 1e-3]
      seed: 0..4
      model,batch: [[small, 64], [large, 16]]
      copy: {repeat: 2}
  - name: choices
    after: [lists]
    sweep:
      a,b: {combinations: [x, y], replacement: true}
      c,d: {permutations: [x, y]}
      lr: {random: ['loguniform(1e-5, 1e-2)'], count: 3, seed: 42}
  - name: outside
    sweep:
      rows: {table: params.csv}
      input: {files: data/*.csv, exclude: ['*.tmp']}
      line: {command: ls data}
