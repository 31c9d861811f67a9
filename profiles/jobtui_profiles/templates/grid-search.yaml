version: 1
description: Train with every learning rate and seed, on one GPU each
ask:
  script: {type: file, optional: true, help: "It gets --lr, --seed and --out; if blank, each task prints its command"}
  lr: {type: number, min: 0, default: [1e-2, 1e-3, 1e-4], help: Learning rates}
  seed: {type: integer, min: 0, default: 0..3, help: Each rate is tried with each of these}
  time: {default: 4h, help: The longest that one task may run}
name: grid-search
command: |
  set -- {script}
  if [ $# = 0 ]; then set -- echo python train.py; else set -- python3 "$1"; fi
  "$@" --lr {lr} --seed {seed} --out runs/{index}
resources: {cpus: 4, memory: 16G, time: "{time}", gpus: 1}
throttle: 4
retry: {memory_multiplier: 2, memory_max: 64G}
