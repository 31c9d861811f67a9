# 3 learning rates x 2 seeds, each on one GPU. Afterwards: jobtui fetch ID
name: train
command: python3 train.py --lr {lr} --seed {seed} --out results/{index}.json
sweep:
  lr: [0.1, 0.01, 1e-3]
  seed: 0..1
throttle: 4
resources:
  cpus: 2
  memory: 4G
  time: 1h
  gpus: 1                       # or {models: [A40, A100]}, or {memory: 20G}
retry: {memory_multiplier: 2, memory_max: 16G}
files:
  upload: train.py
  outputs: ["results/{index}.json"]
labels: {project: example}
