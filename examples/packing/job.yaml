# 200 short tasks inside two jobs. Each task keeps its own state, log and time limit.
name: squares
command: echo $(({n} * {n}))
sweep: {n: 1..200}
workers: 2
resources: {memory: 200M, time: 1m}
