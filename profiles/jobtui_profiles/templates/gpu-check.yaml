# Asks for any one GPU and shows which one the job got.
version: 1
name: gpu-check
command: |
  echo "GPUs given to this job: ${CUDA_VISIBLE_DEVICES:-none}"
  if command -v nvidia-smi >/dev/null; then nvidia-smi; fi
resources: {cpus: 1, memory: 2G, time: 10m, gpus: 1}
