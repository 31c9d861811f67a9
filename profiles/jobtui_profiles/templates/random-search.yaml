version: 1
description: Train with random draws of two parameters; the run records its seed
ask:
  script: {type: file, optional: true, help: "It gets --lr and --layers; if blank, each task prints its command"}
  draws: {type: integer, min: 1, default: 20, help: Each is one task}
  time: {default: 1h, help: The longest that one task may run}
name: random-search
command: |
  set -- {script}
  if [ $# = 0 ]; then set -- echo python train.py; else set -- python3 "$1"; fi
  "$@" --lr {lr} --layers {layers}
resources: {cpus: 1, memory: 2G, time: "{time}"}
sweep:
  lr,layers:
    random: ["loguniform(1e-5, 1e-2)", "integer(2, 8)"]
    count: "{draws}"
