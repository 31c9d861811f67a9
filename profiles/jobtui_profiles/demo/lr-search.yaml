# A sweep in which three tasks fail.
name: lr-search
command: |
  echo "training with lr={lr} batch={batch}"
  sleep 0.3
  if [ {lr} = 1.0 ]; then
    echo "ValueError: the loss is nan at step $((600 / {batch}))" >&2
    exit 1
  fi
  echo "accuracy 0.$((870 + {index} * 9))"
resources: {cpus: 1, memory: 2G, time: 30m}
sweep:
  lr: [0.001, 0.01, 0.1, 1.0]
  batch: [16, 64, 256]
labels: {project: digits}
