# 20 random draws of two parameters; the run records its seed. Remove `echo` to run your own script.
version: 1
name: random-search
command: echo python train.py --lr {lr} --layers {layers}
resources: {cpus: 1, memory: 2G, time: 1h}
sweep:
  lr,layers:
    random: ["loguniform(1e-5, 1e-2)", "integer(2, 8)"]
    count: 20
