name: train
setup: module load python
command: python train.py
resources: {cpus: 4, memory: 16G, time: 2h, gpus: 1}
