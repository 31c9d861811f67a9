name: many
command: ./simulate --seed {seed}
sweep: {seed: 1..1000}
workers: 8
resources: {time: 5m}
