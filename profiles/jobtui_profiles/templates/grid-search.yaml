# 3 x 4 = 12 tasks on one GPU each, four at a time. Remove `echo` to run your own script.
version: 1
name: grid-search
command: echo python train.py --lr {lr} --seed {seed} --out runs/{index}
resources: {cpus: 4, memory: 16G, time: 4h, gpus: 1}
sweep:
  lr: [1e-2, 1e-3, 1e-4]
  seed: 0..3
throttle: 4
retry: {memory_multiplier: 2, memory_max: 64G}
