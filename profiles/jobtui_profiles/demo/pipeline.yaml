# A workflow: the shards wait for the download, and the merge for the shards.
name: pipeline
steps:
  - name: download
    command: seq 6000 >records.txt; sleep 1; echo "6000 records"
  - name: count
    after: [download]
    command: |
      for part in 1 2 3 4 5; do echo "shard {shard}: part $part of 5"; sleep 1; done
      awk 'NR % 6 == {shard}' records.txt | wc -l >count-{shard}.txt
    sweep: {shard: 0..5}
    throttle: 1 # leaves the second core of a small machine to the other runs
  - name: merge
    after: [count]
    command: awk '{total += $1} END {print total " records counted"}' count-*.txt
labels: {project: corpus}
