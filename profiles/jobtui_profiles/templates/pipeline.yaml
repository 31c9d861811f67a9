version: 1
description: Prepare once, work in parallel, then merge
ask:
  parts: {type: integer, min: 1, default: 4, help: How many tasks the middle step has}
name: pipeline
resources: {cpus: 1, memory: 1G, time: 30m} # the steps inherit these
steps:
  - name: prepare
    command: mkdir -p parts
  - name: work
    after: [prepare]
    command: echo "part {part}" > parts/{part}.txt
    sweep: {part: "1..{parts}"}
  - name: merge
    after: [work]
    command: cat parts/*.txt
