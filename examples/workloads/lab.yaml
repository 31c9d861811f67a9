version: 1
label: A small lab
duration: 10m
users:
  - description: Many short jobs, often in batches
    names: [tuner1, tuner2]
    gap: {mean: 60s, std_dev: 20s, floor: 5s}
    duration: {mean: 40s, std_dev: 10s, floor: 5s, ceiling: 2m}
    memory: {mean: 512M, std_dev: 128M, floor: 128M}
    cpus: 1
    group_tendency: 0.5
    group_size: {mean: 3, std_dev: 1, floor: 2, ceiling: 6}
  - description: A few wide ones
    names: [solver]
    gap: 3m
    duration: 2m
    memory: 2G
    cpus: {mean: 4, std_dev: 2, floor: 2, ceiling: 8}
