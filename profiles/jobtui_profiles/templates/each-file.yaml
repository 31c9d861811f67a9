version: 1
description: Run a program on each file that matches a pattern
ask:
  pattern: {default: "data/*.csv", help: Files on the cluster; each gets a task}
  program: {optional: true, help: "It is given the file, and its output is kept; if blank, lines are counted"}
name: each-file
command: |
  set -- {program}
  if [ $# = 0 ]; then wc -l {input} > {input_stem}.count; else "$1" {input} > {input_stem}.out; fi
resources: {cpus: 1, memory: 1G, time: 30m}
sweep:
  input: {files: "{pattern}"}
retry: {attempts: 1}
