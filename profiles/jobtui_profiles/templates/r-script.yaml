version: 1
description: Run an R script, once for each seed
ask:
  script: {type: file, optional: true, help: "Its argument is the seed; if blank, the job looks for R on the node"}
  seed: {type: integer, default: 1, help: "Several, such as 1..100, give a task each"}
  module: {optional: true, option: module load, help: "The module that gives R, if it is not on the PATH"}
  memory: {default: 2G, help: For each task}
  time: {default: 1h, help: The longest that one task may run}
name: r-script
setup: "{module}"
command: |
  set -- {script}
  if [ $# = 1 ]; then
    Rscript "$1" {seed}
  elif command -v Rscript >/dev/null; then
    Rscript --version
  else
    echo "This node has no Rscript on its PATH; name the module that gives it"
  fi
resources: {cpus: 1, memory: "{memory}", time: "{time}"}
