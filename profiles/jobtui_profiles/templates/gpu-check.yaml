version: 1
description: Ask for one GPU, and show which one the job got
ask:
  model: {optional: true, help: "Such as A40; if blank, any will do"}
name: gpu-check
command: |
  echo "GPUs given to this job: ${CUDA_VISIBLE_DEVICES:-none}"
  if command -v nvidia-smi >/dev/null; then nvidia-smi; fi
resources: {cpus: 1, memory: 2G, time: 10m, gpus: {count: 1, models: "{model}"}}
