version: 1
name: train
command: python train.py --seed {seed}
resources:
  memory: 16G
  gpus:
    count: 1
sweep:
  seed: 0..4
