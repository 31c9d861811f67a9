# One task for each file that matches, in the working folder on the cluster.
version: 1
name: each-file
command: wc -l {input} > {input_stem}.count
resources: {cpus: 1, memory: 1G, time: 30m}
sweep:
  input: {files: "data/*.csv"}
retry: {attempts: 1}
