# Prepare, fan out, merge. A step starts with the files of the steps before it,
# with or without a shared file system.
name: pipeline
resources: {memory: 500M, time: 10m}
files: {upload: count.sh}
steps:
  - name: prepare
    command: seq 1 4000 | split -l 1000 -d -a 1 - part.
    files: {outputs: ["part.*"]}
  - name: count
    after: [prepare]
    command: sh count.sh part.{part} >sum.{part}
    sweep: {part: 0..3}
    files: {outputs: ["sum.{part}"]}
  - name: merge
    after: [count]
    command: sh count.sh sum.* | tee total
    files: {outputs: [total]}
