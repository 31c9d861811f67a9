# Prepare once, work in parallel, then merge. The steps inherit the resources.
version: 1
name: pipeline
resources: {cpus: 1, memory: 1G, time: 30m}
steps:
  - name: prepare
    command: mkdir -p parts
  - name: work
    after: [prepare]
    command: echo "part {part}" > parts/{part}.txt
    sweep: {part: 1..4}
  - name: merge
    after: [work]
    command: cat parts/*.txt
