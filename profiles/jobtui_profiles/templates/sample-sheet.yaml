version: 1
description: Run a program on each row of a sample sheet
ask:
  sheet: {type: table, columns: [sample, reads], default: example-samples.csv, help: One row for each sample}
  program: {optional: true, help: "It is given the sample and its reads; if blank, they are printed"}
  threads: {type: integer, min: 1, default: 1, help: "CPUs for each sample, which the program finds in $THREADS"}
  memory: {default: 2G, help: For each sample}
  time: {default: 1h, help: The longest that one sample may take}
name: sample-sheet
command: |
  set -- {program}
  "${1:-echo}" {sample} {reads}
env: {THREADS: "{threads}"}
resources: {cpus: "{threads}", memory: "{memory}", time: "{time}"}
